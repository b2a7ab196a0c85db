package runall

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// A View is a record with its fit.
type View struct {
	*rundir.WholeRecord
	solve    solver
	families []*family
	// steps is by link.
	steps [][]*step
	// failed holds the linker's output for each link that does not finish.
	failed map[int]string
	// means holds each link's time, and 0 for one that fails.
	means []float64
}

// A solver is multilink.Solve, or multilink.Sketch where a rough fit will do.
type solver func(*multilink.Problem, multilink.Evidence, uint64) *multilink.Fit

// Fit fits every family to all that a record holds.
func Fit(record *rundir.WholeRecord) *View { return fitTo(record, multilink.Solve, everyTiming) }

// QuickFit is Fit with one short chain: enough to choose the next links, but not to report.
func QuickFit(record *rundir.WholeRecord) *View { return fitTo(record, multilink.Sketch, everyTiming) }

func everyTiming(rundir.Timing) bool { return true }

func fitTo(record *rundir.WholeRecord, solve solver, counts func(rundir.Timing) bool) *View {
	v := &View{WholeRecord: record, solve: solve, failed: failures(record)}
	v.steps = make([][]*step, len(record.Forecast.Links))
	v.families = lists.Map(record.Forecast.Families, newFamily)
	for l, link := range record.Forecast.Links {
		for _, predicted := range link.Steps {
			v.addStep(l, predicted)
		}
	}
	for _, t := range v.Timings.Links {
		if s := v.stepOf(t); s.works && isAsBuilt(t) && t.QuietSeconds() > 0 && counts(t) {
			s.family.evidence.Timings = append(s.family.evidence.Timings, multilink.Timing{
				Link: s.row, Seconds: t.QuietSeconds(), Block: fmt.Sprint(t.Batch, t.Host), Earlier: t.Imported,
			})
		}
	}
	v.readSamples()
	for _, f := range v.families {
		f.fitWith(solve, record.Forecast.Identity.Seed)
	}
	v.means = make([]float64, len(record.Forecast.Links))
	for l := range v.means {
		if v.works(l) {
			v.means[l] = v.linkSeconds(l).Mean()
		}
	}
	return v
}

// addStep gives a link its next step, and the step's family the time that the build recorded.
func (v *View) addStep(link int, predicted forecast.Step) {
	f := v.families[predicted.Family]
	s := &step{Step: predicted, family: f, link: link, index: len(v.steps[link]), row: len(f.steps)}
	s.works = v.works(link)
	v.steps[link] = append(v.steps[link], s)
	f.steps = append(f.steps, s)
	if !s.works {
		return
	}
	f.working = append(f.working, s)
	if r := s.Recorded; r != nil && r.Seconds > 0 {
		record := multilink.Record{Link: s.row, Seconds: r.Seconds, Crowding: r.Crowding}
		f.evidence.Records = append(f.evidence.Records, record)
	}
}

// failures lists the links that failed as the build runs them.
func failures(record *rundir.WholeRecord) map[int]string {
	failed := map[int]string{}
	note := func(link, step int, kind bisect.Failure, output string) {
		phase := record.Forecast.Families[record.Forecast.Links[link].Steps[step].Family].Phase
		failed[link] = cmp.Or(failed[link], fmt.Sprintf("its %s link fails (%s)\n%s", phase, kind, output))
	}
	for _, t := range record.Timings.Links {
		if t.Failure != "" && isAsBuilt(t) {
			note(t.Link, t.Step, t.Failure, t.Output)
		}
	}
	for i, saved := range record.Samples {
		if saved == nil {
			continue
		}
		link := record.Timings.Samples[i].Link
		for step := range min(len(saved.Result.Phases), len(record.Forecast.Links[link].Steps)) {
			if failure := saved.Result.Phases[step].Failure; failure != nil {
				note(link, step, failure.Kind, failure.Output)
			}
		}
	}
	return failed
}

func isAsBuilt(t rundir.Timing) bool { return t.Purpose != rundir.Changed && t.Purpose != rundir.Once }

func (v *View) works(link int) bool { return v.failed[link] == "" }

func (v *View) stepOf(t rundir.Timing) *step { return v.steps[t.Link][t.Step] }

// StepSeconds is the time of one phase of a link, by its place among the link's.
func (v *View) StepSeconds(link, index int) multilink.Draws { return v.steps[link][index].seconds() }

// MeanOf is the posterior mean of a link's time, or 0 if it fails.
func (v *View) MeanOf(link int) float64 { return v.means[link] }

// Mean is the posterior mean of all links' time.
func (v *View) Mean() float64 { return floats.Sum(v.means) }

// Failure says why a link does not finish, or is empty.
func (v *View) Failure(link int) string { return v.failed[link] }

// Failed lists the links that do not finish.
func (v *View) Failed() (links []result.LeftOut) {
	for l, link := range v.Forecast.Links {
		if !v.works(l) {
			links = append(links, result.LeftOut{Target: link.Target, Reason: v.failed[l]})
		}
	}
	return links
}

// Measured is the last real link of a step, or zero if it never ran.
func (v *View) Measured(link, step int) (m bisect.Measurement) {
	for i, saved := range v.Samples {
		if saved != nil && v.Timings.Samples[i].Link == link && step < len(saved.Survey.Phases) {
			m = saved.Survey.Phases[step].Observation.Measurement
		}
	}
	for _, t := range v.Timings.Links {
		if t.Link == link && t.Step == step && isAsBuilt(t) {
			m = t.Measurement
		}
	}
	return m
}

// Parts divides a step's seconds: its search, its libraries by their names, and the rest, which is fixed.
func (v *View) Parts(link, step int) (fixed, search float64, shares map[string]float64) {
	s := v.steps[link][step]
	shares = s.shares()
	for _, lib := range s.added() {
		delete(shares, lib.Name)
	}
	return s.fixed().Mean(), s.searching(s.family.problem.Links[s.row].Search).Mean(), shares
}

func (v *View) linkSeconds(link int) (seconds multilink.Draws) {
	for _, s := range v.steps[link] {
		seconds.Add(1, s.seconds())
	}
	return seconds
}

// AllPhases stands for every phase, where the name of one is wanted. A check saves it as the scope of a limit.
const AllPhases = "link"

// working lists the steps of a phase, in the links that work.
func (v *View) working(phase string) (steps []*step) {
	for _, f := range v.families {
		if phase == AllPhases || phase == f.Phase {
			steps = append(steps, f.working...)
		}
	}
	return steps
}

// Total adds up the steps of a phase, over the links that work.
func (v *View) Total(phase string) (seconds multilink.Draws) {
	for _, s := range v.working(phase) {
		seconds.Add(1, s.seconds())
	}
	return seconds
}

// Pace is how many seconds a family's links take for each second of their features' first guesses.
func (v *View) Pace(family int) float64 {
	f := v.families[family]
	var guessed, seconds float64
	for u, mean := range f.means() {
		guessed += f.units[u].guessed
		seconds += mean.seconds
	}
	if guessed == 0 {
		return 1
	}
	return seconds / guessed
}

// WasRun reports whether a link has been timed or sampled in this run.
func (v *View) WasRun(link int) bool {
	isOwn := func(t rundir.Timing) bool { return t.Link == link && isAsBuilt(t) && !t.Imported }
	return slices.ContainsFunc(v.Timings.Links, isOwn) || v.isSample(link)
}

func (v *View) isSample(link int) bool {
	return slices.ContainsFunc(v.Timings.Samples, func(s rundir.Sample) bool { return s.Link == link })
}
