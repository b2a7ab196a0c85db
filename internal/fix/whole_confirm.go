package fix

import (
	"cmp"
	"context"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// errOfLink marks what one link has shown when the whole patch was timed.
type errOfLink struct {
	error
	target string
}

func (e errOfLink) Unwrap() error { return e.error }

// confirmSum times further links without the patch and with it, until both sums are known well or the budget ends.
func (f *Fix) confirmSum(ctx context.Context) (times BeforeAfter, holds bool, err error) {
	const firmError = 0.025
	order := f.sampled(f.best.all())
	isFresh := func(l *stateLink) bool {
		before := f.original.links[l.Target]
		return before == nil || len(before.phases[final].samples) == 0
	}
	isTimed := func(l *stateLink) bool { return !isFresh(l) }
	order = slices.Concat(lists.Where(order, isFresh), lists.Where(order, isTimed))
	p := &pairing{}
	for n := range max(len(order), confirmingLinks) {
		after := order[n%len(order)]
		before := cmp.Or(f.original.links[after.Target], after)
		isFirm := max(f.original.estimate().RelativeError(), f.best.estimate().RelativeError()) < firmError
		if p.pairs >= confirmingLinks && isFirm {
			break
		} else if p.pairs >= confirmingPairs && !f.hasRoom(before.total()+2*after.total()) {
			continue
		}
		if err := f.timeBoth(ctx, p, before, after); err != nil {
			return times, false, errOfLink{err, after.Target}
		}
	}
	times = BeforeAfter{f.original.estimate(), f.best.estimate()}
	// A change to few links may be in none of these pairs. It has been firm by itself.
	agrees := p.pairs == 0 || p.ratio().Value < 1
	return times, agrees && times.After.Value < (1-minSaving)*times.Before.Value, nil
}

// timeBoth times one link of the patch, and its twin without it where the two differ.
func (f *Fix) timeBoth(ctx context.Context, p *pairing, before, after *stateLink) error {
	if before.phases[final] == after.phases[final] {
		_, err := f.timer.link(ctx, &before.stopwatch, bothSteps, 0, false)
		return err
	}
	if err := f.ready(ctx, f.best, after); err != nil {
		return err
	}
	p.measure = func(arm int) (bisect.Measurement, error) {
		if arm == changed {
			return f.timer.link(ctx, &after.stopwatch, bothSteps, 0, !after.isMade && after.facts == nil)
		}
		return f.timer.link(ctx, &before.stopwatch, bothSteps, 0, false)
	}
	if err := p.addPair(); err != nil {
		return err
	}
	return f.checkOutput(ctx, f.best, after)
}

// revert takes out the first kept change under which a link fails, and all after it. Those are then tried again.
func (f *Fix) revert(ctx context.Context, target string, failure error) error {
	culprit := f.best
	for s := f.best.before; s != f.original && s.links[target] != nil; s = s.before {
		err := f.checkLink(ctx, s, s.links[target])
		if err == nil {
			break
		} else if !rebuild.IsFailure(err) {
			return err
		}
		culprit, failure = s, err
	}
	row := *f.rows[culprit.last().key]
	row.Outcome, row.Reason = Rejected, firstLine(failure)
	clear(f.rows)
	for key, then := range culprit.rows {
		f.rows[key] = &then
	}
	f.rows[culprit.last().key], f.best, f.suspects = &row, culprit.before, append(f.suspects, target)
	return nil
}
