package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fix"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
)

// Fix lays out a patch, which lies at a path. isApplied says that it is in the sources already.
func Fix(f *fix.Findings, path string, isApplied bool) *Document {
	d := &Document{}
	before, after := show.Seconds(f.Relink.Before.Value), show.Seconds(f.Relink.After.Value)
	if f.Patch == nil {
		const none = "No change that was tried and allowed makes the %s link of %s faster, so there is no patch."
		d.Title(fmt.Sprintf(none, before, f.Target))
	} else {
		d.Title(fmt.Sprintf("With this patch %s links in %s, not %s: %s", f.Target, after, before, path))
	}
	if !f.Complete {
		d.Say("This is what was found before the command was stopped.")
	}
	d.changesOf(f, fix.Kept, "in the patch", "relink saves")
	d.changesOf(f, fix.Offered, "at a price", "saves another")
	d.notInPatch(f)
	d.ownOptions(f)
	d.Warnings(f.Warnings)
	if f.Patch == nil {
		return d
	}
	d.Heading("")
	d.Say("Checked: %s.", checked(f.Checks))
	d.beforeAfter("Compiling all of it and linking, one step after another", f.Rebuild)
	d.beforeAfter("Your benchmark", f.RunTime)
	if isApplied {
		d.Say("It has been applied to %s.", f.Sources)
	} else {
		d.Say("Apply it:")
		d.Code(quote.Command("patch", "-p1", "-d", f.Sources, "-i", path))
	}
	return d
}

// checked names together the checks that have only counted what is the same.
func checked(checks []fix.Check) string {
	var same, others []string
	for _, c := range checks {
		if c.Passed && unicode.IsDigit(rune(c.Detail[0])) {
			same = append(same, c.Name)
		} else {
			others = append(others, c.Detail)
		}
	}
	return strings.Join(append([]string{"the same " + strings.Join(same, ", ")}, others...), "; ")
}

func compileAdds(e *bisect.Estimate) string {
	switch {
	case e == nil:
		return ""
	case e.Holds(0):
		return "nothing clear"
	}
	return show.Estimate(*e)
}

// changesOf tabulates the changes of one outcome, and then gives each of their reasons once.
func (d *Document) changesOf(f *fix.Findings, outcome, title, saves string) {
	changes := lists.Where(f.Changes, func(c fix.Change) bool { return c.Outcome == outcome })
	if len(changes) == 0 {
		return
	}
	d.Heading("")
	t := d.Table("lrrl", title, saves, "compiling adds", "price")
	var reasons []string
	for _, c := range changes {
		t.Row(c.Text, show.Estimate(*c.Saves), compileAdds(c.CompileAdds), string(c.Price))
		if c.Reason != "" {
			reasons = lists.AppendNew(reasons, c.Reason)
		}
	}
	for _, reason := range reasons {
		d.Item("%s", show.Capital(reason))
	}
}

// notInPatch gives a line to each reason for which changes are not in the patch.
func (d *Document) notInPatch(f *fix.Findings) {
	var reasons []string
	texts := map[string][]string{}
	for _, c := range f.Changes {
		if c.Outcome != fix.Kept && c.Outcome != fix.Offered {
			reason := c.Outcome + "; " + c.Reason
			reasons, texts[reason] = lists.AppendNew(reasons, reason), append(texts[reason], c.Text)
		}
	}
	d.headingFor(len(reasons), "Not in the patch")
	for _, reason := range reasons {
		const maxNamed = 3
		named := strings.Join(lists.First(texts[reason], maxNamed), "; ")
		if more := len(texts[reason]) - maxNamed; more > 0 {
			named += "; and " + show.Count(more, "more change")
		}
		d.Item("%s: %s.", show.Capital(named), reason)
	}
}

func (d *Document) ownOptions(f *fix.Findings) {
	switches := lists.Where(f.Changes, func(c fix.Change) bool {
		return c.Option != "" && (c.Outcome == fix.Kept || c.Outcome == fix.Offered)
	})
	d.headingFor(len(switches), "The project's own switches give the same flags, perhaps to more targets")
	for _, c := range switches {
		d.Item("cmake %s, to %s. That was generated, and not built.", quote.Command(c.Option), c.Text)
	}
}

func (d *Document) beforeAfter(what string, times *fix.BeforeAfter) {
	if times != nil {
		d.Say("%s: %s before, %s after.", what, show.Estimate(times.Before), show.Estimate(times.After))
	}
}

// FixTable lists every change.
func FixTable(f *fix.Findings) *Table {
	t := csvTable("llllrrrl", "id text price outcome saves saves_low saves_high reason")
	for _, c := range f.Changes {
		saves := []string{"", "", ""}
		if c.Saves != nil {
			saves = interval(*c.Saves)
		}
		t.Row(slices.Concat([]string{string(c.ID), c.Text, string(c.Price), c.Outcome}, saves, []string{c.Reason})...)
	}
	return t
}
