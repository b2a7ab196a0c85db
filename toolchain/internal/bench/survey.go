package bench

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

// Survey runs one phase's real link, traced, unless an earlier start's job has. A link that
// fails for its size is still observed; any other failure is an error.
func (w *Workbench) Survey(ctx context.Context, name string) (o *phase.Observation, err error) {
	linker, err := w.linker(name)
	if err != nil {
		return nil, err
	}
	err = w.collect(ctx, name, true, func(_ note, staged phase.Staged, r proc.Result) error {
		// One that is of no use is run again, and then gives its error.
		if o == nil {
			o, _ = w.observe(ctx, name, linker, staged, r)
		}
		return nil
	})
	if o != nil || err != nil {
		return o, err
	}
	dir, err := w.folder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	staged, err := linker.Traced(dir)
	if err != nil {
		return nil, err
	}
	r, err := w.runAlone(ctx, proc.Task{Stage: func() (proc.Job, error) {
		return w.annotate(w.job(staged, dir), note{Phase: name, Outputs: staged.Outputs})
	}})
	if err != nil {
		return nil, err
	}
	return w.observe(ctx, name, linker, staged, r)
}

func (w *Workbench) observe(ctx context.Context, name string, linker phase.Linker, staged phase.Staged, r proc.Result) (*phase.Observation, error) {
	m, err := w.measure(r, staged)
	if err != nil {
		return nil, err
	}
	if denied := deniedWrite(r, w.commandsOf(name)); denied != nil {
		return nil, denied
	}
	if m.Failure != "" && !m.Failure.OfSize() {
		return nil, fault.Tool("the "+name+" link fails as the build runs it", m.Words, "Make the link work first: only a link that works, or fails for its size, can be measured.")
	}
	o := &phase.Observation{Measurement: m}
	dir, err := w.folder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	questions := &questions{ctx: ctx, bench: w, dir: dir, survey: o}
	if err := linker.Observe(staged, o, phase.Asker{Dir: dir, Run: questions.run}); err != nil {
		return nil, fmt.Errorf("reading what the %s link did: %w", name, err)
	}
	if name == phase.Device && o.Failure == "" {
		if err := w.keep(staged); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// questions runs what a survey asks of the tools, on this machine, and counts it as spent.
type questions struct {
	ctx    context.Context
	bench  *Workbench
	dir    string
	survey *phase.Observation
	adding sync.Mutex
}

func (q *questions) run(staged phase.Staged) (proc.Result, error) {
	r, err := proc.Run(q.ctx, limited(q.bench.job(staged, q.dir), q.survey))
	q.adding.Lock()
	defer q.adding.Unlock()
	if isLink := staged.Outputs != nil; isLink || q.survey.Asked == nil {
		q.survey.Asked = append(q.survey.Asked, bisect.Measurement{Host: r.Host})
	}
	spent := &q.survey.Asked[len(q.survey.Asked)-1]
	spent.Seconds += r.Seconds
	spent.WaitedSeconds += r.WaitedSeconds
	spent.CPUSeconds += r.CPUSeconds
	spent.PeakBytes = max(spent.PeakBytes, r.PeakBytes)
	return r, err
}

// Blocked reports whether the host link lacks an object that only a working device link makes.
func (w *Workbench) Blocked() bool {
	for _, kept := range w.pending {
		if _, err := os.Stat(kept); err != nil {
			return true
		}
	}
	return false
}

func (w *Workbench) keep(staged phase.Staged) error {
	for i, c := range w.Link.Device {
		if kept, ok := w.pending[cmdline.Parse(c).Output()]; ok {
			data, err := os.ReadFile(staged.Outputs[i])
			if err == nil {
				err = os.WriteFile(kept, data, 0o644)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
