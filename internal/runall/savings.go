package runall

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// tryRemedies times each remedy on a few of its links. Each gets a part of the seconds that goes by its promise.
func (r *Run) tryRemedies(ctx context.Context) error {
	spent := ledger(r.Record, func(t rundir.Timing) bool { return t.Remedy != "" }).QuietSeconds()
	seconds := min(forRemedies*r.allowed()-spent, r.left(forTest))
	untried := slices.DeleteFunc(r.view.candidates(), func(c *remedy) bool { return r.view.isTried(c) || !r.view.isWorthTrying(c) })
	var promised float64
	for _, c := range untried {
		promised += c.predicted().Mean()
	}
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
		seconds, promised = seconds-(Spending(r.Record).QuietSeconds()-before), promised-own
	}
	r.refit()
	return nil
}

// isTried holds once a remedy has failed, or a pair or all that it needs has been timed.
func (v *View) isTried(r *remedy) bool {
	vanishes := !slices.ContainsFunc(r.changes, func(c stepChange) bool { return !c.vanishes })
	return slices.ContainsFunc(v.timingsOf(r), func(t rundir.Timing) bool { return t.Failure != "" || t.Purpose == rundir.Changed || vanishes })
}

// ordersFor has pairs of a step as it is and as it would be, on links chosen at random, within the seconds that the
// remedy is due. Its first pair may take up to the most.
func (r *Run) ordersFor(ctx context.Context, c *remedy, due, most float64) (orders []order, err error) {
	const maxPairs, maxLinks = 12, 4
	changes := slices.DeleteFunc(slices.Clone(c.changes), func(ch stepChange) bool { return r.view.wasTest(ch.link) })
	rand.New(rand.NewPCG(r.Seed, 4)).Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	// A step that would vanish needs no pair, and can only show what is linked once.
	if left := slices.DeleteFunc(slices.Clone(changes), func(ch stepChange) bool { return ch.vanishes }); len(left) > 0 {
		changes = left
	}
	var cost float64
	for pair := 0; pair < maxPairs && len(changes) > 0; pair++ {
		ch := changes[pair%min(len(changes), maxLinks)]
		asBuilt := r.order(r.view, ch.step, rundir.AsBuilt)
		asBuilt.Remedy = c.Name
		next, err := r.changed(ctx, c, ch, asBuilt)
		if err != nil || len(next) == 0 {
			return nil, err
		}
		// What is linked once is so for the first pair, and all later ones read that.
		if pair > 0 {
			next = next[len(next)-1:]
		}
		// Which of the two goes first alternates, so that a drift cancels.
		if ch.vanishes {
			next = next[:1]
		} else {
			next = slices.Insert(next, len(next)-pair%2, asBuilt)
		}
		for _, o := range next {
			cost += o.Seconds
		}
		if cost > most || (pair > 0 && (cost > due || ch.vanishes)) {
			break
		}
		orders = append(orders, next...)
	}
	return orders, nil
}

// changed lists what a remedy links once, if anything, and then the step under it. It is empty where it cannot be done.
func (r *Run) changed(ctx context.Context, c *remedy, ch stepChange, asBuilt order) ([]order, error) {
	once, changed := asBuilt, asBuilt
	once.Purpose, changed.Purpose = rundir.Once, rundir.Changed
	changed.Seconds -= ch.saving.Mean()
	if c.Kind == change.DropUnused {
		without, err := r.Linker.Without(ctx, ch.link, ch.index, ch.libraries)
		changed.Commands = without.Commands
		return []order{changed}, err
	}
	ahead, consumer, err := r.Linker.Prelink(ctx, ch.link, ch.index, ch.libraries)
	if ahead.Commands == nil {
		return nil, err
	}
	once.Commands, changed.Commands = ahead.Commands, consumer.Commands
	once.Seconds = c.family.alone(r.view.rows[ch.link][ch.index], ch).Mean()
	once.Holds, err = r.Linker.Holdings(ctx, ch.link, ch.index, ahead)
	return []order{once, changed}, err
}

// alone is a guess of the link that a remedy makes once.
func (f *family) alone(row int, c stepChange) (seconds multilink.Draws) {
	if seconds.Add(1, c.saving); !c.vanishes {
		seconds.Add(1, f.fixedIn(row))
	}
	return seconds
}

