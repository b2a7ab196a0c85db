// Package fix finds a patch that makes one target of a CMake build link faster.
//
// Nobody can foresee what a line does to someone else's build files. So each change is written into a private view of
// the project, built there, checked, and timed in pairs against what has been kept so far.
package fix

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// A Fix is one fix command.
type Fix struct {
	Project *rebuild.Project
	// Diagnosis is of the target's link, as the user has built it. Prior, unless nil, is a run that has measured that.
	Diagnosis *Diagnosis
	Prior     *result.Result
	// Allow lists the prices at which a change is kept too.
	Allow []change.Price
	// Verify and Bench are shell commands, in which {} stands for the program. Either may be empty.
	Verify, Bench string
	// Budget limits the links that are run, or the time of all. It may be zero, for the default.
	Budget  run.Budget
	Began   time.Time
	Scratch string
	Console *console.Console
	// Save is given the findings after each change. Earlier, unless nil, is what it was last given by an earlier start.
	Save    func(*Findings) error
	Earlier *Findings

	target string
	model  rebuild.Model
	// sources has the build files that have been read, as the user has them.
	sources map[string][]byte
	// original has no change, and best those that are kept.
	original, best *state
	// rows has what came of each change, by its key, and order those keys as they were tried.
	rows  map[string]*Change
	order []string
	// isBroken marks the targets that do not build even unchanged.
	isBroken map[string]bool
	findings *Findings
	timer    timer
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
	f.Console.Log.Info().Msgf("%s could apply; Ctrl-C gives the patch so far", show.Count(len(f.waiting()), "change"))
	var err error
	for c := f.next(); c != nil && err == nil; c = f.next() {
		if err = f.try(ctx, *c); err == nil {
			err = f.Save(f.conclude(false))
		}
	}
	notTried := f.notTried(err == nil)
	if err == nil && f.best != f.original {
		err = f.confirm(ctx)
	}
	found := f.conclude(err == nil)
	found.Changes = append(found.Changes, notTried...)
	return found, err
}

func (f *Fix) prepare(ctx context.Context) (err error) {
	f.target, f.rows, f.isBroken = f.Diagnosis.Target, map[string]*Change{}, map[string]bool{}
	f.timer = timer{now: time.Now, hasRoom: f.hasRoom}
	top, err := os.ReadFile(f.source(rebuild.BuildFile))
	if err != nil {
		return err
	}
	f.sources = map[string][]byte{rebuild.BuildFile: top}
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", f.Diagnosis.Digest, f.Allow, f.Verify, top))
	f.findings = &Findings{
		Format: 1, Target: f.target, Sources: f.Project.Sources, Identity: hex.EncodeToString(identity[:]),
		Warnings: []string{},
	}
	if f.Prior != nil {
		f.Diagnosis.adopt(f.Prior)
	}
	view, err := rebuild.Open(ctx, f.Project, f.Scratch)
	if err != nil {
		return err
	}
	if view.IsCopy() {
		f.Console.Log.Warn().Msgf("This machine allows no overlay of the build, "+
			"so a copy of the sources is configured, and all of %s is built there first", f.target)
	}
	if err := view.Prepare(ctx, f.target); err != nil {
		return err
	}
	if f.model, err = view.Model(ctx); err != nil {
		return err
	}
	f.original = &state{view: view, diagnosis: f.Diagnosis}
	f.best = f.original
	if f.original.compiles, err = view.Compiles(ctx); err != nil {
		return err
	}
	if err := f.capture(ctx, f.original); err != nil {
		return err
	}
	if rebuild.HasCache(f.original.link) {
		if _, err := f.original.relink(ctx, final, 0, false); err != nil {
			return err
		}
	}
	if err := readFacts(ctx, f.original); err != nil {
		return err
	}
	return f.verify(ctx, f.original)
}

func newRow(c candidate) *Change {
	return &Change{
		ID: c.ID, Text: c.text, Libraries: append([]string{}, c.Libraries...), Price: c.price,
		Outcome: NotTried, Reason: stopped,
	}
}

const stopped = "the command was stopped"

// notTried lists the changes that still apply. hasEnded is false where the command was stopped.
func (f *Fix) notTried(hasEnded bool) (rows []Change) {
	for _, c := range f.waiting() {
		row := newRow(c)
		if hasEnded {
			row.Reason = f.obstacle(c)
		}
		rows = append(rows, *row)
	}
	return rows
}

// confirm drops a patch that does not hold up when it is timed afresh.
func (f *Fix) confirm(ctx context.Context) error {
	f.Console.Log.Info().Msg("Timing the whole patch")
	times, holds, err := f.timer.confirm(ctx, &f.original.stopwatch, &f.best.stopwatch)
	if err != nil {
		return err
	}
	if !holds {
		for _, c := range f.best.changes {
			row := f.rows[c.key]
			row.Outcome, row.Reason = NoGain, "its saving did not hold when the whole patch was timed"
		}
		f.best = f.original
		return nil
	}
	f.findings.Relink = times
	// The rows' savings were chosen for being large, so they are scaled to the one that was not.
	chosen := lists.Sum(f.best.changes, func(c made) float64 { return f.rows[c.key].Saves.Value })
	for _, c := range f.best.changes {
		row := f.rows[c.key]
		row.Saves = new(row.Saves.Times((times.Before.Value - times.After.Value) / chosen))
	}
	if f.Bench == "" {
		return nil
	}
	return f.bench(ctx)
}

// conclude gives the findings so far. Unless they are complete, the times are those by which the changes were chosen.
func (f *Fix) conclude(isComplete bool) *Findings {
	found := *f.findings
	found.Complete, found.Changes, found.Checks = isComplete, []Change{}, []Check{}
	for _, key := range f.order {
		if row := f.rows[key]; row != nil {
			found.Changes = append(found.Changes, *row)
		}
	}
	if found.Relink == (BeforeAfter{}) {
		found.Relink = BeforeAfter{f.original.estimate(bothSteps...), f.best.estimate(bothSteps...)}
	}
	found.Spent = f.timer.ledger.Spent(found.Relink.Before.Value)
	if f.best != f.original {
		found.Patch, found.Diff, found.Checks = new(PatchFile), f.diff(), f.best.checks
		found.Rebuild = f.rebuildTimes(found.Relink)
	}
	return &found
}
