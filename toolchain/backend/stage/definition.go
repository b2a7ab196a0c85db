package stage

import (
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// A Definition is a function or a kernel of one member. In a host link it may be a variable.
type Definition struct {
	Symbol string
	Bytes  int64
	Kernel bool
	// CopyPart is its part of the member's time, if another member may define it too and a copy costs. Else it is 0.
	CopyPart float64
	// Sections is how many it has, on average over the member's.
	Sections float64
}

// HostSources gives the files and lines that a member's debug information has for its host functions. A kernel's stub
// has the kernel's name and line.
func HostSources(m *inventory.Member) map[string]string {
	if m.Debug == 0 {
		return nil
	}
	r, err := m.Open()
	if err != nil {
		return nil
	}
	defer r.Close()
	return object.Sources(r)
}
