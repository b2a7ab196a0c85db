package whole

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/sums"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// A remedy is a change to many steps of one family, with what the fit says that it saves in each.
type remedy struct {
	result.Remedy
	family *family
	// doubt is how far the true saving may be from the predicted one, as a part of that.
	doubt   float64
	changes []change
}

// A change is a remedy in one step.
type change struct {
	step
	libraries []int
	saving    sums.Draws
	// vanishes says that nothing would be left for the step to link.
	vanishes bool
}

func (r *remedy) predicted() (saving sums.Draws) {
	for _, c := range r.changes {
		saving.Add(1, c.saving)
	}
	return saving
}

// candidates lists the remedies that are worth trying, the most promising first, and those that have been tried.
func (v *View) candidates() (all []*remedy) {
	const leastPart, mostOfFamily = 0.03, 2
	least := leastPart * v.Mean()
	for _, f := range v.families {
		var chosen []*remedy
		for _, library := range v.leadingArchives(f, least) {
			r := v.linkedAhead(f, library)
			isNew := r != nil && !slices.ContainsFunc(chosen, func(o *remedy) bool { return slices.Contains(o.Libraries, r.Libraries[0]) })
			if r != nil && ((isNew && len(chosen) < mostOfFamily) || len(v.timingsOf(r)) > 0) {
				chosen = append(chosen, r)
			}
		}
		all = append(all, chosen...)
		if r := v.dropUnused(f); r != nil {
			all = append(all, r)
		}
	}
	slices.SortStableFunc(all, func(a, b *remedy) int { return cmp.Compare(b.predicted().Mean(), a.predicted().Mean()) })
	return all
}

func (v *View) timingsOf(r *remedy) []rundir.Timing {
	return slices.DeleteFunc(slices.Clone(v.Timings.Links), func(t rundir.Timing) bool {
		f, _ := v.place(step{t.Link, t.Step})
		return t.Remedy != r.Name || f != r.family
	})
}

// leadingArchives lists those with at least half of some seconds, largest first: a remedy that was tried on the
// strength of an earlier fit must still be found.
func (v *View) leadingArchives(f *family, least float64) (libraries []int) {
	seconds := make([]float64, len(f.Libraries))
	for u, share := range f.fit.Shares(func(row int) bool { return v.works(f.steps[row].link) }) {
		seconds[f.units[u].library] += share.Mean()
	}
	for u, lib := range f.Libraries {
		if lib.Kind == toolchain.KindArchive && seconds[u] >= least/2 && !v.isInEarlierPhase(f, lib.Name) {
			libraries = append(libraries, u)
		}
	}
	slices.SortStableFunc(libraries, func(a, b int) int { return cmp.Compare(seconds[b], seconds[a]) })
	return libraries
}

// isInEarlierPhase reports whether a library has relocatable device code, which a shared library would keep to itself.
func (v *View) isInEarlierPhase(f *family, name string) bool {
	phases := toolchain.PhaseNames()
	return slices.ContainsFunc(v.families, func(other *family) bool {
		isEarlier := slices.Index(phases, other.Phase) < slices.Index(phases, f.Phase)
		return isEarlier && slices.ContainsFunc(other.Libraries, func(l toolchain.Library) bool { return l.Name == name && len(l.Members) > 0 })
	})
}

// loadedIn gives the parts of each library of which a step loads something.
func (v *View) loadedIn(s step) map[int][]int32 {
	f, _ := v.place(s)
	loaded := map[int][]int32{}
	for _, number := range v.planned(s).Loads {
		if parts := f.parts[number]; len(parts) > 0 {
			loaded[f.Loads[number].Library] = parts
		}
	}
	return loaded
}

// closure lists a library, and then all of a step's that must be linked ahead with it. It is nil if one of
// them is no archive, or if a library outside uses one of them.
func (f *family) closure(library int, loaded map[int][]int32) []int {
	set := []int{library}
	if f.Ties == nil {
		return set
	}
	for i := 0; i < len(set); i++ {
		if f.Libraries[set[i]].Kind != toolchain.KindArchive {
			return nil
		}
		for _, other := range f.Ties[set[i]] {
			if loaded[other] != nil && !slices.Contains(set, other) {
				set = append(set, other)
			}
		}
	}
	for u := range loaded {
		if !slices.Contains(set, u) && slices.ContainsFunc(f.Ties[u], func(used int) bool { return slices.Contains(set, used) }) {
			return nil
		}
	}
	return set
}

