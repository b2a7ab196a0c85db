package fix

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// checkOthers looks at the links of a whole build that the timing has not reached. It resolves the symbols of all, and
// builds and checks the cheapest of each kind, and enough others to cover all that the symbols cast doubt on.
func (f *Fix) checkOthers(ctx context.Context, s *state, isToBeKept bool) error {
	doubts := map[*stateLink][]string{}
	if s.hasNewInputs() && isToBeKept {
		var err error
		if doubts, err = f.resolve(ctx, s); err != nil {
			return err
		}
	}
	links := s.touched()
	lists.SortLargestFirst(links, func(l *stateLink) float64 { return -l.total() })
	isCleared := map[string]bool{}
	isChecked := func(l *stateLink) bool { return l.facts != nil }
	// Those that are checked already go first.
	for _, l := range append(lists.Where(links, isChecked), links...) {
		own := append(doubts[l], l.kind())
		if slices.Contains(f.suspects, l.Target) {
			own = append(own, l.Target)
		}
		if slices.ContainsFunc(own, func(doubt string) bool { return !isCleared[doubt] }) {
			if err := f.checkLink(ctx, s, l); err != nil {
				return err
			}
		}
		for _, doubt := range own {
			isCleared[doubt] = true
		}
	}
	return nil
}

// resolve compiles all that a change alters. It lists for each link the symbols that it now lacks, and the archives of
// which it now takes less.
func (f *Fix) resolve(ctx context.Context, s *state) (doubts map[*stateLink][]string, err error) {
	unready := lists.Where(s.touched(), func(l *stateLink) bool { return !l.isReady })
	f.Console.Log.Info().Msgf("Resolving the symbols of %s", show.Count(len(s.touched()), "link"))
	if len(unready) > 0 {
		hasLinked, err := s.view.MakeInputs(ctx, names(unready)...)
		if err != nil {
			return nil, err
		} else if hasLinked {
			f.countBuilt(unready)
		}
	}
	found, err := f.inspect(ctx, s.view, s.view.Links(), symbols)
	if err != nil {
		return nil, err
	}
	if err := found.leftOutOf(s); err != nil {
		return nil, err
	}
	// Those that any link lacked before are the runtime's, which the driver adds.
	wasUndefined := map[string]bool{}
	for _, l := range f.original.links {
		for _, symbol := range l.Undefined {
			wasUndefined[symbol] = true
		}
	}
	doubts = map[*stateLink][]string{}
	for _, now := range found.Links {
		l, before := s.links[now.Target], f.original.links[now.Target]
		if l == nil {
			continue
		}
		l.Commands = now.Commands
		doubts[l] = lists.Where(now.Undefined, func(symbol string) bool { return !wasUndefined[symbol] })
		for library, count := range now.Loaded {
			if s.last().leavesDeviceLink() && before != nil && count < before.Loaded[library] {
				doubts[l] = append(doubts[l], library)
			}
		}
	}
	return doubts, nil
}

// diskSaves gives each link that a change has altered its likely size, and adds up what all have lost.
func diskSaves(s *state) (bytes int64) {
	var then, now int64
	for _, l := range s.touched() {
		if before, size := s.before.links[l.Target], l.phases[final].latest.OutputBytes; before != nil && size > 0 {
			then, now = then+before.Bytes, now+size
		}
	}
	for _, l := range s.touched() {
		before := cmp.Or(s.before.links[l.Target], &stateLink{})
		if l.Bytes = l.phases[final].latest.OutputBytes; l.Bytes == 0 && then > 0 {
			l.Bytes = int64(float64(before.Bytes) * float64(now) / float64(then))
		}
		bytes += before.Bytes - l.Bytes
	}
	return bytes
}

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
	order = slices.Concat(lists.Where(order, isFresh), slices.DeleteFunc(order[:len(order):len(order)], isFresh))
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

// built names the links that have been built and checked with the whole patch.
func (s *state) built() []string {
	return names(lists.Where(s.all(), func(l *stateLink) bool { return l.facts != nil }))
}

// wallTimes scales each link's part of the build's elapsed time. It is nil where the build has no timeline.
func (f *Fix) wallTimes() *BeforeAfter {
	if f.elapsed == 0 {
		return nil
	}
	var ofLinks, saves float64
	for _, l := range f.original.all() {
		ofLinks += l.Wall
		saves += l.Wall * (1 - f.best.links[l.Target].total()/l.total())
	}
	if compiling := f.original.compileSeconds(f.original.compiles.ChangedSince(nil)); compiling > 0 {
		saves -= f.compilingAdds() * min((f.elapsed-ofLinks)/compiling, 1)
	}
	after, margin := f.elapsed-saves, logError*math.Abs(saves)
	return &BeforeAfter{
		bisect.Estimate{Value: f.elapsed, Low: f.elapsed, High: f.elapsed},
		bisect.Estimate{Value: after, Low: max(after-margin, 0), High: after + margin},
	}
}
