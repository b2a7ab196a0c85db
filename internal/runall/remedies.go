package runall

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A remedy is a change to many steps of one family, with what the fit says that it saves in each.
type remedy struct {
	result.Remedy
	family *family
	// priorError is how far the true saving may be from the predicted one, as a part of that.
	priorError float64
	// needsTrial says that the fit cannot tell whether it helps, or even links.
	needsTrial bool
	changes    []stepChange
}

// A stepChange is a remedy in one step.
type stepChange struct {
	*step
	libraries []int
	saving    multilink.Draws
	// vanishes says that nothing would be left for the step to link.
	vanishes bool
}

// describe names the remedy after the first change of its advice.
func (r *remedy) describe(advice change.Advice) {
	first := advice.Changes[0]
	r.Kind, r.Name, r.Advice = first.ID, first.NameForAll(), result.NewAdvice(advice, r.family.System)
}

func (r *remedy) predicted() (saving multilink.Draws) {
	for _, c := range r.changes {
		saving.Add(1, c.saving)
	}
	return saving
}

// candidates lists the remedies that are worth trying, the most promising first, and those that have been tried.
func (v *View) candidates() (all []*remedy) {
	const minPart, maxPerFamily = 0.03, 2
	for _, f := range v.families {
		var chosen []*remedy
		for _, library := range v.leadingArchives(f, minPart*v.Mean()) {
			r := v.prelinked(f, library)
			if r == nil {
				continue
			}
			covers := func(o *remedy) bool { return slices.Contains(o.Libraries, r.Libraries[0]) }
			if (!slices.ContainsFunc(chosen, covers) && len(chosen) < maxPerFamily) || len(v.timingsOf(r)) > 0 {
				chosen = append(chosen, r)
			}
		}
		all = slices.Concat(all, chosen, v.otherLinkers(f))
		if r := v.dropUnused(f); r != nil {
			all = append(all, r)
		}
	}
	lists.SortLargestFirst(all, func(r *remedy) float64 { return r.predicted().Mean() })
	return all
}

func (v *View) timingsOf(r *remedy) []rundir.Timing {
	return lists.Where(v.Timings.Links, func(t rundir.Timing) bool {
		return t.Remedy == r.Name && v.stepOf(t).family == r.family
	})
}

// leadingArchives lists a family's costly archives, largest first. Half of minSeconds is enough, so that a remedy
// which was tried on the strength of an earlier fit is still found.
func (v *View) leadingArchives(f *family, minSeconds float64) (libraries []int) {
	seconds := make([]float64, len(f.Libraries))
	for u, mean := range f.means() {
		seconds[f.units[u].library] += mean.seconds
	}
	for u, lib := range f.Libraries {
		if lib.Kind == inventory.KindArchive && seconds[u] >= minSeconds/2 && !v.isInEarlierPhase(f, lib.Name) {
			libraries = append(libraries, u)
		}
	}
	lists.SortLargestFirst(libraries, func(i int) float64 { return seconds[i] })
	return libraries
}

// isInEarlierPhase reports whether a library has relocatable device code, which a shared library would keep to itself.
func (v *View) isInEarlierPhase(f *family, name string) bool {
	phases := link.Phases()
	isLoaded := func(l survey.Library) bool { return l.Name == name && len(l.Members) > 0 }
	return slices.ContainsFunc(v.families, func(other *family) bool {
		isEarlier := slices.Index(phases, other.Phase) < slices.Index(phases, f.Phase)
		return isEarlier && slices.ContainsFunc(other.Libraries, isLoaded)
	})
}

// closure lists a library, and then all of a step's that must be prelinked with it. It is nil if one of
// them is no archive, or if a library outside uses one of them.
func (s *step) closure(library int) []int {
	f, loaded := s.family, s.loaded()
	set := []int{library}
	if f.DeviceDeps == nil {
		return set
	}
	for i := 0; i < len(set); i++ {
		if f.Libraries[set[i]].Kind != inventory.KindArchive {
			return nil
		}
		for _, other := range f.DeviceDeps[set[i]] {
			if loaded[other] != nil && !slices.Contains(set, other) {
				set = append(set, other)
			}
		}
	}
	inSet := func(u int) bool { return slices.Contains(set, u) }
	// A library of which the step loads nothing counts too: its host code may name their device variables.
	for _, number := range s.Loads {
		if u := f.Loads[number].Library; !inSet(u) && slices.ContainsFunc(f.DeviceDeps[u], inSet) {
			return nil
		}
	}
	return set
}

