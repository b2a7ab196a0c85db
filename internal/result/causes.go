package result

import (
	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// A Variant is the real link of a phase by another linker, or without some of its flags.
type Variant struct {
	// Name is that of the linker or of the flags.
	Name    string          `json:"name"`
	Seconds bisect.Estimate `json:"seconds"`
	Saving  bisect.Estimate `json:"saving"`
	// Saves says that the saving is firm, and large enough to name.
	Saves bool `json:"saves"`
	// Differs says how its output differs from the real link's. It is empty if the checks found nothing. Breaks
	// says that it lacks something.
	Differs string `json:"differs"`
	Breaks  bool   `json:"breaks"`
	// Failure, unless empty, is the gist of what the linker said instead of linking. The times are then 0.
	Failure string `json:"failure,omitempty"`
	Advice  Advice `json:"advice"`
}

// A Flag is a flag that makes the link slow, or a few that could not be told apart.
type Flag struct {
	Variant
	// Share is the part of its saving that would otherwise be search or unattributed, and OfSearch the seconds of the
	// first. The rest of its saving lies within the other shares.
	Share    bisect.Estimate `json:"share"`
	OfSearch float64         `json:"of_search"`
	// Loss says what the program gives up without it.
	Loss string `json:"loss"`
}

// A Common is a cause that several libraries have alike.
type Common struct {
	// Kind, Cause and Basis are as a library's.
	Kind      string   `json:"cause_kind"`
	Cause     string   `json:"cause"`
	Basis     string   `json:"cause_basis"`
	Libraries []string `json:"libraries"`
	// Seconds is what the link saved without it, or else the sum of the libraries' shares.
	Seconds bisect.Estimate `json:"seconds"`
	Advice  Advice          `json:"advice"`
}

// Copies are the definitions of one template, or of one class's inline functions, that the linker discards since
// another member has them too.
type Copies struct {
	Name string `json:"name"`
	// Kernel says that they are kernels.
	Kernel bool `json:"kernel,omitempty"`
	// Members counts those that hold any. Sections is 0 in a device link.
	Count    int   `json:"count"`
	Members  int   `json:"members"`
	Sections int   `json:"sections"`
	Bytes    int64 `json:"bytes"`
	// Seconds is modelled: their part of each library's sizes and counts, times its share.
	Seconds   float64  `json:"seconds"`
	Libraries []string `json:"libraries"`
	// Declarations has the lines that would end them, for the commonest instances. More counts the other instances.
	Declarations []string `json:"declarations"`
	More         int      `json:"more_instances,omitempty"`
	// Header is where the template is defined, if debug information says.
	Header string `json:"header,omitempty"`
}

// OnlyInRealLink is the time that no trial pays.
func (p *Phase) OnlyInRealLink() bisect.Estimate {
	flags := lists.Sum(p.Flags, func(f Flag) float64 { return f.OfSearch })
	return p.Search.Plus(bisect.Estimate{Value: flags, Low: flags, High: flags})
}
