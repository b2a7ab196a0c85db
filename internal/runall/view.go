package runall

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// A View is a record with its fit.
type View struct {
	*rundir.WholeRecord
	families []*family
	// rows gives each step of each link its place in its family's problem.
	rows [][]int
	// failed holds the linker's output for each link that does not finish.
	failed map[int]string
	// means holds each link's time, and 0 for one that fails.
	means []float64
}

// A step is one phase of one link.
type step struct{ link, index int }

// Fit fits every family to all that a record holds.
func Fit(record *rundir.WholeRecord) *View {
	return fitTo(record, func(rundir.Timing) bool { return true })
}

func fitTo(record *rundir.WholeRecord, counts func(rundir.Timing) bool) *View {
	v := &View{WholeRecord: record, failed: failures(record)}
	for _, saved := range record.Forecast.Families {
		v.families = append(v.families, &family{Family: saved})
	}
	for l, link := range record.Forecast.Links {
		v.rows = append(v.rows, make([]int, len(link.Steps)))
		for i, s := range link.Steps {
			f := v.families[s.Family]
			v.rows[l][i] = len(f.steps)
			f.steps = append(f.steps, step{l, i})
		}
	}
	v.readSamples()
	for _, f := range v.families {
		f.pose(record.Forecast)
	}
	v.addTimes(counts)
	for _, f := range v.families {
		f.fit = multilink.Solve(&f.problem, f.evidence, record.Forecast.Identity.Seed)
		works := func(row int) bool { return v.works(f.steps[row].link) }
		f.shares = sync.OnceValue(func() []multilink.Draws { return f.fit.Shares(works) })
		f.pace = sync.OnceValue(f.fitPace)
	}
	v.means = make([]float64, len(record.Forecast.Links))
	for l := range v.means {
		if v.works(l) {
			v.means[l] = v.Seconds(l).Mean()
		}
	}
	return v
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

func (v *View) predicted(s step) forecast.Step { return v.Forecast.Links[s.link].Steps[s.index] }

// place gives a step's family, and its number there.
func (v *View) place(s step) (*family, int) {
	return v.families[v.predicted(s).Family], v.rows[s.link][s.index]
}

func (v *View) stepsOf(link int) (steps []step) {
	for i := range v.Forecast.Links[link].Steps {
		steps = append(steps, step{link, i})
	}
	return steps
}

// addTimes gives each family its timings, and the build's records.
func (v *View) addTimes(counts func(rundir.Timing) bool) {
	for _, t := range v.Timings.Links {
		if isAsBuilt(t) && v.works(t.Link) && t.QuietSeconds() > 0 && counts(t) {
			f, row := v.place(step{t.Link, t.Step})
			f.evidence.Timings = append(f.evidence.Timings, multilink.Timing{
				Link: row, Seconds: t.QuietSeconds(), Block: fmt.Sprint(t.Batch, t.Host), Earlier: t.Imported,
			})
		}
	}
	for _, f := range v.families {
		for row, s := range f.steps {
			if r := v.predicted(s).Recorded; r != nil && r.Seconds > 0 && v.works(s.link) {
				record := multilink.Record{Link: row, Seconds: r.Seconds, Crowding: r.Crowding}
				f.evidence.Records = append(f.evidence.Records, record)
			}
		}
	}
}

func (v *View) stepSeconds(s step) multilink.Draws {
	f, row := v.place(s)
	return f.fit.Seconds(row)
}

// StepSeconds is the time of one phase of a link, by its place among the link's.
func (v *View) StepSeconds(link, index int) multilink.Draws { return v.stepSeconds(step{link, index}) }

// MeanOf is the posterior mean of a link's time, or 0 if it fails.
func (v *View) MeanOf(link int) float64 { return v.means[link] }

// Mean is the posterior mean of all links' time.
func (v *View) Mean() float64 { return floats.Sum(v.means) }

// Failed lists the links that do not finish.
func (v *View) Failed() (links []result.LeftOut) {
	for l, link := range v.Forecast.Links {
		if !v.works(l) {
			links = append(links, result.LeftOut{Target: link.Target, Reason: v.failed[l]})
		}
	}
	return links
}

// Seconds is one link's time.
func (v *View) Seconds(link int) (seconds multilink.Draws) {
	for _, s := range v.stepsOf(link) {
		seconds.Add(1, v.stepSeconds(s))
	}
	return seconds
}

// AllPhases stands for every phase, where the name of one is wanted. A check saves it as the scope of a limit.
const AllPhases = "link"

// Total adds up the steps of a phase, over the links that work.
func (v *View) Total(phase string) (seconds multilink.Draws) {
	for _, f := range v.families {
		for row, s := range f.steps {
			if v.works(s.link) && (phase == AllPhases || phase == f.Phase) {
				seconds.Add(1, f.fit.Seconds(row))
			}
		}
	}
	return seconds
}

// Pace is how many seconds a family's links take for each second of their features' first guesses.
func (v *View) Pace(family int) float64 {
	return v.families[family].pace()
}

// wasRun reports whether a link has been timed or sampled in this run.
func (v *View) wasRun(link int) bool {
	isOwn := func(t rundir.Timing) bool { return t.Link == link && isAsBuilt(t) && !t.Imported }
	return slices.ContainsFunc(v.Timings.Links, isOwn) ||
		slices.ContainsFunc(v.Timings.Samples, func(s rundir.Sample) bool { return s.Link == link })
}
