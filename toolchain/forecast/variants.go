package forecast

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// Commands gives one step's commands, as the build runs them.
func (p *Build) Commands(l, step int) []link.Command {
	return p.catalogue.Entries[p.entries[l]].Link.Stages()[step].Commands
}

// Time runs some commands of the build, or variants of them. See toolchain.TimeRawLinks.
func (p *Build) Time(ctx context.Context, rawLinks []toolchain.RawLink, options toolchain.Options,
	done func(raw int, m bisect.Measurement) error) error {
	all := append(slices.Clone(rawLinks), p.prerequisites(rawLinks)...)
	ofWanted := func(raw int, m bisect.Measurement) error {
		if raw >= len(rawLinks) {
			return nil
		}
		return done(raw, m)
	}
	return toolchain.TimeRawLinks(ctx, all, p.Forecast.Top, p.inventory, options, ofWanted)
}

// prerequisites lists the device links whose outputs some commands read, and that neither they nor the build have made.
func (p *Build) prerequisites(rawLinks []toolchain.RawLink) (makers []toolchain.RawLink) {
	isRead, isMade := map[string]bool{}, map[string]bool{}
	for _, raw := range rawLinks {
		for _, line := range lists.Map(raw.Commands, cmdline.Parse) {
			isMade[line.Output()] = true
			for _, input := range line.Inputs() {
				isRead[input] = true
			}
		}
	}
	for output, c := range p.unmade {
		if isRead[output] && !isMade[output] {
			makers = append(makers, toolchain.RawLink{Commands: []link.Command{c}})
		}
	}
	return makers
}

// A markedLine is one command, with the owner of each of its items.
type markedLine struct {
	*cmdline.Line
	owners []stage.Owner
}

// mark tells the items that name some of a family's libraries from the rest.
func (p *Build) mark(ctx context.Context, l, step int, libraries []int) ([]markedLine, *family, error) {
	stages, err := p.predict(ctx, p.catalogue.Entries[p.entries[l]].Link)
	if err != nil {
		return nil, nil, err
	}
	s := stages[step]
	lines := make([]markedLine, len(s.Commands))
	for n, c := range s.Commands {
		line := cmdline.Parse(c)
		lines[n] = markedLine{line, make([]stage.Owner, len(line.Items))}
	}
	for _, lib := range s.libraries {
		owner := stage.OtherLibrary
		if slices.Contains(libraries, s.family.byIdentity[identity(lib.Library)]) {
			owner = stage.Moved
		} else if lib.File == nil {
			owner = stage.OtherObjects
		}
		for _, place := range lib.Places {
			lines[place.Command].owners[place.Item] = owner
		}
	}
	return lines, s.family, nil
}

// with is the command with other items. Its output, which is never written, keeps its place.
func (m markedLine) with(items []cmdline.Item) link.Command {
	return m.Render(items, filepath.Dir(m.Output()), filepath.Base(m.Output()))
}

// Without gives a step's commands, with some of its family's libraries taken off them.
func (p *Build) Without(ctx context.Context, l, step int, libraries []int) (commands []link.Command, err error) {
	lines, _, err := p.mark(ctx, l, step, libraries)
	for _, line := range lines {
		var items []cmdline.Item
		for i, item := range line.Items {
			if line.owners[i] != stage.Moved {
				items = append(items, item)
			}
		}
		commands = append(commands, line.with(items))
	}
	return commands, err
}

// WithLinker gives a step's commands under a change of the linker. They are nil unless a driver can find that one.
func (p *Build) WithLinker(l, step int, c change.Change) (commands []link.Command) {
	for _, command := range p.Commands(l, step) {
		_, missing := command.With("ld." + strings.TrimPrefix(c.Flags, "-fuse-ld=")).Program()
		if missing != nil || cmdline.ProgramOf(command) != cmdline.Driver {
			return nil
		}
		commands = append(commands, command.With(c.Edited(command.Args, false)...))
	}
	return commands
}

// Prelink cuts a step in two: the commands that link some libraries once, and those left for the consumer.
// Both are nil where the linker has no way to do that.
func (p *Build) Prelink(ctx context.Context, l, step int, libraries []int) (once, consumer []link.Command, err error) {
	lines, f, err := p.mark(ctx, l, step, libraries)
	for _, line := range lines {
		prelink, can := f.forecaster.Prelink(line.Line, line.owners, p.Forecast.Top)
		if !can {
			return nil, nil, nil
		}
		once = append(once, line.Render(prelink.Once, p.Forecast.Top, prelink.Output))
		consumer = append(consumer, line.with(prelink.Consumer))
	}
	return once, consumer, err
}

// Holdings lists what some commands of a step's family would load, as far as any link of the build loads it too.
func (p *Build) Holdings(ctx context.Context, l, step int, commands []link.Command) (loads []Load, err error) {
	f := p.families[p.Forecast.Links[l].Steps[step].Family]
	s, err := p.predictStage(ctx, link.Stage{Phase: f.Phase, Commands: commands}, nil)
	for _, lib := range s.libraries {
		u, known := f.byIdentity[identity(lib.Library)]
		// Consumers still have to read the shared libraries that a prelinked one needs.
		if !known || lib.Kind() == inventory.KindShared {
			continue
		}
		load := Load{Library: u}
		for _, m := range lib.Loaded {
			if at, isLoaded := f.libraries[u].places[m]; isLoaded {
				load.add(at)
			}
		}
		loads = append(loads, load)
	}
	return loads, err
}
