package toolchain

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/slurm"
)

// A note travels with a job, and holds what a later start needs to use its result.
type note struct {
	Digest string `json:"digest"`
	Phase  string `json:"phase"`
	// Trial lacks its measurement. It is nil for the survey.
	Trial   *bisect.Trial `json:"trial"`
	Outputs []string      `json:"outputs"`
}

func (w *Workbench) annotate(job proc.Job, n note) (_ proc.Job, err error) {
	n.Digest = w.Digest
	job.Note, err = json.Marshal(n)
	return job, err
}

// collect hands over the leftover surveys of a phase, or its trials.
func (w *Workbench) collect(ctx context.Context, name string, isSurvey bool,
	done func(note, stage.Staged, proc.Result) error) error {
	read := func(job proc.Job) (n note, wanted bool) {
		err := json.Unmarshal(job.Note, &n)
		return n, err == nil && n.Digest == w.Digest && n.Phase == name && (n.Trial == nil) == isSurvey
	}
	wanted := func(job proc.Job) bool { _, ok := read(job); return ok }
	return slurm.Collect(ctx, w.options.Leftovers, wanted, func(job proc.Job, r proc.Result) error {
		if n, ok := read(job); ok && !saysDiskFull(r.Output) {
			return done(n, stage.Staged{Outputs: n.Outputs, Stdout: string(job.Stdout), Log: job.Log}, r)
		}
		return nil
	})
}

// Recover reports the trials that an earlier start's Slurm jobs have finished, or go on to
// finish, and that are not among the known ones.
func (p *Phase) Recover(ctx context.Context, known []bisect.Trial, done func(bisect.Trial) error) error {
	return p.workbench.collect(ctx, p.Name, false, func(n note, staged stage.Staged, r proc.Result) error {
		t := *n.Trial
		if slices.ContainsFunc(known, func(k bisect.Trial) bool { return k.Job == r.Job && k.Seconds == r.Seconds }) {
			return nil
		}
		a, err := newAttempt(Order{Phase: p, Request: t.Request})
		if err != nil {
			return err
		}
		a.Staged = staged
		if t.Measurement, err = a.measure(r); err != nil {
			return err
		}
		// These would have been repaired or given more memory, so bisect must ask again.
		if t.Purpose != bisect.Real && (t.Failure == bisect.Failed || t.Failure == bisect.OutOfMemory) {
			t.Purpose = bisect.Survey
		}
		return done(t)
	})
}
