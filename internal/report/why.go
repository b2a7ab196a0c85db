package report

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// Why lays out the account of one library. dir is the run's folder.
func Why(a *why.Account, dir string) *Document {
	d := &Document{}
	d.Title(a.Library)
	for i, p := range a.Phases {
		if p.DeviceOnly {
			d.Heading(phaseTitle(p.Phase) + ": only its device code is linked")
			continue
		}
		if p.Basis == result.Unused {
			d.Heading(phaseTitle(p.Phase) + ": unused")
			d.Say("%s.", show.Capital(p.Cause))
			continue
		}
		standing := fmt.Sprintf("rank %d, %s", p.Rank, p.Basis)
		if p.Culprit {
			standing += ", a culprit"
		}
		d.Heading(fmt.Sprintf("%s: %s of %s (%s; %s)", phaseTitle(p.Phase), show.Estimate(p.Seconds),
			show.Seconds(p.Of.Value), show.Percent(p.Seconds.Value, p.Of.Value), standing))
		d.cause(p.Library)
		d.deviceDeps(p)
		if i > 0 && p.Seconds.Value < listedShare*p.Of.Value {
			continue
		}
		d.saving(p)
		d.pulledIn(p)
		d.advice(p.Advice)
		if p.Trial > 0 {
			d.Say("To link it alone, by hand:")
			d.Code(quote.Command("linkbisect", "report", dir, "--trial", fmt.Sprint(p.Trial)))
		}
		d.contents(p)
	}
	return d
}

// WhyWithCommands is the account as pages have it, with the commands that go further.
func WhyWithCommands(a *why.Account, dir string) *Document {
	d := Why(a, dir)
	d.Heading("Commands")
	d.Say("This account, in a terminal:")
	d.Code(quote.Command("linkbisect", "why", dir, a.Library))
	whatif := []string{"linkbisect", "whatif", filepath.Join(dir, rundir.CaptureFile)}
	if slices.ContainsFunc(a.Phases, func(p why.Part) bool { return p.Basis != result.Unused && !p.Permanent }) {
		d.Say("To time the real link without it:")
		whatif = append(whatif, "--only", "--without="+a.Library)
	} else {
		d.Say("To time the remedies that apply to the link:")
	}
	d.Code(quote.Command(whatif...))
	return d
}

func (d *Document) cause(l result.Library) {
	switch {
	case l.CauseBasis == result.Tested:
		d.Say("Cause, tested: %s.", l.Cause)
	case l.CauseBasis == result.Traced:
		d.Say("Cause, traced: %s.", l.Cause)
	case l.CauseKind == cause.Unexplained:
		d.Say("No cause was found: it is %s.", l.Cause)
	default:
		d.Say("Likely cause, a guess from its sizes and counts: %s.", l.Cause)
	}
	for _, t := range l.CauseTests {
		d.Item("without %s, %s of its cost went (%s to %s)",
			t.Ablated, show.Percent(t.Gone.Value, 1), show.Percent(t.Gone.Low, 1), show.Percent(t.Gone.High, 1))
	}
}

func (d *Document) deviceDeps(p why.Part) {
	if !backend.Of(p.Tool).Can().FindsDeviceDeps || p.DeviceUsers == nil {
		return
	}
	text := "No other library uses its device code."
	if len(p.DeviceUsers) > 0 {
		text = "Its device code is used by " + show.List(p.DeviceUsers) + "."
	}
	if len(p.DeviceUses) > 0 {
		text += " It uses the device code of " + show.List(p.DeviceUses) + "."
	}
	if p.DevicePointers {
		text += " Calls through pointers may cross between it and other libraries."
	}
	if p.NeedsOwnLink {
		text += " Its members call each other, so it could leave the device link only for one of its own."
	} else if p.CouldLeave {
		text += " It could leave the device link, by " + backend.Of(p.Tool).Phrases().Leaving + "."
	}
	d.Say("%s", text)
}

func (d *Document) saving(p why.Part) {
	const maxExclusiveDeps = 5
	peak, output := show.Bytes(p.PeakBytes), show.Bytes(p.OutputBytes)
	adds := fmt.Sprintf("It adds about %s to the peak memory and %s to the output.", peak, output)
	if p.ImageBytes != nil && *p.ImageBytes > 0 {
		adds += " Its part of the image is " + show.Bytes(*p.ImageBytes) + "."
	}
	if p.Permanent {
		d.Say("It cannot be removed, so it has no saving. %s", adds)
		return
	}
	d.Say("Saving if it goes: %s. %s", show.Estimate(p.Saving), adds)
	for _, dep := range lists.First(p.ExclusiveDeps, maxExclusiveDeps) {
		d.Item("%s of %s would go with it: %s", show.Percent(dep.Fraction, 1), dep.Library, show.List(dep.Members))
	}
}

func shorten(name string) string {
	const maxRunes = 160
	if runes := []rune(name); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return name
}

func (d *Document) pulledIn(p why.Part) {
	const shown = 8
	if p.AddedBy != "" {
		d.Say("The command does not name it: %s brings it in.", p.AddedBy)
	}
	loading := backend.Of(p.Tool).Phrases().Loading
	switch {
	case p.Chain == nil:
	case p.Kind == inventory.KindShared:
		d.Say("The linker reads a shared library's symbols whether or not anything refers to it.")
	case loading != "":
		d.Say("%s", loading)
	case p.WholeArchive && p.CauseBasis != "":
		d.Say("--whole-archive loads its %s. Nothing needs %d of them.", show.Count(p.Loaded, "member"), p.Forced)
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
	for _, lines := range []struct{ system, text string }{{"CMake", a.CMake}, {"Bazel", a.Bazel}, {"Meson", a.Meson}} {
		if lines.text != "" {
			d.Item("%s:", lines.system)
			d.Code(lines.text)
		}
	}
	d.Item("To look further: %s", a.Next)
}

// WhyTable lists the library's costliest members.
func WhyTable(a *why.Account) *Table {
	t := csvTable("lllrrrl", "phase library member seconds seconds_low seconds_high basis")
	for _, p := range a.Phases {
		for _, m := range p.Members {
			t.estimateRow([]string{p.Phase, a.Library, m.Name}, m.Seconds, m.Basis)
		}
	}
	return t
}
