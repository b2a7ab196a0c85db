package run

import (
	"context"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// resumeOrStart takes up the run in the folder, or keeps that aside and begins another.
func (r *Run) resumeOrStart(ctx context.Context) error {
	digest, probes, err := r.Linker.Open(ctx, r.Link, r.Options)
	if err != nil {
		return err
	}
	identity := rundir.Identity{Digest: digest, Seed: r.Seed, Timeout: r.Options.Timeout}
	old, err := r.Dir.Existing()
	if err != nil {
		return err
	}
	var obstacle string
	if old != nil {
		obstacle = r.obstacle(old, identity)
	}
	if old != nil && obstacle == "" {
		r.survey = old
		r.warnOfLatePasses()
		return rundir.Save(r.Dir, rundir.CaptureFile, r.Link.ForSaving())
	}
	r.Options.Leftovers.Discard(ctx)
	// A start that failed in its first survey has left nothing to keep.
	if old != nil && len(old.Phases) > 0 {
		kept, err := r.Dir.Retire(old)
		if err != nil {
			return err
		}
		r.Console.Log.Warn().Msgf("%s, so this run starts afresh; the earlier one is kept in %s", obstacle, kept)
	}
	r.survey = &rundir.Survey{
		Format: rundir.Format, Created: time.Now().UTC(), Identity: identity, Probes: probes,
		Target: r.Link.Target, Warnings: r.Link.Notes,
		Budget: r.Budget.String(), Machine: Machine(r.Options.Executor),
	}
	if err := rundir.Save(r.Dir, rundir.SurveyFile, r.survey); err != nil {
		return err
	}
	return rundir.Save(r.Dir, rundir.CaptureFile, r.Link.ForSaving())
}

// warnOfLatePasses tells a user who adds --passes to a run that it comes too late: a survey is made once.
func (r *Run) warnOfLatePasses() {
	for _, p := range r.survey.Phases {
		if r.Options.Passes && p.Observation.Timing == nil && p.Observation.LLDPasses == nil {
			const warning = "The %s link here was surveyed without --passes; with another --out it is surveyed again"
			r.Console.Log.Warn().Msgf(warning, p.Name)
		}
	}
}

// obstacle says why an earlier run cannot be resumed, or returns "".
func (r *Run) obstacle(old *rundir.Survey, identity rundir.Identity) string {
	if old.Gaps.Resume {
		return "The run here is from a release whose survey holds too little to go on from"
	}
	if old.Identity != identity {
		return "The inputs, --seed or --timeout have changed"
	}
	var before Budget
	_ = before.UnmarshalText([]byte(old.Budget)) // any time is more than one that was not saved
	hasMoreTime := r.Budget.Wall == 0 || r.Budget.Wall > before.Wall
	for _, p := range old.Phases {
		if p.Observation.Failure == bisect.OutOfTime && hasMoreTime {
			return "The " + p.Name + " link here did not end within a smaller budget"
		}
		if path := r.Linker.Changed(p.Observation); path != "" {
			return path + " has changed"
		}
	}
	return ""
}

// finished returns the saved result, unless this command would add trials to it.
func (r *Run) finished() *result.Result {
	saved, err := r.Dir.Result()
	var spent Budget
	if err != nil || !saved.Complete || spent.UnmarshalText([]byte(saved.Budget)) != nil {
		return nil
	}
	hasMore := r.Budget.FullLinks(r.survey.Seconds()) > spent.FullLinks(r.survey.Seconds())
	for _, p := range saved.Phases {
		wantsNoMore := p.WantsThorough() && !r.Thorough
		if (hasMore && !wantsNoMore) || (p.StoppedEarly && r.Thorough) {
			return nil
		}
	}
	return saved
}

// Machine describes where an executor's links run.
func Machine(e proc.Executor) string {
	if e.Lanes() > 0 {
		return "a Slurm cluster"
	}
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // without it, the architecture will do
	for line := range strings.Lines(string(info)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			model = strings.TrimSpace(value)
			break
		}
	}
	return model + ", " + show.Count(runtime.NumCPU(), "core")
}
