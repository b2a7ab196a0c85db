// Package toolchain is all of linkbisect that knows real tools.
//
// Capture finds a link in a build. Open reads its inputs; then, for each phase, Survey runs
// the real link once and Pin turns what it showed into a Phase, which poses a bisect.Problem
// and runs its trials.
package toolchain

import (
	"context"
	"os"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/bench"
	"github.com/linkbisect/linkbisect/toolchain/internal/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
	"github.com/linkbisect/linkbisect/toolchain/internal/slurm"
	"github.com/linkbisect/linkbisect/toolchain/internal/timeline"
	"github.com/linkbisect/linkbisect/toolchain/internal/watch"
)

type (
	// An Error says where, what was seen, and what to do next.
	Error = fault.Error
	// A Source says where a link is to be found.
	Source = capture.Source
	// A Link is one final target's commands.
	Link = link.Link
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
	Options = bench.Options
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
	Order = bench.Order
	// A Workbench is a Link whose inputs have been read.
	Workbench = bench.Workbench
	// A Probe is what a command's tools say of themselves.
	Probe = phase.Probe
	// An Observation is what a survey showed.
	Observation = phase.Observation
	// A Phase is a surveyed phase, ready for trials.
	Phase = bench.Phase
	// A Remedy is a change to a Phase's commands.
	Remedy = phase.Remedy
	// A Variant is the real link under some remedies.
	Variant = bench.Variant
	// A Description is a Phase in terms that need none of its files.
	Description = bench.Description
	// A Library is one library of a Description.
	Library = bench.Library
	// A Member is one loaded object of a Library.
	Member = bench.Member
	// Ties are what binds a Library to the device link.
	Ties = phase.Ties
)

// The phases.
const (
	Device = phase.Device
	Host   = phase.Host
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
	LackDebug       = phase.LackDebug
	LackCompression = phase.LackCompression
	LackUnloaded    = phase.LackUnloaded
	LackLTO         = phase.LackLTO
	LackCloning     = phase.LackCloning
)

// The effects of a Remedy beyond the link's time.
const (
	Changes   = phase.Changes
	MovesWork = phase.MovesWork
)

// The names of features and terms, as results carry them.
const (
	Members      = phase.Members
	Sections     = phase.Sections
	Symbols      = phase.Symbols
	Relocations  = phase.Relocations
	Bytes        = phase.Bytes
	Strings      = phase.Strings
	Debug        = phase.Debug
	Inflated     = phase.Inflated
	IR           = phase.IR
	Kernels      = phase.Kernels
	Functions    = phase.Functions
	DeviceCode   = phase.DeviceCode
	AssembledPTX = phase.AssembledPTX
	DeviceLines  = phase.DeviceLines
	DeviceDebug  = phase.DeviceDebug
	DeviceData   = phase.DeviceData
	EmbeddedCode = phase.EmbeddedCode
	SharedCopies = phase.SharedCopies
	LTOStart     = phase.LTOStart
	ClonedCalls  = phase.ClonedCalls
	InlinedCalls = phase.InlinedCalls
)

// Capture finds the link in a source.
func Capture(ctx context.Context, s Source) (*Link, error) { return capture.Capture(ctx, s) }

// Watch runs a build in dir, with its output on out, and returns its steps and exit status.
func Watch(args []string, dir string, out *os.File) (*Build, int, error) {
	return watch.Run(args, dir, out)
}

// ReadTimeline reads a Ninja build folder, a .ninja_log, a Bazel profile or a watched build.
func ReadTimeline(name, config string) (*Timeline, error) { return timeline.Read(name, config) }

// Open probes a link's tools and reads its inputs.
func Open(ctx context.Context, l *Link, options Options) (*Workbench, error) {
	return bench.Open(ctx, l, options)
}

// Interleave runs one batch of trials of several phases, which must have one Executor.
func Interleave(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error {
	return bench.Interleave(ctx, orders, done)
}

// OpenSlurm readies a cluster. The spool is a folder that its nodes can reach.
func OpenSlurm(spool string, s SlurmSettings) (*Slurm, error) { return slurm.Open(spool, s) }

// FindLeftovers lists a spool, before OpenSlurm. notify is told when its jobs are waited for.
func FindLeftovers(spool string, notify func(message string)) Leftovers {
	return slurm.Find(spool, notify)
}

// ForDevice reports whether flags are nvcc's own, and so are meant for the device link.
func ForDevice(flags string) bool { return bench.ForDevice(flags) }
