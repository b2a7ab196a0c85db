package toolchain

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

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
