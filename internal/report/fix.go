package report

import (
	"fmt"
	"slices"
	"strings"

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
		d.Title(
			fmt.Sprintf("No change that was tried and allowed makes the %s link of %s faster, so there is no patch.",
				before, f.Target),
		)
	} else {
		d.Title(fmt.Sprintf("With this patch %s links in %s, not %s: %s", f.Target, after, before, path))
	}
	if !f.Complete {
		d.Say("This is what was found before the command was stopped.")
	}
	d.changesOf(
		f,
		fix.Kept,
		"in the patch",
		"compiling adds",
		func(c fix.Change) string { return orNone(c.CompileAdds) },
	)
	d.changesOf(f, fix.Offered, "at a price", "", func(c fix.Change) string { return c.Reason })
	others := lists.Where(
		f.Changes,
		func(c fix.Change) bool { return c.Outcome != fix.Kept && c.Outcome != fix.Offered },
	)
	d.headingFor(len(others), "Not in the patch")
	for _, c := range others {
		d.Item("%s: %s; %s.", show.Capital(c.Text), c.Outcome, c.Reason)
	}
	d.Warnings(f.Warnings)
	if f.Patch == nil {
		return d
	}
	d.Heading("")
	checks := lists.Map(f.Checks, func(c fix.Check) string { return c.Name + " (" + c.Detail + ")" })
	d.Say("Checked: %s.", strings.Join(checks, "; "))
	d.beforeAfter("Compiling all and linking, one step after another", f.Rebuild)
	d.beforeAfter("Your benchmark", f.RunTime)
	if isApplied {
		d.Say("It has been applied to %s.", f.Sources)
	} else {
		d.Say("Apply it:")
		d.Code(quote.Command("patch", "-p1", "-d", f.Sources, "-i", path))
	}
	return d
}

func orNone(e *bisect.Estimate) string {
	if e == nil {
		return ""
	}
	return show.Estimate(*e)
}

// changesOf tabulates the changes of one outcome, with a last column of the caller's.
func (d *Document) changesOf(f *fix.Findings, outcome, title, column string, cell func(fix.Change) string) {
	changes := lists.Where(f.Changes, func(c fix.Change) bool { return c.Outcome == outcome })
	if len(changes) == 0 {
		return
	}
	d.Heading("")
	t := d.Table("lrl", title, "relink saves", column)
	for _, c := range changes {
		t.Row(c.Text, orNone(c.Saves), cell(c))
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
