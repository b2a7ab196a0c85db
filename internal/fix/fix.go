// Package fix finds a patch that makes one target of a CMake build link faster.
//
// Nobody can foresee what a line does to someone else's build files. So each change is written into a private view of
// the project, built there, checked, and timed in pairs against what has been kept so far.
package fix

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// A Fix is one fix command.
type Fix struct {
	Project *rebuild.Project
	// Link is the survey of the target's link, as the user has built it.
	Link *run.Surveyed
	// Allow lists the prices at which a change is kept too.
	Allow []change.Price
	// Verify and Bench are shell commands, in which {} stands for the program. Either may be empty.
	Verify, Bench string
	// Budget limits the links that are timed, or the time of all. It may be zero, for no limit.
	Budget  run.Budget
	Began   time.Time
	Scratch string
	Console *console.Console

	target string
	model  rebuild.Model
	// top is the top build file, as the user has it.
	top []byte
	// original has no change, and best those that are kept.
	original, best *state
	findings       *Findings
	ledger         bisect.Ledger
}

// Do tries each change in turn. With an error it may still return the findings so far.
func (f *Fix) Do(ctx context.Context) (*Findings, error) {
	if err := f.prepare(ctx); err != nil {
		if failure, isOfBuild := errors.AsType[*rebuild.Failure](err); isOfBuild {
			cause := "with no change made, " + failure.Step
			return nil, &fault.Error{Cause: cause, Output: fault.Excerpt(failure.Output), Remedy: "Mend that first."}
		}
		return nil, err
	}
	waiting := f.enter(f.candidates())
	objects := lists.Sum(waiting, func(c candidate) int { return c.objects })
	f.Console.Log.Info().Msgf("Trying %s; Ctrl-C gives the patch so far", show.Count(len(waiting), "change"))
	if objects > 0 {
		f.Console.Log.Info().Msgf("Between them they compile about %s again", show.Count(objects, "object"))
	}
	var err error
	for len(waiting) > 0 && err == nil && f.hasBudget() {
		c := waiting[0]
		f.Console.Log.Info().Msg("Trying to " + c.text)
		err = f.try(ctx, c)
		waiting = waiting[1:]
		if f.findings.Changes[c.found].Outcome == Rejected {
			waiting = append(f.enter(f.alone(c)), waiting...)
		}
	}
	if err == nil {
		err = f.confirm(ctx)
	}
	f.conclude(err == nil)
	return f.findings, err
}

func (f *Fix) prepare(ctx context.Context) (err error) {
	f.target = f.Link.Bench.Link.Target
	f.findings = &Findings{
		Format: 1, Target: f.target, Sources: f.Project.Sources,
		Changes: []Change{}, Checks: []Check{}, Warnings: append([]string{}, f.Link.Facts.Warnings...),
	}
	if f.top, err = os.ReadFile(filepath.Join(f.Project.Sources, rebuild.TopFile)); err != nil {
		return err
	}
	view, err := rebuild.Open(ctx, f.Project, f.Scratch)
	if err != nil {
		return err
	}
	if view.IsCopy() {
		f.Console.Log.Warn().
			Msg("This machine allows no overlay of the build, so a copy of the sources is configured, " +
				"and all of " + f.target + " is built there first")
	}
	if err := view.Prepare(ctx, f.target); err != nil {
		return err
	}
	if f.model, err = view.Model(ctx); err != nil {
		return err
	}
	f.original = &state{view: view}
	f.best = f.original
	if err := f.read(ctx, f.original); err != nil {
		return err
	}
	f.findings.Relink.Before = compare.Typical([]float64{f.Link.Facts.Seconds()})
	return f.verify(ctx, f.original)
}

// enter gives each candidate its row in the findings.
func (f *Fix) enter(candidates []candidate) []candidate {
	for i, c := range candidates {
		candidates[i].found = len(f.findings.Changes)
		f.findings.Changes = append(f.findings.Changes, Change{
			ID: c.ID, Text: c.text, Libraries: append([]string{}, c.Libraries...), Price: c.price,
			Outcome: NotTried, Reason: "the budget ended, or the command was stopped",
		})
	}
	return candidates
}

func (f *Fix) hasBudget() bool {
	if f.Budget.Wall > 0 {
		return time.Now().Before(f.Budget.Deadline(f.Began))
	}
	return f.Budget.IsZero() || f.ledger.QuietSeconds() < f.Budget.Links*f.findings.Relink.Before.Value
}

// try builds, checks and times one change, and keeps it if it has earned that.
func (f *Fix) try(ctx context.Context, c candidate) error {
	row := &f.findings.Changes[c.found]
	s, err := f.build(ctx, c)
	if s != nil {
		defer f.discardUnlessBest(s)
	}
	var ratio bisect.Estimate
	if err == nil {
		err = f.check(ctx, s, row)
	}
	if err == nil {
		ratio, err = f.timeAgainstBest(ctx, s, row)
	}
	failure, isRejected := errors.AsType[*rebuild.Failure](err)
	switch {
	case errors.Is(err, errNoEffect):
		row.Outcome, row.Reason = NoGain, err.Error()
	case isRejected:
		row.Outcome, row.Reason = Rejected, failure.Error()
	case err != nil:
		return err
	case !isSaving(ratio):
		row.Outcome, row.Reason = NoGain, "the link is not clearly faster"
		if f.best != f.original {
			row.Reason += " than with the changes kept before it"
		}
	case !f.allows(row.Price):
		row.Outcome, row.Reason = Offered, fmt.Sprint("--allow ", row.Price, " keeps it")
	default:
		f.keep(s, row)
	}
	return nil
}

func (f *Fix) keep(s *state, row *Change) {
	row.Outcome, row.Reason = Kept, ""
	for _, earlier := range f.best.changes {
		if slices.ContainsFunc(s.changes, func(c candidate) bool { return c.found == earlier.found }) {
			continue
		}
		// It was timed against a change that it replaces, and so saves that one's time too.
		replaced := &f.findings.Changes[earlier.found]
		replaced.Outcome, replaced.Reason = NoGain, "another saves more: "+row.Text
		row.Saves = new(row.Saves.Plus(*replaced.Saves))
	}
	f.best = s
}

func (f *Fix) discardUnlessBest(s *state) {
	if s != f.best {
		s.view.Discard()
	}
}

// conclude completes the findings. Unless they are confirmed, the times are those by which the changes were chosen.
func (f *Fix) conclude(isConfirmed bool) {
	found := f.findings
	found.Complete = isConfirmed
	found.Spent = f.ledger.Spent(found.Relink.Before.Value)
	if f.best == f.original {
		found.Relink.After = found.Relink.Before
		return
	}
	if !isConfirmed {
		found.Relink.After = compare.Typical(f.best.times)
	}
	found.Patch, found.Diff, found.Checks = new(PatchFile), f.diff(), f.best.checks
	found.Rebuild = f.rebuildTimes()
}
