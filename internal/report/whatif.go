package report

import (
	"fmt"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

// Whatif lays out the remedies of each phase. fix is that command, for the same link.
func Whatif(f *whatif.Findings, fix string) *Document {
	if f.Failing() != nil {
		return rescues(f)
	}
	d := &Document{more: measuresAgain}
	saves := func(r *whatif.Remedy) string {
		part := show.Percent(1-r.Ratio.Value, 1)
		return fmt.Sprintf(`"%s", which saves %s (%s of the %s link)`, r.Name, show.Estimate(r.Saving), part, r.Phase)
	}
	safe, changing := f.Best()
	switch {
	case safe != nil:
		d.Title(fmt.Sprintf("%s: the best remedy is %s.", f.Target, saves(safe)))
	case changing != nil:
		d.Title(f.Target + ": no remedy that leaves the program as it is gives a clear saving.")
	default:
		d.Title(f.Target + ": no remedy that was timed gives a clear saving.")
	}
	if changing != nil {
		d.Say("If the program may change, there is %s: %s.", saves(changing), changing.Changes)
	}
	for _, p := range f.Phases {
		d.Heading(fmt.Sprintf("%s (%s): %s", phaseTitle(p.Phase), p.Tool, timeOf(p.Seconds)))
		d.remedies(p, lists.Where(f.Remedies, func(r whatif.Remedy) bool { return r.Phase == p.Phase }))
	}
	d.Warnings(f.Warnings)
	d.hints(f)
	if safe != nil || changing != nil || len(f.Advice) > 0 {
		d.Next(fix, fixDoes)
	}
	d.recompiles(f)
	spent := lists.Map(f.Phases, func(p whatif.Baseline) string {
		return fmt.Sprintf("%.1f %s", p.Spent.FullLinks, p.Phase)
	})
	d.gap()
	d.Say("Spent %s links%s. Each ± is a 95%% interval.", strings.Join(spent, " and "), byTheClock(f.ElapsedSeconds))
	return d
}

// hints tells of what needs recompiling, and so could not be timed.
func (d *Document) hints(f *whatif.Findings) {
	d.gap()
	for _, a := range f.Advice {
		d.hint(show.Capital(a.Cause) + ". " + a.Change)
	}
}

// recompiles ends the first screen, and gives the lines for those hints.
func (d *Document) recompiles(f *whatif.Findings) {
	d.endFirstScreen()
	for _, a := range f.Advice {
		d.Heading("Needs recompiling: " + a.Cause)
		d.snippets(&a.Advice)
	}
}

// rescues lays out the remedies of a link that fails as it is.
func rescues(f *whatif.Findings) *Document {
	d, failing := &Document{more: measuresAgain}, f.Failing()
	outcome := "No remedy that was tried makes it link."
	switch r := f.Rescue(); {
	case r == nil:
	case r.EndsDebugging:
		outcome = "Its debug information is the cause. To keep it debuggable, compile with -gsplit-dwarf or -g1; " +
			fmt.Sprintf("of the remedies that need no compiling, only \"%s\" makes it link.", r.Name)
	default:
		outcome = fmt.Sprintf("With \"%s\" it links.", r.Name)
	}
	d.Title(fmt.Sprintf("%s: the %s link does not finish (%s). %s", f.Target, failing.Phase, failing.Failure, outcome))
	if len(f.Remedies) > 0 {
		d.Heading("Each remedy, linked once")
		t := d.Table("llrrl", "remedy", "outcome", "time", "peak", "how")
		t.few = maxLeading
		for _, r := range f.Remedies {
			if r.Phase != failing.Phase {
				r.Name += ", in the " + r.Phase + " link"
			}
			if r.Verdict == whatif.Links {
				t.Row(r.Name, outcomeOf(r), show.Seconds(r.Seconds), show.Bytes(r.PeakBytes), r.How)
			} else {
				t.Row(r.Name, r.Verdict, "", "", r.How)
			}
		}
		d.caveats(f.Remedies)
	}
	d.Warnings(f.Warnings)
	d.hints(f)
	d.recompiles(f)
	return d
}

func outcomeOf(r whatif.Remedy) string {
	verdict := r.Verdict
	if r.Changes != "" && r.Verdict != whatif.MovesWork {
		verdict += ", changes the program"
	}
	if r.Verify != "" {
		verdict += "; verify: " + r.Verify
	}
	return verdict
}

// remedies gives the first screen a row for each with a clear outcome, and names the others.
func (d *Document) remedies(p whatif.Baseline, remedies []whatif.Remedy) {
	if len(remedies) == 0 {
		d.Say("No remedy applies that needs no recompiling.")
		return
	}
	var clear []whatif.Remedy
	var unclear []string
	for _, r := range remedies {
		if r.Verdict == whatif.NoChange && r.Verify != whatif.Failed && r.Verify != whatif.Differs {
			unclear = append(unclear, r.Name)
		} else {
			clear = append(clear, r)
		}
	}
	d.except(fullText|onPage, func() {
		if clear != nil {
			t := d.remedyTable(clear)
			t.few = maxLeading
			t.drop("peak")
			t.drop("output")
		}
		if unclear != nil {
			d.Say("No clear change: %s.", strings.Join(unclear, "; "))
		}
	})
	d.except(firstScreen, func() {
		d.Say("As it is: peak %s, output %s.", show.Bytes(p.PeakBytes), show.Bytes(p.OutputBytes))
		d.remedyTable(remedies)
	})
	d.caveats(remedies)
}

func (d *Document) remedyTable(remedies []whatif.Remedy) *Table {
	t := d.Table("lrrrrll", "remedy", "saving", "part", "peak", "output", "verdict", "how")
	for _, r := range remedies {
		saving, part := timeOf(r.Saving), show.Percent(1-r.Ratio.Value, 1)
		if isVague(r.Saving) {
			saving, part = "under "+show.Seconds(r.Saving.High), ""
		}
		if r.Verdict == whatif.Fails || r.Verdict == whatif.Breaks || r.Verdict == whatif.NotTimed {
			t.Row(r.Name, "", "", "", "", r.Verdict, r.How)
		} else {
			t.Row(r.Name, saving, part, show.Bytes(r.PeakBytes), show.Bytes(r.OutputBytes), outcomeOf(r), r.How)
		}
	}
	return t
}

func (d *Document) caveats(remedies []whatif.Remedy) {
	const few = 3
	var lines []string
	for _, r := range remedies {
		helps := r.Verdict == whatif.Saves || r.Verdict == whatif.MovesWork || r.Verdict == whatif.Links
		if (helps || r.Verdict == whatif.Breaks) && r.Changes != "" && !strings.HasPrefix(r.Name, whatif.Together) {
			lines = append(lines, r.Name+": "+r.Changes+".")
		}
		if r.Output != "" {
			first, _, _ := strings.Cut(r.Output, "\n")
			lines = append(lines, r.Name+": "+shorten(first))
		}
	}
	d.list(len(lines), few, func(i int) { d.Item("%s", lines[i]) })
}

// WhatifTable lists every remedy.
func WhatifTable(f *whatif.Findings) *Table {
	const columns = "phase name how verdict saving saving_low saving_high ratio peak_bytes output_bytes changes verify"
	t := csvTable("llllrrrrrrll", columns)
	for _, r := range f.Remedies {
		t.estimateRow([]string{r.Phase, r.Name, r.How, r.Verdict}, r.Saving, number(r.Ratio.Value),
			integer(r.PeakBytes), integer(r.OutputBytes), r.Changes, r.Verify)
	}
	return t
}
