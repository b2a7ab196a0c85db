package ld

import (
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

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
func (h *nameHashes) fingerprint(m *inventory.Member) uint64 {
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
	return stage.Mix(defines, needs, uint64(m.Sections), uint64(m.Symbols))
}
