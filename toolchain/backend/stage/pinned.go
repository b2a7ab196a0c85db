package stage

import (
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Pinned is the libraries of which the real link loaded something.
type Pinned struct {
	Used     []Library
	Unused   []*inventory.Library
	Features []survey.Feature
	Terms    []survey.Term
	Suspects []int
	Tests    []survey.Test
	// Traced and TracedRate are those of a survey.Description.
	Traced     []survey.TracedFunction
	TracedRate float64
	// Exports says that the output offers its global symbols to other programs.
	Exports bool
	// ExclusiveDeps is parallel to Used, or nil.
	ExclusiveDeps [][]survey.ExclusiveDep
	// Mode names the kind of link-time optimisation, if any.
	Mode string
	// Archs, unless nil, lists the targets that were really linked, which its probes could not tell.
	Archs []string
	// Parallel is that of a survey.Description.
	Parallel *survey.Parallel
	// Flags is the command without its inputs and paths: what must be equal for two
	// runs to be of the same link.
	Flags []string
	Notes []string
	// Kept names the libraries that no trial can leave out.
	Kept []string
}

// Libraries lists the used libraries, and then the others.
func (p *Pinned) Libraries() (all []PredictedLibrary) {
	for _, used := range p.Used {
		all = append(all, PredictedLibrary{Library: used.Library, Loaded: used.Loaded})
	}
	for _, unused := range p.Unused {
		all = append(all, PredictedLibrary{Library: unused})
	}
	return all
}

// A Library is one with its loaded members.
type Library struct {
	*inventory.Library
	Loaded []*inventory.Member
	// Facts is parallel to Loaded.
	Facts []Facts
	// Largest lists its largest kernels or symbols.
	Largest     []survey.Sized
	DeviceBytes map[string]int64
	// Indivisible says that its members cannot be linked apart.
	Indivisible bool
	// Unneeded marks a shared library that the linker reads and then drops.
	Unneeded bool
	survey.Traits
}

// Facts is what is known of one loaded member.
type Facts struct {
	// Values is parallel to Pinned.Features.
	Values      []float64
	Fingerprint uint64
	// Traced is the seconds that the survey spent on compiling it.
	Traced float64
	// From is the reference that pulls the member in on a shortest chain. It is nil
	// for a member that the command itself loads.
	From *survey.Reference
	// Forced says that only --whole-archive or a device link's registration loads it.
	Forced bool
}
