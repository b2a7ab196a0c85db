package runall

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// tryRemedies times each remedy on a few of its links. Each gets a part of the seconds that goes by its promise.
func (r *Run) tryRemedies(ctx context.Context) error {
	spent := spentOnTimings(r.Record, func(t rundir.Timing) bool { return t.Remedy != "" }).QuietSeconds()
	seconds := min(forRemedies*r.allowed()-spent, r.left(forTest))
	untried := slices.DeleteFunc(r.view.candidates(), func(c *remedy) bool {
		return r.view.isTried(c) || !r.view.isWorthTrying(c)
	})
	// One other linker shows whether that is the way, so only the first that is installed is timed.
	var hasLinker bool
	untried = lists.Where(untried, func(c *remedy) bool {
		if c.Kind != change.UseLinker {
			return true
		}
		first := c.changes[0]
		isWanted := !hasLinker && r.Linker.WithLinker(first.link, first.index, c.Advice.Changes[0]) != nil
		hasLinker = hasLinker || isWanted
		return isWanted
	})
	promised := lists.Sum(untried, func(c *remedy) float64 { return c.predicted().Mean() })
	for _, c := range untried {
		own := c.predicted().Mean()
		orders, err := r.ordersFor(ctx, c, seconds*own/promised, seconds)
		if err != nil {
			return err
		}
		if len(orders) > 0 {
			r.Console.Log.Info().Msgf("Trying to %s", c.Name)
		}
		before := Spending(r.Record).QuietSeconds()
		if err := r.run(ctx, orders); err != nil {
			return err
		}
		seconds -= Spending(r.Record).QuietSeconds() - before
		promised -= own
	}
	r.refit()
	return nil
}

// isTried holds once a remedy has failed, or a changed step has been timed. If every step vanishes, any timing will do.
func (v *View) isTried(r *remedy) bool {
	allVanish := !slices.ContainsFunc(r.changes, func(c stepChange) bool { return !c.vanishes })
	return slices.ContainsFunc(v.timingsOf(r), func(t rundir.Timing) bool {
		return t.Failure != "" || t.Purpose == rundir.Changed || allVanish
	})
}

// ordersFor has pairs of a step as it is and as it would be, on links chosen at random, within the seconds that the
// remedy is due. Its first pair may take up to maxSeconds.
func (r *Run) ordersFor(ctx context.Context, c *remedy, due, maxSeconds float64) (orders []order, err error) {
	const maxPairs, maxLinks = 12, 4
	changes := lists.Where(c.changes, func(ch stepChange) bool { return !r.view.wasTest(ch.link) })
	rng := rand.New(rand.NewPCG(r.Seed, 4))
	rng.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	// A step that would vanish needs no pair, and can only show what is linked once.
	if remaining := lists.Where(changes, func(ch stepChange) bool { return !ch.vanishes }); len(remaining) > 0 {
		changes = remaining
	}
	var cost float64
	for pair := 0; pair < maxPairs && len(changes) > 0; pair++ {
		ch := changes[pair%min(len(changes), maxLinks)]
		asBuilt := r.order(r.view, ch.step, rundir.AsBuilt)
		asBuilt.Remedy = c.Name
		once, changed, err := r.changed(ctx, c, ch, asBuilt)
		if err != nil || changed.Commands == nil {
			return nil, err
		}
		var next []order
		// What is linked once is so for the first pair, and all later ones read that.
		if pair == 0 && once.Commands != nil {
			next = append(next, once)
		}
		if !ch.vanishes {
			next = append(next, compare.Counterbalance(pair, asBuilt, changed)...)
		}
		for _, o := range next {
			cost += o.Seconds
		}
		if cost > maxSeconds || (pair > 0 && (cost > due || ch.vanishes)) {
			break
		}
		orders = append(orders, next...)
	}
	return orders, nil
}

// changed gives the link that a remedy makes once for all, and the step as the remedy changes it. An order has no
// commands if there is no such link. Both have none if the remedy cannot be applied.
func (r *Run) changed(ctx context.Context, c *remedy, ch stepChange, asBuilt order) (once, changed order, err error) {
	once, changed = asBuilt, asBuilt
	once.Purpose, changed.Purpose = rundir.Once, rundir.Changed
	changed.Seconds -= ch.saving.Mean()
	switch c.Kind {
	case change.DropUnused:
		changed.Commands, err = r.Linker.Without(ctx, ch.link, ch.index, ch.libraries)
		return order{}, changed, err
	case change.UseLinker:
		changed.Commands = r.Linker.WithLinker(ch.link, ch.index, c.Advice.Changes[0])
		return order{}, changed, nil
	}
	once.Commands, changed.Commands, err = r.Linker.Prelink(ctx, ch.link, ch.index, ch.libraries)
	if once.Commands == nil {
		return order{}, order{}, err
	}
	once.Seconds = ch.prelinkSeconds().Mean()
	once.Holds, err = r.Linker.Holdings(ctx, ch.link, ch.index, once.Commands)
	return once, changed, err
}

