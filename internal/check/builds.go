package check

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// surveyedLinks is the real Linker. Its base is nil where a saved run stands for that.
type surveyedLinks struct{ head, base *run.Surveyed }

func (s surveyedLinks) Link(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error {
	batch := make([]toolchain.Order, len(orders))
	for i, o := range orders {
		side := s.head
		if o.OfBase {
			side = s.base
		}
		batch[i] = toolchain.Order{Phase: side.Phase(o.Phase), Request: o.Request}
	}
	return toolchain.Interleave(ctx, batch, done)
}

// SurveyAndDo carries out the check with the real tools. It fills in Head, Base and Linker.
// base is nil where the check has a saved run.
func (c *Check) SurveyAndDo(ctx context.Context, head, base *link.Link, options toolchain.Options) (*Findings, error) {
	var links surveyedLinks
	var err error
	if links.head, err = c.survey(ctx, head, "change", options); err != nil {
		return nil, err
	}
	if base == nil {
		c.Base = c.Saved.Survey
	} else {
		if links.base, err = c.survey(ctx, base, "base", options); err != nil {
			return nil, err
		}
		c.Base = links.base.Facts
	}
	c.Head, c.Linker = links.head.Facts, links
	f, err := c.Do(ctx)
	if err != nil {
		return nil, err
	}
	f.Warnings = append(f.Warnings, links.head.Bench.Writes()...)
	if base != nil {
		f.Warnings = slices.Compact(append(f.Warnings, links.base.Bench.Writes()...))
	}
	return f, nil
}

// survey gives each side a scratch folder of its own.
func (c *Check) survey(ctx context.Context, l *link.Link, side string, o toolchain.Options) (*run.Surveyed, error) {
	o.Scratch = filepath.Join(o.Scratch, side)
	if err := os.Mkdir(o.Scratch, 0o755); err != nil {
		return nil, err
	}
	return run.Survey(ctx, l, o, "the "+side, c.Console)
}

// Builds is the real WholeLinker. One of Base and Saved is nil.
type Builds struct {
	// Timer runs the links of the change.
	runall.Timer
	Base  *forecast.Build
	Saved *rundir.WholeRecord
}

// CanCheck holds for every link of a build, and for the samples of a saved run.
func (b *Builds) CanCheck(base int) bool { return b.Base != nil || b.sample(base) != nil }

// sample is the saved run of one of the base's links, or nil.
func (b *Builds) sample(base int) *rundir.Saved {
	for i := 0; b.Saved != nil && i < len(b.Saved.Samples); i++ {
		if b.Saved.Timings.Samples[i].Link == base {
			return b.Saved.Samples[i]
		}
	}
	return nil
}

// Check surveys the two links, and carries out the check.
func (b *Builds) Check(ctx context.Context, c *Check, head, base int) (_ *Findings, err error) {
	options := b.Options
	if options.Scratch, err = os.MkdirTemp(options.Scratch, "check-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(options.Scratch)
	var baseLink *link.Link
	if b.Base != nil {
		baseLink = b.Base.Link(base)
	}
	headLink := b.Linker.Link(head)
	b.Console.Log.Info().Msg("Checking " + headLink.Target)
	c.Console, c.Saved = b.Console.Inner(), b.sample(base)
	return c.SurveyAndDo(ctx, headLink, baseLink, options)
}
