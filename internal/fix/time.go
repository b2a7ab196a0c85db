package fix

import (
	"context"
	"math"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
)

// minSaving is the least part of a link for which a build file is worth changing.
const minSaving = 0.03

func isSaving(ratio bisect.Estimate) bool { return ratio.High < 1 && ratio.Value < 1-minSaving }

// A pairing is two states, timed against each other.
type pairing struct {
	compare.Paired
	states [2]*state
	// measure runs one of them once.
	measure func(context.Context, *state) (bisect.Measurement, error)
	pairs   int
	seconds float64
}

const changed = compare.Control + 1

func (p *pairing) ratio() bisect.Estimate { return p.Ratios(len(p.states))[changed] }

func (p *pairing) add(ctx context.Context) error {
	for _, arm := range compare.Counterbalance(p.pairs, compare.Control, changed) {
		m, err := p.measure(ctx, p.states[arm])
		if err != nil {
			return err
		}
		p.Add(p.pairs, arm, m)
		p.seconds += m.Seconds
	}
	p.pairs++
	return nil
}

// fill times some pairs, and more while they are so short that waiting for them costs nothing.
func (p *pairing) fill(ctx context.Context, pairs int, isEnough func() bool) error {
	const maxPairs, freeSeconds = 20, 3
	for p.pairs == 0 || ((p.pairs < pairs || (p.pairs < maxPairs && p.seconds < freeSeconds)) && !isEnough()) {
		if err := p.add(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pairing) beforeAfter() BeforeAfter {
	return BeforeAfter{compare.Typical(p.Times(compare.Control)), compare.Typical(p.Times(changed))}
}

func (f *Fix) relink(ctx context.Context, s *state) (bisect.Measurement, error) {
	m, err := s.view.Relink(ctx, s.link)
	f.ledger.Add(m)
	if err == nil {
		s.times = append(s.times, m.QuietSeconds())
	}
	return m, err
}

// timeAgainstBest stops as soon as it can tell, which favours lucky changes. So confirm times the whole patch afresh.
func (f *Fix) timeAgainstBest(ctx context.Context, s *state, row *Change) (bisect.Estimate, error) {
	// Each look at the ratio is a further chance to mistake noise for a saving, so only a large one ends it early.
	const pairs, largeSaving = 3, 0.15
	p := &pairing{states: [2]*state{f.best, s}, measure: f.relink}
	isClear := func() bool {
		return p.ratio().High < 1-largeSaving || p.ratio().Low > 1-minSaving || p.ratio().Value > 1 && p.pairs > 1
	}
	if err := p.fill(ctx, pairs, isClear); err != nil {
		return bisect.Estimate{}, err
	}
	ratio := p.ratio()
	saved := bisect.Estimate{Value: 1 - ratio.Value, Low: 1 - ratio.High, High: 1 - ratio.Low}
	row.Saves = new(saved.Times(compare.Typical(f.best.times).Value))
	row.CompileAdds = compileAdds(f.best, s)
	f.findings.Relink.Before = compare.Typical(f.original.times)
	return ratio, nil
}

// confirm times the whole patch against no change, and drops a patch that does not hold up.
func (f *Fix) confirm(ctx context.Context) error {
	const pairs, benchPairs = 2, 5
	if f.best == f.original {
		return nil
	}
	f.Console.Log.Info().Msg("Timing the whole patch")
	never := func() bool { return false }
	p := &pairing{states: [2]*state{f.original, f.best}, measure: f.relink}
	if err := p.fill(ctx, pairs, never); err != nil {
		return err
	}
	if err := p.fill(ctx, 2*pairs, func() bool { return isSaving(p.ratio()) }); err != nil {
		return err
	}
	f.findings.Relink = p.beforeAfter()
	if !isSaving(p.ratio()) {
		for _, c := range f.best.changes {
			row := &f.findings.Changes[c.found]
			row.Outcome, row.Reason = NoGain, "its saving did not hold when the whole patch was timed"
		}
		f.best = f.original
		return nil
	}
	if f.Bench == "" {
		return nil
	}
	bench := &pairing{states: p.states, measure: func(ctx context.Context, s *state) (bisect.Measurement, error) {
		return s.view.Shell(ctx, withProgram(f.Bench, s))
	}}
	if err := bench.fill(ctx, benchPairs, never); err != nil {
		return err
	}
	f.findings.RunTime = new(bench.beforeAfter())
	return nil
}

// logError is the relative margin of a time from a build's log, whose steps ran beside others and perhaps on another
// day.
// That alone can double it.
const logError = 0.5

// compileAdds is nil where the logs show no object that both states have and that was compiled again.
func compileAdds(before, after *state) *bisect.Estimate {
	var then, now float64
	for object, seconds := range after.compileSeconds {
		if earlier, isKnown := before.compileSeconds[object]; isKnown && earlier != seconds {
			then += earlier
			now += seconds
		}
	}
	if now == 0 {
		return nil
	}
	margin := logError * math.Hypot(then, now)
	return &bisect.Estimate{Value: now - then, Low: now - then - margin, High: now - then + margin}
}

// rebuildTimes adds up all that the build's log has of compiles, with the link.
func (f *Fix) rebuildTimes() *BeforeAfter {
	var before, after float64
	for object, seconds := range f.original.compileSeconds {
		before += seconds
		after += f.best.compileSeconds[object]
	}
	if before == 0 {
		return nil
	}
	rough := bisect.Estimate{Value: 1, Low: 1 - logError, High: 1 + logError}
	relink := f.findings.Relink
	return &BeforeAfter{rough.Times(before).Plus(relink.Before), rough.Times(after).Plus(relink.After)}
}
