package bisect

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// answer fits the trials and reads off every figure. The same arguments give the same answer.
func answer(p *Problem, history []Trial, seed uint64, fit fitter) *Answer {
	trials := trusted(scope(history, nil))
	post := fitUnits(p, history, trials, seed, fit)
	table := post.Shares()
	var culprits []int
	if post.canConvict() {
		culprits = table.Culprits()
	}
	a := &Answer{
		Seconds:      post.Estimate((*model.Draw).Seconds),
		Fixed:        post.Estimate(func(d *model.Draw) float64 { return d.Fixed }),
		Search:       post.Estimate(func(d *model.Draw) float64 { return d.Search }),
		Growth:       post.Law(evidenceFor(p, trials)),
		Curve:        post.Curve(trials),
		Rates:        post.Rates(),
		Slowdown:     slowdown(post, trials),
		Wall:         wallTime(post, trials),
		Alternatives: readEach(post, trials, p.Variants.Alternatives),
		Flags:        costlyFlags(post, trials, p.Variants.Flags, nil),
		Ablations:    readEach(post, trials, p.Variants.Ablations),
		Shortcuts:    readEach(post, trials, p.Variants.Shortcuts),
		Shares:       readShares(post, trials),
		Rest:         table.Sum(p.Without(culprits)...),
		Interactions: interactions(post),
		Reused:       len(lists.Where(trials, isImported)),
		Noise:        post.Noise(),
	}
	a.Confirmation, a.Sampling = confirmation(post, trials, culprits, fit)
	a.Sampling = a.Sampling.Worst(post.Sampling)
	a.Waited = ledgerOf(lists.Where(history, func(t Trial) bool { return !crowded(t) })).waitedPart()
	unplaced := table.Draws(p.All()...)
	for i := range unplaced {
		d := &post.Draws[i]
		unplaced[i] = d.Pinned() - d.Fixed - unplaced[i]
	}
	a.Unattributed = Summarize(unplaced)
	if p.Broken && !p.Unfinished {
		a.Failing, _ = smallestFailing(p, trials)
	}
	for u := range a.Shares {
		a.Shares[u].Tests = readTests(post, table, trials, u)
	}
	for _, u := range takenApart(history) {
		if inside := memberProblem(post, history, u); inside != nil {
			within := scope(history, &u)
			a.addMembers(u, fit(fittingOf(inside, within, nil, seed)), within, table.Draws(u))
		}
	}
	a.Spent = ledgerOf(history).Spent(a.Seconds.Value)
	if !slices.ContainsFunc(trials, Trial.Timed) {
		// The survey is the only full link, and so the only measure of one.
		a.Spent = ledgerOf(history).Spent(p.Scale)
	} else if p.Broken && !p.Unfinished {
		a.Spent = ledgerOf(history).Spent(brokenLink(p, a.Seconds.Value))
	}
	return a
}

// addMembers takes a unit apart. If that is nearly all of an Unfinished link, its members also give the growth.
func (a *Answer) addMembers(u int, members *posterior, within []Trial, share []float64) {
	const nearlyAll = 0.5
	a.Shares[u].Members = divide(members, within, share)
	a.Sampling = a.Sampling.Worst(members.Sampling)
	if members.problem.Unfinished && a.Growth == nil && a.Shares[u].Fraction.Value > nearlyAll {
		a.Growth, a.Curve = members.Law(within), members.Curve(within)
	}
}

// canConvict reports whether culprits may be named. With no trial of any unit, the features can only rank.
func (p *posterior) canConvict() bool {
	return slices.ContainsFunc(p.evidence.Timings, func(t sampler.Timing) bool { return len(t.Units) > 0 })
}

func crowded(t Trial) bool { return t.concurrency() > 1 }

func slowdown(post *posterior, trials []Trial) *Estimate {
	if !slices.ContainsFunc(trials, crowded) {
		return nil
	}
	return new(post.Slowdown())
}

