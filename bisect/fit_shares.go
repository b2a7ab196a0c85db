package bisect

import (
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// A shareTable holds every unit's Shapley value in every draw of a posterior.
type shareTable struct {
	post *posterior
	// share is indexed by draw, then by unit.
	share [][]float32
	// Mean is each unit's expected share, and Culprit its chance of being one.
	Mean, Culprit []float64
}

// Shares gives the table.
func (p *posterior) Shares() *shareTable {
	p.tabling.Do(func() { p.table = p.tabulate() })
	return p.table
}

func (p *posterior) tabulate() *shareTable {
	n := p.problem.Units
	t := &shareTable{post: p, Mean: make([]float64, n), Culprit: make([]float64, n)}
	weight := 1 / float64(len(p.Draws))
	own := p.problem.Without(p.problem.Background)
	for i := range p.Draws {
		d := &p.Draws[i]
		shares := make([]float32, n)
		for u := range shares {
			shares[u] = float32(d.Share(u))
			t.Mean[u] += weight * float64(shares[u])
		}
		t.share = append(t.share, shares)
		for _, u := range culpritsIn(d, shares, own) {
			t.Culprit[u] += weight
		}
	}
	return t
}

// Ranked sorts units by expected share, largest first.
func (t *shareTable) Ranked(units []int) []int { return ranked(units, t.Mean) }

// Culprits lists the units that are culprits at the confidence of the intervals.
func (t *shareTable) Culprits() []int {
	return lists.Where(t.post.problem.All(), func(u int) bool { return isConvincing(t.Culprit[u]) })
}

func isConvincing(chance float64) bool { return chance >= 1-Tail }

// Fraction estimates a unit's part of the full link. Both are taken from one draw, so the machine's
// speed cancels out.
func (t *shareTable) Fraction(u int) Estimate {
	fractions := t.Draws(u)
	for i := range fractions {
		// Noise can make the real link look quicker than a library that is nearly all of it.
		fractions[i] = min(fractions[i]/t.post.Draws[i].Seconds(), 1)
	}
	return Summarize(fractions)
}

// Sum estimates the total share of the units.
func (t *shareTable) Sum(units ...int) Estimate { return Summarize(t.Draws(units...)) }

// Draws returns the total share of the units in each draw.
func (t *shareTable) Draws(units ...int) []float64 {
	sums := make([]float64, len(t.share))
	for i, shares := range t.share {
		sums[i] = model.Sum(shares, units)
	}
	return sums
}

// Sources returns, for each unit, its mean share divided by feature and term.
func (t *shareTable) Sources() []map[string]float64 {
	post, p := t.post, t.post.problem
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
