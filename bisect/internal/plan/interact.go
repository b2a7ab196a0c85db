package plan

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/fit"
	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

const (
	// A joint group with this much of its term's weight is sized by itself.
	ownTermFrom = 0.15
	// A hunt starts when the model cannot place this much of the link.
	huntFrom = 0.2
	// mostJoint units can be blamed together; a larger set is a matter of size.
	mostJoint = 6
	// FoundTerm names the interactions that no feature predicted.
	FoundTerm = "interaction"
)

// pose adds to a problem the interactions that hunts have found, and gives the
// heaviest groups of the predicted ones terms of their own.
func pose(p *study.Problem, trials []study.Trial) *study.Problem {
	posed := *p
	posed.Terms = nil
	for _, term := range p.Terms {
		total := term.Weight()
		rest := term
		rest.Groups = nil
		for _, g := range term.Groups {
			if term.Joint && g.Weight >= ownTermFrom*total {
				own := study.Term{Name: term.Name, Joint: true, Groups: []study.Group{g}, Expect: term.Expect * g.Weight / total}
				posed.Terms = append(posed.Terms, own)
			} else {
				rest.Groups = append(rest.Groups, g)
			}
		}
		if weight := rest.Weight(); weight > 0 {
			rest.Expect *= weight / total
			posed.Terms = append(posed.Terms, rest)
		}
	}
	for _, t := range trials {
		known := slices.ContainsFunc(posed.Terms, func(term study.Term) bool {
			return term.Joint && len(term.Groups) == 1 && slices.Equal(term.Groups[0].Units, t.Asked())
		})
		if t.Purpose == study.Joint && !known {
			group := study.Group{Units: t.Asked(), Weight: 1}
			posed.Terms = append(posed.Terms, study.Term{Name: FoundTerm, Joint: true, Groups: []study.Group{group}, Expect: 0.3})
		}
	}
	return &posed
}

// evidence leaves out the trials of a hunt that is still open: the model has no
// term yet that could explain them.
func evidence(trials []study.Trial) []study.Trial {
	closed := -1
	for i, t := range trials {
		if t.Purpose == study.Joint {
			closed = i
		}
	}
	var kept []study.Trial
	for i, t := range trials {
		if t.Purpose != study.Hunt || i < closed {
			kept = append(kept, t)
		}
	}
	return kept
}

// leads links together the units that are expected to interact, wherever their
// term may be a real part of the link.
func (v *view) leads() []study.Request {
	const matters = 0.08
	var batch []study.Request
	for k, term := range v.problem.Terms {
		if !term.Joint || v.post.Estimate(func(d *fit.Draw) float64 { return d.Terms[k] }).High < matters*v.full {
			continue
		}
		units := heaviest(term)
		if len(units) < v.problem.Units && v.tried(study.Lead, units)+v.tried(study.Joint, units) == 0 &&
			!slices.ContainsFunc(batch, func(r study.Request) bool { return slices.Equal(r.Units, units) }) {
			batch = append(batch, v.request(study.Lead, units))
		}
	}
	return v.mix(v.afford(batch, 0))
}

// heaviest is the union of a term's largest groups, up to a third of its weight.
func heaviest(term study.Term) []int {
	groups := slices.Clone(term.Groups)
	slices.SortStableFunc(groups, func(a, b study.Group) int { return descending(a.Weight, b.Weight) })
	var units []int
	wanted := term.Weight() / 3
	for _, g := range groups {
		units = append(units, g.Units...)
		if wanted -= g.Weight; wanted <= 0 {
			break
		}
	}
	slices.Sort(units)
	return slices.Compact(units)
}

// hunt looks for the smallest set that still costs what the model cannot place.
func (v *view) hunt() []study.Request {
	gap, explained := v.post.Estimate(func(d *fit.Draw) float64 { return d.Gap }).Value, v.post.Explained
	if v.erratic() {
		gap, explained = v.post.Estimate(func(d *fit.Draw) float64 { return d.Gap + d.Growth }).Value, v.post.Additive
	}
	open := len(evidence(v.trials)) < len(v.trials)
	if v.problem.Broken || v.count(study.Whole) == 0 || gap < huntFrom*v.full && !(open && gap > huntFrom*v.full/2) {
		return nil
	}
	slow := v.problem.All()
	var quick [][]bool
	for _, t := range v.trials {
		if !t.Timed() || t.Imported || len(t.Units) < 2 || len(t.Units) == v.problem.Units {
			continue
		}
		if t.Seconds < v.post.Estimate(explained(t.Units)).Value+gap/2 {
			quick = append(quick, v.problem.Mark(t.Units))
		} else if len(t.Units) < len(slow) {
			slow = t.Units
		}
	}
	units := v.likelyPairs(slow, quick, gap)
	if units == nil {
		units = smaller(v.bySize(slow), quick, 2)
	}
	purpose := study.Hunt
	if units == nil {
		if len(slow) > mostJoint || v.tried(study.Joint, slow) > 0 {
			return nil
		}
		purpose, units = study.Joint, slow
	}
	slowly := func(purpose study.Purpose, units []int) []study.Request {
		r := v.request(purpose, units)
		r.Expect = v.post.Estimate(explained(units)).Value + gap
		r.Size = math.Min(1, r.Expect/v.full)
		return []study.Request{r}
	}
	// The last trial is what puts the set into the model, so it is always saved for.
	reserve := gap * overrun
	if purpose == study.Joint {
		reserve = 0
	}
	batch := v.afford(slowly(purpose, units), reserve)
	if len(batch) == 0 && len(slow) <= mostJoint && v.tried(study.Joint, slow) == 0 {
		return v.afford(slowly(study.Joint, slow), 0)
	}
	return batch
}

