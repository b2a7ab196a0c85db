// Package nvlink is the back end of CUDA's device link, whether nvcc runs it or the build does.
package nvlink

import (
	"context"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const name = "nvlink"

// Backend is nvlink's entry in the table of back ends.
type Backend struct{}

// Name is that of the linker.
func (Backend) Name() string { return name }

// Phase is the device link.
func (Backend) Phase() string { return link.Device }

// Can says that the stub module covers only whole libraries, or the members of one.
func (Backend) Can() stage.Abilities { return stage.Abilities{FindsDeviceDeps: true} }

// Claims reports whether the flags are nvcc's own.
func (Backend) Claims(flags string) bool {
	return cmdline.IsNvccOption(cmdline.SplitResponse(flags, true))
}

// Probe takes every device link for nvlink's. One that is not fails with its tool's own words.
func (Backend) Probe(ctx context.Context, q *stage.ProbeCache) (p survey.Probe, runsIt bool, err error) {
	p, err = probe(ctx, q.Command, q.Temp)
	return p, true, err
}
