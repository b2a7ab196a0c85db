// Package stage is what the runner and a back end say to each other about one stage of a link: how
// it is surveyed, and how a subset of it is staged.
package stage

import (
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Inputs is what a back end needs in order to open a stage.
type Inputs struct {
	Commands []link.Command
	// Probes has one for each command.
	Probes    []survey.Probe
	Inventory *inventory.Inventory
	// Targets maps the absolute path of an input to the build's name for it.
	Targets map[string]string
	// Pending lists the inputs that an earlier stage has yet to make. They are passed over.
	Pending []string
}

// Abilities say what a back end can do.
type Abilities struct {
	// PicksMembers says that a trial may hold some members of each of several libraries. Otherwise it
	// holds all that is loaded of each library, or members of only one.
	PicksMembers bool
	// MakesProgram says that its output is the link's, and no input of a later stage.
	MakesProgram bool
	// ListsInputs says that its survey shows every file that the linker opens, and not only those that are named.
	ListsInputs bool
	// Inside says that the build runs it inside the later stage's command. LinksAll says that it cannot leave that
	// stage out, so its output is a program too.
	Inside, LinksAll bool
	// FindsDeviceDeps says that its survey tells which libraries use each other's device code.
	FindsDeviceDeps bool
}

// A Linker is one stage of one link, with its inputs read.
type Linker interface {
	// StageReal stages the user's own commands, with their outputs in dir.
	StageReal(dir string) (Staged, error)
	// StageTraced is like StageReal, and makes the linker tell what Observe reads.
	StageTraced(dir string) (Staged, error)
	// Observe reads what a traced link has left, even if it failed, and asks the tools the rest.
	Observe(staged Staged, o *survey.Observation, runner ProbeRunner) error
	// Foresee is Observe for a link that has not ended, of which o has only the time so far. With no runner it asks the
	// tools nothing. It reports whether trials that are pinned from o may stand for those of the survey.
	Foresee(o *survey.Observation, runner *ProbeRunner) (mayHold bool, err error)
	// Pin fixes the members and roots of all later trials. It keeps the observation.
	Pin(o *survey.Observation) (*Pinned, error)
	// Prepare writes into shared what all trials of one scope and the same repairs use.
	Prepare(shared string, scope int, repairs survey.Repairs) (Preparation, error)
	// StageSubset writes one trial's inputs into dir, and into shared those that others can use.
	StageSubset(dir, shared string, s Subset) (Staged, error)
	// Verify checks that a trial which succeeded did its work.
	Verify(staged Staged, picks []Pick, output string) error
	// Remedies lists the changes worth timing on this link, and StageVariant stages the real link
	// under some. Both may write into shared.
	Remedies(shared string) []Remedy
	StageVariant(dir, shared string, remedies []Remedy) (Staged, error)
	// Definitions lists those of a loaded member. Sources gives the file and line of those that it can, by symbol.
	Definitions(m *inventory.Member) []Definition
	Sources(m *inventory.Member) map[string]string
	// RepairTrial returns what to try in place of a subset that failed with this output, or false.
	// It changes no other trial.
	RepairTrial(failed Subset, output string) (Subset, bool)
}

// A LiveTracer is a Linker whose trace can be read while its link runs.
type LiveTracer interface {
	// TimingSoFar is nil if there is nothing yet. It may be called at any time.
	TimingSoFar(traced Staged, seconds float64) *survey.Timing
}

// A ProbeRunner runs the further commands that a survey needs. Their time counts as spent, and is no sample.
type ProbeRunner struct {
	// Dir is a folder for their files.
	Dir string
	// Passes asks a linker that tells nothing of its passes for those of another one.
	Passes bool
	// Foreseen is nil, or has what the tools have been asked already.
	Foreseen *survey.Observation
	// Run may be called from several goroutines.
	Run func(Staged) (proc.Result, error)
}

// A Preparation is the commands that finish what Prepare has written, if any.
type Preparation struct {
	Commands []link.Command
	// Failure and Remedy are what the user is told if they fail.
	Failure, Remedy string
}

// A Subset is what one trial links.
type Subset struct {
	Picks   []Pick
	Repairs survey.Repairs
	// Ablated is empty, or one of the things that Pinned.Tests names.
	Ablated string
}

// Staged is commands that are ready to run, and the files that they will make.
type Staged struct {
	Commands []link.Command
	Outputs  []string
	// Extra lists generated objects that the next stage must link too.
	Extra []string
	// Stdout, if set, is where standard output must go.
	Stdout string
	// Log, unless nil, takes some of what the commands print.
	Log *proc.Log
	// Watch, unless nil, times some of the tools that they start.
	Watch *proc.Watch
}

// Add adds a command with some items, whose output lies in a folder out that it makes. A command that is too long
// gets a response file.
func (s *Staged) Add(line *cmdline.Line, items []cmdline.Item, out, name, responseFile string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	c, err := cmdline.Shorten(line.Render(items, out, name), responseFile)
	s.Commands = append(s.Commands, c)
	s.Outputs = append(s.Outputs, filepath.Join(out, name))
	return err
}

// A Pick is some members of one library, which is given by its place among the used ones.
type Pick struct {
	Library int
	Members []*inventory.Member
	// Inside says that the trial is one of those that compare this library's members.
	Inside bool
}

// The scopes that are no single library.
const (
	// AllLibraries is the scope of trials that link all that is loaded of each library.
	AllLibraries = -1
	// NoLibraries asks for a module that stands in for nothing, and holds no IR.
	NoLibraries = -2
)

// Scope is the library whose members a trial compares, or one of the scopes above.
func (s Subset) Scope() int {
	switch {
	case s.Ablated == survey.AblateCloning:
		return NoLibraries
	case len(s.Picks) > 0 && s.Picks[0].Inside:
		return s.Picks[0].Library
	}
	return AllLibraries
}
