package check

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A gap is a gross one if the larger figure is over factor times the smaller, and margin more.
type gap struct{ factor, margin float64 }

// The first survey meets a cold cache, so time has the widest gap.
var (
	grossCPU    = gap{2, 0.1}
	grossMemory = gap{1.5, 16 << 20}
	grossOutput = gap{1.1, 64 << 10}
)

// between is false where either figure was not recorded.
func (g gap) between(a, b float64) bool {
	return min(a, b) > 0 && max(a, b) > g.factor*min(a, b)+g.margin
}

// disagreements holds the two surveys against each other. They are a pair of real links, and show
// a change that no library, flag or file accounts for.
func (c *comparison) disagreements() (found []string) {
	then, now := c.base.observation, c.head.observation
	sizes := func(what string, g gap, then, now int64) {
		if g.between(float64(then), float64(now)) {
			found = append(found, fmt.Sprintf("%s went from %s to %s", what, show.Bytes(then), show.Bytes(now)))
		}
	}
	sizes("the output", grossOutput, then.OutputBytes, now.OutputBytes)
	// Time and memory are a machine's too, and a saved run's may be another.
	if !c.base.isLive() {
		return found
	}
	sizes("the peak memory", grossMemory, then.PeakBytes, now.PeakBytes)
	if grossCPU.between(then.CPUSeconds, now.CPUSeconds) {
		from, to := show.Seconds(then.CPUSeconds), show.Seconds(now.CPUSeconds)
		found = append(found, fmt.Sprintf("the survey's CPU time went from %s to %s", from, to))
	}
	return found
}

// The rough seconds of searching one symbol of an archive, and of reading past one byte.
const symbolSearch, byteSearch = 0.3e-6, 0.5e-9

// searchGrowth names the archives whose search takes noticeably longer: they are named more often, or more of them is
// not loaded. It also gives the part of all the head's search that is due to that.
func (c *comparison) searchGrowth() (grown []survey.Library, part float64) {
	const minPartOfLink, minPartOfArchive = 0.002, 0.05
	var all, growth float64
	for u, lib := range c.head.description.Libraries {
		now := c.searchOf(c.head, lib)
		all += now
		if now == 0 || slices.ContainsFunc(c.differences, func(d difference) bool { return d.Head == u }) {
			continue
		}
		more := now
		if then := c.base.description.Named(lib.Name); then != nil {
			more -= c.searchOf(c.base, *then)
		} else if len(lib.Members) > 0 || lib.Discovered {
			continue
		}
		if more > max(minPartOfLink*c.head.observation.QuietSeconds(), minPartOfArchive*now) {
			grown = append(grown, lib)
			growth += more
		}
	}
	if len(grown) == 0 {
		return nil, 0
	}
	return grown, growth / all
}

// searchOf guesses the seconds of looking through an archive, as often as a side's command names it.
func (c *comparison) searchOf(s side, lib survey.Library) float64 {
	if lib.Kind != inventory.KindArchive {
		return 0
	}
	seconds := byteSearch * float64(lib.Bytes)
	if !c.base.description.Gaps.Content {
		seconds += symbolSearch * float64(lib.Searched)
	}
	if c.base.description.Command == nil {
		return seconds
	}
	return seconds * float64(max(s.description.Command.Mentions(lib), 1))
}
