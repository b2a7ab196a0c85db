package ld

import (
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// quantities is what is known of a member, in the form in which the link takes it.
type quantities struct {
	object.Counts
	// sharedSymbols is 0 but for a shared library that only one library brings in.
	sharedSymbols int64
}

const sharedSymbolRate = 1e-6

// features holds GNU ld's rough costs, in seconds. They only centre the fit's priors.
var features = stage.Features[quantities]{
	{Name: survey.Members, Rate: 100e-6, Of: func(quantities) int64 { return 1 }},
	{Name: survey.Sections, Rate: 12e-6, Drives: true, Of: func(q quantities) int64 { return q.Sections }},
	{Name: survey.Symbols, Rate: 3e-6, Drives: true, Of: func(q quantities) int64 { return q.Symbols }},
	{Name: survey.Relocations, Rate: 0.3e-6, Drives: true, Of: func(q quantities) int64 { return q.Relocations }},
	{Name: survey.Bytes, Rate: 1.2e-9, Of: func(q quantities) int64 { return q.Bytes }},
	{Name: survey.Strings, Rate: 20e-9, Drives: true, Of: func(q quantities) int64 { return q.Strings }},
	{Name: survey.Debug, Rate: 2e-9, Of: func(q quantities) int64 { return q.Debug }},
	{Name: survey.Inflated, Rate: 8e-9, Of: func(q quantities) int64 { return q.Inflated }},
	{Name: survey.IR, Rate: 8e-6, Drives: true, Of: func(q quantities) int64 { return q.IR }},
	{Name: survey.EmbeddedCode, Rate: 1.2e-9, PartOf: survey.Bytes,
		Of: func(q quantities) int64 { return q.DeviceCode }},
	{Name: survey.SharedSymbols, Rate: sharedSymbolRate, Of: func(q quantities) int64 { return q.sharedSymbols }},
}

// values reads a member's features. alone says that no other library brings in the same shared one.
func (l *Stage) values(m *inventory.Member, alone bool) []float64 {
	q := quantities{Counts: l.counts(m)}
	if m.IsShared && alone {
		q.sharedSymbols = m.Symbols
	}
	return features.Values(q)
}

// facts describes a member. alone is as for values.
func (l *Stage) facts(m *inventory.Member, hashes *nameHashes, alone bool) survey.Member {
	return survey.Member{
		Values: l.values(m, alone), Fingerprint: hashes.fingerprint(m), Content: stage.Fingerprint(m.Content()),
	}
}

// nameHashes caches the hashes of symbols' names.
type nameHashes struct {
	inventory *inventory.Inventory
	byNumber  []uint64
}

func (h *nameHashes) of(s inventory.Symbol) uint64 {
	h.byNumber = append(h.byNumber, make([]uint64, len(h.inventory.Names)-len(h.byNumber))...)
	if h.byNumber[s.Number] == 0 {
		h.byNumber[s.Number] = stage.NameHash(h.inventory.Names[s.Number])
	}
	return h.byNumber[s.Number]
}

// fingerprint covers what a rebuild leaves as it was. It uses sums, so that the order of symbols does not matter.
func (h *nameHashes) fingerprint(m *inventory.Member) string {
	var defines, needs uint64
	for _, s := range m.Defines {
		size := uint64(s.Size)
		// nvcc's lists of names hold the module id, whose length varies. A shared library's code is not linked.
		if (m.Device != nil && s.Weak) || m.IsShared {
			size = 0
		}
		defines += stage.Mix(h.of(s), size)
	}
	for _, s := range m.Needs {
		needs += h.of(s)
	}
	return stage.Fingerprint(stage.Mix(defines, needs, uint64(m.Sections), uint64(m.Symbols)))
}
