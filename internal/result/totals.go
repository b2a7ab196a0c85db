package result

import (
	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// A Total is one library over all phases of a link.
type Total struct {
	// Costliest is its row in the phase in which it costs most.
	Costliest Library
	// Seconds and Saving are sums, and Part is its fraction of the whole link.
	Seconds, Saving, Part bisect.Estimate
	// Culprit and Permanent say that it is so in any phase.
	Culprit, Permanent bool
	// In has its row in each phase that has it.
	In map[string]Library
}

// Totals lists every library, largest first.
func (r *Result) Totals() []Total {
	var totals []Total
	places := map[string]int{}
	for _, p := range r.Phases {
		for _, l := range p.Libraries {
			if _, isKnown := places[l.Name]; !isKnown {
				places[l.Name] = len(totals)
				totals = append(totals, Total{Costliest: l, In: map[string]Library{}})
			}
			totals[places[l.Name]].add(p.Phase, l)
		}
	}
	for i := range totals {
		totals[i].Part = r.partOf(totals[i].In)
	}
	lists.SortLargestFirst(totals, func(t Total) float64 { return t.Seconds.Value })
	return totals
}

func (t *Total) add(phase string, l Library) {
	t.In[phase] = l
	t.Seconds = t.Seconds.Plus(l.Seconds)
	t.Saving = t.Saving.Plus(l.Saving)
	t.Culprit = t.Culprit || l.Culprit
	t.Permanent = t.Permanent || l.Permanent
	if l.Seconds.Value > t.Costliest.Seconds.Value || t.Costliest.Basis == Unused {
		t.Costliest = l
	}
}

// partOf weighs a library's fractions by the phases' times. Its interval holds the errors of both.
func (r *Result) partOf(in map[string]Library) (part bisect.Estimate) {
	total := r.Seconds().Value
	if total <= 0 {
		return part
	}
	for _, p := range r.Phases {
		part = part.Plus(p.Part(in[p.Phase]).Times(p.Seconds.Value / total))
	}
	for _, p := range r.Phases {
		// A longer phase draws the part towards the library's fraction of that phase.
		slope := (p.Part(in[p.Phase]).Value - part.Value) / total
		timeError := bisect.Estimate{Low: p.Seconds.Low - p.Seconds.Value, High: p.Seconds.High - p.Seconds.Value}
		part = part.Plus(timeError.Times(slope))
	}
	return part
}
