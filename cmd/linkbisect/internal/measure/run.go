// Package measure carries out 'linkbisect run': survey, trials, fit and result, kept in a
// run's folder so that it can resume.
package measure

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// A Run is one command's measuring of a link.
type Run struct {
	Link *toolchain.Link
	// Dir must be locked by the caller.
	Dir     rundir.Dir
	Options toolchain.Options
	Budget  Budget
	Seed    uint64
	// Prior, unless empty, is an earlier run to reuse.
	Prior   rundir.Dir
	Console *console.Console

	began  time.Time
	bench  *toolchain.Workbench
	survey *rundir.Survey
	log    *rundir.Log
	phases []*toolchain.Phase
	result *result.Result
}

// Do measures, or goes on measuring. With an error it may still return the answer so far.
func (r *Run) Do(ctx context.Context) (*result.Result, error) {
	r.began = time.Now()
	defer r.Console.Done()
	// The prior may be in this very folder, and about to be moved.
	prior, err := readPrior(r.Prior)
	if err != nil {
		return nil, err
	}
	if r.bench, err = toolchain.Open(ctx, r.Link, r.Options); err != nil {
		return nil, err
	}
	if err := r.resumeOrStart(ctx); err != nil {
		return nil, err
	}
	if finished := r.finished(); finished != nil {
		r.Options.Leftovers.Discard(ctx)
		r.Console.Log.Info().Msgf("The run in %s is finished and its inputs are unchanged; a larger --budget extends it", r.Dir)
		return finished, nil
	}
	if r.log, err = r.Dir.OpenLog(r.survey); err != nil {
		return nil, err
	}
	defer r.log.Close()
	r.result = &result.Result{
		Format: result.Format, Target: r.Link.Target, Created: r.survey.Created, Machine: r.machine(), Budget: r.Budget.String(), Seed: r.Seed,
		Warnings: append([]string{}, r.Link.Notes...), Phases: []result.Phase{},
	}
	err = r.surveyPhases(ctx, prior)
	if err == nil || ctx.Err() != nil {
		r.Options.Leftovers.Discard(ctx)
	}
	if len(r.phases) == 0 || (err != nil && ctx.Err() == nil) {
		return nil, err
	}
	err = errors.Join(err, r.experiment(ctx))
	r.result.Warnings = append(r.result.Warnings, r.bench.Writes()...)
	if r.result.Complete = err == nil; !r.result.Complete {
		r.result.Warnings = append(r.result.Warnings, "The run did not finish: this is the answer so far. The same command resumes it.")
	}
	return r.result, errors.Join(err, rundir.Save(r.Dir, rundir.ResultFile, r.result))
}

func (r *Run) resumeOrStart(ctx context.Context) error {
	identity := rundir.Identity{Digest: r.bench.Digest, Seed: r.Seed, Timeout: r.Options.Timeout}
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
		return rundir.Save(r.Dir, rundir.CaptureFile, r.Link.Redacted())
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
	r.survey = &rundir.Survey{Format: rundir.Format, Created: time.Now().UTC(), Identity: identity, Probes: r.bench.Probes}
	if err := rundir.Save(r.Dir, rundir.SurveyFile, r.survey); err != nil {
		return err
	}
	return rundir.Save(r.Dir, rundir.CaptureFile, r.Link.Redacted())
}

// obstacle says why an earlier run cannot be resumed, or returns "".
func (r *Run) obstacle(old *rundir.Survey, identity rundir.Identity) string {
	if old.Identity != identity {
		return "The inputs, --seed or --timeout have changed"
	}
	for _, p := range old.Phases {
		if path := r.bench.Changed(p.Observation); path != "" {
			return path + " has changed"
		}
		if slices.ContainsFunc(p.Description.Libraries, func(l toolchain.Library) bool { return l.Kind == "" }) {
			return "The run here is from a release that counted only some of a link's inputs"
		}
	}
	return ""
}

// linkSeconds is the surveyed time of one link of every phase.
func (r *Run) linkSeconds() (seconds float64) {
	for _, p := range r.survey.Phases {
		seconds += p.Observation.Seconds
	}
	return seconds
}

// finished returns the saved result if it was completed under a budget at least as large.
func (r *Run) finished() *result.Result {
	saved, err := r.Dir.Result()
	var spent Budget
	if err != nil || !saved.Complete || spent.UnmarshalText([]byte(saved.Budget)) != nil ||
		spent.FullLinks(r.linkSeconds()) < r.Budget.FullLinks(r.linkSeconds()) {
		return nil
	}
	return saved
}

