package diagnose

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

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
func Judge(p *result.Phase) result.Verdict {
	whole, culprits := p.Seconds.Value, p.Culprits()
	used := slices.DeleteFunc(slices.Clone(p.Libraries), func(l result.Library) bool { return l.Basis == result.Unused })
	open := slices.IndexFunc(used, func(l result.Library) bool { return undecided(p, l) })
	switch {
	case len(used) == 0:
		text := fmt.Sprintf("The %s link takes nothing from any library: all of it is the cost of an empty link.", p.Phase)
		return result.Verdict{Kind: result.Fixed, Text: text}
	case !timedSubsets(p) && len(culprits) == 0:
		return result.Verdict{Kind: result.Undecided, Text: "No subset was timed, so no culprit is named."}
	case p.Search.Value > searchFrom*whole && p.Search.Low > firmSearch*whole && p.Search.Value > sum(culprits):
		return result.Verdict{Kind: result.Search, Text: searchText(p)}
	case len(culprits) > 0:
		return result.Verdict{Kind: result.Culprits, Text: culpritsText(p, culprits)}
	case open >= 0:
		return result.Verdict{Kind: result.Undecided, Text: openText(p, used[open])}
	case emptyLink(p) > fixedFrom*whole:
		return result.Verdict{Kind: result.Fixed, Text: fixedText(p)}
	case unplaced(p):
		return result.Verdict{Kind: result.Undecided, Text: unplacedText(p)}
	case p.Search.Value+p.Unattributed.Value > searchFrom*whole:
		return result.Verdict{Kind: result.Undecided, Text: shortfallText(p)}
	}
	return result.Verdict{Kind: result.Spread, Text: spreadText(p, used)}
}

func undecided(p *result.Phase, l result.Library) bool {
	part := p.Part(l)
	if l.Fraction == nil {
		// Such a result has no chances either.
		return part.Value > fewFrom
	}
	likely := l.CulpritChance > 1-openChance
	return likely || (l.CulpritChance > openChance && part.HalfWidth() > sharp*part.Value)
}

func timedSubsets(p *result.Phase) bool {
	return slices.ContainsFunc(p.Curve.Trials, func(t bisect.TrialPoint) bool { return t.Fraction > 0 }) ||
		slices.ContainsFunc(p.Libraries, func(l result.Library) bool { return l.Basis == result.Measured })
}

func sum(libraries []result.Library) (seconds float64) {
	for _, l := range libraries {
		seconds += l.Seconds.Value
	}
	return seconds
}

func names(libraries []result.Library) (names []string) {
	for _, l := range libraries {
		names = append(names, l.Name)
	}
	return names
}

// everyLinks lists the shared libraries that the driver gives any program.
func everyLinks(p *result.Phase) []result.Library {
	return slices.DeleteFunc(slices.Clone(p.Libraries), func(l result.Library) bool {
		return l.AddedBy != inventory.ByDriver || l.Kind != inventory.KindShared || l.Basis == result.Unused
	})
}

// emptyLink is what the link of an empty program would take.
func emptyLink(p *result.Phase) float64 { return p.Fixed.Value + sum(everyLinks(p)) }

func unplaced(p *result.Phase) bool {
	return p.Unattributed.Low > 0 && p.Unattributed.Value > largePart*p.Seconds.Value
}

// ifBudgetHelps is empty for a phase that wanted no more trials.
func ifBudgetHelps(p *result.Phase, advice string) string {
	if p.Firm {
		return ""
	}
	return advice
}

func culpritsText(p *result.Phase, culprits []result.Library) string {
	part := show.Percent(sum(culprits), p.Seconds.Value)
	if len(culprits) == 1 {
		return fmt.Sprintf("%s takes %s of the %s link.", culprits[0].Name, show.Percent(p.Part(culprits[0]).Value, 1), p.Phase)
	}
	return fmt.Sprintf("%s take %s of the %s link: %s.", show.Libraries(len(culprits)), part, p.Phase, show.List(names(culprits)))
}

func openText(p *result.Phase, l result.Library) string {
	return fmt.Sprintf("%s may be a culprit, with %s of the %s link, but the trials are too few to be sure. "+
		"A larger --budget narrows the intervals.", l.Name, show.Fraction(p.Part(l)), p.Phase)
}

func shortfallText(p *result.Phase) string {
	part := show.Percent(p.Search.Value+p.Unattributed.Value, p.Seconds.Value)
	return fmt.Sprintf("The libraries' shares fall %s short of the %s link, but the trials are too few to say why. "+
		"A larger --budget times the whole link again.", part, p.Phase)
}

func searchText(p *result.Phase) string {
	part := show.Percent(p.Search.Value, p.Seconds.Value)
	words := backend.Of(p.Tool).Phrases()
	return fmt.Sprintf("%s of the %s link goes on %s%s", part, p.Phase, words.Search, largestUnused(p, words.LargestUnused))
}

// largestUnused names the archive that the linker reads most of for nothing, if that is much.
func largestUnused(p *result.Phase, format string) string {
	const minBytes = 8 << 20
	var largest result.Library
	for _, l := range p.Libraries {
		if l.Basis == result.Unused && l.Bytes > largest.Bytes {
			largest = l
		}
	}
	if largest.Bytes < minBytes || format == "" {
		return ""
	}
	return " " + fmt.Sprintf(format, largest.Name, show.Bytes(largest.Bytes))
}

func fixedText(p *result.Phase) string {
	text := fmt.Sprintf("No library stands out: %s of the %s link is the cost of an empty one",
		show.Percent(emptyLink(p), p.Seconds.Value), p.Phase)
	if len(everyLinks(p)) > 0 {
		text += ", with the shared libraries that the driver adds"
	}
	return text + "."
}

func unplacedText(p *result.Phase) string {
	advice := ifBudgetHelps(p, " A larger --budget lets the search for interacting libraries go on.")
	part := show.Percent(p.Unattributed.Value, p.Seconds.Value)
	return fmt.Sprintf("%s of the %s link could not be placed with any library.%s", part, p.Phase, advice)
}

func spreadText(p *result.Phase, used []result.Library) string {
	const remedies = " 'linkbisect whatif' times the remedies that apply to the whole link."
	if p.Part(used[0]).Value < fewFrom {
		return fmt.Sprintf("No library stands out: the cost is spread, and the largest has %s.%s",
			show.Percent(p.Part(used[0]).Value, 1), remedies)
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
