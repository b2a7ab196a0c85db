package toolchain

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A LinkFailure is the error for a link that the linker refuses, with what that said.
type LinkFailure struct {
	Phase, Output string
	error
}

func (f *LinkFailure) Unwrap() error { return f.error }

// Survey runs one phase's real link, traced, unless an earlier start's job has. A link that
// fails for its size is still observed; any other failure is an error.
func (w *Workbench) Survey(ctx context.Context, name string) (*survey.Observation, error) {
	s, err := w.stage(name)
	if err != nil {
		return nil, err
	}
	o := &survey.Observation{}
	w.reading.Lock()
	linker, err := w.linkerToSurvey(s, o)
	w.reading.Unlock()
	if err != nil {
		return nil, err
	}
	var recovered bool
	err = w.collect(ctx, name, true, func(_ note, staged stage.Staged, r proc.Result) error {
		// One that is of no use is run again, and then gives its error.
		recovered = recovered || w.observe(ctx, s, staged, r, o) == nil
		return nil
	})
	if err == nil && !recovered {
		err = w.trace(ctx, s, linker, o)
	}
	if err != nil {
		return nil, err
	}
	return o, nil
}

// trace runs the traced link, and observes it. One that ran out of memory beside others gets the machine to itself.
func (w *Workbench) trace(ctx context.Context, s *openStage, linker stage.Linker, o *survey.Observation) error {
	for isAlone := w.workers(1) == 0; ; isAlone = true {
		dir, err := w.folder()
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		staged, r, err := w.runTraced(ctx, s, linker, dir, isAlone)
		if err != nil {
			return err
		}
		if !r.Starved() || !r.Crowded {
			return w.observe(ctx, s, staged, r, o)
		}
	}
}

func (w *Workbench) runTraced(ctx context.Context, s *openStage, linker stage.Linker, dir string,
	isAlone bool) (staged stage.Staged, r proc.Result, err error) {
	w.reading.Lock()
	staged, err = linker.StageTraced(dir)
	w.reading.Unlock()
	if err != nil {
		return staged, r, err
	}
	task := proc.Task{Alone: isAlone, Began: func() { s.running.start(linker, staged) }}
	task.Stopped = func(r proc.Result) { s.running.end(measurementOf(r)) }
	task.Stage = func() (proc.Job, error) {
		job := w.job(staged, dir)
		job.Deadline = w.surveyDeadline()
		return w.annotate(job, note{Phase: s.Phase, Outputs: staged.Outputs})
	}
	err = w.options.Executor.Run(ctx, []proc.Task{task}, func(_ int, result proc.Result) error {
		r = result
		s.running.end(measurementOf(r))
		return nil
	})
	return staged, r, err
}

// surveyDeadline leaves a part of the time to subsets. They need less where they have had workers beside the survey.
func (w *Workbench) surveyDeadline() time.Time {
	const ofFew, ofMany, many = 0.6, 0.85, 3
	if w.options.Deadline.IsZero() {
		return time.Time{}
	}
	part := ofFew
	if w.options.Varies && w.workers(1) >= many {
		part = ofMany
	}
	return time.Now().Add(time.Duration(part * float64(time.Until(w.options.Deadline))))
}

// observe fills in o from a traced link that has ended.
func (w *Workbench) observe(ctx context.Context, s *openStage, staged stage.Staged, r proc.Result,
	o *survey.Observation) error {
	w.reading.Lock()
	defer w.reading.Unlock()
	m, err := w.measure(r, staged)
	if err != nil {
		return err
	}
	if denied := deniedWrite(r, s.Commands); denied != nil {
		return denied
	}
	if m.Failure != "" && !m.Failure.OfSize() {
		const remedy = "Make the link work first: only a link that works, or fails for its size, can be measured."
		explained := fault.Tool("the "+s.Phase+" link fails as the build runs it", m.Output, remedy)
		return &LinkFailure{Phase: s.Phase, Output: m.Output, error: explained}
	}
	*o = survey.Observation{Measurement: m, Uncounted: r.UnwatchedSeconds, Printed: r.Output}
	if r.Seen != nil && s.backend.Can().MakesProgram {
		o.Hidden = &survey.Hidden{Seconds: r.Seen.Seconds, Tools: r.Seen.Tools}
	}
	dir, err := w.folder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	runner := w.probeRunner(ctx, dir, o)
	if runner.Foreseen = s.foreseen; s.foreseen != nil {
		o.Asked = slices.Clone(s.foreseen.Asked)
	}
	if err := s.linker.Observe(staged, o, runner); err != nil {
		return fmt.Errorf("reading what the %s link did: %w", s.Phase, err)
	}
	if o.Failure != "" {
		return nil
	}
	if err := s.keep(staged); err != nil {
		return err
	}
	return w.keepReference(s, staged)
}

// probeRunner runs a survey's further commands on this machine, and adds their times to o.Asked.
func (w *Workbench) probeRunner(ctx context.Context, dir string, o *survey.Observation) stage.ProbeRunner {
	var adding sync.Mutex
	return stage.ProbeRunner{Dir: dir, Passes: w.options.Passes, Run: func(staged stage.Staged) (proc.Result, error) {
		r, err := proc.Run(ctx, limited(w.job(staged, dir), o.Seconds))
		adding.Lock()
		defer adding.Unlock()
		if isLink := staged.Outputs != nil; isLink || o.Asked == nil {
			o.Asked = append(o.Asked, bisect.Measurement{Host: r.Host})
		}
		spent := &o.Asked[len(o.Asked)-1]
		spent.Seconds += r.Seconds
		spent.WaitedSeconds += r.WaitedSeconds
		spent.CPUSeconds += r.CPUSeconds
		spent.PeakBytes = max(spent.PeakBytes, r.PeakBytes)
		return r, err
	}}
}
