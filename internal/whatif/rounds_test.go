package whatif

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const linkSeconds = 10

// timeRemedies simulates one phase on a drifting machine. Each remedy multiplies the link's time, and fails for 0.
func timeRemedies(t *testing.T, budget float64, ids []change.ID, factors map[change.ID]float64) (Baseline, []Remedy) {
	t.Helper()
	surveyed := &survey.Observation{Measurement: bisect.Measurement{Seconds: linkSeconds}}
	facts := &rundir.Survey{Phases: []rundir.SurveyedPhase{{Observation: surveyed, Description: &survey.Description{}}}}
	s := &Study{
		Link:   &run.Surveyed{Phases: []*toolchain.Phase{{Name: "host", Observation: surveyed}}, Facts: facts},
		Budget: run.Budget{Links: budget}, Console: console.New(os.Stderr, true, false),
	}
	phases, err := s.prepare()
	if err != nil {
		t.Fatal(err)
	}
	p, rng := phases[0], rand.New(rand.NewPCG(1, 1))
	for _, id := range ids {
		p.add(stage.Remedy{Change: change.Change{ID: id}})
	}
	p.link = func(_ context.Context, variants []toolchain.Variant, done linked) error {
		drift := 0.1 * rng.NormFloat64()
		for i, variant := range variants {
			m := bisect.Measurement{Seconds: linkSeconds * math.Exp(drift+0.03*rng.NormFloat64())}
			for _, r := range variant {
				m.Seconds *= factors[r.ID]
			}
			if m.Seconds == 0 {
				m.Failure = bisect.Failed
			}
			if err := done(i, m, nil); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.timePhases(t.Context(), phases); err != nil {
		t.Fatal(err)
	}
	return p.findings()
}

func TestRoundsTellTheRemediesApart(t *testing.T) {
	const budget = 40
	cases := []struct {
		id      change.ID
		factor  float64
		verdict string
	}{
		{change.DeviceThreads, 0.5, Saves},
		{change.DropRepeats, 0.7, Saves},
		{change.CompressFatbin, 1, NoChange},
		{change.GCSections, 1.5, Loses},
		{change.LeavePTX, 0.2, MovesWork},
		{change.StripDebug, 0, Fails},
	}
	var ids []change.ID
	factors := map[change.ID]float64{}
	for _, c := range cases {
		ids = append(ids, c.id)
		factors[c.id] = c.factor
	}
	phase, remedies := timeRemedies(t, budget, ids, factors)
	if phase.Spent.FullLinks > budget || len(remedies) != len(cases)+1 {
		t.Fatalf("it spent %+v on %+v", phase.Spent, remedies)
	}
	for i, c := range cases {
		if r := remedies[i]; r.Verdict != c.verdict || !r.Ratio.Holds(c.factor) {
			t.Errorf("a remedy that takes %v of the time is %+v", c.factor, r)
		}
	}
	together := remedies[len(cases)]
	if together.Name != Together+remedies[0].Name+" + "+remedies[1].Name || !together.Ratio.Holds(0.5*0.7) {
		t.Errorf("the best ones together are %+v", together)
	}
}

func TestABudgetThatCoversNoPairTimesNothing(t *testing.T) {
	phase, remedies := timeRemedies(t, 3, []change.ID{change.DeviceThreads}, nil)
	if phase.Spent.Trials != 1 || remedies[0].Verdict != NotTimed {
		t.Errorf("it spent %+v on %+v", phase.Spent, remedies)
	}
}
