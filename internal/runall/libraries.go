package runall

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A librarySet adds up each library's shares over all families.
type librarySet struct {
	*View
	byName map[string]*librarySum
	// fixed is by phase, without the libraries that the driver adds.
	fixed map[string]multilink.Draws
}

type librarySum struct {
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

func (v *View) sumLibraries() *librarySet {
	s := &librarySet{View: v, byName: map[string]*librarySum{}, fixed: map[string]multilink.Draws{}}
	for _, f := range v.families {
		s.addShares(f)
		for _, st := range f.working {
			s.addStep(f, st)
		}
		for _, taken := range f.samples {
			s.addCauses(f, taken)
		}
	}
	return s
}

func (s *librarySet) find(row result.WholeLibrary) *librarySum {
	if s.byName[row.Name] == nil {
		row.Basis = result.Modelled
		links := len(s.Forecast.Links)
		s.byName[row.Name] = &librarySum{
			WholeLibrary: row, phases: map[string]multilink.Draws{},
			loaded: make([]bool, links), named: make([]bool, links),
		}
	}
	return s.byName[row.Name]
}

func (s *librarySet) ofForecast(lib survey.Library) *librarySum {
	return s.find(result.WholeLibrary{Name: lib.Name, Path: lib.Path, Target: lib.Target, Kind: lib.Kind})
}

func add(byPhase map[string]multilink.Draws, phase string, factor float64, seconds multilink.Draws) {
	sum := byPhase[phase]
	sum.Add(factor, seconds)
	byPhase[phase] = sum
}

func (s *librarySet) addShares(f *family) {
	for u, seconds := range f.shares() {
		number := f.units[u].library
		p := piece{library: f.Libraries[number], seconds: seconds}
		p.library.Members = nil
		for _, m := range f.members[number] {
			if m.unit == u {
				p.library.Members = append(p.library.Members, *m.Member)
				p.weights = append(p.weights, m.weight)
			}
		}
		lib := s.ofForecast(p.library)
		if len(p.weights) > 0 {
			add(lib.phases, f.Phase, 1, seconds)
			lib.pieces = append(lib.pieces, p)
		}
	}
}

// A driverLibrary is one that the compiler driver adds to a step, with its part of the fixed cost.
type driverLibrary struct {
	*result.Library
	part float64
}

// added lists what the driver adds to the step, as a sample of its class shows.
func (s *step) added() (libraries []driverLibrary) {
	taken := s.sampleOfClass()
	if taken == nil || taken.fixed().Value <= 0 {
		return nil
	}
	for _, lib := range taken.added {
		if lib.AddedBy == inventory.ByDriver {
			libraries = append(libraries, driverLibrary{lib, lib.Seconds.Value / taken.fixed().Value})
		}
	}
	return libraries
}

func (s *librarySet) addStep(f *family, st *step) {
	for _, number := range st.Loads {
		load := f.Loads[number]
		lib := s.ofForecast(f.Libraries[load.Library])
		lib.named[st.link] = true
		lib.loaded[st.link] = lib.loaded[st.link] || len(load.Members) > 0
	}
	fixed, left := st.fixed(), 1.0
	for _, added := range st.added() {
		lib := s.find(result.WholeLibrary{Name: added.Name, Path: added.Path, Kind: added.Kind, AddedBy: added.AddedBy})
		add(lib.phases, f.Phase, added.part, fixed)
		lib.named[st.link], lib.loaded[st.link] = true, true
		lib.Basis = result.Measured
		left -= added.part
	}
	add(s.fixed, f.Phase, left, fixed)
	if wall := st.wall(); wall > 0 {
		total := st.seconds().Mean()
		for name, seconds := range st.shares() {
			s.byName[name].Wall += wall * seconds / total
		}
	}
}

// shares gives each library's share of the step, by name, as a point estimate.
func (s *step) shares() map[string]float64 {
	f := s.family
	shares := map[string]float64{}
	var load float64
	for _, number := range f.problem.Links[s.row].Parts {
		part := f.problem.Parts[number]
		own := f.means()[part.Unit].rate * part.Weight
		shares[f.Libraries[f.units[part.Unit].library].Name] += own
		load += own
	}
	// The rates and the link's scale trade off in the fit, so the product of their means would be too large.
	fixed := s.fixed().Mean()
	work := s.seconds().Mean() - fixed - s.searching(f.problem.Links[s.row].Search).Mean()
	for name := range shares {
		shares[name] *= work / cmp.Or(load, 1)
	}
	for _, lib := range s.added() {
		shares[lib.Name] += lib.part * fixed
	}
	return shares
}

func (s *librarySet) addCauses(f *family, taken *sample) {
	for _, row := range taken.rows {
		for _, m := range row.members {
			lib := s.ofForecast(f.Libraries[m.library])
			if m.sampled {
				lib.Basis = result.Measured
			}
			if row.Seconds.Value > lib.strongest {
				lib.strongest = row.Seconds.Value
				lib.Sample, lib.NameInSample = taken.saved.Folder, row.Name
				lib.Cause, lib.CauseKind, lib.CauseBasis = row.Cause, row.CauseKind, row.CauseBasis
			}
		}
	}
}

func (l *librarySum) seconds() (seconds multilink.Draws) {
	for _, phase := range slices.Sorted(maps.Keys(l.phases)) {
		seconds.Add(1, l.phases[phase])
	}
	return seconds
}

// rows leaves out a library that only failing links name.
func (s *librarySet) rows(total multilink.Draws) []result.WholeLibrary {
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
	lists.SortLargestFirst(rows, func(l result.WholeLibrary) float64 { return l.Seconds.Value })
	return rows
}

// groups adds up the libraries, which are given largest first, by folder or owner.
func (s *librarySet) groups(g *grouping.Grouping, libraries []result.WholeLibrary) []result.Group {
	seconds, names := map[string]multilink.Draws{}, map[string][]string{}
	for _, row := range libraries {
		lib := s.byName[row.Name]
		pieces := lib.pieces
		if row.AddedBy != "" && len(pieces) == 0 {
			file := survey.Library{Prebuilt: true, Members: []survey.Member{{Key: row.Path}}}
			pieces = []piece{{file, []float64{1}, lib.seconds()}}
		}
		for _, p := range pieces {
			group := g.OfLibrary(p.library, p.weights, 0)
			add(seconds, group, 1, p.seconds)
			names[group] = slices.Compact(append(names[group], row.Name))
		}
	}
	groups := []result.Group{}
	for _, name := range slices.Sorted(maps.Keys(seconds)) {
		groups = append(groups, result.Group{Name: name, Seconds: seconds[name].Estimate(), Libraries: names[name]})
	}
	lists.SortLargestFirst(groups, func(g result.Group) float64 { return g.Seconds.Value })
	return groups
}
