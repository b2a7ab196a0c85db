package survey

import (
	"runtime"

	"github.com/linkbisect/linkbisect/internal/show"
)

// An OffloadDriver is how a compiler driver runs its device link.
type OffloadDriver struct {
	// Kind is the back end's word for it.
	Kind string `json:"kind"`
	// Partitions is the parts into which code generation is cut, and Jobs the architectures that are linked at once.
	Partitions int `json:"partitions"`
	Jobs       int `json:"jobs"`
}

// Parallel is how a link divides its work. The trials do it one piece after another, so that their times add up.
type Parallel struct {
	// How is a few words, such as "8 partitions". Threads is the most that run at once.
	How     string `json:"how"`
	Threads int    `json:"threads"`
}

// Parallel is nil for a driver that does one thing at a time, and for none.
func (d *OffloadDriver) Parallel() *Parallel {
	if d == nil || d.Partitions*d.Jobs <= 1 {
		return nil
	}
	var how []string
	if d.Partitions > 1 {
		how = append(how, show.Count(d.Partitions, "partition"))
	}
	if d.Jobs > 1 {
		how = append(how, show.Count(d.Jobs, "job"))
	}
	return &Parallel{How: show.List(how), Threads: min(d.Partitions*d.Jobs, runtime.NumCPU())}
}

// Offloaded is what the output and the remarks of a compiler driver's device link showed.
type Offloaded struct {
	Archs []string `json:"archs"`
	// Roots lists the functions that one member calls in another, and that were compiled by themselves.
	Roots []string `json:"roots,omitempty"`
	// Dropped gives, for each loaded member in turn, the bytes of the functions that nothing reaches.
	Dropped []int64 `json:"dropped,omitempty"`
	// CallsByName says that no call goes through a pointer.
	CallsByName bool      `json:"calls_by_name,omitempty"`
	Inlined     []Inlined `json:"inlined,omitempty"`
}

// Inlined is the part of a function that came from another library.
type Inlined struct {
	Function string `json:"function"`
	// Callee is the function of that library which brought most of it.
	Callee string  `json:"callee"`
	Part   float64 `json:"part"`
}

// Hidden is the part of a host link's time in which the tools of a device link ran.
type Hidden struct {
	Seconds float64  `json:"seconds"`
	Tools   []string `json:"tools"`
}
