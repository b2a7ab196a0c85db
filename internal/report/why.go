package report

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// Why lays out the account of one library. Its first screen is of the phase in which that costs most.
func Why(a *why.Account, at Place) *Document {
	d := &Document{}
	main := a.Phases[0]
	overflowing := lists.Find(a.Phases, func(p why.Part) bool { return p.Overflow != nil })
	if overflowing != nil && slices.Contains(overflowing.Overflow.Causes, a.Library) {
		d.ofOverflow(a.Library, overflowing, at)
	} else {
		d.Title(whyHeadline(a.Library, main, at))
		if overflowing != nil {
			d.Say("The %s link overflows, and this library is not among the causes.", overflowing.Phase)
		}
	}
	if main.Path != "" && main.Path != a.Library {
		d.except(firstScreen, func() { d.Field("File", main.Path) })
	}
	d.account(main)
	d.contents(main)
	for _, p := range a.Phases[1:] {
		if p.Seconds.Value >= listedShare*p.Of.Value {
			d.except(fullText|onPage, func() { d.standing(p) })
		}
	}
	if main.Seconds.Value < listedShare*main.Of.Value {
		d.endFirstScreen() // no change to it would matter
	}
	if main.Advice != nil && overflowing == nil {
		d.gap()
		d.hint(main.Advice.Change)
		d.Next(at.fix(), fixDoes)
	}
	d.endFirstScreen()
	d.lookFurther(main, at)
	for _, p := range a.Phases[1:] {
		if p.Seconds.Value < listedShare*p.Of.Value {
			d.standing(p)
			continue
		}
		d.account(p)
		d.contents(p)
		if p.Advice != nil {
			d.gap()
			d.hint(p.Advice.Change)
		}
		d.lookFurther(p, at)
	}
	return d
}

func whyHeadline(library string, p why.Part, at Place) string {
	var of string
	if at.Whole != nil {
		of = " of " + at.Link + ", which is one of the build's links"
	}
	if p.Basis == result.Unused {
		return "Nothing is taken from " + library + " in the link" + of + "."
	}
	part := p.Seconds.Value / p.Of.Value
	if p.Fraction != nil {
		part = p.Fraction.Value
	}
	return fmt.Sprintf("%s takes %s of the %s link%s.", library, show.Percent(part, 1), p.Phase, of)
}

// ofOverflow is the first screen of a library that is a cause of one. Its time is then not the matter.
func (d *Document) ofOverflow(library string, p *why.Part, at Place) {
	const format = "%s is a cause of the %s link's overflow: %s."
	d.Title(fmt.Sprintf(format, library, p.Phase, diagnose.Standing(p.Overflow)))
	d.Say("%s", diagnose.Filling(p.Overflow))
	d.fixes(lists.Where(p.Overflow.Fixes, func(f footprint.Fix) bool {
		return len(f.Libraries) == 0 || slices.Contains(f.Libraries, library)
	}))
	d.gap()
	d.Next(at.onSource("size"), "It shows the members, variables and kernels that fill the output.")
	d.endFirstScreen()
}

// standing gives a library's share of one phase, and its cause.
func (d *Document) standing(p why.Part) {
	switch {
	case p.DeviceOnly:
		d.Heading(phaseTitle(p.Phase) + ": unused")
		d.Say("Only its device code is linked.")
		return
	case p.Basis == result.Unused:
		d.Heading(phaseTitle(p.Phase) + ": unused")
		d.Say("%s.", show.Capital(p.Cause))
		return
	}
	standing := fmt.Sprintf("rank %d, %s", p.Rank, p.Basis)
	if p.Culprit {
		standing += ", a culprit"
	}
	share := timeOf(p.Seconds) + " of " + show.Seconds(p.Of.Value)
	d.Heading(fmt.Sprintf("%s: %s (%s)", phaseTitle(p.Phase), share, standing))
	d.cause(p.Library)
}

// account goes on from the standing to what ties the library into the link.
func (d *Document) account(p why.Part) {
	d.standing(p)
	if p.Basis != result.Unused {
		d.deviceDeps(p)
		d.saving(p)
		d.pulledIn(p)
	}
}

func (d *Document) lookFurther(p why.Part, at Place) {
	if p.Advice == nil && p.Trial == 0 {
		return
	}
	d.Heading("By hand, for the " + p.Phase + " link")
	d.snippets(p.Advice)
	if p.Trial > 0 {
		d.Say("To link it alone:")
		d.Code(at.onRun("report", "--trial", fmt.Sprint(p.Trial)))
	}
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
		if t.Explains() || t.RulesOut() {
			d.Item("without %s, %s of its cost went", t.Ablated, partOf(t.Gone))
		} else {
			d.except(firstScreen, func() { d.Item("a test without %s showed nothing clear", t.Ablated) })
		}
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
	const maxExclusiveDeps, few, minBytes = 5, 2, 10_000
	var adds []string
	if p.PeakBytes >= minMemory {
		adds = append(adds, show.Bytes(p.PeakBytes)+" to the peak memory")
	}
	if p.OutputBytes >= minBytes {
		adds = append(adds, show.Bytes(p.OutputBytes)+" to the output")
	}
	if p.ImageBytes != nil && *p.ImageBytes >= minBytes {
		adds = append(adds, show.Bytes(*p.ImageBytes)+" to the image")
	}
	if adds != nil {
		d.except(firstScreen, func() { d.Say("It adds about %s.", show.List(adds)) })
	}
	if p.Permanent {
		d.Say("It cannot be removed, so it has no saving.")
		return
	}
	d.Say("Saving if it goes: %s.", timeOf(p.Saving))
	d.list(min(len(p.ExclusiveDeps), maxExclusiveDeps), few, func(i int) {
		dep := p.ExclusiveDeps[i]
		d.Item("%s of %s would go with it: %s", show.Percent(dep.Fraction, 1), dep.Library, firstFew(dep.Members))
	})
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
		d.except(fullText|onPage, func() { d.pulledInBy(p.Chain) })
		d.except(firstScreen, func() { d.Say("It is pulled in by this chain of references:") })
	}
	d.except(firstScreen, func() {
		for i, step := range p.Chain {
			if i < shown/2 || i >= len(p.Chain)-shown/2 {
				d.Item("%s needs %s", holderOf(step), shorten(step.Needs))
			} else if i == shown/2 {
				d.Item("(%d more)", len(p.Chain)-shown)
			}
		}
	})
}

// pulledInBy gives the last reference of a chain.
func (d *Document) pulledInBy(chain []why.Reference) {
	last := chain[len(chain)-1]
	d.Say("It is pulled in by %s, which needs %s.", holderOf(last), shorten(last.Needs))
}

// holderOf names a member with its library, unless that is a loose object, and so itself.
func holderOf(r why.Reference) string {
	if r.Member == r.Library {
		return r.Member
	}
	return r.Member + " in " + r.Library
}

// snippets gives the lines that would make a change, and where to look further.
func (d *Document) snippets(a *result.Advice) {
	if a == nil {
		return
	}
	for _, lines := range []struct{ system, text string }{{"CMake", a.CMake}, {"Bazel", a.Bazel}, {"Meson", a.Meson}} {
		if lines.text != "" {
			d.Say("The hint, for %s:", lines.system)
			d.Code(lines.text)
		}
	}
	if a.Next != "" {
		d.Say("To look further: %s.", a.Next)
	}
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
