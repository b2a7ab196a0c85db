package history

import (
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/simulated"
)

// Here each week's figures come from a real fit, whose errors are neither independent nor of a known size.
func TestFittedRunsShowTheRegressionAndNotTheSlowerMachine(t *testing.T) {
	const grownIn, slowerFrom = 2, 3
	spec := sim.Noisy(sim.Linear)
	spec.Units, spec.Drift = 10, 0.05
	build := simulated.Build{Linker: sim.New(spec, 1), Added: map[int]float64{}}
	grown, touched := build.Linker.Culprits[0], build.Linker.Culprits[1]
	var runs []keptRun
	for week := range 5 {
		// One library changes each week, and costs the same.
		build.Added[touched] += 1e-6
		switch week {
		case grownIn:
			build.Added[grown] = 0.4
		case slowerFrom:
			build.Linker.Speed = 2.5
		}
		saved, err := build.Run(t.Context(), 7)
		if err != nil {
			t.Fatal(err)
		}
		saved.Result.Created = time.Time{}.AddDate(0, 0, 7*week)
		runs = append([]keptRun{{Saved: saved}}, runs...)
	}
	h := ofRuns(runs)
	found := h.Regressions(0)
	if len(found) != 1 || found[0].Library != simulated.Name(grown) || found[0].Run != grownIn {
		t.Errorf("the regressions are %+v", found)
	}
	for week, r := range h.Runs {
		if (len(r.Marks) > 0) != (week == slowerFrom) {
			t.Errorf("week %d has the marks %q", week, r.Marks)
		}
	}
}
