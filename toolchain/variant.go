package toolchain

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A Variant is the real link under some remedies; with none, it is the link as it is.
type Variant []stage.Remedy

// Remedies lists the remedies that apply to the phase.
func (p *Phase) Remedies() []stage.Remedy { return p.stager.linker.Remedies(p.stager.shared) }

// Without is the remedy of leaving one library out. It is given by its place in Describe.
func (p *Phase) Without(library int) stage.Remedy {
	name := p.stager.pinned.Used[library].Name
	without := change.Change{ID: change.Without, Libraries: []string{name}}
	return stage.Remedy{Change: without, Without: []int{library}}
}

// Try is the remedy of adding the user's flags, which it reads as the phase's command would.
func (p *Phase) Try(flags string) stage.Remedy {
	add := func(command int, items []cmdline.Item) []cmdline.Item {
		c := p.stage.Commands[command]
		args := append([]string{c.Args[0]}, cmdline.SplitResponse(flags, true)...)
		return append(items, cmdline.Parse(c.With(args...)).Items...)
	}
	return stage.Remedy{Change: change.Change{ID: change.UserFlags, Flags: link.Redact(flags)[0]}, Edit: add}
}

func (p *Phase) prepareVariants(ctx context.Context, variants []Variant) error {
	for _, r := range slices.Concat(variants...) {
		var err error
		if len(r.Without) > 0 {
			err = p.stager.prepare(ctx, stage.AllLibraries, nil)
		} else if r.ID == change.PartialDeviceLTO {
			err = p.stager.prepare(ctx, stage.NoLibraries, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Compare links the variants in turn, with nothing beside them, and all on one machine unless
// that fails meanwhile. done gets each one's index and measurement.
func (p *Phase) Compare(ctx context.Context, variants []Variant, done func(int, bisect.Measurement) error) error {
	measured := func(i int, m bisect.Measurement, _ stage.Staged) error { return done(i, m) }
	return p.linkVariants(ctx, variants, measured)
}

// linkVariants calls done while the variant's outputs still exist.
func (p *Phase) linkVariants(ctx context.Context, variants []Variant,
	done func(int, bisect.Measurement, stage.Staged) error) error {
	if err := p.prepareVariants(ctx, variants); err != nil {
		return err
	}
	tasks, runs := make([]proc.Task, len(variants)), make([]stagedRun, len(variants))
	for i, v := range variants {
		var err error
		if runs[i].dir, err = p.workbench.folder(); err != nil {
			return err
		}
		tasks[i] = p.demand.ofRealLink()
		tasks[i].Stage = func() (job proc.Job, err error) {
			runs[i].Staged, err = p.stager.linker.StageVariant(runs[i].dir, p.stager.shared, v)
			return p.job(runs[i].Staged, runs[i].dir), err
		}
	}
	return p.workbench.options.Executor.Run(ctx, tasks, func(i int, r proc.Result) error {
		m, err := p.workbench.measure(r, runs[i].Staged)
		p.demand.note(m)
		if err == nil {
			err = done(i, m, runs[i].Staged)
		}
		return errors.Join(err, os.RemoveAll(runs[i].dir))
	})
}
