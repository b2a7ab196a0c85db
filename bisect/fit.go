package bisect

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/linkbisect/linkbisect/bisect/internal/chains"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
)

// An effort is how hard a fit tries.
type effort int

const (
	// sketch runs one short chain: enough to choose the next trials, but not to report.
	sketch effort = iota
	// converge runs several chains, until they agree or the work passes a limit.
	converge
)

// A fitting is all that a fit depends on.
type fitting struct {
	problem  *Problem
	evidence sampler.Evidence
	seed     uint64
	// watch holds two sets, the ratio of whose times must settle. If it is empty, all that a verdict rests on must.
	watch [][]int
}

// A fitter fits the cost model. The same fitting gives the same draws.
type fitter func(fitting) *posterior

func (e effort) fit(f fitting) *posterior {
	data := sampler.Prepare(f.problem.forModel(), f.evidence)
	of := func(draws []model.Draw) *posterior { return &posterior{fitting: f, Shape: data.Shape, Draws: draws} }
	// Each new trial gives a sketch other errors, so that none misleads the planner twice.
	if e == sketch {
		schedule := chains.Schedule{WarmUp: 150, Draws: 80, Thin: 2}
		// With no trial of any unit, the chain starts where it belongs.
		if !of(nil).canConvict() {
			schedule.WarmUp = 20
		}
		return of(chains.Single(data.NewChain, f.seed+uint64(len(f.evidence.Timings)), schedule))
	}
	schedule := chains.Schedule{WarmUp: 200, Draws: 160, Thin: 2, MaxThin: maxThin(f.problem.Units)}
	draws, diagnostics := chains.Run(data.NewChain, f.seed, schedule, func(draws []model.Draw) [][]float64 {
		return watched(of(draws))
	})
	post := of(draws)
	post.Sampling = Sampling(diagnostics)
	return post
}

// fitUnits fits a phase's own units. trials are those of its history that are undivided and trusted.
func fitUnits(p *Problem, history, trials []Trial, seed uint64, fit fitter) *posterior {
	p = withBound(p)
	further := extrapolated(p, history, seed, fit)
	return fit(fittingOf(withInteractions(p, trials), evidenceFor(p, trials), further, seed))
}

// evidenceFor keeps every trial of a link that fails: there the search is for a failure, and those that
// linked are ordinary samples.
func evidenceFor(p *Problem, trials []Trial) []Trial {
	if p.Broken {
		return trials
	}
	return evidence(trials)
}

// maxThin holds a fit to about ten seconds of CPU time: a sweep's work grows with the units.
func maxThin(units int) int {
	const floor, ceiling, unitSweeps = 16, 128, 12800
	return min(max(unitSweeps/max(units, 1), floor), ceiling)
}

// watched gives the figures that a verdict rests on: the link's time, its search, and the largest
// shares with their savings.
func watched(post *posterior) [][]float64 {
	const maxWatched = 10
	if len(post.watch) > 0 {
		return [][]float64{post.Ratios(post.watch[0], post.watch[1])}
	}
	seconds := post.Each((*model.Draw).Seconds)
	figures := [][]float64{seconds}
	if !post.problem.Broken && !post.problem.Unfinished {
		figures = append(figures, post.Each(func(d *model.Draw) float64 { return d.Search }))
	}
	table := post.Shares()
	for rank, u := range table.Ranked(post.problem.All()) {
		if rank == maxWatched || table.Mean[u] < culpritShare*stat.Mean(seconds, nil) {
			break
		}
		figures = append(figures, table.Draws(u), post.Savings(u))
	}
	return figures
}

// fittingOf puts a problem and its trials in the sampler's terms. further has what was extrapolated, not timed.
func fittingOf(p *Problem, trials []Trial, further []sampler.Timing, seed uint64) fitting {
	// The time that a link waited for a core is known to this part of itself.
	const waitingError = 0.15
	e := sampler.Evidence{SurveyIsSample: surveyIsSample(p, trials)}
	if first := firstSurvey(trials); first != nil {
		e.SurveyAtOnce = first.concurrency()
	}
	// Links that follow the last sample do not count, so that the fit need not wait for them.
	var uncovered float64
	for _, t := range trials {
		switch {
		case t.Timed():
			e.Timings = append(e.Timings, sampler.Timing{
				Units: t.Units, Seconds: t.Seconds, AtOnce: t.concurrency(),
				Run: t.Run, Host: t.Host, Batch: t.Batch,
				Real: t.Purpose == Real, Imported: t.Imported,
				At: t.At, Spread: waitingError * t.waited / math.Max(t.Seconds, 1e-6),
			})
			e.Uncovered = uncovered
		case !t.Imported:
			uncovered += t.Seconds
		}
	}
	e.Timings = append(e.Timings, further...)
	return fitting{problem: withScale(p, e.Timings, steepLadder(p, trials)), evidence: e, seed: seed}
}

func (p *Problem) forModel() *model.Problem {
	m := &model.Problem{
		Units: p.Units, Background: p.Background, Scale: p.Scale, Broken: p.Broken,
		Unfinished: p.Unfinished, AtLeast: p.atLeast,
	}
	if p.ladder != nil {
		m.AtLeast, m.Apart = max(p.atLeast, p.ladder.atLeast(p.Units)), p.ladder.apart
	}
	for _, f := range p.Features {
		m.Features = append(m.Features, model.Feature(f))
	}
	for _, t := range p.Terms {
		m.Terms = append(m.Terms, t.forModel())
	}
	for _, parts := range p.ExclusiveDeps {
		converted := make([]model.Part, len(parts))
		for i, part := range parts {
			converted[i] = model.Part(part)
		}
		m.ExclusiveDeps = append(m.ExclusiveDeps, converted)
	}
	return m
}

func (t Term) forModel() model.Term {
	m := model.Term{Name: t.Name, Joint: t.Joint, Expect: t.Expect, Timed: t.Timed}
	for _, g := range t.Groups {
		m.Groups = append(m.Groups, model.Group(g))
	}
	return m
}
