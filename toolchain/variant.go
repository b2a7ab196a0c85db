package toolchain

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A Variant is the real link under some remedies; with none, it is the link as it is.
type Variant []stage.Remedy

// Remedies lists the remedies that apply to the phase.
func (p *Phase) Remedies() []stage.Remedy {
	remedies := p.linker.Remedies(p.shared)
	for i := range remedies {
		remedies[i].ByNvcc = p.workbench.Link.ByNvcc
	}
	return remedies
}

// Without is the remedy of leaving one library out. It is given by its place in Describe.
func (p *Phase) Without(library int) stage.Remedy {
	name := p.pinned.Used[library].Name
	without := change.Change{ID: change.Without, Libraries: []string{name}}
	return stage.Remedy{Change: without, Without: []int{library}}
}

// Try is the remedy of adding the user's flags, which it reads as the phase's command would.
func (p *Phase) Try(flags string) stage.Remedy {
	first := p.stage.Commands[0]
	secret.LearnFrom(cmdline.SplitResponse(flags, true))
	p.workbench.guard.vet(first.With(append(first.Args[:1:1], cmdline.SplitResponse(flags, true)...)...))
	add := func(command int, items []cmdline.Item) []cmdline.Item {
		c := p.stage.Commands[command]
		args := append([]string{c.Args[0]}, cmdline.SplitResponse(flags, true)...)
		return append(items, cmdline.Parse(c.With(args...)).Items...)
	}
	return stage.Remedy{Change: change.Change{ID: change.UserFlags, Flags: secret.Redact(flags)}, Edit: add}
}

// Compare links the variants, side by side if they are long and do not slow each other. All run on one machine, unless
// that fails meanwhile. done gets each one's index and measurement, while its outputs exist.
func (p *Phase) Compare(ctx context.Context, variants []Variant,
	done func(variant int, m bisect.Measurement, outputs []string) error) error {
	measured := func(i int, m bisect.Measurement, staged stage.Staged) error { return done(i, m, staged.Outputs) }
	return p.linkVariants(ctx, variants, measured)
}

// linkVariants calls done while the variant's outputs still exist.
func (p *Phase) linkVariants(ctx context.Context, variants []Variant,
	done func(int, bisect.Measurement, stage.Staged) error) error {
	if err := p.prepareFor(ctx, slices.Concat(variants...)); err != nil {
		return err
	}
	tasks, runs := make([]proc.Task, len(variants)), make([]stagedRun, len(variants))
	for i, v := range variants {
		var err error
		if runs[i].dir, err = p.workbench.folder(); err != nil {
			return err
		}
		tasks[i] = p.demand.ofRealLink(len(variants) == 1 || !p.mayShare())
		tasks[i].Stage = func() (job proc.Job, err error) {
			runs[i].Staged, err = p.linker.StageVariant(runs[i].dir, p.shared, v)
			return p.job(runs[i].Staged, runs[i].dir), err
		}
	}
	return p.workbench.options.Executor.Run(ctx, tasks, func(i int, r proc.Result) error {
		m, err := p.workbench.measure(r, runs[i].Staged)
		p.demand.note(m, len(variants[i]) == 0)
		if err == nil {
			err = done(i, m, runs[i].Staged)
		}
		return errors.Join(err, os.RemoveAll(runs[i].dir))
	})
}

// prepareFor makes the stubs that some remedies need.
func (p *Phase) prepareFor(ctx context.Context, remedies []stage.Remedy) (err error) {
	for _, r := range remedies {
		if len(r.Without) > 0 {
			err = p.prepare(ctx, stage.AllLibraries, nil)
		} else if r.ID == change.PartialDeviceLTO {
			err = p.prepare(ctx, stage.NoLibraries, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Program links the whole program under a variant of this phase, and calls use with its path.
// It returns every link's measurement; if the last has failed, use was not called. final is the
// phase that makes the program, which may be this one.
func (p *Phase) Program(ctx context.Context, v Variant, final *Phase,
	use func(path string) error) ([]bisect.Measurement, error) {
	var links []bisect.Measurement
	var objects []string
	err := p.linkVariants(ctx, []Variant{v}, func(_ int, m bisect.Measurement, staged stage.Staged) error {
		links = append(links, m)
		switch {
		case m.Failure != "":
			return nil
		case p == final || p.stage.backend.Can().LinksAll:
			return use(staged.Outputs[0])
		}
		dir, err := p.workbench.folder()
		for i, output := range staged.Outputs {
			objects = append(objects, dir+"/"+strconv.Itoa(i)+".o")
			err = errors.Join(err, os.Rename(output, objects[i]))
		}
		objects = append(objects, staged.Extra...)
		return err
	})
	if err != nil || objects == nil {
		return links, err
	}
	more, err := final.Program(ctx, Variant{p.swapOutputs(final, objects)}, final, use)
	return append(links, more...), err
}

// swapOutputs is the remedy of giving a later phase some objects in place of this one's outputs.
// They go first, where they win over any that the build has archived.
func (p *Phase) swapOutputs(later *Phase, objects []string) stage.Remedy {
	var replaced []string
	for _, c := range p.stage.Commands {
		output := cmdline.Parse(c).Output()
		replaced = append(replaced, output, p.stage.kept[output])
	}
	return stage.Remedy{Edit: func(command int, items []cmdline.Item) []cmdline.Item {
		items = slices.DeleteFunc(items, func(item cmdline.Item) bool {
			path := later.stage.Commands[command].Abs(item.Value)
			return item.Role == cmdline.Path && slices.Contains(replaced, path)
		})
		for _, object := range objects {
			items = slices.Insert(items, 0, cmdline.Input(object))
		}
		return items
	}}
}

// Shell runs a command of the user's in dir. It returns its standard output, and its other output redacted.
func (w *Workbench) Shell(ctx context.Context, command, dir string) (stdout []byte, output string, ok bool, err error) {
	temp, err := w.folder()
	if err != nil {
		return nil, "", false, err
	}
	defer os.RemoveAll(temp)
	job := proc.Job{
		Commands: []link.Command{{Args: []string{"/bin/sh", "-c", command}, Dir: dir}},
		Temp:     text.Path(temp), Stdout: text.Path(temp + "/stdout"), Timeout: w.options.Timeout,
	}
	r, err := proc.Run(ctx, job)
	if err != nil {
		return nil, "", false, err
	}
	stdout, err = os.ReadFile(string(job.Stdout))
	return stdout, link.RedactOutput(r.Output), r.OK(), err
}

// Attempt is Program for one remedy, which may need files made first. If those cannot be made, it runs no link,
// and unready says why.
func (p *Phase) Attempt(ctx context.Context, r stage.Remedy, final *Phase,
	use func(path string) error) (links []bisect.Measurement, unready string, err error) {
	if len(r.Prepare) > 0 {
		if _, missing := r.Prepare[0].Program(); missing != nil {
			unready = "it needs " + r.Prepare[0].Args[0] + ", which is not installed or not on PATH"
			return nil, unready, ctx.Err()
		}
		if err := os.MkdirAll(r.Folder, 0o755); err != nil {
			return nil, "", err
		}
		defer os.RemoveAll(r.Folder)
		made, err := proc.Run(ctx, p.workbench.job(stage.Staged{Commands: r.Prepare}, r.Folder))
		if err != nil || !made.OK() {
			return nil, "its inputs could not be made: " + fault.Excerpt(measurementOf(made).Output), err
		}
	}
	links, err = p.Program(ctx, Variant{r}, final, use)
	return links, "", err
}
