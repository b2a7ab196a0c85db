// Package toolchain is all of linkbisect that knows real tools.
//
// Capture finds a link in a build. Open reads its inputs; then, for each phase, Survey runs
// the real link once and Pin turns what it showed into a Phase, which poses a bisect.Problem
// and runs its trials. An Observation and a Description are all that need be saved of a phase:
// Pose gives its Problem again from them.
package toolchain

import (
	"context"
	"os"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/backend"
	"github.com/linkbisect/linkbisect/toolchain/internal/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
	"github.com/linkbisect/linkbisect/toolchain/internal/runner"
	"github.com/linkbisect/linkbisect/toolchain/internal/slurm"
	"github.com/linkbisect/linkbisect/toolchain/internal/survey"
	"github.com/linkbisect/linkbisect/toolchain/internal/timeline"
	"github.com/linkbisect/linkbisect/toolchain/internal/units"
	"github.com/linkbisect/linkbisect/toolchain/internal/watch"
)

type (
	// An Error says where, what was seen, and what to do next.
	Error = fault.Error
	// A Source says where a link is to be found.
	Source = capture.Source
	// A Link is one final target's commands.
	Link = link.Link
	// A SourceMap says from which source file each object of a build was compiled.
	SourceMap = capture.SourceMap
	// A Build is the timed steps of a watched build.
	Build = link.Build
	// A Step is one command of a Build.
	Step = link.Step
	// A Timeline is a timed build from any source.
	Timeline = timeline.Timeline
	// A SlowLink is one link of a Summary.
	SlowLink = timeline.SlowLink
	// A Summary is where a Timeline's time went.
	Summary = timeline.Summary

	// Options say where and how trials run.
	Options = runner.Options
	// An Executor runs batches of trials.
	Executor = proc.Executor
	// A Pool is the Executor for this machine.
	Pool = proc.Pool
	// A Slurm is the Executor for a cluster.
	Slurm = slurm.Cluster
	// SlurmSettings say how a Slurm submits its jobs.
	SlurmSettings = slurm.Settings
	// Leftovers is the Slurm jobs of earlier starts.
	Leftovers = slurm.Leftovers
	// An Order is a request with the Phase that it is for.
	Order = runner.Order
	// A Workbench is a Link whose inputs have been read.
	Workbench = runner.Workbench
	// A Probe is what a command's tools say of themselves.
	Probe = survey.Probe
	// An Observation is what a survey showed.
	Observation = survey.Observation
	// A Timing is what a linker said of where one link's time went.
	Timing = survey.Timing
	// A Phase is a surveyed phase, ready for trials.
	Phase = runner.Phase
	// A Remedy is a change to a Phase's commands.
	Remedy = stage.Remedy
	// A Variant is the real link under some remedies.
	Variant = runner.Variant
	// A Description is a Phase in terms that need none of its files.
	Description = survey.Description
	// A Library is one library of a Description.
	Library = survey.Library
	// A Member is one loaded object of a Library.
	Member = survey.Member
	// A Feature is what a Description assumes of one quantity of its members.
	Feature = survey.Feature
	// Parallel is how a Description's link divides its work.
	Parallel = survey.Parallel
	// Ties are what binds a Library to the device link.
	Ties = survey.Ties
)

// The phases.
const (
	Device = link.Device
	Host   = link.Host
)

// The kinds of Library.
const (
	KindArchive    = inventory.KindArchive
	KindObjects    = inventory.KindObjects
	KindShared     = inventory.KindShared
	KindDeviceLink = inventory.KindDeviceLink
)

// ByDriver is a Library's AddedBy where no linker script brings it in.
const ByDriver = inventory.ByDriver

// The things that the test of a cause takes away, as results carry them.
const (
	LackDebug       = survey.LackDebug
	LackCompression = survey.LackCompression
	LackUnloaded    = survey.LackUnloaded
	LackLTO         = survey.LackLTO
	LackCloning     = survey.LackCloning
)

// The effects of a Remedy beyond the link's time.
const (
	Changes   = stage.Changes
	MovesWork = stage.MovesWork
)

// The names of features and terms, as results carry them.
const (
	Members       = survey.Members
	Sections      = survey.Sections
	Symbols       = survey.Symbols
	Relocations   = survey.Relocations
	Bytes         = survey.Bytes
	Strings       = survey.Strings
	Debug         = survey.Debug
	Inflated      = survey.Inflated
	IR            = survey.IR
	Kernels       = survey.Kernels
	Functions     = survey.Functions
	DeviceCode    = survey.DeviceCode
	AssembledPTX  = survey.AssembledPTX
	DeviceLines   = survey.DeviceLines
	DeviceDebug   = survey.DeviceDebug
	DeviceData    = survey.DeviceData
	EmbeddedCode  = survey.EmbeddedCode
	TracedSeconds = survey.TracedSeconds
	SharedCopies  = survey.SharedCopies
	LTOStart      = survey.LTOStart
	ClonedCalls   = survey.ClonedCalls
	InlinedCalls  = survey.InlinedCalls
)

// Capture finds the link in a source.
func Capture(ctx context.Context, s Source) (*Link, error) { return capture.Capture(ctx, s) }

// MapSources reads a build folder of Ninja or of CMake's Makefiles. Any other gives an empty map.
func MapSources(tree string) SourceMap { return capture.MapSources(tree) }

// Watch runs a build in dir, with its output on out, and returns its steps and exit status.
func Watch(args []string, dir string, out *os.File) (*Build, int, error) {
	return watch.Run(args, dir, out)
}

// ReadTimeline reads a Ninja build folder, a .ninja_log, CMake's instrumentation, a Bazel profile or a watched build.
func ReadTimeline(name, config string) (*Timeline, error) { return timeline.Read(name, config) }

// Open probes a link's tools and reads its inputs.
func Open(ctx context.Context, l *Link, options Options) (*Workbench, error) {
	return runner.Open(ctx, l, options)
}

// PhaseNames lists every phase that a link may have, in the order in which they run.
func PhaseNames() []string { return link.Phases() }

// Pose gives the Problem of a saved phase, whose Description must be Complete. It reads none of the
// build's files. Its units are the Description's first libraries.
func Pose(d *Description, o *Observation) *bisect.Problem { return units.Libraries(d).Problem(d, o) }

// BackendOf returns the back end of the linker that a Description's Tool names. It is for linkbisect's own
// commands: what it returns is not for outside use.
func BackendOf(tool string) backend.Backend { return backend.Of(tool) }

// Interleave runs one batch of trials of several phases, which must have one Executor.
func Interleave(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error {
	return runner.Interleave(ctx, orders, done)
}

// OpenSlurm readies a cluster. The spool is a folder that its nodes can reach.
func OpenSlurm(spool string, s SlurmSettings) (*Slurm, error) { return slurm.Open(spool, s) }

// FindLeftovers lists a spool, before OpenSlurm. notify is told when its jobs are waited for.
func FindLeftovers(spool string, notify func(message string)) Leftovers {
	return slurm.Find(spool, notify)
}
