package offload

import (
	"cmp"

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
	var queue []*inventory.Member
	take := func(m *inventory.Member) {
		taken[m], queue = true, append(queue, m)
		for _, s := range m.Defines {
			defined[s.Number] = true
		}
	}
	var offered []*inventory.Member
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if lib.Forced {
				take(m)
			} else {
				offered = append(offered, m)
			}
		}
	}
	definers := map[int32]*inventory.Member{}
	for _, m := range offered {
		for _, s := range m.Defines {
			definers[s.Number] = cmp.Or(definers[s.Number], m)
			if !s.Weak && inProgram[s.Number] && !defined[s.Number] {
				take(m)
			}
		}
	}
	// A member of templates has only weak symbols, and LTO may leave none at all.
	for ; len(queue) > 0; queue = queue[1:] {
		for _, s := range queue[0].Needs {
			if m := definers[s.Number]; m != nil && !s.Weak && !defined[s.Number] {
				take(m)
			}
		}
	}
	return taken, err
}
