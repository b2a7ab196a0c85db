package toolchain

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A RawLink is some link commands to time as they are, with no survey.
type RawLink struct {
	Commands []link.Command
	// Lane is equal for those that must run on one machine.
	Lane int
	// Seconds is what they are expected to take. Peak and Cores are the most that their like has used, or 0.
	Seconds, Cores float64
	Peak           int64
}

// A rawBatch is raw links on their way through an executor.
type rawBatch struct {
	*Workbench
	links []RawLink
	// made maps each output that the build lacks to the file that stands for it, or "" while there is none.
	made map[string]string
	done func(int, bisect.Measurement) error
}

// TimeRawLinks runs each with nothing beside it, and with its outputs in scratch. One may read another's output
// that the build lacks: it then runs after that one, and not at all if that fails. known holds the inputs, which
// must not change meanwhile.
func TimeRawLinks(ctx context.Context, rawLinks []RawLink, tree string, known *inventory.Inventory, options Options,
	done func(raw int, m bisect.Measurement) error) (err error) {
	if options.Scratch, err = os.MkdirTemp(options.Scratch, "plain-"); err != nil {
		return err
	}
	defer os.RemoveAll(options.Scratch)
	var commands []link.Command
	for _, p := range rawLinks {
		commands = append(commands, p.Commands...)
	}
	w := &Workbench{options: options, inventory: known, guard: newGuard(tree, commands)}
	b := &rawBatch{Workbench: w, links: rawLinks, made: missingInputs(commands), done: done}
	var makers, others []int
	for i, p := range rawLinks {
		if slices.ContainsFunc(p.Commands, b.isWaitedFor) {
			makers = append(makers, i)
		} else {
			others = append(others, i)
		}
	}
	if err := b.run(ctx, makers); err != nil {
		return err
	}
	return b.run(ctx, slices.DeleteFunc(others, b.lacksInput))
}

// missingInputs has a key for each file that one command makes and another reads, and that does not exist.
func missingInputs(commands []link.Command) map[string]string {
	absent, missing := map[string]bool{}, map[string]string{}
	for _, c := range commands {
		output := cmdline.Parse(c).Output()
		_, err := os.Stat(output)
		absent[output] = err != nil
	}
	for _, c := range commands {
		for _, input := range cmdline.Parse(c).Inputs() {
			if absent[input] {
				missing[input] = ""
			}
		}
	}
	return missing
}

func (b *rawBatch) isWaitedFor(c link.Command) bool {
	_, waited := b.made[cmdline.Parse(c).Output()]
	return waited
}

func (b *rawBatch) lacksInput(raw int) bool {
	return slices.ContainsFunc(b.links[raw].Commands, func(c link.Command) bool {
		return slices.ContainsFunc(cmdline.Parse(c).Inputs(), func(input string) bool {
			standIn, missing := b.made[input]
			return missing && standIn == ""
		})
	})
}

func (b *rawBatch) run(ctx context.Context, chosen []int) error {
	if len(chosen) == 0 {
		return nil
	}
	tasks, runs := make([]proc.Task, len(chosen)), make([]stagedRun, len(chosen))
	for n, i := range chosen {
		raw, run := b.links[i], &runs[n]
		var err error
		if run.dir, err = b.folder(); err != nil {
			return err
		}
		if run.Staged, err = b.stageLink(ctx, raw, run.dir); err != nil {
			return err
		}
		tasks[n] = proc.Task{
			Lane: raw.Lane, Alone: true, Seconds: raw.Seconds, Cores: int(math.Ceil(raw.Cores)), Memory: raw.Peak,
			Stage: func() (proc.Job, error) { return limited(b.job(run.Staged, run.dir), raw.Seconds), nil },
		}
	}
	return b.options.Executor.Run(ctx, tasks, func(n int, r proc.Result) error {
		m, err := b.measure(r, runs[n].Staged)
		if err != nil {
			return err
		}
		var keep bool
		for k, c := range b.links[chosen[n]].Commands {
			if b.isWaitedFor(c) && m.Failure == "" {
				b.made[cmdline.Parse(c).Output()] = runs[n].Outputs[k]
				keep = true
			}
		}
		if !keep {
			err = os.RemoveAll(runs[n].dir)
		}
		return errors.Join(err, b.done(chosen[n], m))
	})
}

func (b *rawBatch) stageLink(ctx context.Context, p RawLink, dir string) (staged stage.Staged, err error) {
	if staged, isPart, err := backend.StagePart(ctx, p.Commands[0], dir); isPart || err != nil {
		return staged, err
	}
	for k, c := range p.Commands {
		line := cmdline.Parse(c)
		for i, item := range line.Items {
			if standIn := b.made[c.Abs(item.Value)]; item.Role == cmdline.Path && standIn != "" {
				line.Items[i] = item.With(standIn)
			}
		}
		out := filepath.Join(dir, strconv.Itoa(k))
		if err := staged.Add(line, line.Items, out, filepath.Base(line.Output()), out+".rsp"); err != nil {
			return staged, err
		}
	}
	return staged, nil
}
