package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
)

const (
	// A pass or a template is listed from listedPart of its link, and at most maxInside of each.
	listedPart, maxInside = 0.02, 6
)

// insideLines says where the passes' time went, as the linker told and as another one did.
func insideLines(p *result.Phase) (lines []string) {
	if t := p.Traced; t != nil {
		lines = append(lines, fmt.Sprintf("Inside the survey's link of %s: %s.", show.Seconds(t.Seconds), listPasses(t)))
	} else if p.Mode != "" && p.LLDPasses == nil {
		lines = append(lines, p.Tool+" tells nothing of which functions it compiles, so the shares come from subsets alone.")
	}
	if t := p.LLDPasses; t != nil {
		lines = append(lines, fmt.Sprintf("Under %[1]s the same link took %[2]s: %[3]s. That is how %[1]s behaves, not %[4]s.",
			t.Tool, show.Seconds(t.Seconds), listPasses(t), p.Tool))
	}
	return lines
}

func listPasses(t *result.Timing) string {
	var parts []string
	for i, pass := range t.Passes {
		if i == 0 || (i < maxInside && pass.Seconds >= listedPart*t.Seconds) {
			parts = append(parts, pass.Name+" "+show.Seconds(pass.Seconds))
		}
	}
	return strings.Join(parts, ", ")
}

// costlyTemplates lists those that are worth a row.
func costlyTemplates(p *result.Phase) []result.Template {
	if p.Traced == nil {
		return nil
	}
	templates := p.Traced.Templates[:min(len(p.Traced.Templates), maxInside)]
	return slices.DeleteFunc(slices.Clone(templates), func(t result.Template) bool { return t.Seconds < listedPart*p.Traced.Seconds })
}

func holders(t result.Template) string { return cmp.Or(show.List(t.Libraries), "not known") }

func (d *Document) inside(p *result.Phase) {
	for _, line := range insideLines(p) {
		d.Say("%s", line)
	}
	templates := costlyTemplates(p)
	if len(templates) == 0 {
		return
	}
	table := d.Table("lrrl", "compiled in that link", "count", "time", "in")
	for _, t := range templates {
		table.Row(shorten(t.Name), strconv.Itoa(t.Count), show.Seconds(t.Seconds), holders(t))
	}
}

// compiled lists a library's own costliest functions.
func (d *Document) compiled(p why.Part) {
	if len(p.Templates) == 0 || p.TracedSeconds == nil {
		return
	}
	d.Heading(fmt.Sprintf("What the survey's %s link compiled of it (%s)", p.Phase, show.Seconds(*p.TracedSeconds)))
	table := d.Table("rrl", "time", "count", "name")
	for _, t := range p.Templates[:min(len(p.Templates), maxInside)] {
		table.Row(show.Seconds(t.Seconds), strconv.Itoa(t.Count), shorten(t.Name))
	}
}
