package toolchain

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A description lists maxTraced functions. Members have the time of all.
const maxTraced = 2000

// Describe gives all that is saved of the phase beside its Observation.
func (p *Phase) Describe() *survey.Description {
	d := new(p.pinned.Description)
	d.Tool = p.stage.probes[0].Tool()
	d.Traced = d.Traced[:min(len(d.Traced), maxTraced)]
	d.EveryInput = p.Observation.Opened != nil
	d.Kept = text.Each(text.Spell, d.Kept)
	d.Directives = directives(p.stage.Commands, p.Observation)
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

// directives lists those of a phase, by name. It is never nil.
func directives(commands []link.Command, o *survey.Observation) []survey.Directive {
	paths := map[string]bool{}
	if o.Opened != nil {
		for _, f := range o.Opened.Files {
			paths[string(f.Path)] = false
		}
	}
	for _, c := range commands {
		maps.Copy(paths, cmdline.DirectivePaths(c))
	}
	all := []survey.Directive{}
	for path, binary := range paths {
		if content, ok := readDirective(path, binary); ok {
			content = bytes.ReplaceAll(content, []byte(commands[0].Dir), nil)
			hash := fmt.Sprintf("%016x", xxhash.Sum64(content))
			all = append(all, survey.Directive{Name: text.Spell(filepath.Base(path)), Hash: hash})
		}
	}
	slices.SortFunc(all, func(a, b survey.Directive) int { return strings.Compare(a.Name+a.Hash, b.Name+b.Hash) })
	return slices.Compact(all)
}

// DirectivesDigest identifies what the files that some commands' options name hold. It is empty if there are none.
func DirectivesDigest(commands []link.Command) (digest string) {
	for _, d := range directives(commands, &survey.Observation{}) {
		digest += d.Hash
	}
	return digest
}

// readDirective passes over a script that only names inputs: those are libraries, and are compared as such.
func readDirective(path string, binary bool) (content []byte, ok bool) {
	content, ok = cmdline.ReadDirective(path, binary)
	if !ok || binary {
		return content, ok
	}
	script := ldscript.Read(string(content), func(string) (string, bool) { return "", false })
	return content, !script.OnlyInputs || len(script.Inputs) == 0
}
