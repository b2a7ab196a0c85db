package runall

import (
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Target stands for a whole build where a link's target is wanted.
const Target = "all links"

// AsOneLink gives a whole build's run the form of one link's, for history. A member counts there once for each
// link that loads it, so a library that comes into more links has changed, as has one that grows.
func AsOneLink(build *rundir.Forecast, w *result.Whole) *rundir.Saved {
	saved := &rundir.Saved{
		Survey: &rundir.Survey{Created: build.Created},
		Result: &result.Result{Target: Target, Created: w.Created, Machine: w.Machine, Complete: w.Complete},
	}
	for _, p := range w.Phases {
		// An empty link is a measure of the machine, however many links there are.
		phase := result.Phase{Phase: p.Phase, Seconds: p.Seconds, Fixed: p.Fixed.Times(1 / float64(max(p.Links, 1)))}
		for _, lib := range w.Libraries {
			if seconds, has := lib.Phases[p.Phase]; has {
				row := result.Library{Name: lib.Name, Fraction: &lib.Fraction, Basis: lib.Basis}
				row.Seconds, row.Alone = seconds, seconds
				phase.Libraries = append(phase.Libraries, row)
			}
		}
		d := summed(build, p.Phase, w.LeftOut)
		saved.Result.Phases = append(saved.Result.Phases, phase)
		saved.Survey.Phases = append(saved.Survey.Phases, rundir.SurveyedPhase{Name: p.Phase, Description: d})
	}
	return saved
}

// summed describes all steps of a phase as one.
func summed(build *rundir.Forecast, phase string, leftOut []result.LeftOut) *survey.Description {
	// uses counts the steps that have each load, by family and load.
	uses := map[[2]int]float64{}
	for _, link := range build.Links {
		if slices.ContainsFunc(leftOut, func(l result.LeftOut) bool { return l.Target == link.Target }) {
			continue
		}
		for _, s := range link.Steps {
			for _, load := range s.Loads {
				uses[[2]int{s.Family, int(load)}]++
			}
		}
	}
	d := &survey.Description{}
	members := map[string]map[string]survey.Member{}
	for number, f := range build.Families {
		if f.Phase != phase {
			continue
		}
		if d.Rates == nil {
			d = f.Describe()
		}
		for l, load := range f.Loads {
			lib := f.Libraries[load.Library]
			for i := range load.Each() {
				count := uses[[2]int{number, l}]
				if count == 0 {
					break
				}
				if members[lib.Name] == nil {
					members[lib.Name] = map[string]survey.Member{}
				}
				m, known := members[lib.Name][lib.Members[i].Key]
				if !known {
					m = lib.Members[i]
					m.Values = make([]float64, len(m.Values))
				}
				floats.AddScaled(m.Values, count, lib.Members[i].Values)
				members[lib.Name][m.Key] = m
			}
		}
	}
	byKey := func(a, b survey.Member) int { return strings.Compare(a.Key, b.Key) }
	for _, name := range slices.Sorted(maps.Keys(members)) {
		sorted := slices.SortedFunc(maps.Values(members[name]), byKey)
		d.Libraries = append(d.Libraries, survey.Library{Name: name, Members: sorted})
	}
	return d
}
