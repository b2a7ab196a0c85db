package diagnose

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

const (
	// Search is the verdict if it takes over searchFrom of the phase, and its interval lies above firmSearch.
	searchFrom, firmSearch = 1.0 / 3, 0.1
	// Fixed is the verdict if an empty link takes over fixedFrom of the phase.
	fixedFrom = 0.5
	// A library with openChance of being a culprit leaves the verdict open, unless its part is known
	// to within sharp of itself. Then it just lies at the border, where no budget would move it.
	openChance, sharp = 0.3, 0.2
	// The cost is called spread only while the largest library has under fewFrom of the phase.
	fewFrom = 0.2
)

// Judge reads the verdict from the phase's table, so that the two cannot disagree.
func Judge(p *result.Phase) result.Verdict {
	total, culprits, used := p.Seconds.Value, p.Culprits(), p.Used()
	open := slices.IndexFunc(used, func(l result.Library) bool { return undecided(p, l) })
	switch {
	case len(used) == 0:
		const format = "The %s link takes nothing from any library: all of it is the cost of an empty link."
		return verdictf(result.Fixed, format, p.Phase)
	case !timedSubsets(p) && len(culprits) == 0:
		return verdictf(result.Undecided, "No subset was timed, so no culprit is named.")
	case len(p.Flags) > 0 && p.Flags[0].Saving.Value > max(searchFrom*total, sum(culprits)):
		return result.Verdict{Kind: result.ByFlag, Text: FlagText(p, p.Flags[0])}
	case p.Search.Value > searchFrom*total && p.Search.Low > firmSearch*total && p.Search.Value > sum(culprits):
		return result.Verdict{Kind: result.Search, Text: searchText(p)}
	case len(culprits) == 1:
		part := show.Percent(p.Part(culprits[0]).Value, 1)
		return verdictf(result.Culprits, "%s takes %s of the %s link.", culprits[0].Name, part, p.Phase)
	case len(culprits) > 1:
		names := lists.Map(culprits, func(l result.Library) string { return l.Name })
		return verdictf(result.Culprits, "%s take %s of the %s link: %s.",
			show.Libraries(len(culprits)), show.Percent(sum(culprits), total), p.Phase, show.List(names))
	case open >= 0:
		const format = "%s may be a culprit, with %s of the %s link, but the trials are too few to be sure. " +
			"A larger --budget narrows the intervals."
		return verdictf(result.Undecided, format, used[open].Name, show.Fraction(p.Part(used[open])), p.Phase)
	case emptyLink(p) > fixedFrom*total:
		return fixedVerdict(p)
	case unplaced(p):
		return result.Verdict{Kind: result.Undecided, Text: unplacedText(p)}
	case p.Search.Value+p.Unattributed.Value > searchFrom*total:
		const format = "The libraries' shares fall %s short of the %s link, but the trials are too few to say why. " +
			"A larger --budget times the whole link again."
		return verdictf(result.Undecided, format, show.Percent(p.Search.Value+p.Unattributed.Value, total), p.Phase)
	}
	return spreadVerdict(p, used)
}

func verdictf(kind, format string, args ...any) result.Verdict {
	return result.Verdict{Kind: kind, Text: fmt.Sprintf(format, args...)}
}

func undecided(p *result.Phase, l result.Library) bool {
	part := p.Part(l)
	if l.Fraction == nil {
		// A result from before there were fractions has no CulpritChance either.
		return part.Value > fewFrom
	}
	likely := l.CulpritChance > 1-openChance
	return likely || (l.CulpritChance > openChance && part.HalfWidth() > sharp*part.Value)
}

func timedSubsets(p *result.Phase) bool {
	isTimed := func(l result.Library) bool { return l.Basis == result.Measured || l.Culprit }
	return slices.ContainsFunc(p.Curve.Trials, func(t bisect.TrialPoint) bool { return t.Fraction > 0 }) ||
		slices.ContainsFunc(p.Libraries, isTimed)
}

func sum(libraries []result.Library) float64 {
	return lists.Sum(libraries, func(l result.Library) float64 { return l.Seconds.Value })
}

// driverLibraries lists the shared libraries that the driver gives any program.
func driverLibraries(p *result.Phase) []result.Library {
	return lists.Where(p.Used(), func(l result.Library) bool {
		return l.AddedBy == inventory.ByDriver && l.Kind == inventory.KindShared
	})
}

// emptyLink is what the link of an empty program would take.
func emptyLink(p *result.Phase) float64 { return p.Fixed.Value + sum(driverLibraries(p)) }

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

func searchText(p *result.Phase) string {
	phrases := backend.Of(p.Tool).Phrases()
	text := fmt.Sprintf("%s of the %s link goes on ", show.Percent(p.Search.Value, p.Seconds.Value), p.Phase)
	return text + phrases.Search + largestUnused(p, phrases.LargestUnused)
}

// largestUnused names the largest archive of which nothing is loaded, if it is large.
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

func fixedVerdict(p *result.Phase) result.Verdict {
	format := "No library stands out: %s of the %s link is the cost of an empty one"
	if len(driverLibraries(p)) > 0 {
		format += ", with the shared libraries that the driver adds"
	}
	return verdictf(result.Fixed, format+".", show.Percent(emptyLink(p), p.Seconds.Value), p.Phase)
}

func unplacedText(p *result.Phase) string {
	advice := ifBudgetHelps(p, " A larger --budget lets the search for interacting libraries go on.")
	part := show.Percent(p.Unattributed.Value, p.Seconds.Value)
	return fmt.Sprintf("%s of the %s link could not be placed with any library.%s", part, p.Phase, advice)
}

func spreadVerdict(p *result.Phase, used []result.Library) result.Verdict {
	if p.Part(used[0]).Value < fewFrom {
		return verdictf(result.Spread, "No library stands out in the %s link: the cost is spread.", p.Phase)
	}
	var parts []string
	for _, l := range used {
		if l.Seconds.Value > used[0].Seconds.Value/2 {
			parts = append(parts, fmt.Sprintf("%s (%s)", l.Name, show.Percent(p.Part(l).Value, 1)))
		}
	}
	format := "No one library leads the %s link: %s cost about the same."
	if len(parts) == 1 {
		format = "No library dominates the %s link. The largest is %s."
	}
	return verdictf(result.Spread, format, p.Phase, show.List(parts))
}
