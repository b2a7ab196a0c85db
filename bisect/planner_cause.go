package bisect

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// The causes of maxTested units are tested, each with up to maxTries links.
	maxTested, maxTries = 4, 2
	// A unit with this chance of being a culprit has its causes tested.
	probableCulprit = 0.5
)

// testCauses links each probable culprit without the things that may be why it is slow.
func (v *view) testCauses() []Request {
	if v.problem.Broken {
		return nil
	}
	suspects := slices.DeleteFunc(v.notables(), func(u int) bool { return v.shares.Culprit[u] < probableCulprit })
	var batch []Request
	// A first try may use the reserve. A second may not, nor any in a run that reuses trials to stay cheap.
	keepsReserve := v.reused
	for _, u := range suspects[:min(len(suspects), maxTested)] {
		for _, test := range testsOf(v.problem, u) {
			tries := triesOf(v.problem, v.trials, test)
			outcome, timed := readTest(v.post, v.shares, test, tries)
			asked := test.Together && slices.ContainsFunc(batch, test.isAblatedIn)
			settled := len(tries) > 0 && (!timed || outcome.Explains() || outcome.RulesOut())
			if asked || settled || len(tries) >= maxTries {
				continue
			}
			r := v.request(Cause, testedUnits(v.problem, test))
			r.Ablated = test.Ablated
			batch = append(batch, r)
			keepsReserve = keepsReserve || len(tries) > 0
		}
	}
	if keepsReserve {
		return v.afford(batch, v.reserve())
	}
	return v.afford(batch, 0)
}

func (t CauseTest) isAblatedIn(r Request) bool { return r.Ablated == t.Ablated }

func testsOf(p *Problem, u int) []CauseTest {
	return lists.Where(p.Tests, func(test CauseTest) bool { return test.Unit == u })
}

func testedUnits(p *Problem, test CauseTest) []int {
	if test.Together {
		return p.All()
	}
	return []int{test.Unit}
}

// triesOf lists a test's links, failed ones too.
func triesOf(p *Problem, trials []Trial, test CauseTest) []Trial {
	units := testedUnits(p, test)
	return lists.Where(Level(trials), func(t Trial) bool {
		return t.Purpose == Cause && test.isAblatedIn(t.Request) && slices.Equal(t.Asked(), units)
	})
}

// readTest compares a test's links with the fitted time of the same units as they are built.
func readTest(post *posterior, table *shareTable, test CauseTest, tries []Trial) (outcome TestedCause, timed bool) {
	tries = lists.Where(tries, func(t Trial) bool { return t.Failure == "" })
	if len(tries) == 0 {
		return outcome, false
	}
	ablated := timeOutsideFit(post, tries)
	built := post.Estimate(post.Time(tries[0].Units))
	cost := built.Value - post.MeanTime(nil)
	if test.Together {
		cost = table.Sum(sharing(post.problem, test)...).Value
	}
	if cost <= 0 {
		return outcome, false
	}
	gone := built.Plus(ablated.Times(-1)).Times(1 / cost)
	clamp := func(part float64) float64 { return min(max(part, 0), 1) }
	outcome.Gone = Estimate{Value: clamp(gone.Value), Low: clamp(gone.Low), High: clamp(gone.High)}
	outcome.Ablated = test.Ablated
	return outcome, true
}

// sharing lists the units that a Together test covers at once. Its one link of all units can only show
// whether their summed cost goes.
func sharing(p *Problem, test CauseTest) (units []int) {
	for _, other := range p.Tests {
		if other.Together && other.Ablated == test.Ablated {
			units = append(units, other.Unit)
		}
	}
	return units
}

// readTests gives the outcomes of a unit's tests that were run.
func readTests(post *posterior, table *shareTable, trials []Trial, u int) (outcomes []TestedCause) {
	for _, test := range testsOf(post.problem, u) {
		if outcome, timed := readTest(post, table, test, triesOf(post.problem, trials, test)); timed {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes
}