// readShares reads no trial that is not a sample of the fit.
func readShares(post *posterior, trials []Trial) []Share {
	post.reading.Do(func() { post.shares = computeShares(post, evidenceFor(post.problem, trials)) })
	return slices.Clone(post.shares)
}

func computeShares(post *posterior, trials []Trial) []Share {
	p, table := post.problem, post.Shares()
	sources := table.Sources()
	peaks := apportion(table.Mean, trials, func(t Trial) int64 { return t.PeakBytes })
	outputs := apportion(table.Mean, trials, func(t Trial) int64 { return t.OutputBytes })
	shares := make([]Share, p.Units)
	full := post.Mean((*model.Draw).Seconds)
	for u := range shares {
		draws := table.Draws(u)
		shares[u] = Share{
			Seconds: Summarize(draws), Fraction: table.Fraction(u), Saving: Summarize(post.Savings(u)),
			Sources: sources[u], Alone: alone(post, table, u, full),
			PeakBytes: peaks[u], OutputBytes: outputs[u], Draws: compact(draws),
		}
	}
	for _, t := range trials {
		if asked := t.Asked(); t.Timed() && (len(asked) == 1 || t.Purpose == Joint) {
			for _, u := range asked {
				shares[u].Measured = true
			}
		}
	}
	if post.canConvict() {
		for u, chance := range table.Culprit {
			shares[u].Culprit = isConvincing(chance)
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
func alone(post *posterior, table *shareTable, u int, full float64) Estimate {
	if table.Mean[u] < culpritShare*full {
		return post.Estimate(func(d *model.Draw) float64 { return float64(d.Cost[u]) })
	}
	time := post.Time([]int{u})
	return post.Estimate(func(d *model.Draw) float64 { return time(d) - d.Fixed })
}

// divide splits a unit's share among its members, as the trials within it show. The two fits are
// independent, so pairing their draws gives each member the uncertainty of both.
func divide(inside *posterior, trials []Trial, share []float64) []Share {
	table := inside.Shares()
	members := readShares(inside, trials)
	totals := table.Draws(inside.problem.All()...)
	// What an Unfinished link takes beyond its members' trials is no one member's.
	if inside.problem.Unfinished {
		floats.Add(totals, inside.Each(func(d *model.Draw) float64 { return d.Gap }))
	}
	for m := range members {
		seconds := table.Draws(m)
		for i := range seconds {
			seconds[i] *= share[i] / totals[i]
		}
		members[m].Seconds = Summarize(seconds)
		members[m].Draws = compact(seconds)
	}
	return members
}

// interactions lists the joint groups that firmly cost a culprit's share.
func interactions(post *posterior) []Interaction {
	const maxListed = 20
	full := post.Mean((*model.Draw).Seconds)
	var found []Interaction
	for k, term := range post.problem.Terms {
		if !term.Joint {
			continue
		}
		size := post.Estimate(func(d *model.Draw) float64 { return d.Terms[k] })
		total := term.weight()
		for _, g := range term.Groups {
			if seconds := size.Times(g.Weight / total); seconds.Low > culpritShare*full {
				found = append(found, Interaction{Units: g.Units, Term: term.Name, Seconds: seconds})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Interaction) int { return descending(a.Seconds.Value, b.Seconds.Value) })
	return found[:min(len(found), maxListed)]
}

// nothingToDivide answers for a link that loads no unit: all of its time is fixed.
func nothingToDivide(p *Problem, trials []Trial) *Answer {
	const roughly = 1.5
	seconds := Estimate{Value: p.Scale, Low: p.Scale / roughly, High: p.Scale * roughly}
	return &Answer{
		Seconds: seconds, Fixed: seconds, Firm: true, Spent: ledgerOf(trials).Spent(p.Scale),
		Curve:        Curve{Band: []CurvePoint{}, Trials: []TrialPoint{}},
		Confirmation: Confirmation{Verdict: Inconclusive, Predicted: seconds},
	}
}
