package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/survey"
)

// A description lists mostTraced functions. Members have the time of all.
const mostTraced = 2000

// Describe gives all that is saved of the phase beside its Observation.
func (p *Phase) Describe() *survey.Description {
	pinned := p.stager.pinned
	d := &survey.Description{
		Tool: p.stage.probes[0].Tool(), Mode: pinned.Mode, Flags: pinned.Flags, Notes: pinned.Notes, Exports: pinned.Exports,
		Rates: pinned.Features, Terms: pinned.Terms, Suspects: pinned.Suspects, Tests: pinned.Tests,
		Traced: pinned.Traced[:min(len(pinned.Traced), mostTraced)], TracedRate: pinned.TracedRate,
		EveryInput: p.Observation.Opened != nil,
		Kept:       text.Each(text.Spell, pinned.Kept),
		Directives: directives(p.stage.Commands, p.Observation),
	}
	for _, probe := range p.stage.probes {
		d.Archs = append(d.Archs, probe.Archs...)
	}
	d.Archs = slices.Compact(slices.Sorted(slices.Values(d.Archs)))
	for _, f := range pinned.Features {
		d.Features = append(d.Features, f.Name)
	}
	keys := newKeyMaker(p.workbench.Link)
	for i, used := range pinned.Used {
		lib := p.workbench.describeUsed(used, keys)
		if pinned.Drags != nil {
			lib.Drags, lib.SmallDrags = partDrags(pinned.Drags[i])
		}
		d.Libraries = append(d.Libraries, lib)
	}
	for _, unused := range pinned.Unused {
		d.Libraries = append(d.Libraries, describe(unused))
	}
	return d
}

func (w *Workbench) describeUsed(used stage.Library, keys keyMaker) survey.Library {
	lib := describe(used.Library)
	lib.Held = max(lib.Held, len(used.Loaded))
	lib.Largest, lib.DeviceBytes, lib.Traits = used.Largest, used.DeviceBytes, used.Traits
	lib.Unneeded, lib.Indivisible = used.Unneeded, used.Indivisible
	lib.Permanent, lib.Prebuilt = w.permanent(used), w.prebuilt(used.Library)
	held := keys.of(used.Library)
	for i, m := range used.Loaded {
		if m.IsShared {
			lib.SharedSymbols += m.Symbols
		}
		key, isHeld := held[m]
		if !isHeld {
			key = keys.plain(m) // a library that a shared one needs
		}
		facts := used.Facts[i]
		lib.Members = append(lib.Members, survey.Member{
			Key: key, Name: text.Spell(m.Name), Fingerprint: fmt.Sprintf("%016x", facts.Fingerprint),
			Values: facts.Values, From: facts.From, Forced: facts.Forced, Traced: facts.Traced,
		})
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
	return known && used.Kind() != inventory.KindShared && slices.ContainsFunc(used.Loaded, func(m *inventory.Member) bool {
		return slices.ContainsFunc(m.Defines, func(s inventory.Symbol) bool { return s.Number == main })
	})
}

// prebuilt goes by the folder, where the build has no name for a library. A command may run one level down in its build.
func (w *Workbench) prebuilt(lib *inventory.Library) bool {
	top := cmp.Or(w.Link.Tree, filepath.Dir(w.Link.Commands()[0].Dir))
	relative, err := filepath.Rel(top, lib.Path)
	return lib.Target == "" && filepath.IsAbs(lib.Path) && err == nil && !filepath.IsLocal(relative)
}

func describe(lib *inventory.Library) survey.Library {
	out := survey.Library{
		Name: text.Spell(lib.Name), Path: text.Spell(lib.Path), Target: lib.Target, Kind: lib.Kind(),
		AddedBy: text.Spell(lib.AddedBy), Discovered: lib.Discovered, Held: len(lib.Members), DeviceLink: lib.DeviceLink,
		WholeArchive: lib.Forced && lib.File != nil && lib.File.Kind == inventory.Archive,
	}
	for _, m := range lib.Members {
		out.Bytes += m.Size
		if m.Device == nil && !m.DeviceLink {
			out.LinkedDeviceBytes += m.DeviceCode
		}
	}
	return out
}

// partDrags keeps the members' names only of the largest drags. A chain of a thousand libraries has half a
// million.
func partDrags(all []survey.Drag) (largest []survey.Drag, small map[int]float32) {
	const most = 20
	drags := slices.Clone(all)
	slices.SortStableFunc(drags, func(a, b survey.Drag) int { return cmp.Compare(b.Fraction, a.Fraction) })
	if len(drags) <= most {
		return drags, nil
	}
	small = map[int]float32{}
	for _, drag := range drags[most:] {
		small[drag.Library] = float32(drag.Fraction)
	}
	return slices.Clone(drags[:most]), small
}
