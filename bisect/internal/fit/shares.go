package fit

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

// A Table holds every unit's Shapley value in every draw of a posterior.
type Table struct {
	post *Posterior
	// share is indexed by draw, then by unit.
	share [][]float32
	// Mean is each unit's expected share, and Culprit its chance of being one.
	Mean, Culprit []float64
}

// Shares computes the table.
func (p *Posterior) Shares() *Table {
	n := p.Shape.Problem.Units
	t := &Table{post: p, Mean: make([]float64, n), Culprit: make([]float64, n)}
	weight := 1 / float64(len(p.Draws))
	rule := newCulpritRule(p.Shape.Problem, p.Shape.TermLoss)
	for i := range p.Draws {
		shares := sharesIn(&p.Draws[i])
		t.share = append(t.share, shares)
		for u, s := range shares {
			t.Mean[u] += weight * float64(s)
		}
		for _, u := range rule.culprits(&p.Draws[i], shares) {
			t.Culprit[u] += weight
		}
	}
	return t
}

// Ranked sorts units by expected share, largest first.
func (t *Table) Ranked(units []int) []int {
	units = slices.Clone(units)
	slices.SortStableFunc(units, func(a, b int) int { return cmp.Compare(t.Mean[b], t.Mean[a]) })
	return units
}

func sharesIn(d *model.Draw) []float32 {
	shares := make([]float32, len(d.Cost))
	for u := range shares {
		shares[u] = float32(d.Share(u))
	}
	return shares
}

// Fractions returns a unit's part of the full link in each draw. Both are taken from one draw, so the machine's
// speed cancels out.
func (t *Table) Fractions(u int) []float64 {
	fractions := t.Draws(u)
	for i := range fractions {
		// Noise can make the real link look quicker than a library that is nearly all of it.
		fractions[i] = min(fractions[i]/t.post.Draws[i].Seconds(), 1)
	}
	return fractions
}

// Draws returns the total share of the units in each draw.
func (t *Table) Draws(units ...int) []float64 {
	sums := make([]float64, len(t.share))
	for i, shares := range t.share {
		for _, u := range units {
			sums[i] += float64(shares[u])
		}
	}
	return sums
}

// Savings returns, for each draw, what the full link gains when a unit goes with its exclusive dependencies.
func (t *Table) Savings(u int) []float64 {
	removal := t.post.Shape.Removal(u)
	return t.post.Each(func(d *model.Draw) float64 { return d.Saving(removal) })
}

// Unexplained is the source of a cost that no feature predicts.
const Unexplained = "unexplained"

// Sources returns, for each unit, its mean share divided by feature and term.
func (t *Table) Sources() []map[string]float64 {
	post, p := t.post, t.post.Shape.Problem
	rates := post.Rates()
	terms := make([]float64, len(p.Terms))
	growth := make([]float64, len(post.Shape.Drivers)+1)
	for i := range post.Draws {
		d := &post.Draws[i]
		growth[d.Driver] += d.Growth / float64(len(post.Draws))
		for k, term := range d.Terms {
			terms[k] += term / float64(len(post.Draws))
		}
	}
	all := make([]map[string]float64, p.Units)
	for u := range all {
		sources := map[string]float64{}
		rest := t.Mean[u]
		add := func(name string, seconds float64) {
			if seconds > 0 {
				sources[name] += seconds
				rest -= seconds
			}
		}
		for k, f := range p.Features {
			add(f.Name, rates[k]*f.Values[u])
		}
		for i, k := range post.Shape.Drivers {
			add(p.Features[k].Name, growth[i]*post.Shape.Portions[i][u])
		}
		for k, term := range p.Terms {
			add(term.Name, terms[k]*post.Shape.TermShare[k][u])
		}
		if rest >= 0 {
			sources[Unexplained] = rest
		} else {
			for name := range sources {
				sources[name] *= t.Mean[u] / (t.Mean[u] - rest)
			}
		}
		all[u] = sources
	}
	return all
}

// Rates is the mean of the seconds that one of each feature costs.
func (p *Posterior) Rates() []float64 {
	rates := make([]float64, len(p.Shape.Problem.Features))
	for i := range p.Draws {
		for k, rate := range p.Draws[i].Rates {
			rates[k] += rate / float64(len(p.Draws))
		}
	}
	return rates
}
