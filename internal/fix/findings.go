package fix

import (
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// Findings is the document that fix produces. Times are in seconds.
type Findings struct {
	Format   int    `json:"format"`
	Target   string `json:"target"`
	Complete bool   `json:"complete"`
	// System is what the project is built with.
	System change.System `json:"system"`
	// Patch names the file beside the document, and is nil if nothing is gained.
	Patch *string `json:"patch"`
	// Flags stands for the patch where there is no build file to change.
	Flags []rebuild.Flags `json:"flags,omitempty"`
	// Options lists those that a build folder which is set up already needs beside the patch.
	Options []string `json:"options,omitempty"`
	Sources string   `json:"sources"`
	// Under --all, Links counts the build's, and each time is a sum over them. Built names those that were built and
	// checked with the whole patch.
	Links  int         `json:"links,omitempty"`
	Built  []string    `json:"built,omitempty"`
	Relink BeforeAfter `json:"relink"`
	// Rebuild is the target's compiles and the link, one after another. It is nil where the build keeps no times.
	Rebuild *BeforeAfter `json:"rebuild"`
	// Wall is the elapsed time of the build that a timeline has. Only a whole build's findings can have it.
	Wall *BeforeAfter `json:"wall,omitempty"`
	// RunTime is nil without --bench.
	RunTime  *BeforeAfter `json:"run_time"`
	Changes  []Change     `json:"changes"`
	Checks   []Check      `json:"checks"`
	Warnings []string     `json:"warnings"`
	// Identity is a hash of all that the outcomes depend on. A stopped command is resumed only under the same.
	Identity string `json:"identity"`
	// Spent counts the links that were run after the diagnosis.
	Spent bisect.Spent `json:"spent"`
	// ElapsedSeconds is how long the command took by the clock, or 0 if that is not known.
	ElapsedSeconds float64 `json:"elapsed_seconds,omitempty"`

	// Diff is the text of the patch.
	Diff string `json:"-"`
}

// BeforeAfter is one time without the patch, and with it.
type BeforeAfter struct {
	Before bisect.Estimate `json:"before"`
	After  bisect.Estimate `json:"after"`
}

// The outcomes of a change.
const (
	Kept     = "kept"
	Offered  = "offered"
	NoGain   = "no gain"
	Rejected = "rejected"
	NotTried = "not tried"
)

// A Change is one that could apply, with what came of it.
type Change struct {
	ID change.ID `json:"id"`
	// Key tells apart the changes of one ID, for a command that resumes.
	Key       string       `json:"key"`
	Text      string       `json:"text"`
	Libraries []string     `json:"libraries"`
	Price     change.Price `json:"price"`
	Outcome   string       `json:"outcome"`
	Reason    string       `json:"reason"`
	// Option, unless empty, is the project's own switch that gives the same flags, as an option for CMake.
	Option string `json:"option,omitempty"`
	// Saves is of the relink, beyond the changes that were kept before it. It is nil where that was not timed.
	Saves *bisect.Estimate `json:"saves"`
	// CompileAdds is nil where nothing is compiled again.
	CompileAdds *bisect.Estimate `json:"compile_adds"`
	// DiskSaves is the bytes that the outputs of a whole build lose.
	DiskSaves int64 `json:"disk_saves,omitempty"`
}

// beforePrices begins the end of an offered change's reason.
const beforePrices = ": --allow "

// ToAllow lists the prices that must be allowed for an offered change to be kept. There may be one beside its own.
func (c Change) ToAllow() []string {
	if at := strings.LastIndex(c.Reason, beforePrices); at >= 0 {
		return strings.Split(c.Reason[at+len(beforePrices):], ",")
	}
	return []string{string(c.Price)}
}

// A Check is of the whole patch. One can have failed only at a price that is allowed.
type Check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
}

// HasFix reports whether any change is kept.
func (f *Findings) HasFix() bool { return f.Patch != nil || len(f.Flags) > 0 }
