package fit

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/study"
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
	n := p.Problem().Units
	t := &Table{post: p, Mean: make([]float64, n), Culprit: make([]float64, n)}
	weight := 1 / float64(len(p.Draws))
	rule := newCulpritRule(p.Problem(), p.shape.TermLoss)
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

func sharesIn(d *Draw) []float32 {
	shares := make([]float32, len(d.Cost))
	for u := range shares {
		shares[u] = float32(d.Share(u))
	}
	return shares
}

// Sum estimates the total share of the units.
func (t *Table) Sum(units ...int) study.Estimate {
	return study.Summarize(t.Draws(units...))
}

// Fraction estimates a unit's part of the whole link. Both are taken from one draw, so the machine's
// speed cancels out.
func (t *Table) Fraction(u int) study.Estimate {
	fractions := t.Draws(u)
	for i := range fractions {
		// Noise can make the real link look quicker than a library that is nearly all of it.
		fractions[i] = min(fractions[i]/t.post.Draws[i].Seconds(), 1)
	}
	return study.Summarize(fractions)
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

// Culprits lists the units that are culprits at the confidence of the intervals.
func (t *Table) Culprits() []int {
	var culprits []int
	for u, chance := range t.Culprit {
		if chance >= 1-study.Tail {
			culprits = append(culprits, u)
		}
	}
	return culprits
}

// Saving estimates what the whole link gains when a unit goes with all that it drags.
func (t *Table) Saving(u int) study.Estimate { return t.post.Estimate(t.saving(u)) }

func (t *Table) saving(u int) func(*Draw) float64 {
	removal := t.post.shape.Removal(u)
	return func(d *Draw) float64 { return d.Saving(removal) }
}

// Sources returns, for each unit, its mean share divided by feature and term.
func (t *Table) Sources() []map[string]float64 {
	post, p := t.post, t.post.Problem()
	rates := post.Rates()
	terms := make([]float64, len(p.Terms))
	growth := make([]float64, len(post.shape.Drivers)+1)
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
		for i, k := range post.shape.Drivers {
			add(p.Features[k].Name, growth[i]*post.shape.Portions[i][u])
		}
		for k, term := range p.Terms {
			add(term.Name, terms[k]*post.shape.TermShare[k][u])
		}
		if rest >= 0 {
			sources[study.Unexplained] = rest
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
	rates := make([]float64, len(p.Problem().Features))
	for i := range p.Draws {
		for k, rate := range p.Draws[i].Rates {
			rates[k] += rate / float64(len(p.Draws))
		}
	}
	return rates
}
