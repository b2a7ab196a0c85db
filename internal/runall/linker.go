package runall

import (
	"context"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Linker is a run's contact with the tools. The methods mean what those of toolchain.Planner do.
// Of a Plain they give only the commands.
type Linker interface {
	Link(link int) *link.Link
	AsBuilt(link, step int) toolchain.RawLink
	Without(ctx context.Context, link, step int, libraries []int) (toolchain.RawLink, error)
	Prelink(ctx context.Context, link, step int, libraries []int) (once, consumer toolchain.RawLink, err error)
	Holdings(ctx context.Context, link, step int, once toolchain.RawLink) ([]forecast.Load, error)
	Time(ctx context.Context, rawLinks []toolchain.RawLink, options toolchain.Options,
		done func(plain int, m bisect.Measurement) error) (warnings []string, err error)
}

// Tools is the real Linker.
func Tools(p *forecast.Build) Linker { return tools{p} }

type tools struct{ *forecast.Build }

func (t tools) AsBuilt(link, step int) toolchain.RawLink {
	return toolchain.RawLink{Commands: t.Commands(link, step)}
}

func (t tools) Without(ctx context.Context, link, step int, libraries []int) (changed toolchain.RawLink, err error) {
	changed.Commands, err = t.Build.Without(ctx, link, step, libraries)
	return changed, err
}

func (t tools) Prelink(ctx context.Context, link, step int, libraries []int) (once, consumer toolchain.RawLink, err error) {
	once.Commands, consumer.Commands, err = t.Build.Prelink(ctx, link, step, libraries)
	return once, consumer, err
}

func (t tools) Holdings(ctx context.Context, link, step int, once toolchain.RawLink) ([]forecast.Load, error) {
	return t.Build.Holdings(ctx, link, step, once.Commands)
}
