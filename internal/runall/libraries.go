package runall

import (
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A shelf adds up each library's shares over all families.
type shelf struct {
	*View
	byName map[string]*shelved
	// fixed is by phase, without the libraries that the driver adds.
	fixed map[string]multilink.Draws
	rates map[*family][]float64
}

type shelved struct {
	result.WholeLibrary
	phases map[string]multilink.Draws
	// pieces divides it for a grouping.
	pieces []piece
	// loaded and named mark links.
	loaded, named []bool
	// strongest is its largest share in any sample.
	strongest float64
}

// A piece is some members of a library, with their first guesses.
type piece struct {
	library survey.Library
	weights []float64
	seconds multilink.Draws
}

func (v *View) shelve() *shelf {
	s := &shelf{View: v, byName: map[string]*shelved{}, fixed: map[string]multilink.Draws{}, rates: map[*family][]float64{}}
	for _, f := range v.families {
		s.rates[f] = f.meanRates()
		s.addShares(f)
		for _, st := range f.steps {
			if v.works(st.link) {
				s.addStep(f, st)
			}
		}
		for _, taken := range f.samples {
			s.addCauses(f, taken)
		}
	}
	return s
}

func (s *shelf) find(row result.WholeLibrary) *shelved {
	if s.byName[row.Name] == nil {
		row.Basis = result.Modelled
		links := len(s.Forecast.Links)
		s.byName[row.Name] = &shelved{WholeLibrary: row, phases: map[string]multilink.Draws{}, loaded: make([]bool, links), named: make([]bool, links)}
	}
	return s.byName[row.Name]
}

func (s *shelf) planned(lib survey.Library) *shelved {
	return s.find(result.WholeLibrary{Name: lib.Name, Path: lib.Path, Target: lib.Target, Kind: lib.Kind})
}

func (s *shelf) added(lib *result.Library) *shelved {
	return s.find(result.WholeLibrary{Name: lib.Name, Path: lib.Path, Kind: lib.Kind, AddedBy: lib.AddedBy})
}

func add(byPhase map[string]multilink.Draws, phase string, factor float64, seconds multilink.Draws) {
	sum := byPhase[phase]
	sum.Add(factor, seconds)
	byPhase[phase] = sum
}

func (s *shelf) addShares(f *family) {
	for u, seconds := range f.shares() {
		number := f.units[u].library
		p := piece{library: f.Libraries[number], seconds: seconds}
		p.library.Members = nil
		for i, m := range f.Libraries[number].Members {
			if f.unitOf(member{number, i}) == u {
				p.library.Members, p.weights = append(p.library.Members, m), append(p.weights, f.weights[number][i])
			}
		}
		if lib := s.planned(p.library); len(p.weights) > 0 {
			add(lib.phases, f.Phase, 1, seconds)
			lib.pieces = append(lib.pieces, p)
		}
	}
}

// addedIn lists what the driver adds to a step, as a sample of its class shows, with each one's part of the fixed cost.
func (f *family) addedIn(row int) (libraries []*result.Library, parts []float64) {
	i := slices.IndexFunc(f.samples, func(s *sample) bool { return s.class == f.problem.Links[row].Class })
	if i < 0 || f.samples[i].fixed().Value <= 0 {
		return nil, nil
	}
	for _, lib := range f.samples[i].added {
		if lib.AddedBy == inventory.ByDriver {
			libraries, parts = append(libraries, lib), append(parts, lib.Seconds.Value/f.samples[i].fixed().Value)
		}
	}
	return libraries, parts
}

func (f *family) fixedIn(row int) multilink.Draws {
	return f.fit.Each(func(d *multilink.Draw) float64 { return d.FixedIn(row) })
}

func (s *shelf) addStep(f *family, st step) {
	_, row := s.place(st)
	for _, number := range s.View.planned(st).Loads {
		load := f.Loads[number]
		lib := s.planned(f.Libraries[load.Library])
		lib.named[st.link] = true
		lib.loaded[st.link] = lib.loaded[st.link] || len(load.Members) > 0
	}
	fixed, left := f.fixedIn(row), 1.0
	libraries, parts := f.addedIn(row)
	for i, added := range libraries {
		lib := s.added(added)
		add(lib.phases, f.Phase, parts[i], fixed)
		lib.named[st.link], lib.loaded[st.link], lib.Basis = true, true, result.Measured
		left -= parts[i]
	}
	add(s.fixed, f.Phase, left, fixed)
	if wall := s.wall(st); wall > 0 {
		whole := s.stepSeconds(st).Mean()
		for name, seconds := range s.sharesOf(st) {
			s.byName[name].Wall += wall * seconds / whole
		}
	}
}

// sharesOf gives each library's share of one step, by name.
func (s *shelf) sharesOf(st step) map[string]float64 {
	f, row := s.place(st)
	shares := map[string]float64{}
	for u, seconds := range f.meanShares(row, s.rates[f]) {
		shares[f.Libraries[u].Name] = seconds
	}
	libraries, parts := f.addedIn(row)
	fixed := f.fixedIn(row).Mean()
	for i, lib := range libraries {
		shares[lib.Name] += parts[i] * fixed
	}
	return shares
}

func (s *shelf) addCauses(f *family, taken *sample) {
	for _, row := range taken.rows {
		for _, m := range row.members {
			lib := s.planned(f.Libraries[m.library])
			if s.Timings.Samples[taken.number].Budget >= minSampleBudget {
				lib.Basis = result.Measured
			}
			if row.Seconds.Value > lib.strongest {
				lib.strongest, lib.Sample = row.Seconds.Value, s.Timings.Samples[taken.number].Folder
				lib.NameInSample, lib.Cause, lib.CauseKind, lib.CauseBasis = row.Name, row.Cause, row.CauseKind, row.CauseBasis
			}
		}
	}
}

func (l *shelved) seconds() (seconds multilink.Draws) {
	for _, phase := range slices.Sorted(maps.Keys(l.phases)) {
		seconds.Add(1, l.phases[phase])
	}
	return seconds
}

// rows leaves out a library that only failing links name.
func (s *shelf) rows(total multilink.Draws) []result.WholeLibrary {
	rows := []result.WholeLibrary{}
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		lib := s.byName[name]
		row, seconds := lib.WholeLibrary, lib.seconds()
		row.Seconds, row.Phases = seconds.Estimate(), map[string]bisect.Estimate{}
		for phase, draws := range lib.phases {
			row.Phases[phase] = draws.Estimate()
		}
		row.Fraction = seconds.Over(total).Estimate()
		for link, named := range lib.named {
			if lib.loaded[link] {
				row.Links++
			} else if named {
				row.UnusedIn++
			}
		}
		if row.Links == 0 {
			row.Basis = result.Unused
		}
		if row.Links+row.UnusedIn > 0 {
			rows = append(rows, row)
		}
	}
	largestFirst(rows, func(l result.WholeLibrary) bisect.Estimate { return l.Seconds })
	return rows
}

// groups adds up the libraries, which are given largest first, by folder or owner.
func (s *shelf) groups(g *grouping.Grouping, libraries []result.WholeLibrary) []result.Group {
	seconds, names := map[string]multilink.Draws{}, map[string][]string{}
	for _, row := range libraries {
		lib := s.byName[row.Name]
		pieces := lib.pieces
		if row.AddedBy != "" && len(pieces) == 0 {
			file := survey.Library{Prebuilt: true, Members: []survey.Member{{Key: row.Path}}}
			pieces = []piece{{file, []float64{1}, lib.seconds()}}
		}
		for _, p := range pieces {
			group := g.OfWhole(p.library, p.weights, 0)
			add(seconds, group, 1, p.seconds)
			names[group] = slices.Compact(append(names[group], row.Name))
		}
	}
	groups := []result.Group{}
	for _, name := range slices.Sorted(maps.Keys(seconds)) {
		groups = append(groups, result.Group{Name: name, Seconds: seconds[name].Estimate(), Libraries: names[name]})
	}
	largestFirst(groups, func(g result.Group) bisect.Estimate { return g.Seconds })
	return groups
}
