package check

import (
	"context"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/toolchain"
)

// Builds is the Linker of real builds.
type Builds struct {
	// Base is nil where a saved run stands for it.
	Head, Base *run.Surveyed
}

// Link runs the orders as one batch.
func (b Builds) Link(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error {
	batch := make([]toolchain.Order, len(orders))
	for i, o := range orders {
		build := b.Head
		if o.OfBase {
			build = b.Base
		}
		batch[i] = toolchain.Order{Phase: build.Phase(o.Phase), Request: o.Request}
	}
	return toolchain.Interleave(ctx, batch, done)
}

// Check carries out a check on the builds. It fills in the check's surveys and its Linker.
func (b Builds) Check(ctx context.Context, c *Check) (f *Findings, err error) {
	var narrowed bool
	c.Head, c.Linker = b.Head.Facts, b
	if b.Base != nil {
		c.Base = b.Base.Facts
	} else {
		c.Base = c.Saved.Survey
		narrowed, err = b.Head.CountAs(c.Base)
	}
	if err != nil {
		return nil, err
	}
	if f, err = c.Do(ctx); err != nil {
		return nil, err
	}
	if narrowed {
		f.Warnings = append(f.Warnings, "The saved run records only the objects and archives that its command names. "+
			"Shared libraries, and what a linker script or the driver brings in, were not compared.")
	}
	f.Warnings = append(f.Warnings, b.Head.Bench.Writes()...)
	if b.Base != nil {
		f.Warnings = slices.Compact(append(f.Warnings, b.Base.Bench.Writes()...))
	}
	return f, nil
}
