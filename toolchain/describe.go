package toolchain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A description lists maxTraced functions. Members have the time of all.
const maxTraced = 2000

// Describe gives all that is saved of the phase beside its Observation.
func (p *Phase) Describe() *survey.Description {
	pinned := p.stager.pinned
	d := &survey.Description{
		Tool: p.stage.probes[0].Tool(), Mode: pinned.Mode, Flags: pinned.Flags, Notes: pinned.Notes, Exports: pinned.Exports,
		Rates: pinned.Features, Terms: pinned.Terms, Suspects: pinned.Suspects, Tests: pinned.Tests,
		Traced: pinned.Traced[:min(len(pinned.Traced), maxTraced)], TracedRate: pinned.TracedRate,
		EveryInput: p.Observation.Opened != nil,
		Kept:       text.Each(text.Spell, pinned.Kept),
		Directives: directives(p.stage.Commands, p.Observation),
	}
	if d.Archs, d.Parallel = pinned.Archs, pinned.Parallel; d.Archs == nil {
		d.Archs = survey.Archs(p.stage.probes)
	}
	for _, f := range pinned.Features {
		d.Features = append(d.Features, f.Name)
	}
	keys := stage.NewKeyMaker(p.workbench.Link)
	for i, used := range pinned.Used {
		lib := p.workbench.describeUsed(used, keys)
		if pinned.ExclusiveDeps != nil {
			lib.ExclusiveDeps, lib.SmallExclusiveDeps = partExclusiveDeps(pinned.ExclusiveDeps[i])
		}
		d.Libraries = append(d.Libraries, lib)
	}
	for _, unused := range pinned.Unused {
		d.Libraries = append(d.Libraries, stage.Describe(unused))
	}
	return d
}

func (w *Workbench) describeUsed(used stage.Library, keys stage.KeyMaker) survey.Library {
	lib := stage.Describe(used.Library)
	lib.Held = max(lib.Held, len(used.Loaded))
	lib.Largest, lib.DeviceBytes, lib.Traits = used.Largest, used.DeviceBytes, used.Traits
	lib.Unneeded, lib.Indivisible = used.Unneeded, used.Indivisible
	lib.Permanent, lib.Prebuilt = w.permanent(used), stage.IsPrebuilt(used.Library, w.Link)
	held := keys.Of(used.Library)
	for i, m := range used.Loaded {
		if m.IsShared {
			lib.SharedSymbols += m.Symbols
		}
		key, isHeld := held[m]
		if !isHeld {
			key = keys.Plain(m) // a library that a shared one needs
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

// partExclusiveDeps keeps the members' names only of the largest drags. A chain of a thousand libraries has half a
// million.
func partExclusiveDeps(all []survey.ExclusiveDep) (largest []survey.ExclusiveDep, small map[int]float32) {
	const most = 20
	drags := slices.Clone(all)
	slices.SortStableFunc(drags, func(a, b survey.ExclusiveDep) int { return cmp.Compare(b.Fraction, a.Fraction) })
	if len(drags) <= most {
		return drags, nil
	}
	small = map[int]float32{}
	for _, drag := range drags[most:] {
		small[drag.Library] = float32(drag.Fraction)
	}
	return slices.Clone(drags[:most]), small
}