func (v *View) remedies() []result.Remedy {
	remedies := []result.Remedy{}
	for _, c := range v.candidates() {
		if c.needsTrial && !v.isTried(c) {
			continue
		}
		// That a vendor's archive cannot be made shared says nothing of the shared form that the vendor has.
		if judged := v.judge(c); judged.Failure == "" || !c.isPrebuilt {
			remedies = append(remedies, judged)
		}
	}
	largestFirst(remedies, func(r result.Remedy) bisect.Estimate { return r.Saving })
	return remedies
}

// judge scales the fit's savings by what the timed pairs show, and takes off what is linked once.
func (v *View) judge(r *remedy) result.Remedy {
	judged, timings := r.Remedy, v.timingsOf(r)
	judged.Links, judged.Basis = len(r.changes), result.Modelled
	if v.isTried(r) {
		judged.Basis = result.Measured
	}
	if i := slices.IndexFunc(timings, func(t rundir.Timing) bool { return t.Failure != "" && !isAsBuilt(t) }); i >= 0 {
		judged.Failure = cmp.Or(timings[i].Output, string(timings[i].Failure))
		return judged
	}
	var scaled, saving multilink.Draws
	var whole float64
	for _, c := range r.changes {
		if c.vanishes {
			saving.Add(1, c.saving)
		} else {
			scaled.Add(1, c.saving)
			whole += v.stepSeconds(c.step).Mean()
		}
	}
	factor, spread, tried := v.factor(r, timings)
	rng := rand.New(rand.NewPCG(v.Forecast.Identity.Seed, 5))
	for i := range scaled {
		scaled[i] = min(scaled[i]*(factor+spread*rng.NormFloat64()), whole)
	}
	once := v.once(r, timings, rng)
	saving.Add(1, scaled)
	saving.Add(-1, once)
	judged.Saving, judged.Once, judged.Tried = saving.Estimate(), once.Mean(), tried
	return judged
}

// factor is the true saving over the predicted one, with its standard error, and the count of links that show it.
func (v *View) factor(r *remedy, timings []rundir.Timing) (factor, spread float64, links int) {
	// Two links that run one after the other differ by a little more than their noise, since the machine drifts.
	const minNoise, betweenLinks = 0.06, 0.1
	noise := max(r.family.fit.Noise, minNoise)
	var measured, predicted, variance float64
	for _, c := range r.changes {
		times := map[string][]float64{}
		for _, t := range timings {
			if t.Link == c.link && t.Failure == "" {
				times[t.Purpose] = append(times[t.Purpose], t.QuietSeconds())
			}
		}
		pairs := min(len(times[rundir.AsBuilt]), len(times[rundir.Changed]))
		if pairs == 0 {
			continue
		}
		left := compare.Typical(times[rundir.Changed]).Value / compare.Typical(times[rundir.AsBuilt]).Value
		seconds := v.stepSeconds(c.step).Mean()
		measured, predicted, links = measured+seconds*(1-left), predicted+c.saving.Mean(), links+1
		variance += 2 * square(noise*seconds*left) / float64(pairs)
	}
	if links == 0 || predicted <= 0 {
		return 1, r.doubt, 0
	}
	seen := measured / predicted
	variance = variance/(predicted*predicted) + square(betweenLinks*seen)/float64(links)
	// A vague prediction is no reason to doubt a firm measurement far from it.
	doubt := r.doubt * max(1, math.Abs(seen-1))
	trust := doubt * doubt / (doubt*doubt + variance)
	return 1 + trust*(seen-1), math.Sqrt(trust * variance), links
}

// once is the time of what a remedy links once for all.
func (v *View) once(r *remedy, timings []rundir.Timing, rng *rand.Rand) multilink.Draws {
	if r.Kind == change.DropUnused {
		return nil
	}
	if i := slices.IndexFunc(timings, func(t rundir.Timing) bool { return t.Purpose == rundir.Once }); i >= 0 {
		return r.family.fit.Each(func(*multilink.Draw) float64 {
			return timings[i].QuietSeconds() * math.Exp(r.family.fit.Noise*rng.NormFloat64())
		})
	}
	first := r.changes[0]
	return r.family.alone(v.rows[first.link][first.index], first)
}

func square(x float64) float64 { return x * x }