// erratic reports whether one random subset was far slower than another of about its size or
// larger. Growth cannot do that, so what the fit took for growth is an interaction.
func (v *view) erratic() bool {
	const similarSize, apart = 1.25, 0.4
	random := slices.DeleteFunc(slices.Clone(v.trials), func(t study.Trial) bool { return t.Purpose != study.Growth || !t.Timed() || t.Imported })
	excess := func(t study.Trial) float64 { return t.Seconds - v.post.Estimate(v.post.Additive(t.Units)).Value }
	return slices.ContainsFunc(random, func(slow study.Trial) bool {
		return slices.ContainsFunc(random, func(quick study.Trial) bool {
			return float64(len(slow.Units)) <= similarSize*float64(len(quick.Units)) && excess(slow)-excess(quick) > apart*v.full
		})
	})
}

// likelyPairs supposes that one pair of the slow set is to blame, and chooses the
// subset that tells most about which, for its cost. It returns nil when no subset
// can tell anything.
func (v *view) likelyPairs(slow []int, quick [][]bool, gap float64) []int {
	const pairsWanted, drawsEach, orders = 300, 20, 12
	var pairs [][2]int
	for range pairsWanted * drawsEach {
		a, b := slow[v.rng.IntN(len(slow))], slow[v.rng.IntN(len(slow))]
		if a != b && !slices.ContainsFunc(quick, func(set []bool) bool { return set[a] && set[b] }) {
			if pairs = append(pairs, [2]int{a, b}); len(pairs) == pairsWanted {
				break
			}
		}
	}
	var best []int
	var most float64
	position := make([]int, v.problem.Units)
	for range orders {
		order := v.shuffled(slow)
		for i, u := range order {
			position[u] = i
		}
		completed := make([]float64, len(order))
		for _, pair := range pairs {
			completed[max(position[pair[0]], position[pair[1]])] += 1 / float64(len(pairs))
		}
		chance, cost := 0.0, v.fixed+0.02*v.full
		for i, u := range order[:len(order)-1] {
			chance += completed[i]
			cost += v.shares.Mean[u]
			if worth := information(chance) / (cost + chance*gap); chance > 0 && worth > most {
				best, most = order[:i+1], worth
			}
		}
	}
	return best
}

// information is the entropy of a trial that is slow with the given chance. A trial
// that is sure to be slow still shrinks the set, so it keeps a little worth.
func information(chance float64) float64 {
	chance = math.Max(1e-9, math.Min(chance, 0.99))
	return -chance*math.Log(chance) - (1-chance)*math.Log(1-chance)
}

// bySize sorts units by what their features suggest, largest first. Unlike an order by share it
// is the same in every round, which delta debugging needs to get past its first cuts.
func (v *view) bySize(units []int) []int {
	sizes := make([]float64, v.problem.Units)
	for _, f := range v.problem.Features {
		for u, value := range f.Values {
			sizes[u] += f.Rate * value
		}
	}
	units = slices.Clone(units)
	slices.SortStableFunc(units, func(a, b int) int { return descending(sizes[a], sizes[b]) })
	return units
}

// smaller is one step of delta debugging: it cuts the set into ever finer chunks,
// and returns the first remainder of at least least units that no harmless set
// contains. It returns nil when the set is minimal.
func smaller(set []int, harmless [][]bool, least int) []int {
	for chunk := (len(set) + 1) / 2; chunk >= 1; chunk /= 2 {
		for end := len(set); end > 0; end -= chunk {
			rest := slices.Concat(set[:max(end-chunk, 0)], set[end:])
			known := slices.ContainsFunc(harmless, func(marked []bool) bool {
				return !slices.ContainsFunc(rest, func(u int) bool { return !marked[u] })
			})
			if len(rest) >= least && !known {
				return rest
			}
		}
	}
	return nil
}

// smallestFailing returns the smallest set seen to fail for its size, and the sets
// that linked.
func smallestFailing(p *study.Problem, trials []study.Trial) (failing []int, linked [][]bool) {
	failing = p.All()
	for _, t := range trials {
		switch {
		case t.Imported || t.Purpose == study.Survey:
		case !t.Failure.OfSize():
			linked = append(linked, p.Mark(t.Asked()))
		case len(t.Units) > 0 && len(t.Asked()) < len(failing):
			failing = t.Asked()
		}
	}
	return failing, linked
}

// shrinkFailure looks for the smallest set that fails as the real link does.
func (v *view) shrinkFailure() []study.Request {
	if !v.problem.Broken {
		return nil
	}
	failing, linked := smallestFailing(v.problem, v.trials)
	units := smaller(v.bySize(failing), linked, 1)
	if units == nil {
		return nil
	}
	r := v.request(study.Hunt, units)
	r.Alone = true
	return v.afford([]study.Request{r}, 0)
}
