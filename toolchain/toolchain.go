// Package toolchain captures, surveys and runs a link with the real tools.
//
// [Capture] finds a link in a build, and [Open] reads its inputs. Then, for each phase, [Workbench.Survey] runs the
// real link once, and [Workbench.Pin] turns what it showed into a [Phase]. That poses a bisect.Problem and runs its
// trials. A survey.Observation and a survey.Description are all that need be saved of a phase: [Pose] gives its
// Problem again from them.
//
// The package knows a linker only through its back end.
package toolchain

import (
	"context"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/units"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Source says where a link is to be found.
type Source struct {
	// Name is a build folder, a Bazel label or a file. It is empty when Command is given.
	Name    string
	Command []string
	// Dir is where relative paths in commands start, and where Bazel runs.
	Dir            string
	Target, Config string
	BazelFlags     []string
	// Drivers names programs of a log that are compiler drivers, though not known as such.
	Drivers []string
}

// Capture finds the link in a source.
func Capture(ctx context.Context, s Source) (*link.Link, error) {
	return capture.Capture(ctx, capture.Source(s))
}

// Pose gives the Problem of a saved phase. It reads none of the
// build's files. Its units are the Description's first libraries.
func Pose(d *survey.Description, o *survey.Observation) *bisect.Problem {
	return units.Libraries(d).Problem(d, o)
}
