package plan

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/fit"
	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

// Answer fits the trials and reads off every figure. The same arguments give the
// same answer.
func Answer(p *study.Problem, history []study.Trial, seed uint64) *study.Answer {
	trials := trusted(scope(history, nil))
	post := sample(p, trials, seed)
	table := post.Shares()
	culprits := table.Culprits()
	a := &study.Answer{
		Seconds: post.Estimate((*fit.Draw).Seconds),
		Fixed:   post.Estimate(func(d *fit.Draw) float64 { return d.Fixed }),
		Search:  post.Estimate(func(d *fit.Draw) float64 { return d.Search }),
		Growth:  post.Law(), Curve: post.Curve(trials), Rates: post.Rates(),
		Shares:       readShares(post, table, trials),
		Rest:         table.Sum(p.Without(culprits)...),
		Interactions: interactions(post),
		Confirmation: confirmation(post, trials, culprits, seed),
		Noise:        post.Estimate(func(d *fit.Draw) float64 { return d.Noise }).Value,
	}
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
		if within := scope(history, &u); len(within) > 0 {
			a.Shares[u].Members = divide(post, u, within, a.Shares[u].Seconds, seed)
		}
	}
	a.Spent = study.Tally(history, a.Seconds.Value)
	if p.Broken || !slices.ContainsFunc(trials, study.Trial.Timed) {
		// The survey is the only full link, and so the only measure of one.
		a.Spent = study.Tally(history, p.Scale)
	}
	return a
}

func sample(p *study.Problem, trials []study.Trial, seed uint64) *fit.Posterior {
	kept := evidence(trials)
	if p.Broken {
		kept = trials
	}
	return fit.Sample(pose(p, trials), kept, fit.Thorough, seed)
}

func readShares(post *fit.Posterior, table *fit.Table, trials []study.Trial) []study.Share {
	p := post.Problem()
	sources := table.Sources()
	peaks := fit.Apportion(table.Mean, trials, func(t study.Trial) int64 { return t.PeakBytes })
	outputs := fit.Apportion(table.Mean, trials, func(t study.Trial) int64 { return t.OutputBytes })
	shares := make([]study.Share, p.Units)
	for u := range shares {
		shares[u] = study.Share{
			Seconds: table.Sum(u), Saving: table.Saving(u), Sources: sources[u],
			Alone:     post.Estimate(func(d *fit.Draw) float64 { return float64(d.Cost[u]) }),
			PeakBytes: peaks[u], OutputBytes: outputs[u],
		}
	}
	for _, t := range trials {
		if asked := t.Asked(); t.Timed() && (len(asked) == 1 || t.Purpose == study.Joint) {
			for _, u := range asked {
				shares[u].Measured = true
			}
		}
	}
	// With no trial at all the features alone can rank, but they cannot convict.
	if slices.ContainsFunc(trials, func(t study.Trial) bool { return t.Timed() && len(t.Units) > 0 }) {
		for _, u := range table.Culprits() {
			shares[u].Culprit = true
		}
	}
	return shares
}

// divide splits a unit's share among its members, as the trials within it show.
func divide(post *fit.Posterior, u int, trials []study.Trial, share study.Estimate, seed uint64) []study.Share {
	inside := poseInside(post, u)
	if inside == nil {
		return nil
	}
	sub := fit.Sample(inside, trials, fit.Quick, seed)
	table := sub.Shares()
	members := readShares(sub, table, trials)
	total := table.Sum(inside.All()...).Value
	for m := range members {
		members[m].Seconds = members[m].Seconds.Times(share.Value / total)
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
		Seconds: seconds, Fixed: seconds, Firm: true, Spent: study.Tally(trials, p.Scale),
		Curve:        study.Curve{Band: []study.CurvePoint{}, Trials: []study.TrialPoint{}},
		Confirmation: study.Confirmation{Verdict: study.Inconclusive, Predicted: seconds},
	}
}
