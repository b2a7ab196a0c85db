package check

import (
	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/why"
)

// The verdicts.
const (
	Pass      = "pass"
	Fail      = "fail"
	Undecided = "undecided"
)

// Unmeasured is the basis of a change that has no time of its own.
const Unmeasured = "unmeasured"

// Findings is the document that check produces. Times are in seconds.
type Findings struct {
	Format  int    `json:"format"`
	Target  string `json:"target"`
	Verdict string `json:"verdict"`
	// Reason says why a verdict is undecided, or fails for something that no limit measures.
	Reason string `json:"reason"`
	// Output is what the linker said of a link that fails.
	Output string `json:"words,omitempty"`
	// LacksEvidence marks an undecided check that has no estimate for some limit, or one that is over it.
	LacksEvidence bool `json:"lacks_evidence,omitempty"`
	// BudgetToDecide is a guess in full links, or 0 where no budget would help.
	BudgetToDecide float64         `json:"budget_to_decide"`
	Increase       bisect.Estimate `json:"increase"`
	// Base is the time of all the base's phases, as it would be here and now.
	Base   float64 `json:"base_seconds"`
	Limits []Limit `json:"limits"`
	// Changes is sorted by added time, largest first.
	Changes []Change `json:"changes"`
	// Fix is nil unless the check has failed for something that a change of the table addresses.
	Fix *Suggestion `json:"fix,omitempty"`
	// Setup lists the changes of commands, scripts, architectures and tools.
	Setup    []string     `json:"setup_changes"`
	Warnings []string     `json:"warnings"`
	Spent    bisect.Spent `json:"spent"`
	// ElapsedSeconds is how long the command took by the clock, or 0 if that is not known.
	ElapsedSeconds float64 `json:"elapsed_seconds,omitempty"`
	// Timed counts the links that were run beyond the surveys.
	Timed int `json:"timed_links"`
	// Under --all, Links counts the build's, and every time is a sum over them. Checked names those that were compared.
	Links   int      `json:"links,omitempty"`
	Checked []string `json:"checked,omitempty"`
}

// A Limit is one bound of the policy, with what was found.
type Limit struct {
	// Scope is "link", "device" or "host"; Quantity is "time", "peak memory" or "output size".
	Scope    string `json:"scope"`
	Quantity string `json:"quantity"`
	// Allowed and Increase are in seconds for a time, and otherwise in bytes.
	Allowed  float64         `json:"allowed"`
	Increase bisect.Estimate `json:"increase"`
	Verdict  string          `json:"verdict"`
	// Unmeasured says that Increase is not known.
	Unmeasured bool `json:"unmeasured,omitempty"`
	// Target is set under --all for a size, which is one link's.
	Target string `json:"target,omitempty"`
}

// A Change is one library that differs in one phase.
type Change struct {
	Library string `json:"library"`
	Target  string `json:"target"`
	Phase   string `json:"phase"`
	// Kind is PulledIn for an old library of which more members are loaded.
	Kind    string          `json:"kind"`
	Members int             `json:"members"`
	Seconds bisect.Estimate `json:"seconds"`
	// Basis is "measured", "modelled" for a part of what several changes cost together, or Unmeasured.
	Basis  string         `json:"basis"`
	Cause  string         `json:"cause"`
	Advice *result.Advice `json:"advice"`
	// PulledInBy is the shortest chain of references to it.
	PulledInBy []why.Reference `json:"pulled_in_by"`
	// Waived holds the reason of the waiver that covers it.
	Waived string `json:"waived"`
	// Links counts, under --all, those in which it differs.
	Links int `json:"links,omitempty"`
	// IsOfCommand marks, under --all, a row that stands for changes of commands and scripts.
	IsOfCommand bool `json:"-"`
}
