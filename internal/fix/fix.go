// Package fix finds a patch that makes one link faster, or all of a build.
//
// Nobody can foresee what a line does to someone else's build files. So each change is written into a private view of
// the project, built there, checked, and timed in pairs against what has been kept so far.
package fix

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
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
	// Prior, unless nil, is a run that has measured the link.
	Prior *result.Result
	// Timeline names a whole build's own times, where its source has none. Memory is what its links may use.
	Timeline string
	Memory   int64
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

	model rebuild.Model
	forms change.Project
	// known names all links of a whole build, and elapsed is its time in the timeline.
	known   []string
	elapsed float64
	// sources has the build files that have been read, as the user has them.
	sources map[string]string
	// original has no change, and best those that are kept.
	original, best *state
	// rows has what came of each change, by its key, and order those keys as they were tried.
	rows  map[string]*Change
	order []string
	// isBroken marks the targets that do not build even unchanged.
	isBroken map[string]bool
	findings *Findings
	timer    timer
	// built lists each link that a build system has run. forVerify is the seconds of those that only the user's
	// command has needed, which the budget leaves out.
	built     []*stateLink
	forVerify float64
	// suspects names the links that have failed under a kept change, and are now checked under each.
	suspects []string
}

// Do tries each change in turn. With an error it may still return the findings so far.
func (f *Fix) Do(ctx context.Context) (*Findings, error) {
	view, err := rebuild.Open(ctx, f.Project, f.Scratch)
	if view != nil {
		defer view.Close()
	}
	if err == nil {
		err = f.prepare(ctx, view)
	}
	if err != nil {
		if failure, isOfBuild := errors.AsType[*rebuild.Failure](err); isOfBuild {
			cause := "with no change made, " + failure.Step
			return nil, &fault.Error{Cause: cause, Output: fault.Excerpt(failure.Output), Remedy: "Mend that first."}
		}
		return nil, err
	}
	f.Console.Log.Info().Msgf("%s could apply; Ctrl-C gives the patch so far", show.Count(len(f.waiting()), "change"))
	err = f.search(ctx)
	notTried := f.notTried(err == nil)
	if err == nil && f.best != f.original && f.Bench != "" {
		err = f.bench(ctx)
	}
	if err == nil && f.Project.IsWhole {
		err = f.addPool(ctx)
	}
	found := f.conclude(err == nil)
	found.Changes = append(found.Changes, notTried...)
	return found, err
}

// search tries changes, and then times the whole patch. Where a further link fails there, it goes on without the cause.
func (f *Fix) search(ctx context.Context) error {
	for {
		for c := f.next(); c != nil; c = f.next() {
			if err := cmp.Or(f.try(ctx, *c), f.Save(f.conclude(false))); err != nil {
				return err
			}
		}
		if f.best == f.original {
			return nil
		}
		err := f.confirm(ctx)
		failed, isOfLink := errors.AsType[errOfLink](err)
		if !isOfLink || !rebuild.IsFailure(err) {
			return err
		}
		if err := f.revert(ctx, failed.target, err); err != nil {
			return err
		}
	}
}

// Digest is that of the link as the user has built it.
func (f *Fix) Digest() string { return f.original.diagnosis.Digest }

