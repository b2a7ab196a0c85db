package plan

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/fit"
	"github.com/linkbisect/linkbisect/bisect/internal/speed"
	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

// A fitter is fit.Sample, or fit.Sketch where a rough answer will do.
type fitter func(p *study.Problem, trials []study.Trial, seed uint64) *fit.Posterior

// answer fits the trials and reads off every figure. The same arguments give the same answer.
func answer(p *study.Problem, history []study.Trial, seed uint64, sample fitter) *study.Answer {
	trials := speed.Trusted(scope(history, nil))
	post := sample(pose(p, trials), evidenceFor(p, trials), seed)
	table := post.Shares()
	var culprits []int
	if canConvict(trials) {
		culprits = table.Culprits()
	}
	a := &study.Answer{
		Seconds: post.Estimate((*fit.Draw).Seconds),
		Fixed:   post.Estimate(func(d *fit.Draw) float64 { return d.Fixed }),
		Search:  post.Estimate(func(d *fit.Draw) float64 { return d.Search }),
		Growth:  post.Law(evidenceFor(p, trials)), Curve: post.Curve(trials), Rates: post.Rates(),
		Shares:       readShares(post, table, trials),
		Rest:         table.Sum(p.Without(culprits)...),
		Interactions: interactions(post),
		Noise:        post.Noise(),
	}
	a.Confirmation, a.Sampling = confirmation(post, trials, culprits, seed, sample)
	a.Sampling = a.Sampling.Worst(post.Sampling)
	a.Slowdown, a.Wall = slowdown(post, trials), wallTime(post, trials)
	a.Waited = ledgerOf(slices.DeleteFunc(slices.Clone(history), crowded)).waitedPart()
	unplaced := table.Draws(p.All()...)
	for i := range unplaced {
		d := &post.Draws[i]
		unplaced[i] = d.Pinned() - d.Fixed - unplaced[i]
	}
	a.Unattributed = study.Summarize(unplaced)
	for _, t := range trials {
		if t.Imported {
			a.Reused++
		}
	}
	if p.Broken {
		a.Failing, _ = smallestFailing(p, trials)
	}
	for u := range a.Shares {
		a.Shares[u].Tests = readTests(post, table, trials, u)
		within := scope(history, &u)
		if len(within) == 0 {
			continue
		}
		if inside := poseInside(post, u); inside != nil {
			members := sample(inside, within, seed)
			a.Shares[u].Members = divide(members, within, table.Draws(u))
			a.Sampling = a.Sampling.Worst(members.Sampling)
		}
	}
	a.Spent = ledgerOf(history).Spent(a.Seconds.Value)
	if !slices.ContainsFunc(trials, study.Trial.Timed) {
		// The survey is the only full link, and so the only measure of one.
		a.Spent = ledgerOf(history).Spent(p.Scale)
	} else if p.Broken {
		a.Spent = ledgerOf(history).Spent(brokenLink(p, a.Seconds.Value))
	}
	return a
}

// evidenceFor keeps every trial of a link that fails: there the search is for a failure, and those that
// linked are ordinary samples.
func evidenceFor(p *study.Problem, trials []study.Trial) []study.Trial {
	if p.Broken {
		return trials
	}
	return evidence(trials)
}

// canConvict is false with no trial of any unit: the features alone can rank, but no more.
func canConvict(trials []study.Trial) bool {
	return slices.ContainsFunc(trials, func(t study.Trial) bool { return t.Timed() && len(t.Units) > 0 })
}

func crowded(t study.Trial) bool { return t.Abreast() > 1 }

func slowdown(post *fit.Posterior, trials []study.Trial) *study.Estimate {
	if !slices.ContainsFunc(trials, crowded) {
		return nil
	}
	return new(post.Estimate(func(d *fit.Draw) float64 { return d.Slowdown }))
}

