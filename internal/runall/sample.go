package runall

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A sample is one phase of a link that had a run of its own, in the terms of the forecast.
type sample struct {
	*step
	saved rundir.Sample
	phase *result.Phase
	rows  []sampleRow
	// added lists the libraries of which the forecast knows nothing: mostly those that the driver adds.
	added []*result.Library
	// agreed is the weight of the members that are both predicted and loaded, and either that of those that are one.
	agreed, either float64
}

// A sampleRow is one library of a sample, with those of its members that the forecast has in the link.
type sampleRow struct {
	*result.Library
	members []*member
}

func (v *View) readSamples() {
	for number, own := range v.Samples {
		saved := v.Timings.Samples[number]
		if own == nil || !v.works(saved.Link) {
			continue
		}
		for _, s := range v.steps[saved.Link] {
			surveyed, found := own.Survey.Phase(s.family.Phase), own.Result.Phase(s.family.Phase)
			if surveyed != nil && found != nil && found.Seconds.Value > 0 {
				s.sample = &sample{step: s, saved: saved, phase: found}
				top := cmp.Or(v.Forecast.Links[s.link].Top, v.Forecast.Top)
				s.sample.match(s.membersByPath(v.Forecast.Top), surveyed.Description, top)
				s.family.samples = append(s.family.samples, s.sample)
			}
		}
	}
}

func absolute(top, key string) string {
	if filepath.IsAbs(key) {
		return key
	}
	return top + "/" + key
}

// membersByPath lists what the step is predicted to load.
func (s *step) membersByPath(top string) map[string]*member {
	members := map[string]*member{}
	for _, number := range s.Loads {
		for _, m := range s.family.membersOf(s.family.Loads[number]) {
			members[absolute(top, m.Key)] = m
		}
	}
	return members
}

// match finds the surveyed members among the predicted ones.
func (s *sample) match(predicted map[string]*member, d *survey.Description, top string) {
	f := s.family
	// A sum of floats depends on its order.
	for _, path := range slices.Sorted(maps.Keys(predicted)) {
		m := predicted[path]
		s.either += f.Weigh(*m.Member)
		// What no trial can leave out has no row, though the forecast was right to load it.
		if slices.Contains(d.Kept, f.Libraries[m.library].Name) {
			s.agreed += f.Weigh(*m.Member)
		}
	}
	for _, lib := range d.Libraries[:d.Used()] {
		row := sampleRow{Library: s.phase.Library(lib.Name)}
		if row.Library == nil {
			continue
		}
		for i, loaded := range lib.Members {
			m, isPredicted := predicted[absolute(top, loaded.Key)]
			// A shared library's further members are the libraries that it needs. Its time and its cause are not
			// theirs.
			if isPredicted && lib.Kind == inventory.KindShared && i > 0 {
				s.agreed += f.Weigh(*m.Member)
			} else if isPredicted {
				row.members = append(row.members, m)
				m.sampled = m.sampled || s.saved.Budget >= minSampleBudget
				s.agreed += f.Weigh(*m.Member)
			} else if lib.AddedBy != inventory.ByDriver && !lib.DeviceLink && lib.Kind != inventory.KindShared {
				// The survey numbers its features in its own way, so they are looked up by name.
				s.either += lists.Sum(f.Features, func(k survey.Feature) float64 {
					return k.Rate * d.Value(loaded, k.Name)
				})
			}
		}
		if len(row.members) == 0 {
			s.added = append(s.added, row.Library)
		} else {
			s.rows = append(s.rows, row)
		}
	}
}

func (r sampleRow) fraction() bisect.Estimate { return *cmp.Or(r.Fraction, &bisect.Estimate{}) }

func (s *sample) described() (units []multilink.Described) {
	for _, row := range s.rows {
		features := make([]float64, len(s.family.Features))
		for _, m := range row.members {
			floats.Add(features, s.family.guesses(m))
		}
		units = append(units, multilink.Described{Fraction: row.fraction(), Features: features})
	}
	return units
}

// A costlyMember has a part of its library's share.
type costlyMember struct {
	*member
	part float64
}

// costlyMembers lists those that trials have shown to cost far more than their weights.
func (r sampleRow) costlyMembers() (costly []costlyMember) {
	const minPart, timesWeight = 0.25, 3
	for _, measured := range r.Members {
		i := slices.IndexFunc(r.members, func(m *member) bool { return m.Name == measured.Name })
		if i < 0 || measured.Basis != result.Measured {
			continue
		}
		part := measured.Seconds.Value / r.Seconds.Value
		if part > minPart && part > timesWeight*r.members[i].weight/weigh(r.members) {
			costly = append(costly, costlyMember{r.members[i], part})
		}
	}
	return costly
}

// parts divides a row among the units that have its members: by the trials where they tell, and else by weight.
func (r sampleRow) parts() map[int]float64 {
	parts := map[int]float64{}
	rest, left := slices.Clone(r.members), 1.0
	for _, costly := range r.costlyMembers() {
		parts[costly.unit] = costly.part
		left -= costly.part
		rest = slices.DeleteFunc(rest, func(m *member) bool { return m == costly.member })
	}
	if weight := weigh(rest); weight > 0 {
		for _, m := range rest {
			parts[m.unit] += max(left, 0) * m.weight / weight
		}
	}
	return parts
}

func (s *sample) evidence() multilink.Sample {
	evidence := multilink.Sample{Link: s.row, Seconds: s.phase.Seconds, Fixed: s.fixed(), Search: s.phase.Search}
	fractions := map[int]bisect.Estimate{}
	for _, row := range s.rows {
		for u, part := range row.parts() {
			fractions[u] = fractions[u].Plus(row.fraction().Times(part))
		}
	}
	for _, u := range slices.Sorted(maps.Keys(fractions)) {
		evidence.Shares = append(evidence.Shares, multilink.Share{Unit: u, Fraction: fractions[u]})
	}
	return evidence
}

// fixed is what the link costs whatever the forecast has in it.
func (s *sample) fixed() bisect.Estimate {
	fixed := s.phase.Fixed
	for _, lib := range s.added {
		fixed = fixed.Plus(lib.Seconds)
	}
	return fixed
}
