package check

import (
	"fmt"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A gap is a gross one if the larger figure is over factor times the smaller, and margin more.
type gap struct{ factor, margin float64 }

// The first survey meets a cold cache, so time has the widest gap.
var (
	grossCPU    = gap{2, 0.1}
	grossMemory = gap{1.5, 16 << 20}
	grossOutput = gap{1.1, 64 << 10}
	grossUnused = gap{1.25, 16 << 20}
)

func (g gap) between(a, b float64) bool { return max(a, b) > g.factor*min(a, b)+g.margin }

// disagreements holds the two surveys against each other. They are a pair of real links, and show
// a change that no library, flag or file accounts for.
func (c *comparison) disagreements() (found []string) {
	then, now := c.base.observation, c.head.observation
	if grossCPU.between(then.CPUSeconds, now.CPUSeconds) {
		from, to := show.Seconds(then.CPUSeconds), show.Seconds(now.CPUSeconds)
		found = append(found, fmt.Sprintf("the survey's CPU time went from %s to %s", from, to))
	}
	sizes := func(what string, g gap, then, now int64) {
		if g.between(float64(then), float64(now)) {
			found = append(found, fmt.Sprintf("%s went from %s to %s", what, show.Bytes(then), show.Bytes(now)))
		}
	}
	sizes("the peak memory", grossMemory, then.PeakBytes, now.PeakBytes)
	sizes("the output", grossOutput, then.OutputBytes, now.OutputBytes)
	if !c.base.description.Gaps.Inputs {
		sizes("the archives from which nothing is taken", grossUnused, c.base.unusedBytes(), c.head.unusedBytes())
	}
	return found
}

func (s side) unusedBytes() int64 {
	unused := s.description.Libraries[s.description.Used():]
	return lists.Sum(unused, func(lib survey.Library) int64 { return lib.Bytes })
}
