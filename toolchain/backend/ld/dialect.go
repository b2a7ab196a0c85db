// Package ld is the back end of every linker that takes GNU ld's options. What differs between them is
// a Dialect; nothing here knows one by its name.
package ld

import (
	"regexp"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Dialect is how one linker differs from the others. Each field's zero value is the cautious choice.
type Dialect struct {
	// Linker is its name in results and saved surveys.
	Linker string
	// Banner matches what it prints for --version, with the version as its first group. It is nil in the
	// dialect that stands for any other linker.
	Banner *regexp.Regexp
	// UseLD is its name after -fuse-ld=, or empty if whatif is not to try it.
	UseLD string
	// EveryMachine says that one build of it links for any machine.
	EveryMachine bool

	// Trace is nil if it cannot be made to name what it loads.
	Trace *Trace
	// Timer is nil if it cannot be made to tell where its time went.
	Timer *Timer

	// OpensNeeded says that it also reads the libraries that a shared one needs.
	OpensNeeded bool
	// PrefersStrong says that it takes a strong definition from any archive that it can see over a weak one.
	PrefersStrong bool
	// WarnsOfOrdering says that it warns of each absent symbol in a --symbol-ordering-file.
	WarnsOfOrdering bool
	// ReadOnlyFirst says that it puts read-only data before the code, and Inserts that it takes a script with INSERT.
	ReadOnlyFirst, Inserts bool
	// CompilesIR says that it needs no plugin for LTO.
	CompilesIR bool
	// OptionalThreads says that it uses several cores only when given --threads.
	OptionalThreads bool
	// SkipsIR says that with no plugin and --noinhibit-exec it passes over an object that has only IR.
	SkipsIR bool
	// ThinLTOCache is its option for the cache's folder, where that is not the plugin's.
	ThinLTOCache string
	// SparesMemory lists the options under which it needs less.
	SparesMemory []string
	// SkipsMerging, unless empty, is the option under which it copies strings, and does not merge them.
	SkipsMerging string
	// SharedAdvice, unless nil, is what helps where it is slow to read a shared library.
	SharedAdvice *SharedAdvice
}

// A Trace is the way in which a linker names the members that it loads, on its standard output.
type Trace struct {
	// Options make it do so, and Replaces lists those that would send the output elsewhere.
	Options, Replaces []string
	// IsMap says that it prints a line for each section, and not one for each file.
	IsMap bool
	// OmitsIR says that it does not name the members that go to the LTO plugin, and OmitsCollected those
	// that --gc-sections drops. Those are found by resolving symbols.
	OmitsIR, OmitsCollected bool
}

// SharedAdvice is a change to the link, with the reason why it helps.
type SharedAdvice struct {
	Text   string
	Change change.Change
}

// Version reads what a linker prints for --version. It is empty for any other linker.
func (d Dialect) Version(output string) string {
	if d.Banner == nil {
		return ""
	}
	if m := d.Banner.FindStringSubmatch(output); m != nil {
		return m[1]
	}
	return ""
}

// A Backend is one dialect's entry in the table of back ends.
type Backend struct {
	Dialect Dialect
	// Known lists every dialect that a link might change to.
	Known []Dialect
}

// Name is that of the linker.
func (b Backend) Name() string { return b.Dialect.Linker }

// Phase is the host link.
func (Backend) Phase() string { return link.Host }

// Can says that a stub can stand for any host symbol.
func (b Backend) Can() stage.Abilities {
	return stage.Abilities{PicksMembers: true, MakesProgram: true, ListsInputs: b.Dialect.Trace != nil}
}

// Claims is false: no flag is sure to be meant for the host link, which gets all that no other stage claims.
func (Backend) Claims(string) bool { return false }
