package report

import (
	"fmt"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain"
)

// Why lays out the account of one library. dir is the run's folder.
func Why(a *why.Account, dir string) *Document {
	d := &Document{}
	d.Title(a.Library)
	for i, p := range a.Phases {
		if p.Basis == result.Unused {
			d.Heading(phaseTitle(p.Phase) + ": unused")
			d.Say("%s.", capital(p.Cause))
			continue
		}
		standing := fmt.Sprintf("rank %d, %s", p.Rank, p.Basis)
		if p.Culprit {
			standing += ", a culprit"
		}
		d.Heading(fmt.Sprintf("%s: %s of %s (%s; %s)", phaseTitle(p.Phase), show.Estimate(p.Seconds), show.Seconds(p.Of.Value), show.Percent(p.Seconds.Value, p.Of.Value), standing))
		d.Say("Cause: %s.", p.Cause)
		if i > 0 && p.Seconds.Value < listedShare*p.Of.Value {
			continue
		}
		d.Say("Saving if it goes: %s. It adds about %s to the peak memory and %s to the output.", show.Estimate(p.Saving), show.Bytes(p.PeakBytes), show.Bytes(p.OutputBytes))
		for _, drag := range p.Drags[:min(len(p.Drags), 5)] {
			d.Item("%s of %s would go with it: %s", show.Percent(drag.Fraction, 1), drag.Library, show.List(drag.Members))
		}
		d.pulledIn(p)
		d.advice(p.Advice)
		if p.Trial > 0 {
			d.Say("To link it alone, by hand:")
			d.Code(quote.Command("linkbisect", "report", dir, "--trial", fmt.Sprint(p.Trial)))
		}
		d.Heading(fmt.Sprintf("Its costliest members in the %s link (%d loaded of %d)", p.Phase, p.Loaded, p.Held))
		t := d.Table("rrll", "share", "", "basis", "member")
		for _, m := range p.Members[:min(len(p.Members), 8)] {
			t.Row(show.Seconds(m.Seconds.Value), show.Margin(m.Seconds), m.Basis, m.Name)
		}
		if len(p.Largest) > 0 {
			d.Heading(map[string]string{toolchain.Device: "Its largest kernels and device symbols", toolchain.Host: "Its largest host symbols"}[p.Phase])
			t = d.Table("rl", "size", "name")
			for _, s := range p.Largest {
				t.Row(show.Bytes(s.Bytes), shorten(s.Name))
			}
		}
	}
	return d
}

func shorten(name string) string {
	const longest = 160
	if runes := []rune(name); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return name
}

func (d *Document) pulledIn(p why.Phase) {
	const shown = 8
	if p.AddedBy != "" {
		d.Say("The command does not name it: %s brings it in.", p.AddedBy)
	}
	switch {
	case p.Kind == toolchain.KindShared:
		d.Say("The linker reads a shared library's symbols whether or not anything refers to it.")
	case p.Phase == toolchain.Device:
		d.Say("nvlink loads every member with relocatable device code, whether or not anything refers to it.")
	case len(p.Chain) == 0:
		d.Say("It is loaded directly: as objects, by --whole-archive, or for main or a symbol named with -u.")
	default:
		d.Say("It is pulled in by this chain of references:")
	}
	for i, step := range p.Chain {
		if i < shown/2 || i >= len(p.Chain)-shown/2 {
			d.Item("%s in %s needs %s", step.Member, step.Library, shorten(step.Needs))
		} else if i == shown/2 {
			d.Item("(%d more)", len(p.Chain)-shown)
		}
	}
}

func (d *Document) advice(a *result.Advice) {
	if a == nil {
		return
	}
	d.Say("Advice, not measured: %s", a.Change)
	d.Item("CMake: %s", a.CMake)
	d.Item("Bazel: %s", a.Bazel)
	d.Item("To look further: %s", a.Next)
}

// WhyTable lists the library's costliest members.
func WhyTable(a *why.Account) *Table {
	t := &Table{Align: "lllrrrl", Header: []string{"phase", "library", "member", "seconds", "seconds_low", "seconds_high", "basis"}}
	for _, p := range a.Phases {
		for _, m := range p.Members {
			t.Row(p.Phase, a.Library, m.Name, number(m.Seconds.Value), number(m.Seconds.Low), number(m.Seconds.High), m.Basis)
		}
	}
	return t
}
