package ld

import (
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// Definitions lists those in section groups, of which the linker keeps one copy. They share the groups' cost equally.
func (l *Stage) Definitions(m *inventory.Member) []stage.Definition {
	counts := l.counts(m)
	if counts.GroupedSections == 0 || l.hasIR(m) {
		return nil
	}
	weak := lists.Where(m.Defines, func(s inventory.Symbol) bool { return s.Weak })
	grouped := object.Counts{
		Sections:    counts.GroupedSections,
		Symbols:     min(counts.GroupedSections+int64(len(weak)), counts.Symbols),
		Relocations: counts.Relocations * counts.GroupedSections / counts.Sections,
		Bytes:       min(lists.Sum(weak, func(s inventory.Symbol) int64 { return int64(s.Size) }), counts.Bytes),
	}
	predict := func(c object.Counts) float64 { return features.Predict(features.Values(quantities{Counts: c})) }
	part := (predict(grouped) - predict(object.Counts{})) / predict(counts)
	return lists.Map(weak, func(s inventory.Symbol) stage.Definition {
		return stage.Definition{
			Symbol: l.inventory.Names[s.Number], Bytes: int64(s.Size),
			CopyPart: part / float64(len(weak)), Sections: float64(grouped.Sections) / float64(len(weak)),
		}
	})
}

// Sources reads the member's debug information.
func (l *Stage) Sources(m *inventory.Member) map[string]string { return stage.HostSources(m) }
