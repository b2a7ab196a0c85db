package result

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// The kinds of verdict.
const (
	Culprits  = "culprits"
	Spread    = "spread"
	Search    = "search"
	Fixed     = "fixed"
	Undecided = "undecided"
)

// A Verdict says where a phase's time goes.
type Verdict struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

const (
	// Search is the verdict from searchFrom of the phase, if it is firmly over firmSearch.
	searchFrom, firmSearch = 1.0 / 3, 0.1
	// An empty link is the verdict from fixedFrom of the phase.
	fixedFrom = 0.5
	// A library with openChance of being a culprit leaves the verdict open, unless its part is known
	// to within sharp of itself. Then it just lies at the border, where no budget would move it.
	openChance, sharp = 0.3, 0.2
	// Nobody would call a cost spread of which one library has fewFrom.
	fewFrom = 0.2
)

// Judge reads the verdict from the phase's table, so that the two cannot disagree.
func (p *Phase) Judge() Verdict {
	whole, culprits := p.Seconds.Value, p.Culprits()
	used := slices.DeleteFunc(slices.Clone(p.Libraries), func(l Library) bool { return l.Basis == Unused })
	open := slices.IndexFunc(used, p.undecided)
	switch {
	case len(used) == 0:
		return Verdict{Fixed, fmt.Sprintf("The %s link takes nothing from any library: all of it is the cost of an empty link.", p.Phase)}
	case !p.timedSubsets() && len(culprits) == 0:
		return Verdict{Undecided, "No subset was timed, so no culprit is named."}
	case p.Search.Value > searchFrom*whole && p.Search.Low > firmSearch*whole && p.Search.Value > sum(culprits):
		return Verdict{Search, p.searchText()}
	case len(culprits) > 0:
		return Verdict{Culprits, p.culpritsText(culprits)}
	case open >= 0:
		l := used[open]
		return Verdict{Undecided, fmt.Sprintf("%s may be a culprit, with %s of the %s link, but the trials are too few to be sure. A larger --budget narrows the intervals.",
			l.Name, show.Fraction(p.Part(l)), p.Phase)}
	case p.emptyLink() > fixedFrom*whole:
		return Verdict{Fixed, p.fixedText()}
	case p.unplaced():
		return Verdict{Undecided, p.unplacedText()}
	case p.Search.Value+p.Unattributed.Value > searchFrom*whole:
		return Verdict{Undecided, fmt.Sprintf("The libraries' shares fall %s short of the %s link, but the trials are too few to say why. A larger --budget times the whole link again.",
			show.Percent(p.Search.Value+p.Unattributed.Value, whole), p.Phase)}
	}
	return Verdict{Spread, p.spreadText(used)}
}

// Part is a library's fraction. For a result that has none it is derived, and its interval is too wide.
func (p *Phase) Part(l Library) bisect.Estimate {
	if l.Fraction != nil {
		return *l.Fraction
	}
	return l.Seconds.Times(1 / p.Seconds.Value)
}

func (p *Phase) undecided(l Library) bool {
	part := p.Part(l)
	if l.Fraction == nil {
		// Such a result has no chances either.
		return part.Value > fewFrom
	}
	likely := l.CulpritChance > 1-openChance
	return likely || (l.CulpritChance > openChance && part.HalfWidth() > sharp*part.Value)
}

func (p *Phase) timedSubsets() bool {
	return slices.ContainsFunc(p.Curve.Trials, func(t bisect.TrialPoint) bool { return t.Fraction > 0 }) ||
		slices.ContainsFunc(p.Libraries, func(l Library) bool { return l.Basis == Measured })
}

func sum(libraries []Library) (seconds float64) {
	for _, l := range libraries {
		seconds += l.Seconds.Value
	}
	return seconds
}

func names(libraries []Library) (names []string) {
	for _, l := range libraries {
		names = append(names, l.Name)
	}
	return names
}

// everyLinks lists the shared libraries that the driver gives any program.
func (p *Phase) everyLinks() []Library {
	return slices.DeleteFunc(slices.Clone(p.Libraries), func(l Library) bool {
		return l.AddedBy != toolchain.ByDriver || l.Kind != toolchain.KindShared || l.Basis == Unused
	})
}

// emptyLink is what the link of an empty program would take.
func (p *Phase) emptyLink() float64 { return p.Fixed.Value + sum(p.everyLinks()) }

func (p *Phase) unplaced() bool {
	return p.Unattributed.Low > 0 && p.Unattributed.Value > largePart*p.Seconds.Value
}

// ifBudgetHelps is empty for a phase that wanted no more trials.
func (p *Phase) ifBudgetHelps(advice string) string {
	if p.Firm {
		return ""
	}
	return advice
}

func (p *Phase) culpritsText(culprits []Library) string {
	part := show.Percent(sum(culprits), p.Seconds.Value)
	if len(culprits) == 1 {
		return fmt.Sprintf("%s takes %s of the %s link.", culprits[0].Name, show.Percent(p.Part(culprits[0]).Value, 1), p.Phase)
	}
	return fmt.Sprintf("%s take %s of the %s link: %s.", show.Libraries(len(culprits)), part, p.Phase, show.List(names(culprits)))
}

func (p *Phase) searchText() string {
	part := show.Percent(p.Search.Value, p.Seconds.Value)
	if p.Phase == toolchain.Device {
		return part + " of the device link goes on reading inputs that are repeated, or that it takes no device code from." + p.largestUnused()
	}
	return part + " of the host link goes on searching archives that are repeated, grouped or mostly unused. 'linkbisect whatif' times the link without repeats and unused archives."
}

// largestUnused names the archive that nvlink reads most of for nothing, if that is much.
func (p *Phase) largestUnused() string {
	const leastBytes = 8 << 20
	var largest Library
	for _, l := range p.Libraries {
		if l.Basis == Unused && l.Bytes > largest.Bytes {
			largest = l
		}
	}
	if largest.Bytes < leastBytes {
		return ""
	}
	return fmt.Sprintf(" The largest is %s (%s), which only the host link needs.", largest.Name, show.Bytes(largest.Bytes))
}

func (p *Phase) fixedText() string {
	text := fmt.Sprintf("No library stands out: %s of the %s link is the cost of an empty one", show.Percent(p.emptyLink(), p.Seconds.Value), p.Phase)
	if len(p.everyLinks()) > 0 {
		text += ", with the shared libraries that the driver adds"
	}
	return text + "."
}

func (p *Phase) unplacedText() string {
	return fmt.Sprintf("%s of the %s link could not be placed with any library.%s",
		show.Percent(p.Unattributed.Value, p.Seconds.Value), p.Phase, p.ifBudgetHelps(" A larger --budget lets the search for interacting libraries go on."))
}

func (p *Phase) spreadText(used []Library) string {
	const remedies = " 'linkbisect whatif' times the remedies that apply to the whole link."
	if p.Part(used[0]).Value < fewFrom {
		return fmt.Sprintf("No library stands out: the cost is spread, and the largest has %s.%s", show.Percent(p.Part(used[0]).Value, 1), remedies)
	}
	var parts []string
	for _, l := range used {
		if l.Seconds.Value > used[0].Seconds.Value/2 {
			parts = append(parts, fmt.Sprintf("%s (%s)", l.Name, show.Percent(p.Part(l).Value, 1)))
		}
	}
	if len(parts) == 1 {
		return fmt.Sprintf("No library dominates the %s link. The largest is %s.%s", p.Phase, parts[0], remedies)
	}
	return fmt.Sprintf("No one library leads the %s link: %s cost about the same.%s", p.Phase, show.List(parts), remedies)
}
