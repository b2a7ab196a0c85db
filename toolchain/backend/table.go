package backend

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/ld"
	"github.com/linkbisect/linkbisect/toolchain/backend/nvlink"
	"github.com/linkbisect/linkbisect/toolchain/backend/offload"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// dialects has an entry for each linker that takes GNU ld's options, in the order in which whatif tries them.
var dialects = []ld.Dialect{gnu, gold, lld, mold}

// unknown stands for any other linker that takes those options.
var unknown = ld.Backend{Known: dialects}

// table lists every back end, in the order in which they are asked about a command.
func table() []Backend {
	all := []Backend{offload.Clang, offload.GCC, offload.SYCL, offload.Other, nvlink.Backend{}}
	// A later linker's banner may say that it is compatible with an earlier one.
	for _, d := range slices.Backward(dialects) {
		all = append(all, ld.Backend{Dialect: d, Known: dialects})
	}
	return append(all, unknown)
}

// Probe finds the linker that one command of a stage runs. temp is a folder for the questions' files.
func Probe(ctx context.Context, s link.Stage, c link.Command, temp string) (survey.Probe, error) {
	q := &stage.ProbeCache{Command: c, Temp: temp}
	for _, b := range table() {
		if b.Phase() != s.Phase {
			continue
		}
		if p, runsIt, err := b.Probe(ctx, q); runsIt || err != nil {
			return p, err
		}
	}
	return survey.Probe{}, fmt.Errorf("no back end can run the %s link", s.Phase)
}

// StagePart stages a command of which a stage is only a part, and which therefore cannot be timed as it stands.
// It reports false for any other.
func StagePart(ctx context.Context, c link.Command, dir string) (staged stage.Staged, isPart bool, err error) {
	if c.ActsAs != link.AsDeviceLink {
		return staged, false, nil
	}
	staged, err = offload.StageCommand(c, dir, func(c link.Command) (survey.Probe, error) {
		return Probe(ctx, link.Stage{Phase: link.Device}, c, dir)
	})
	return staged, true, err
}

// Of returns the back end of a linker, which is named with or without its version.
func Of(tool string) Backend {
	for _, b := range table() {
		if tool == b.Name() || strings.HasPrefix(tool, b.Name()+" ") {
			return b
		}
	}
	return unknown
}

// IsLinker reports whether what a program prints for --version is the banner of a known host linker.
func IsLinker(output string) bool {
	return slices.ContainsFunc(dialects, func(d ld.Dialect) bool { return d.Version(output) != "" })
}

// FasterLinkers lists the changes to a linker that uses every core, for one that does not.
func FasterLinkers(tool string) (changes []change.Change) {
	if name := Of(tool).Name(); name != gnu.Linker && name != gold.Linker {
		return nil
	}
	for _, d := range []ld.Dialect{mold, lld} {
		changes = append(changes, change.Change{ID: change.UseLinker, Value: d.Linker, Flags: "-fuse-ld=" + d.UseLD})
	}
	return changes
}
