package fix

import (
	"context"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	// minSaving is the least part of a link for which a build file is worth changing.
	minSaving = 0.03
	// minSeconds is the least time for which it is.
	minSeconds = 0.005
	// promising is the least part of a slow link that a few pairs can tell from noise.
	promising = 0.1
	// freeSeconds of timing cost no one's patience, so short links get up to maxPairs.
	freeSeconds, maxPairs = 2, 20
	// A change is timed on this many links of a whole build, where it alters so many.
	minSampled, maxSampled = 3, 8
)

// A stopwatch times the link of one state, and keeps the times by phase.
type stopwatch struct {
	// relink runs a phase once. It gives up after a limit, unless that is 0, and may keep the output.
	relink func(ctx context.Context, phase string, limit time.Duration, keeps bool) (bisect.Measurement, error)
	phases map[string]*phaseTimes
}

// steps leaves out a phase that the link does not have.
func (w *stopwatch) steps(phases []string) (steps []*phaseTimes) {
	for _, phase := range phases {
		if t := w.phases[phase]; t != nil {
			steps = append(steps, t)
		}
	}
	return steps
}

func (w *stopwatch) seconds(phases ...string) float64 { return sumOf(w.steps(phases)).Value }

func (w *stopwatch) total() float64 { return w.seconds(bothSteps...) }

// latest adds up the last samples of some phases, and gives the end of the oldest.
func (w *stopwatch) latest(phases []string) (sum bisect.Measurement, oldest time.Time) {
	for _, phase := range slices.Backward(phases) {
		if t := w.phases[phase]; t != nil {
			sum.Seconds += t.latest.Seconds
			sum.WaitedSeconds += t.latest.WaitedSeconds
			oldest = t.ended
		}
	}
	return sum, oldest
}

// A timer compares states, and counts what that costs.
type timer struct {
	ledger bisect.Ledger
	now    func() time.Time
	// hasRoom reports whether the budget has so many seconds of links left.
	hasRoom func(seconds float64) bool
}

// link runs some phases once, in their order.
func (t *timer) link(ctx context.Context, w *stopwatch, phases []string, limit time.Duration,
	keeps bool) (bisect.Measurement, error) {
	for _, phase := range phases {
		times := w.phases[phase]
		if times == nil {
			continue
		}
		m, err := w.relink(ctx, phase, limit, keeps)
		t.ledger.Add(m)
		if err != nil {
			return m, err
		}
		times.add(m, t.now())
	}
	sum, _ := w.latest(phases)
	return sum, nil
}

// control times the state that a change is held against, unless its last link is recent enough to serve again.
func (t *timer) control(ctx context.Context, w *stopwatch, phases []string) (bisect.Measurement, error) {
	const freshForLinks = 2
	m, ended := w.latest(phases)
	if t.now().Sub(ended).Seconds() < freshForLinks*m.Seconds {
		return m, nil
	}
	return t.link(ctx, w, phases, 0, false)
}

// A pairing is two things, timed against each other.
type pairing struct {
	compare.Paired
	// measure runs the control or the changed one once.
	measure func(arm int) (bisect.Measurement, error)
	pairs   int
	seconds float64
}

const changed = compare.Control + 1

func (p *pairing) ratio() bisect.Estimate { return p.Ratios(changed + 1)[changed] }

