package bench

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

// A Variant is the real link under some remedies; with none, it is the link as it is.
type Variant []phase.Remedy

// Remedies lists the remedies that apply to the phase.
func (p *Phase) Remedies() []phase.Remedy { return p.linker.Remedies(p.shared) }

// Without is the remedy of leaving one unit out.
func (p *Phase) Without(unit int) phase.Remedy {
	name := p.pinned.Units[unit].Name
	return phase.Remedy{Name: "without " + name, How: "stubs stand for it", Without: []int{unit}, Effect: phase.Changes, Caveat: "the program lacks " + name}
}

// Try is the remedy of adding the user's flags, which it reads as the phase's command would.
func (p *Phase) Try(flags string) phase.Remedy {
	commands := p.bench.commandsOf(p.Name)
	return phase.Remedy{Name: link.Redact(flags)[0], How: "your flags", Own: true, Edit: func(command int, items []cmdline.Item) []cmdline.Item {
		c := commands[command]
		return append(items, cmdline.Parse(c.With(append([]string{c.Args[0]}, cmdline.SplitResponse(flags, true)...)...)).Items...)
	}}
}

// ForDevice reports whether flags are nvcc's own, and so are meant for the device link.
func ForDevice(flags string) bool { return cmdline.IsNvccOption(cmdline.SplitResponse(flags, true)) }

func (p *Phase) prepareVariants(ctx context.Context, variants []Variant) error {
	for _, r := range slices.Concat(variants...) {
		var err error
		if len(r.Without) > 0 {
			err = p.prepare(ctx, phase.AllUnits, nil)
		} else if r.PlainGlue {
			err = p.prepare(ctx, phase.NoUnits, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Compare links the variants in turn, with nothing beside them, and all on one machine unless
// that fails meanwhile.
func (p *Phase) Compare(ctx context.Context, variants []Variant, done func(variant int, m bisect.Measurement) error) error {
	return p.linkVariants(ctx, variants, func(i int, m bisect.Measurement, _ phase.Staged) error { return done(i, m) })
}

// linkVariants calls done while the variant's outputs still exist.
func (p *Phase) linkVariants(ctx context.Context, variants []Variant, done func(int, bisect.Measurement, phase.Staged) error) error {
	if err := p.prepareVariants(ctx, variants); err != nil {
		return err
	}
	tasks, dirs, staged := make([]proc.Task, len(variants)), make([]string, len(variants)), make([]phase.Staged, len(variants))
	for i, v := range variants {
		var err error
		if dirs[i], err = p.bench.folder(); err != nil {
			return err
		}
		tasks[i] = proc.Task{Alone: true, Seconds: p.Observation.Seconds, Cores: int(math.Ceil(p.cores)), Memory: p.peak, Stage: func() (job proc.Job, err error) {
			staged[i], err = p.linker.Variant(dirs[i], p.shared, v)
			return p.job(staged[i], dirs[i]), err
		}}
	}
	return p.bench.options.Executor.Run(ctx, tasks, func(i int, r proc.Result) error {
		m, err := p.bench.measure(r, staged[i])
		if p.peak = max(p.peak, m.PeakBytes); err == nil {
			err = done(i, m, staged[i])
		}
		return errors.Join(err, os.RemoveAll(dirs[i]))
	})
}

// Program links the whole program under a variant of this phase, and calls use with its path.
// It returns every link's measurement; if the last has failed, use was not called. host is the
// host phase, which may be this one.
func (p *Phase) Program(ctx context.Context, v Variant, host *Phase, use func(path string) error) ([]bisect.Measurement, error) {
	var links []bisect.Measurement
	var objects []string
	err := p.linkVariants(ctx, []Variant{v}, func(_ int, m bisect.Measurement, staged phase.Staged) error {
		switch links = append(links, m); {
		case m.Failure != "":
			return nil
		case p == host:
			return use(staged.Outputs[0])
		}
		dir, err := p.bench.folder()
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
	// The new objects go first, where they win over any that the build has archived.
	var replaced []string
	for _, c := range p.bench.Link.Device {
		output := cmdline.Parse(c).Output()
		replaced = append(replaced, output, p.bench.pending[output])
	}
	swap := phase.Remedy{Edit: func(_ int, items []cmdline.Item) []cmdline.Item {
		items = slices.DeleteFunc(items, func(item cmdline.Item) bool {
			return item.Role == cmdline.Path && slices.Contains(replaced, p.bench.Link.Host.Abs(item.Value))
		})
		for _, object := range objects {
			items = slices.Insert(items, 0, cmdline.Input(object))
		}
		return items
	}}
	more, err := host.Program(ctx, Variant{swap}, host, use)
	return append(links, more...), err
}

// Shell runs a command of the user's in dir, and returns its standard output and its words.
func (w *Workbench) Shell(ctx context.Context, command, dir string) (stdout []byte, words string, ok bool, err error) {
	temp, err := w.folder()
	if err != nil {
		return nil, "", false, err
	}
	defer os.RemoveAll(temp)
	job := proc.Job{Commands: []link.Command{{Args: []string{"/bin/sh", "-c", command}, Dir: dir}}, Temp: text.Path(temp), Stdout: text.Path(temp + "/stdout"), Timeout: w.options.Timeout}
	r, err := proc.Run(ctx, job)
	if err != nil {
		return nil, "", false, err
	}
	stdout, err = os.ReadFile(string(job.Stdout))
	return stdout, link.RedactOutput(r.Words), r.OK(), err
}
