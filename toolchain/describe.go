package toolchain

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/contents"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/recipe"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A description lists maxTraced functions. Members have the time of all.
const maxTraced = 2000

// Describe gives all that is saved of the phase beside its Observation.
func (p *Phase) Describe() *survey.Description {
	d := *p.description
	d.Libraries = slices.Clone(d.Libraries)
	return &d
}

func (p *Phase) describe() *survey.Description {
	d := new(p.pinned.Description)
	d.Tool, d.System = p.stage.probes[0].Tool(), p.workbench.Link.System
	d.ByNvcc = p.workbench.Link.ByNvcc
	d.Traced = d.Traced[:min(len(d.Traced), maxTraced)]
	d.EveryInput = p.Observation.Opened != nil
	d.Kept = text.Each(text.Spell, d.Kept)
	d.Command = recipe.Command(p.stage.Commands)
	d.Directives = p.workbench.scripts.Directives(p.stage.Commands, openedPaths(p.Observation))
	d.Features = survey.FeatureNames(d.Rates)
	if d.Archs == nil {
		d.Archs = survey.Archs(p.stage.probes)
	}
	keys := stage.NewKeyMaker(p.workbench.Link)
	for _, used := range p.pinned.Used {
		d.Libraries = append(d.Libraries, p.workbench.describeUsed(used, keys))
	}
	for _, unused := range p.pinned.Unused {
		d.Libraries = append(d.Libraries, stage.Describe(unused))
	}
	return d
}

// DescribeInDepth adds to a description of the phase what only a run's report needs, and what takes some time to find.
func (p *Phase) DescribeInDepth(d *survey.Description) {
	p.workbench.reading.RLock()
	defer p.workbench.reading.RUnlock()
	contents.Add(d, p.linker, p.pinned, !p.stage.backend.Can().MakesProgram)
}

// DescribeVariants adds those that a run may time.
func (p *Phase) DescribeVariants(d *survey.Description) {
	p.workbench.reading.RLock()
	defer p.workbench.reading.RUnlock()
	if p.workbench.options.Varies {
		d.Variants = lists.Map(p.variantsIn(p.shared), func(v stage.Variant) survey.Variant { return v.Saved })
	}
}

func (w *Workbench) describeUsed(used stage.Library, keys stage.KeyMaker) survey.Library {
	lib := stage.Describe(used.Library)
	lib.Held = max(lib.Held, len(used.Loaded))
	lib.Largest, lib.DeviceBytes, lib.Traits = used.Largest, used.DeviceBytes, used.Traits
	lib.Unneeded = used.Unneeded
	// A shared library's further members are the libraries that it needs. Trials of any other's members are
	// comparable only if no companion has to join them.
	lib.Indivisible = used.Kind() == inventory.KindShared || len(used.Companions) > 0
	lib.ExclusiveDeps, lib.SmallExclusiveDeps = splitExclusiveDeps(used.ExclusiveDeps)
	lib.Permanent, lib.Prebuilt = w.permanent(used), stage.IsPrebuilt(used.Library, w.Link)
	lib.CompiledBy = w.Link.Compilers[w.Link.Commands()[0].Abs(used.Path)]
	lib.Members = slices.Clone(used.Facts)
	held := keys.Of(used.Library)
	for i, m := range used.Loaded {
		if m.IsShared {
			lib.SharedSymbols += m.Symbols
		}
		key, isHeld := held[m]
		if !isHeld {
			key = keys.Unnumbered(m) // a library that a shared one needs
		}
		lib.Members[i].Key, lib.Members[i].Name = key, text.Spell(m.Name)
	}
	return lib
}

func (w *Workbench) permanent(used stage.Library) bool {
	if used.DeviceLink || used.AddedBy == inventory.ByDriver {
		return true
	}
	// Loose objects of another target are a library that the build could drop.
	if used.Kind() == inventory.KindObjects && used.Forced && (used.Target == "" || used.Target == w.Link.Target) {
		return true
	}
	main, known := w.inventory.Number("main")
	definesMain := func(m *inventory.Member) bool {
		return slices.ContainsFunc(m.Defines, func(s inventory.Symbol) bool { return s.Number == main })
	}
	return known && used.Kind() != inventory.KindShared && slices.ContainsFunc(used.Loaded, definesMain)
}

// splitExclusiveDeps keeps the members' names only of the largest. A chain of a thousand libraries has half a million.
func splitExclusiveDeps(all []survey.ExclusiveDep) (largest []survey.ExclusiveDep, small map[int]float32) {
	const maxNamed = 20
	deps := slices.Clone(all)
	slices.SortStableFunc(deps, func(a, b survey.ExclusiveDep) int { return cmp.Compare(b.Fraction, a.Fraction) })
	if len(deps) <= maxNamed {
		return deps, nil
	}
	small = map[int]float32{}
	for _, dep := range deps[maxNamed:] {
		small[dep.Library] = float32(dep.Fraction)
	}
	return slices.Clone(deps[:maxNamed]), small
}

// openedPaths lists the files that a survey's linker opened.
func openedPaths(o *survey.Observation) []string {
	if o.Opened == nil {
		return nil
	}
	return lists.Map(o.Opened.Files, func(f survey.OpenedFile) string { return string(f.Path) })
}