// fill adds pairs, at least one, while more are wanted. isFree says that those so far have taken next to no time.
func (p *pairing) fill(wantsMore func(isFree bool) bool) error {
	for p.pairs == 0 || p.pairs < maxPairs && wantsMore(p.seconds < freeSeconds) {
		if err := p.addPair(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pairing) addPair() error {
	for _, arm := range compare.Counterbalance(p.pairs+1, compare.Control, changed) {
		m, err := p.measure(arm)
		if err != nil {
			return err
		}
		p.Add(p.pairs, arm, m)
		p.seconds += m.Seconds
	}
	p.pairs++
	return nil
}

func (p *pairing) pairSeconds() float64 { return p.seconds / float64(p.pairs) }

func (p *pairing) beforeAfter() BeforeAfter {
	return BeforeAfter{compare.Typical(p.Times(compare.Control)), compare.Typical(p.Times(changed))}
}

// A trial is the timing of one change.
type trial struct {
	// links lists those that it alters. The first few are timed, a pair of each in turn.
	links []twins
	// total gives the time of all links without the change, and adds that of the links which only the change has.
	total func() float64
	adds  bisect.Estimate
	// reserve is the seconds that its further pairs must leave of the budget.
	reserve float64
	// limit is the most seconds that it may take, or 0. With a limit no pair is free.
	limit float64
}

// twins is one link without a change, and with it.
type twins struct {
	best, changed *stopwatch
	// phases lists those that the change can touch.
	phases []string
	// prepare is called before its first pair, and reports whether the changed link's output must be kept. inspect is
	// called when that has first run. Both may be nil.
	prepare func() (keeps bool, err error)
	inspect func() error
	// warmsUp says that this first link is no sample.
	warmsUp bool
}

// addressed is the time that the change can touch.
func (of trial) addressed() float64 {
	var steps []*phaseTimes
	for _, l := range of.links {
		steps = append(steps, l.best.steps(l.phases)...)
	}
	return sumOf(steps).Value
}

// saving stops as soon as it can tell, which favours lucky changes. So confirm times the whole patch afresh.
func (t *timer) saving(ctx context.Context, of trial) (bisect.Estimate, error) {
	sample := lists.First(of.links, maxSampled)
	var keeps bool
	p := &pairing{}
	p.measure = func(arm int) (m bisect.Measurement, err error) {
		l := sample[p.pairs%len(sample)]
		if p.pairs >= len(sample) {
			return t.link(ctx, []*stopwatch{l.best, l.changed}[arm], l.phases, 0, false)
		}
		if isFirstOfPair := len(p.Times(1-arm)) == p.pairs; isFirstOfPair && l.prepare != nil {
			if keeps, err = l.prepare(); err != nil {
				return m, err
			}
		}
		if arm == compare.Control {
			return t.control(ctx, l.best, l.phases)
		}
		return t.firstLink(ctx, l, keeps)
	}
	saving := func() bisect.Estimate {
		ratio := p.ratio()
		part := bisect.Estimate{Value: 1 - ratio.Value, Low: 1 - ratio.High, High: 1 - ratio.Low}
		return minus(part.Times(of.addressed()), of.adds)
	}
	err := p.fill(func(isFree bool) bool {
		// Each look is a further chance to mistake noise for a saving, so only one that is sure to count ends it.
		const maxCostlyPairs = 5
		s, least := saving(), leastSaving(of.total())
		if s.High < least {
			return false
		} else if s.Low > least {
			return p.pairs < min(len(sample), minSampled)
		}
		// Only a saving that a few more pairs could make firm is worth them.
		isPromising := s.Value > max(least, promising*of.addressed()) || p.pairs < min(len(sample), 2)
		isCheap := p.pairs < maxCostlyPairs || p.pairSeconds() < 1
		if of.limit > 0 {
			isFree, isCheap = false, p.seconds < of.limit
		}
		return isFree || isPromising && isCheap && t.hasRoom(p.pairSeconds()+of.reserve)
	})
	if err != nil {
		return bisect.Estimate{}, err
	}
	return saving(), nil
}

// firstLink is ended where it takes far longer than it did without the change.
func (t *timer) firstLink(ctx context.Context, of twins, keeps bool) (bisect.Measurement, error) {
	const maxRatio, slack = 2, 2 * time.Second
	var limit time.Duration
	if control, _ := of.best.latest(of.phases); control.Seconds > 0 {
		limit = time.Duration(maxRatio*control.Seconds*float64(time.Second)) + slack
	}
	m, err := t.link(ctx, of.changed, of.phases, limit, keeps)
	if err == nil && of.inspect != nil {
		err = of.inspect()
	}
	if err != nil || !of.warmsUp {
		return m, err
	}
	of.changed.phases[final].samples = nil
	return t.link(ctx, of.changed, of.phases, 0, false)
}

func leastSaving(total float64) float64 { return max(minSaving*total, minSeconds) }

// isWorthwhile reports whether a saving is firm, and counts in a link of so many seconds.
func isWorthwhile(saving bisect.Estimate, total float64) bool {
	return saving.Low > 0 && saving.Value > leastSaving(total)
}

// confirmingPairs is the least by which the whole patch is timed. For a whole build, room is kept for confirmingLinks.
const confirmingPairs, confirmingLinks = 2, 6

// confirm times the whole patch against no change. Each of its changes has been firm by itself, so where the budget
// ends before this is firm too, it need only agree.
func (t *timer) confirm(ctx context.Context, original, patched *stopwatch) (times BeforeAfter, holds bool, err error) {
	const maxCostlyPairs = 4
	p := &pairing{measure: func(arm int) (bisect.Measurement, error) {
		return t.link(ctx, []*stopwatch{original, patched}[arm], bothSteps, 0, false)
	}}
	isFirm := func() bool { return p.ratio().High < 1 }
	var isCutShort bool
	err = p.fill(func(isFree bool) bool {
		if isFree || p.pairs < confirmingPairs {
			return true
		}
		isCutShort = p.pairs < maxCostlyPairs && !t.hasRoom(p.pairSeconds())
		return !isFirm() && p.pairs < maxCostlyPairs && !isCutShort
	})
	// The time that users will hold us to is often far the shorter, and so cheap to know better.
	for err == nil && len(p.Times(changed)) < maxPairs && floats.Sum(p.Times(changed))+patched.total() < freeSeconds {
		var m bisect.Measurement
		m, err = p.measure(changed)
		p.Add(maxPairs, changed, m)
	}
	if err != nil {
		return times, false, err
	}
	return p.beforeAfter(), p.ratio().Value < 1-minSaving && (isFirm() || isCutShort), nil
}
