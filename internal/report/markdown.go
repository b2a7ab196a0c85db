package report

import (
	"io"
	"regexp"
	"strings"
)

var (
	// GitHub makes mentions, references, emoji and links of plain text, unless it is code.
	markdownActive  = regexp.MustCompile(`\S*(?:[@#]\w|://|www\.|:\w+:)\S*`)
	markdownSpecial = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&$]|^[-+#=]")
)

func escapeMarkdown(text string) string {
	text = oneLine(text)
	var b strings.Builder
	var done int
	for _, at := range markdownActive.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		fence := strings.Repeat("`", strings.Count(word, "`")+1)
		b.WriteString(markdownSpecial.ReplaceAllString(text[done:at[0]], `\$0`))
		b.WriteString(fence + " " + strings.ReplaceAll(word, "|", `\|`) + " " + fence)
		done = at[1]
	}
	return b.String() + markdownSpecial.ReplaceAllString(text[done:], `\$0`)
}

// Markdown writes the whole document for a pull request or a job summary.
func (d *Document) Markdown(w io.Writer) error {
	var lines []string
	blocks := d.in(fullText)
	for i, b := range blocks {
		if b.kind == heading && b.text == "" {
			continue
		}
		if i > 0 && (b.kind != item || blocks[i-1].kind != item) {
			lines = append(lines, "")
		}
		lines = append(lines, b.markdown()...)
	}
	return writeLines(w, lines)
}

func (b block) markdown() []string {
	switch b.kind {
	case code, output:
		// Without the comment, the code would continue a list item.
		return append([]string{"<!-- -->", ""}, codeLines("    ", b.text)...)
	case field:
		lines := []string{"**" + b.label + ":** " + escapeMarkdown(b.text)}
		if b.command != "" {
			lines = append(append(lines, ""), codeLines("    ", b.command)...)
		}
		return lines
	case table:
		return b.table.markdown()
	}
	prefix := map[blockKind]string{title: "## ", heading: "### ", item: "- "}[b.kind]
	return []string{prefix + escapeMarkdown(b.text)}
}

func (t *Table) markdown() (lines []string) {
	for i, cells := range t.texts() {
		var line string
		for _, text := range cells {
			line += "| " + escapeMarkdown(text) + " "
		}
		lines = append(lines, line+"|")
		if i == 0 {
			lines = append(lines, strings.NewReplacer("l", "|---", "r", "|--:").Replace(t.Align)+"|")
		}
	}
	return lines
}
