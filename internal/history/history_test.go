package history

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A week is a run of a link of ten libraries. Each has a second for each of its thousand sections.
type week struct {
	sections [10]float64
	// slowness is the machine's, and noise the error of each figure.
	slowness, noise float64
	// hidden multiplies the first library's time, and content is its hash.
	hidden  float64
	content string
}

func usual(noise float64) week {
	return week{[10]float64{9000, 5000, 3000, 2000, 1000, 1000, 1000, 1000, 1000, 1000}, 1, noise, 1, "a"}
}

func (w week) run(rng *rand.Rand) keptRun {
	measure := func(seconds float64) bisect.Estimate {
		value := seconds * w.slowness * math.Exp(w.noise*rng.NormFloat64())
		return bisect.Estimate{Value: value, Low: value * (1 - 2*w.noise), High: value * (1 + 2*w.noise)}
	}
	d := &survey.Description{Features: []string{survey.Sections}}
	p := result.Phase{Phase: link.Host, Fixed: measure(1)}
	total := 1.0
	for i, sections := range w.sections {
		member := survey.Member{Fingerprint: fmt.Sprint(i, sections), Values: []float64{sections}}
		seconds := sections / 1000
		if i == 0 {
			member.Content = w.content
			seconds *= w.hidden
		}
		name, share := fmt.Sprintf("lib%d.a", i), measure(seconds)
		d.Libraries = append(d.Libraries, survey.Library{Name: name, Members: []survey.Member{member}})
		p.Libraries = append(p.Libraries, result.Library{Name: name, Seconds: share, Alone: share})
		total += seconds
	}
	p.Seconds = measure(total)
	survey := &rundir.Survey{Phases: []rundir.SurveyedPhase{{Name: link.Host, Description: d}}}
	return keptRun{Saved: &rundir.Saved{Survey: survey, Result: &result.Result{Phases: []result.Phase{p}}}}
}

func TestCopiesOfOneRunAreFlat(t *testing.T) {
	run := usual(0.1).run(rand.New(rand.NewPCG(1, 1)))
	for _, s := range ofRuns([]keptRun{run, run, run, run}).Series {
		if first, last := s.Seconds[0].Value, s.Seconds[3].Value; math.Abs(last/first-1) > 1e-9 {
			t.Errorf("%q goes from %g to %g", s.Library, first, last)
		}
	}
}

func TestErrorsDoNotPileUp(t *testing.T) {
	if testing.Short() {
		t.Skip("a coverage takes many seeds")
	}
	const histories, weeks = 100, 30
	var held, alarms int
	for seed := range uint64(histories) {
		rng, w := rand.New(rand.NewPCG(seed, 1)), usual(0.08)
		var runs []keptRun
		for i := range weeks {
			runs = append(runs, w.run(rng))
			// Each week a small library changes and costs the same, on a machine of another speed.
			w.sections[4+i%6]++
			w.slowness = math.Exp(0.3 * rng.NormFloat64())
		}
		h := ofRuns(runs)
		second, last := h.Series[0].Seconds[1], h.Series[0].Seconds[weeks-1]
		if last.HalfWidth()/last.Value > 1.2*second.HalfWidth()/second.Value {
			t.Fatalf("seed %d: the band grows from %v to %v", seed, second, last)
		}
		alarms += len(h.Regressions(0))
		if last.Holds(26) {
			held++
		}
	}
	if held < 0.9*histories || alarms > 0.05*histories {
		t.Errorf("%d of %d last bands hold the true time, with %d false regressions", held, histories, alarms)
	}
}

func TestAGrowingLibraryIsToldFromASlowerMachine(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(1, 1)), usual(0.05)
	var runs []keptRun
	for i := range 12 {
		switch i {
		case 4:
			w.sections[3] = 5000
		case 6:
			w.slowness = 2
		}
		runs = append(runs, w.run(rng))
	}
	h := ofRuns(runs)
	found := h.Regressions(0)
	if len(found) != 1 || found[0].Library != "lib3.a" || found[0].Run != 4 || !found[0].Seconds.Holds(3) {
		t.Errorf("the regressions are %+v", found)
	}
	for i, r := range h.Runs {
		if (len(r.Marks) > 0) != (i == 6) {
			t.Errorf("run %d has the marks %q", i, r.Marks)
		}
	}
}

func TestASlowdownThatNoCountShowsIsNotTheMachine(t *testing.T) {
	for name, content := range map[string]string{"other content": "b", "the same content": "a"} {
		rng, w := rand.New(rand.NewPCG(1, 1)), usual(0.05)
		runs := []keptRun{w.run(rng), w.run(rng)}
		w.hidden, w.content = 20, content
		h := ofRuns(append(runs, w.run(rng)))
		if found := h.Regressions(0); len(found) != 1 || found[0].Library != "lib0.a" || found[0].Run != 2 {
			t.Errorf("%s: the regressions are %+v", name, found)
		}
		if last := h.Series[0].Seconds[2]; !last.Holds(26 + 19*9) {
			t.Errorf("%s: the last run is charted as %v", name, last)
		}
	}
}