func readShares(post *fit.Posterior, table *fit.Table, trials []study.Trial) []study.Share {
	p := post.Problem()
	sources := table.Sources()
	peaks := fit.Apportion(table.Mean, trials, func(t study.Trial) int64 { return t.PeakBytes })
	outputs := fit.Apportion(table.Mean, trials, func(t study.Trial) int64 { return t.OutputBytes })
	shares, whole := make([]study.Share, p.Units), post.Estimate((*fit.Draw).Seconds).Value
	for u := range shares {
		shares[u] = study.Share{
			Seconds: table.Sum(u), Fraction: table.Fraction(u), Saving: table.Saving(u), Sources: sources[u],
			Alone:     alone(post, table, u, whole),
			PeakBytes: peaks[u], OutputBytes: outputs[u], Draws: compact(table.Draws(u)),
		}
	}
	for _, t := range trials {
		if asked := t.Asked(); t.Timed() && (len(asked) == 1 || t.Purpose == study.Joint) {
			for _, u := range asked {
				shares[u].Measured = true
			}
		}
	}
	if canConvict(trials) {
		for _, u := range table.Culprits() {
			shares[u].Culprit = true
		}
		for u, chance := range table.Culprit {
			shares[u].CulpritChance = min(chance, 1)
		}
	}
	return shares
}

// compact halves the memory of draws, which a link of thousands of units has many of.
func compact(draws []float64) []float32 {
	small := make([]float32, len(draws))
	for i, x := range draws {
		small[i] = float32(x)
	}
	return small
}

// alone is what a unit adds to an empty link. A large one pays for some growth by itself, and its
// trials tell only the sum of that and its cost.
func alone(post *fit.Posterior, table *fit.Table, u int, whole float64) study.Estimate {
	if table.Mean[u] < fit.CulpritShare*whole {
		return post.Estimate(func(d *fit.Draw) float64 { return float64(d.Cost[u]) })
	}
	time := post.Time([]int{u})
	return post.Estimate(func(d *fit.Draw) float64 { return time(d) - d.Fixed })
}

// divide splits a unit's share among its members, as the trials within it show. The two fits are
// independent, so pairing their draws gives each member the doubt of both.
func divide(inside *fit.Posterior, trials []study.Trial, share []float64) []study.Share {
	table := inside.Shares()
	members := readShares(inside, table, trials)
	totals := table.Draws(inside.Problem().All()...)
	for m := range members {
		seconds := table.Draws(m)
		for i := range seconds {
			seconds[i] *= share[i] / totals[i]
		}
		members[m].Seconds, members[m].Draws = study.Summarize(seconds), compact(seconds)
	}
	return members
}

// interactions lists the joint groups that firmly cost a culprit's share.
func interactions(post *fit.Posterior) []study.Interaction {
	const mostListed = 20
	whole := post.Estimate((*fit.Draw).Seconds).Value
	var found []study.Interaction
	for k, term := range post.Problem().Terms {
		if !term.Joint {
			continue
		}
		size, total := post.Estimate(func(d *fit.Draw) float64 { return d.Terms[k] }), term.Weight()
		for _, g := range term.Groups {
			if seconds := size.Times(g.Weight / total); seconds.Low > fit.CulpritShare*whole {
				found = append(found, study.Interaction{Units: g.Units, Term: term.Name, Seconds: seconds})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b study.Interaction) int { return descending(a.Seconds.Value, b.Seconds.Value) })
	return found[:min(len(found), mostListed)]
}

// nothingToDivide answers for a link that loads no unit: all of its time is fixed.
func nothingToDivide(p *study.Problem, trials []study.Trial) *study.Answer {
	const roughly = 1.5
	seconds := study.Estimate{Value: p.Scale, Low: p.Scale / roughly, High: p.Scale * roughly}
	return &study.Answer{
		Seconds: seconds, Fixed: seconds, Firm: true, Spent: ledgerOf(trials).Spent(p.Scale),
		Curve:        study.Curve{Band: []study.CurvePoint{}, Trials: []study.TrialPoint{}},
		Confirmation: study.Confirmation{Verdict: study.Inconclusive, Predicted: seconds},
	}
}