func (f *Fix) prepare(ctx context.Context, view *rebuild.View) (err error) {
	f.rows, f.isBroken, f.sources = map[string]*Change{}, map[string]bool{}, map[string]string{}
	f.timer = timer{now: time.Now, hasRoom: f.hasRoom}
	if why := view.BuildsAfresh; why != "" {
		f.Console.Log.Warn().Msgf("%s, so everything for %s is built in private first", why, f.Project.Name())
	}
	if f.model, err = view.Prepare(ctx); err != nil {
		return err
	}
	f.describeForForms()
	f.original = &state{view: view}
	f.best = f.original
	if f.original.compiles, err = view.Compiles(ctx); err != nil {
		return err
	}
	if err := f.diagnose(ctx); err != nil {
		return err
	}
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", f.original.diagnosis.identity(), f.Allow, f.Verify))
	f.findings = &Findings{
		Format: 1, Target: f.Project.Name(), System: f.Project.System, Sources: f.Project.Sources,
		Identity: hex.EncodeToString(identity[:]), Warnings: append([]string{}, f.Project.Notes...),
	}
	if leftOut := len(f.known) - len(f.original.links); f.forms.HasAll && leftOut > 0 {
		const unknown = " not been made by the build, or cannot be read. That is in no sum, and was not checked."
		f.findings.Warnings = append(f.findings.Warnings, show.Count(leftOut, "link has|links have")+unknown)
	}
	for _, l := range f.original.links {
		// The user's command may change the program.
		if f.Verify != "" {
			if err := f.readFacts(ctx, f.original, l); err != nil {
				return err
			}
		}
		if !f.Project.IsWhole && rebuild.HasCache(l.final()) {
			if _, err := l.relink(ctx, final, 0, false); err != nil {
				return err
			}
		}
	}
	return f.verify(ctx, f.original)
}

// diagnose gives the original state its links. It surveys the user's own, where those have the build's names.
func (f *Fix) diagnose(ctx context.Context) error {
	s := f.original
	f.Console.Log.Info().Msg("Surveying " + f.Project.Name())
	found, err := f.inspect(ctx, s.view, s.view.UsersLinks(), surveys)
	if err != nil {
		return err
	}
	s.diagnosis, f.known, f.elapsed = found.Diagnosis, found.Known, found.Elapsed
	if f.Prior != nil {
		s.diagnosis.adopt(f.Prior)
	}
	if f.Project.IsWhole {
		f.timer.ledger.Add(bisect.Measurement{Seconds: s.diagnosis.Surveyed})
	}
	// Only a copy has other commands than the user's build.
	own := found
	if s.view.Links().Name != s.view.UsersLinks().Name {
		if own, err = f.inspect(ctx, s.view, s.view.Links(), commands); err != nil {
			return err
		}
	}
	var links []linkFacts
	for _, l := range found.Links {
		if same := lists.Find(own.Links, func(o linkFacts) bool { return o.Target == l.Target }); same != nil {
			l.Commands = same.Commands
			links = append(links, l)
		}
	}
	// One that the forecast has left out has no guess.
	s.adopt(lists.Where(links, func(l linkFacts) bool { return l.guess() > 0 }), nil)
	f.Project.Goals = names(s.all())
	for _, l := range s.links {
		l.isReady, l.isMade = true, true
	}
	s.readSteps(ctx)
	return nil
}

func newRow(c candidate) *Change {
	return &Change{
		ID: c.ID, Key: c.key, Text: c.text, Libraries: append([]string{}, c.Libraries...), Price: c.price,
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
	confirm := f.confirmSum
	if !f.Project.IsWhole {
		confirm = func(ctx context.Context) (BeforeAfter, bool, error) {
			return f.timer.confirm(ctx, &f.original.all()[0].stopwatch, &f.best.all()[0].stopwatch)
		}
	}
	times, holds, err := confirm(ctx)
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
		// Far more links have now been timed than for the change alone.
		if f.Project.IsWhole && len(f.best.changes) == 1 {
			row.Saves = new(minus(times.Before, times.After))
		}
	}
	return nil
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
		found.Relink = BeforeAfter{f.original.estimate(), f.best.estimate()}
	}
	found.Spent = f.ledger().Spent(found.Relink.Before.Value)
	if f.Project.IsWhole {
		found.Links = len(f.original.links)
	}
	if f.best == f.original {
		return &found
	}
	found.Checks, found.Rebuild = append(found.Checks, f.best.checks...), f.rebuildTimes(found.Relink)
	if found.Flags = f.best.view.Flags(); found.Flags == nil {
		found.Patch, found.Diff = new(PatchFile), f.diff()
	}
	for _, c := range f.best.changes {
		found.Options = append(found.Options, c.form.Options...)
	}
	if f.Project.IsWhole {
		found.Built, found.Wall = f.best.built(), f.wallTimes()
	}
	return &found
}