// prelinkSeconds is a guess of the link that a remedy makes once.
func (c stepChange) prelinkSeconds() (seconds multilink.Draws) {
	seconds.Add(1, c.saving)
	if !c.vanishes {
		seconds.Add(1, c.fixed())
	}
	return seconds
}

func (v *View) remedies() []result.Remedy {
	remedies := []result.Remedy{}
	for _, c := range v.candidates() {
		if c.needsTrial && !v.isTried(c) {
			continue
		}
		if judged := v.judge(c); judged.SavesSomethingOf(v.Mean()) {
			remedies = append(remedies, judged)
		}
	}
	lists.SortLargestFirst(remedies, func(r result.Remedy) float64 { return r.Saving.Value })
	return remedies
}

// judge scales the fit's savings by what the timed pairs show, and takes off what is linked once.
func (v *View) judge(r *remedy) result.Remedy {
	judged, timings := r.Remedy, v.timingsOf(r)
	judged.Links, judged.Basis = len(r.changes), result.Modelled
	if v.isTried(r) {
		judged.Basis = result.Measured
	}
	if slices.ContainsFunc(timings, func(t rundir.Timing) bool { return t.Failure != "" && !isAsBuilt(t) }) {
		return judged
	}
	var scaled, saving multilink.Draws
	var maxSaving float64
	for _, c := range r.changes {
		if c.vanishes {
			saving.Add(1, c.saving)
		} else {
			scaled.Add(1, c.saving)
			maxSaving += c.seconds().Mean()
		}
	}
	factor, spread, tried := r.factor(timings)
	rng := rand.New(rand.NewPCG(v.Forecast.Identity.Seed, 5))
	for i := range scaled {
		scaled[i] = min(scaled[i]*(factor+spread*rng.NormFloat64()), maxSaving)
	}
	once := r.once(timings, rng)
	saving.Add(1, scaled)
	saving.Add(-1, once)
	judged.Saving, judged.Once, judged.Tried = saving.Estimate(), once.Mean(), tried
	return judged
}

const changedArm = 1

// pairsOf collects one link's times among a remedy's.
func pairsOf(link int, timings []rundir.Timing) *compare.Paired {
	var pairs compare.Paired
	arms := map[string]int{rundir.AsBuilt: compare.Control, rundir.Changed: changedArm}
	for _, t := range timings {
		if arm, isOfPair := arms[t.Purpose]; isOfPair && t.Link == link && t.Failure == "" {
			pairs.Add(t.Batch, arm, t.Measurement)
		}
	}
	return &pairs
}

// factor is the true saving over the predicted one, with its standard error, and the count of links that show it.
// The measured factor is shrunk towards 1, as a normal prior and a normal likelihood give.
func (r *remedy) factor(timings []rundir.Timing) (factor, spread float64, links int) {
	// Two links that run one after the other differ by a little more than their noise, since the machine drifts.
	const minNoise, betweenLinks = 0.06, 0.1
	noise := max(r.family.fit.Noise, minNoise)
	var measured, predicted, variance float64
	for _, c := range r.changes {
		left, leftError := pairsOf(c.link, timings).RatioAt(changedArm, noise)
		if left == 0 {
			continue
		}
		seconds := c.seconds().Mean()
		measured += seconds * (1 - left)
		predicted += c.saving.Mean()
		links++
		variance += square(seconds * leftError)
	}
	if links == 0 || predicted <= 0 {
		return 1, r.priorError, 0
	}
	seen := measured / predicted
	variance = variance/(predicted*predicted) + square(betweenLinks*seen)/float64(links)
	// The prior is widened for a measurement far from it, so that a vague prediction cannot outweigh a firm one.
	priorVariance := square(r.priorError * max(1, math.Abs(seen-1)))
	weight := priorVariance / (priorVariance + variance)
	return 1 + weight*(seen-1), math.Sqrt(weight * variance), links
}

// once is the time of what a remedy links once for all.
func (r *remedy) once(timings []rundir.Timing, rng *rand.Rand) multilink.Draws {
	if r.Kind == change.DropUnused || r.Kind == change.UseLinker {
		return nil
	}
	if i := slices.IndexFunc(timings, func(t rundir.Timing) bool { return t.Purpose == rundir.Once }); i >= 0 {
		return r.family.fit.Each(func(*multilink.Draw) float64 {
			return timings[i].QuietSeconds() * math.Exp(r.family.fit.Noise*rng.NormFloat64())
		})
	}
	return r.changes[0].prelinkSeconds()
}

func square(x float64) float64 { return x * x }
