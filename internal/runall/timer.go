package runall

import (
	"context"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Linker is a run's contact with the tools. The real one is a *forecast.Build, which documents the methods.
type Linker interface {
	Link(l int) *link.Link
	Commands(l, step int) []link.Command
	Without(ctx context.Context, l, step int, libraries []int) ([]link.Command, error)
	WithLinker(l, step int, c change.Change) []link.Command
	Prelink(ctx context.Context, l, step int, libraries []int) (once, consumer []link.Command, err error)
	Holdings(ctx context.Context, l, step int, once []link.Command) ([]forecast.Load, error)
	Time(ctx context.Context, rawLinks []toolchain.RawLink, options toolchain.Options,
		done func(rawLink int, m bisect.Measurement) error) error
}

// A Timer runs a build's links as they are, or under a remedy, and adds their times to a record.
type Timer struct {
	Linker  Linker
	Options toolchain.Options
	Console *console.Console
	Record  *rundir.WholeRecord
	// Saved, unless nil, is called after each addition.
	Saved func() error
}

// An order is some commands, with the timing that they will fill in.
type order struct {
	rundir.Timing
	toolchain.RawLink
}

// NewRecord is that of a run that has only its forecast.
func NewRecord(build *rundir.Forecast) *rundir.WholeRecord {
	timings := &rundir.Timings{Format: rundir.Format, Samples: []rundir.Sample{}, Links: []rundir.Timing{}}
	return &rundir.WholeRecord{Forecast: build, Timings: timings}
}

// Time runs every step of some links. On a cluster, they are spread over its machines.
func (t *Timer) Time(ctx context.Context, v *View, purpose string, links []int) error {
	var orders []order
	for n, l := range links {
		for _, s := range v.steps[l] {
			o := t.order(v, s, purpose)
			o.Lane = n % max(t.Options.Executor.Lanes(), 1)
			orders = append(orders, o)
		}
	}
	return t.run(ctx, orders)
}

// order is for a step as the build runs it. Its needs are taken from the most that its family has used.
func (t *Timer) order(v *View, s *step, purpose string) order {
	o := order{Timing: rundir.Timing{Purpose: purpose, Link: s.link, Step: s.index}}
	o.Commands = t.Linker.Commands(s.link, s.index)
	o.Seconds = s.seconds().Mean()
	for _, earlier := range t.Record.Timings.Links {
		if v.stepOf(earlier).family == s.family && earlier.QuietSeconds() > 0 {
			larger := max(o.Seconds/earlier.QuietSeconds(), 1)
			o.Peak = max(o.Peak, int64(larger*float64(earlier.PeakBytes)))
			o.Cores = max(o.Cores, earlier.CPUSeconds/earlier.QuietSeconds())
		}
	}
	return o
}

func (t *Timer) run(ctx context.Context, orders []order) error {
	if len(orders) == 0 {
		return nil
	}
	timings := t.Record.Timings
	batch := len(timings.Links)
	rawLinks := lists.Map(orders, func(o order) toolchain.RawLink { return o.RawLink })
	return t.Linker.Time(ctx, rawLinks, t.Options, func(i int, m bisect.Measurement) error {
		timing := orders[i].Timing
		timing.Batch, timing.Measurement = batch, m
		timings.Links = append(timings.Links, timing)
		t.Console.Log.Debug().Str("purpose", timing.Purpose).Str("took", show.Seconds(m.Seconds)).
			Str("failure", string(m.Failure)).Msg(t.Record.Forecast.Links[timing.Link].Target)
		if t.Saved == nil {
			return nil
		}
		return t.Saved()
	})
}