// prelinked is the remedy of linking a library once. It is nil unless every link that loads it could do without,
// since a build makes a library in one way.
func (v *View) prelinked(f *family, library int) *remedy {
	const minLinks = 2
	r := &remedy{family: f}
	for _, s := range f.working {
		loaded := s.loaded()
		// A link of the library's own target is the one that is made once.
		if loaded[library] == nil || v.Forecast.Links[s.link].Target == f.Libraries[library].Target {
			continue
		}
		c := stepChange{step: s, libraries: s.closure(library)}
		if c.libraries == nil || (len(r.changes) > 0 && !slices.Equal(c.libraries, r.changes[0].libraries)) {
			return nil
		}
		c.vanishes = len(c.libraries) == len(loaded)
		r.changes = append(r.changes, c)
	}
	if len(r.changes) < minLinks {
		return nil
	}
	var libraries []survey.Library
	for _, u := range r.changes[0].libraries {
		libraries = append(libraries, f.Libraries[u])
		r.Libraries = append(r.Libraries, f.Libraries[u].Name)
	}
	backend := backend.Of(f.Tool)
	r.describe(backend.AdvisePrelink(f.Describe(libraries...)))
	r.needsTrial = backend.Can().MakesProgram
	// What leaves a device link is just what the fit has priced. A shared library costs something to read instead.
	const ofRemoval, ofSharing = 0.2, 0.4
	r.priorError = ofRemoval
	if r.needsTrial {
		r.priorError = ofSharing
	}
	v.predictPrelink(r)
	return r
}

// predictPrelink prices what leaves each step: the libraries, and what their own link takes with it of others.
func (v *View) predictPrelink(r *remedy) {
	f := r.family
	var taken []forecast.Load
	for _, t := range v.timingsOf(r) {
		if t.Purpose == rundir.Once {
			taken = t.Holds
		}
	}
	for i, c := range r.changes {
		loaded, weights := c.loaded(), map[int]float64{}
		leave := func(held forecast.Load) {
			for _, m := range f.membersOf(held) {
				if own := loaded[held.Library]; own != nil && own.Has(m.index) {
					weights[m.unit] += m.weight
				}
			}
			delete(loaded, held.Library)
		}
		for _, u := range c.libraries {
			leave(*loaded[u])
		}
		for _, held := range taken {
			leave(held)
		}
		var parts []multilink.Part
		for _, u := range slices.Sorted(maps.Keys(weights)) {
			parts = append(parts, multilink.Part{Unit: u, Weight: weights[u]})
		}
		if c.vanishes {
			r.changes[i].saving = c.seconds()
		} else {
			r.changes[i].saving = c.each(func(d *multilink.Draw, row int) float64 { return d.Saving(row, parts) })
		}
	}
}

// otherLinkers leaves alone a family with IR, which another linker may drop without a word.
func (v *View) otherLinkers(f *family) (all []*remedy) {
	hasIR := func(lib survey.Library) bool { return f.Describe().Total(lib, survey.IR) > 0 }
	if f.Mode != "" || slices.ContainsFunc(f.Libraries, hasIR) || len(f.working) == 0 {
		return nil
	}
	for _, c := range backend.FasterLinkers(f.Tool) {
		const usualSaving = 0.5
		r := &remedy{family: f, priorError: 1, needsTrial: true}
		r.Libraries = []string{}
		text := "That is " + c.Flags + " on each; the outputs were not checked."
		r.describe(change.Advice{Text: text, Changes: []change.Change{c}})
		for _, s := range f.working {
			changed := stepChange{step: s}
			changed.saving.Add(usualSaving, s.seconds())
			r.changes = append(r.changes, changed)
		}
		all = append(all, r)
	}
	return all
}

// dropUnused takes each archive off the steps of a family, where no step of that link loads anything of it.
func (v *View) dropUnused(f *family) *remedy {
	// A toolkit's small archives come with every link, and are no target's to drop.
	const minPartOfPrebuilt = 1e-3
	r := &remedy{family: f, priorError: 1}
	seconds := map[string]float64{}
	for _, s := range f.working {
		c, used := stepChange{step: s}, v.usedBy(s.link)
		var search float64
		for _, number := range s.Loads {
			load := f.Loads[number]
			lib := f.Libraries[load.Library]
			if !used[lib.Name] && load.Search > 0 && (!lib.Prebuilt || load.Search > minPartOfPrebuilt) {
				c.libraries = append(c.libraries, load.Library)
				search += float64(load.Search)
				seconds[lib.Name] += float64(load.Search)
			}
		}
		if len(c.libraries) > 0 {
			c.saving = s.searching(search)
			r.changes = append(r.changes, c)
		}
	}
	r.Libraries = slices.SortedFunc(maps.Keys(seconds), func(a, b string) int {
		return cmp.Or(cmp.Compare(seconds[b], seconds[a]), cmp.Compare(a, b))
	})
	r.describe(change.Change{ID: change.DropUnused, Libraries: r.Libraries, Value: f.Phase}.Advice(""))
	if len(r.changes) == 0 || !v.isWorthTrying(r) && len(v.timingsOf(r)) == 0 {
		return nil
	}
	return r
}

// isWorthTrying holds where pairs of links could show the saving.
func (v *View) isWorthTrying(r *remedy) bool {
	const minPart = 0.02
	return r.predicted().Mean() >= minPart*v.Mean()
}

// usedBy marks, by name, the libraries of which any step of a link loads something.
func (v *View) usedBy(link int) map[string]bool {
	used := map[string]bool{}
	for _, s := range v.steps[link] {
		for u := range s.loaded() {
			used[s.family.Libraries[u].Name] = true
		}
	}
	return used
}
