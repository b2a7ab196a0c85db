package offload

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// takenByHost is for the drivers that link the device code of the members which the host linker loads. Those are the
// ones that the command forces in, the first to have a strong symbol of the program, and all that these need.
func (l *Stage) takenByHost(program string) (map[*inventory.Member]bool, error) {
	inProgram := map[int32]bool{}
	err := object.Defined(program, func(name string, _ object.Kind) {
		if n, known := l.inventory.Number(name); known {
			inProgram[n] = true
		}
	})
	taken, defined := map[*inventory.Member]bool{}, map[int32]bool{}
	take := func(m *inventory.Member) {
		taken[m] = true
		for _, s := range m.Defines {
			defined[s.Number] = true
		}
	}
	var searched []*inventory.Member
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if lib.Forced {
				take(m)
			} else {
				searched = append(searched, m)
			}
		}
	}
	showsLoading := func(s inventory.Symbol) bool { return !s.Weak && inProgram[s.Number] && !defined[s.Number] }
	for _, m := range searched {
		if slices.ContainsFunc(m.Defines, showsLoading) {
			take(m)
		}
	}
	// A member of templates has only weak symbols, and LTO may leave none at all.
	stage.Resolve(l.inventory, l.libraries, nil, taken, nil)
	return taken, err
}