func (r *Run) surveyPhases(ctx context.Context, prior *prior) error {
	for _, name := range r.bench.Phases() {
		if name == toolchain.Host && r.bench.Blocked() {
			r.result.Warnings = append(r.result.Warnings, "The host link was not measured: it needs the output of the device link, which does not finish.")
			continue
		}
		var o *toolchain.Observation
		var err error
		if saved := r.survey.Phase(name); saved != nil {
			o = saved.Observation
		} else {
			r.Console.Log.Info().Msgf("Surveying the %s link of %s: one real link, which also tells how long the run will take", name, r.Link.Target)
			if o, err = r.bench.Survey(ctx, name); err != nil {
				return err
			}
		}
		phase, err := r.bench.Pin(name, o)
		if err != nil {
			return err
		}
		if r.phases = append(r.phases, phase); r.survey.Phase(name) == nil {
			r.survey.Phases = append(r.survey.Phases, rundir.SurveyedPhase{Name: name, Observation: o, Description: phase.Describe()})
			if err := rundir.Save(r.Dir, rundir.SurveyFile, r.survey); err != nil {
				return err
			}
		}
		if known := rundir.Trials(r.log.Records, name); len(known) > 0 {
			if err := phase.Recover(ctx, known, func(t bisect.Trial) error { return r.log.Append(name, t) }); err != nil {
				return err
			}
			continue
		}
		survey := []bisect.Trial{{Request: bisect.Request{Purpose: bisect.Survey, Units: phase.Problem().All()}, Measurement: o.Measurement}}
		for _, asked := range o.Asked {
			survey = append(survey, bisect.Trial{Request: bisect.Request{Purpose: bisect.Survey, Units: []int{}}, Measurement: asked})
		}
		reused, note := prior.trialsFor(r.survey.Phase(name))
		if note != "" {
			r.result.Warnings = append(r.result.Warnings, note)
		}
		if err := r.log.Append(name, append(survey, reused...)...); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) experiment(ctx context.Context) (err error) {
	links := r.Budget.FullLinks(r.linkSeconds())
	total, done := links*r.linkSeconds(), 0.0
	for _, record := range r.log.Records {
		if !record.Imported {
			total -= record.Seconds
		}
	}
	if ctx.Err() == nil {
		most := show.Seconds(max(total, 0))
		if r.Options.Executor.Lanes() > 0 {
			most += " beside any wait in the queue"
		}
		r.Console.Log.Info().Msgf("One link takes about %s. The trials will take up to %s, and less if the answer is firm sooner; Ctrl-C gives the answer so far",
			show.Seconds(r.linkSeconds()), most)
	}
	// After a failure or Ctrl-C, later phases still give what their surveys show.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, phase := range r.phases {
		surveyed := r.survey.Phase(phase.Name)
		e := &bisect.Experiment{
			Problem: phase.Problem(), Linker: phase, Budget: links, Deadline: r.deadline(phase), Seed: r.Seed,
			Lanes: r.Options.Executor.Lanes(), Trials: rundir.Trials(r.log.Records, phase.Name),
			Record: func(t bisect.Trial) error {
				done += t.Seconds
				r.Console.Log.Debug().Str("phase", phase.Name).Str("purpose", string(t.Purpose)).Int("linked", len(t.Units)).
					Str("took", show.Seconds(t.Seconds)).Str("failure", string(t.Failure)).Msgf("trial %d", len(r.log.Records)+1)
				r.Console.Progress(phase.Name+" link", done, total)
				return r.log.Append(phase.Name, t)
			},
		}
		answer, failed := e.Run(ctx)
		if failed != nil && err == nil {
			err = explain(failed, phase.Name, r.Dir, r.log.Records)
			stop()
		}
		total -= max(links*phase.Observation.Seconds-answer.Spent.Seconds, 0)
		r.result.Add(result.Evidence{
			Name: phase.Name, Observation: phase.Observation, Description: surveyed.Description, Problem: e.Problem, Trials: e.Trials, Answer: answer,
			Device: r.survey.DeviceDescription(),
		})
		r.warnOfFailures(phase.Name, e.Trials)
		if answer.Reused == 0 && slices.ContainsFunc(e.Trials, func(t bisect.Trial) bool { return t.Imported }) {
			r.result.Warnings = append(r.result.Warnings, "The anchors of the "+phase.Name+" link contradicted --prior, so it was measured afresh.")
		}
	}
	return err
}

// deadline leaves the phases after this one their part of a time budget.
func (r *Run) deadline(phase *toolchain.Phase) time.Time {
	end := r.Budget.Deadline(r.began)
	if end.IsZero() {
		return end
	}
	var remaining float64
	for _, p := range r.phases[slices.Index(r.phases, phase):] {
		remaining += p.Observation.Seconds
	}
	// The final fit and the report come after the last trial.
	const margin = 0.93
	return time.Now().Add(time.Duration(float64(time.Until(end)) * margin * phase.Observation.Seconds / remaining))
}

func (r *Run) machine() string {
	if r.Options.Executor.Lanes() > 0 {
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
