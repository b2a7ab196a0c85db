package fix

import (
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

func TestARecompileShowsOnlyTheCauseThatItsSavingNeeds(t *testing.T) {
	about := func(x float64) bisect.Estimate { return bisect.Estimate{Value: x, Low: 0.95 * x, High: 1.05 * x} }
	library := func(name, kind string, seconds float64) result.Library {
		return result.Library{Name: name, CauseKind: kind, CauseBasis: result.Guessed, Seconds: about(seconds)}
	}
	r := &result.Result{Phases: []result.Phase{{Tool: "lld 14", Seconds: about(100), Libraries: []result.Library{
		library("large", cause.Debug, 60), library("small", cause.Debug, 5), library("other", cause.Debug, 30),
	}}}}
	// The fix ran on a machine twice as fast.
	found := &Findings{Relink: BeforeAfter{Before: about(50)}, Changes: []Change{
		{ID: change.SplitDebug, Libraries: []string{"large", "small"}, Outcome: Offered, Saves: new(about(28))},
		{ID: change.NoFunctionSections, Libraries: []string{"other"}, Outcome: Kept, Saves: new(about(15))},
	}}
	found.MarkTested(r)
	for _, lib := range r.Phases[0].Libraries {
		if isTested := lib.CauseBasis == result.Tested; isTested != (lib.Name == "large") {
			t.Errorf("the cause of %s is %s", lib.Name, lib.CauseBasis)
		}
	}
}
