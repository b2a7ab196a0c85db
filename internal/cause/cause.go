// Package cause holds the plain values that pass between a linker's back end, which knows why its costs
// arise, and the command, which knows what the fit has found.
package cause

// The kinds of cause, as results carry them.
const (
	PTX           = "ptx"
	IR            = "lto-ir"
	Clones        = "indirect-calls"
	Interaction   = "interaction"
	Kernels       = "kernels"
	Architectures = "architectures"
	Debug         = "debug"
	Strings       = "strings"
	Sections      = "sections"
	Symbols       = "symbols"
	Relocations   = "relocations"
	Size          = "size"
	Templates     = "templates"
	WholeArchive  = "whole-archive"
	DeviceLink    = "device-link"
	Unexplained   = "unexplained"
)

// A Testable is a source of cost, with the thing whose absence takes it away. A source is a feature,
// a term, or a part of one that a back end has a name for.
type Testable struct{ Ablated, Source string }

// A Finding is what the fit and the tests say of a library's cost.
type Finding struct {
	// Source accounts for most of it. Tested says that a link without it showed that.
	Source string
	Tested bool
	// Partners names the libraries with which it is slow.
	Partners []string
	// CostlyMember names the member that was measured to hold most of it, if any.
	CostlyMember string
	// MostlyForced says that most of it lies in members that nothing needs.
	MostlyForced bool
}

// A Cause is why a library costs what it does.
type Cause struct {
	Kind, Text string
	// Tested says that a test has shown it, and Traced that the linker's trace has. Otherwise it is a guess.
	Tested, Traced bool
}

// A Question asks for advice.
type Question struct {
	// Program is the link's target, and Library the name of the one to change.
	Program, Library string
	Kind             string
	// Shown lists the things whose absence took most of its cost away.
	Shown []string
	// ForAll says that many other libraries have the same cause.
	ForAll bool
}

// Phrases are what the reports say differently for each linker.
type Phrases struct {
	// Search ends the sentence "So much of the link goes on".
	Search string
	// LargestUnused, unless empty, is a format for the name and the size of an archive that is read for nothing.
	LargestUnused string
	// Symbols says what a library's largest symbols are.
	Symbols string
	// Loading says which members it loads, where references do not decide that.
	Loading string
	// Leaving ends the sentence "It could leave the device link, by".
	Leaving string
}