// linkedAhead is the remedy of linking a library once. It is nil unless every link that loads it could do without,
// since a build makes a library in one way.
func (v *View) linkedAhead(f *family, library int) *remedy {
	const leastLinks = 2
	r := &remedy{family: f}
	for row, s := range f.steps {
		loaded := v.loadedIn(s)
		if loaded[library] == nil || !v.works(s.link) {
			continue
		}
		c := change{step: s, libraries: f.closure(library, loaded)}
		if c.libraries == nil || (len(r.changes) > 0 && !slices.Equal(c.libraries, r.changes[0].libraries)) {
			return nil
		}
		var parts []int32
		for _, u := range c.libraries {
			parts = append(parts, loaded[u]...)
		}
		c.saving = f.fit.Each(func(d *sums.Draw) float64 { return d.Saving(row, parts) })
		if c.vanishes = len(c.libraries) == len(loaded); c.vanishes {
			c.saving = f.fit.Seconds(row)
		}
		// The link that is nothing else is the one that makes the library, or its own device link.
		if !c.vanishes || v.Plan.Links[s.link].Target != f.Libraries[library].Target {
			r.changes = append(r.changes, c)
		}
	}
	if len(r.changes) < leastLinks {
		return nil
	}
	var libraries []toolchain.Library
	for _, u := range r.changes[0].libraries {
		libraries, r.Libraries = append(libraries, f.Libraries[u]), append(r.Libraries, f.Libraries[u].Name)
	}
	backend := toolchain.BackendOf(f.Tool)
	ahead := backend.AdviseAhead(libraries)
	r.Kind, r.Name, r.Advice = ahead.Kind, ahead.Name, result.Advice(ahead.Advice)
	// What leaves a device link is just what the fit has priced. A shared library takes others with it, and costs anew.
	const ofPlainRemoval, ofSharing = 0.2, 1
	if r.doubt = ofPlainRemoval; backend.Can().MakesProgram {
		r.doubt = ofSharing
	}
	return r
}

// dropUnused takes each archive off the steps of a family, where no step of that link loads anything of it.
func (v *View) dropUnused(f *family) *remedy {
	r := &remedy{family: f, doubt: 1}
	seconds := map[string]float64{}
	for row, s := range f.steps {
		c, used := change{step: s}, v.usedBy(s.link)
		var search float64
		for _, number := range v.planned(s).Loads {
			load := f.Loads[number]
			if lib := f.Libraries[load.Library]; !used[lib.Name] && load.Search > 0 {
				c.libraries, search = append(c.libraries, load.Library), search+float64(load.Search)
				seconds[lib.Name] += float64(load.Search)
			}
		}
		if len(c.libraries) > 0 && v.works(s.link) {
			c.saving = f.fit.Each(func(d *sums.Draw) float64 { return d.Searching(row, search) })
			r.changes = append(r.changes, c)
		}
	}
	const leastPart = 0.005
	r.Kind, r.Name = result.DropUnused, "drop unused libraries from the "+f.Phase+" links"
	if r.predicted().Mean() < leastPart*v.Mean() && len(v.timingsOf(r)) == 0 {
		return nil
	}
	r.Libraries = slices.SortedFunc(maps.Keys(seconds), func(a, b string) int { return cmp.Or(cmp.Compare(seconds[b], seconds[a]), cmp.Compare(a, b)) })
	r.Advice.Change = "Take each off the targets that load nothing of it. Most is to be had from " + show.List(r.Libraries) + "."
	return r
}

// usedBy marks, by name, the libraries of which any step of a link loads something.
func (v *View) usedBy(link int) map[string]bool {
	used := map[string]bool{}
	for _, s := range v.stepsOf(link) {
		f, _ := v.place(s)
		for u := range v.loadedIn(s) {
			used[f.Libraries[u].Name] = true
		}
	}
	return used
}
