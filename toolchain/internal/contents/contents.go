// Package contents finds what lies inside a phase's libraries: the templates that several members hold, and each
// library's costliest kernels and functions, with their sources.
package contents

import (
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A reader goes through the loaded members of one phase.
type reader struct {
	*survey.Description
	linker stage.Linker
	pinned *stage.Pinned
	// linksFunctions is as for Add.
	linksFunctions bool
	// predicted has a first guess of each used library's seconds.
	predicted []float64
	// sources holds those of the members that have been read, and left is how many more bytes may be.
	sources map[*inventory.Member]map[string]string
	left    int64
}

// Debug information is slow to read, so source lines are taken from at most this many bytes of members.
const maxSourceBytes = 100 << 20

// Add completes the description of a pinned phase. linksFunctions says that its time goes by kernels and functions, as
// that of a device link does. Otherwise only those are listed that the link has compiled.
func Add(d *survey.Description, linker stage.Linker, pinned *stage.Pinned, linksFunctions bool) {
	r := &reader{Description: d, linker: linker, pinned: pinned, linksFunctions: linksFunctions, left: maxSourceBytes}
	r.sources = map[*inventory.Member]map[string]string{}
	for _, lib := range d.Libraries[:d.Used()] {
		r.predicted = append(r.predicted, lists.Sum(lib.Members, r.weigh))
	}
	r.addCopies()
	r.addCode()
}

func (r *reader) weigh(m survey.Member) float64 { return r.Weigh(m, r.Rates) }

// source gives the file and line of the first of some symbols of a member that has any.
func (r *reader) source(m *inventory.Member, symbols ...string) string {
	if _, isRead := r.sources[m]; !isRead && m.Size <= r.left {
		r.left -= m.Size
		r.sources[m] = r.linker.Sources(m)
	}
	for _, symbol := range symbols {
		if source := r.sources[m][symbol]; source != "" {
			return source
		}
	}
	return ""
}

// sample takes a few entries from all over a list, the first and the last among them.
func sample[T any](list []T, count int) []T {
	if len(list) <= count {
		return list
	}
	some := make([]T, count)
	for i := range some {
		some[i] = list[i*(len(list)-1)/(count-1)]
	}
	return some
}
