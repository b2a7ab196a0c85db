package capture

import (
	"bufio"
	"regexp"
	"strings"
)

var (
	colour = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[ -/]*[@-~]|[\]_][^\x07\x1b]*(?:\x07|\x1b\\)|[()][A-Z0-9])`)
	// Pages and mail turn spaces into no-break ones.
	invisible = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "")
)

const clock = `(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?`

// stamp is what a CI system or a job launcher puts before every line, continued ones too.
var stamp = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`\[` + clock + `\][iWEF ]?:`, `\s*\[Step \d+/\d+\] `, // TeamCity
	`(?:[^\t]+\t[^\t]+\t)?\[?` + clock + `\]?(?: |\t|$)`, // GitHub and its gh, GitLab, Jenkins, Azure
	`\d\d[OE](?:[ +]|$)`, // GitLab's stream
	`[a-z]+\t\d\d-[A-Z][a-z]{2}-\d{4} \d\d:\d\d:\d\d\t`, // Bamboo
	`#\d+ \d+\.\d+ `,                 // docker build
	`[\w.-]+[-_]\d+ +\| `,            // docker compose
	` *\d+: `,                        // srun --label
	`\[\d+,\d+\]<std(?:out|err)>: ?`, // mpirun --tag-output
}, "|") + `)`)

const (
	// maxStampBytes bounds how much of a line the patterns are tried on.
	maxStampBytes = 200
	// A job may stamp its lines inside a CI system that does too.
	maxStamps = 4
)

// A line is one line of a log, without its colours and stamps.
type line struct {
	text   string
	number int
}

// A lineReader hands out a file's lines, and can look ahead.
type lineReader struct {
	scanner *bufio.Scanner
	read    int
	ahead   []line
	// held is the last line read. GitLab may yet continue it.
	held *line
	// stamped says that some line had a stamp, so the file records a run and is no script.
	stamped bool
	// last holds the stamps of an earlier line, from the outermost.
	last [maxStamps]string
}

// peek returns the line that lies some lines ahead, or false.
func (r *lineReader) peek(ahead int) (line, bool) {
	for len(r.ahead) <= ahead {
		if !r.fill() {
			return line{}, false
		}
	}
	return r.ahead[ahead], true
}

func (r *lineReader) skip(lines int) {
	if lines == len(r.ahead) {
		r.ahead = r.ahead[:0]
	} else {
		r.ahead = r.ahead[lines:]
	}
}

// fill reads one more line with its continuations, and reports whether there was one.
func (r *lineReader) fill() bool {
	var rest strings.Builder
	first := r.held
	r.held = nil
	for r.held == nil && r.scanner.Scan() {
		r.read++
		text, continues := r.clean(r.scanner.Text())
		switch {
		case first == nil:
			first = &line{text, r.read}
		case continues:
			rest.WriteString(text)
		default:
			r.held = &line{text, r.read}
		}
	}
	if first != nil {
		r.ahead = append(r.ahead, line{strings.TrimRight(first.text+rest.String(), " \t\x1a\x00"), first.number})
	}
	return first != nil
}

// clean removes colours and stamps, and reports whether the line continues the one before it.
func (r *lineReader) clean(text string) (cleaned string, continues bool) {
	if strings.IndexByte(text, '\x1b') >= 0 {
		text = colour.ReplaceAllString(text, "")
	}
	if hasAny(text, "\u00a0", "\u200b", "\ufeff") {
		text = invisible.Replace(text)
	}
	for depth := range maxStamps {
		found := r.stampOf(text, depth)
		if found == "" {
			break
		}
		text = text[len(found):]
		continues = continues || strings.HasSuffix(found, "+")
		r.stamped = true
	}
	return text, continues
}

// stampOf first tries the previous stamp with other digits, since the pattern is too slow to run on every line.
func (r *lineReader) stampOf(text string, depth int) string {
	if last := r.last[depth]; last != "" && len(text) >= len(last) && sameButDigits(text[:len(last)], last) {
		return text[:len(last)]
	}
	head := text[:min(len(text), maxStampBytes)]
	if !mayBeStamped(head) {
		return ""
	}
	found := stamp.FindString(head)
	if found != "" && found != text {
		r.last[depth] = found
	}
	return found
}

func sameButDigits(a, b string) bool {
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	for i := range len(a) {
		if a[i] != b[i] && (!isDigit(a[i]) || !isDigit(b[i])) {
			return false
		}
	}
	return true
}

// mayBeStamped is a quick test that rules out most lines without the pattern.
func mayBeStamped(head string) bool {
	word, rest, _ := strings.Cut(strings.TrimLeft(head, " "), " ")
	switch {
	case word == "":
		return false
	case strings.Contains(head, "\t"):
		return true
	case word[0] == '[' || (word[0] >= '0' && word[0] <= '9'):
		return strings.ContainsAny(word, ":OE") || strings.Count(word, "-") == 2 || word == "[Step"
	}
	return word[0] == '#' || strings.HasPrefix(strings.TrimLeft(rest, " "), "| ")
}
