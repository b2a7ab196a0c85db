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
	AsBuilt(link, step int) toolchain.Plain
	Without(ctx context.Context, link, step int, libraries []int) (toolchain.Plain, error)
	Ahead(ctx context.Context, link, step int, libraries []int) (once, consumer toolchain.Plain, err error)
	Holdings(ctx context.Context, link, step int, once toolchain.Plain) ([]forecast.Load, error)
	Time(ctx context.Context, plains []toolchain.Plain, options toolchain.Options,
		done func(plain int, m bisect.Measurement) error) (warnings []string, err error)
}

// Tools is the real Linker.
func Tools(p *forecast.Planner) Linker { return tools{p} }

type tools struct{ *forecast.Planner }

func (t tools) AsBuilt(link, step int) toolchain.Plain {
	return toolchain.Plain{Commands: t.Commands(link, step)}
}

func (t tools) Without(ctx context.Context, link, step int, libraries []int) (changed toolchain.Plain, err error) {
	changed.Commands, err = t.Planner.Without(ctx, link, step, libraries)
	return changed, err
}

func (t tools) Ahead(ctx context.Context, link, step int, libraries []int) (once, consumer toolchain.Plain, err error) {
	once.Commands, consumer.Commands, err = t.Planner.Ahead(ctx, link, step, libraries)
	return once, consumer, err
}

func (t tools) Holdings(ctx context.Context, link, step int, once toolchain.Plain) ([]forecast.Load, error) {
	return t.Planner.Holdings(ctx, link, step, once.Commands)
}
