package fix

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// failsAsItsPrice names the check that a change is bound to fail.
var failsAsItsPrice = map[change.ID]string{
	change.MakeShared:      output.NeededLibraries,
	change.NoAsNeeded:      output.NeededLibraries,
	change.OneArchitecture: output.Kernels,
}

// readFacts reads a state's output, after the shared libraries that its changes have split off it.
func readFacts(ctx context.Context, s *state) (err error) {
	var paths []string
	for _, c := range s.changes {
		for _, argument := range rebuild.Final(s.link).Args {
			if c.ID == change.MakeShared && strings.Contains(filepath.Base(argument), c.targets[0]+"_shared") {
				paths = lists.AppendNew(paths, rebuild.Final(s.link).Abs(argument))
			}
		}
	}
	s.facts, err = s.view.Facts(ctx, append(paths, rebuild.OutputOf(s.link))...)
	return err
}

// checkOutput gives a Failure for a state whose program is not the original's.
func (f *Fix) checkOutput(ctx context.Context, s *state) error {
	if err := readFacts(ctx, s); err != nil {
		return err
	}
	// The state before shows what this change does, and more can be compared with it than with the original.
	step, whole := compareOutputs(f.best, s), compareOutputs(f.original, s)
	for _, check := range slices.Concat(step, whole) {
		isItsPrice := slices.ContainsFunc(s.changes, func(c made) bool { return failsAsItsPrice[c.ID] == check.Name })
		if check.Severity == output.Broken || check.Severity == output.Altered && !isItsPrice {
			return rejection(s, "the program", check)
		}
	}
	isSlower := func(c output.Check) bool { return c.Severity == output.Slower }
	if slower := lists.Find(step, isSlower); slower != nil {
		s.slower = slower.Detail
	}
	for _, c := range whole {
		s.checks = append(s.checks, Check{c.Name, c.Severity == output.Same, c.Detail})
	}
	return nil
}

// errLostMembers marks the rejection of a change after which the device link no longer pulls in some constructors.
var errLostMembers = errors.New("members are no longer loaded")

func rejection(s *state, program string, failed output.Check) error {
	failure := &rebuild.Failure{Step: "it changes " + program, Output: failed.Detail}
	if failed.Name == output.Constructors && s.last().leavesDeviceLink() {
		return errors.Join(failure, errLostMembers)
	}
	return failure
}

func compareOutputs(before, after *state) []output.Check {
	hasLTO := before.diagnosis.phase(final).Mode != ""
	return output.Compare(before.facts, after.facts, hasLTO || len(after.compiles.ChangedSince(before.compiles)) > 0)
}

// checkBuild has the build system make the target and the other users of what has changed, and runs the user's command.
// It is the costly part of the checks, so only a change that saves something gets it.
func (f *Fix) checkBuild(ctx context.Context, s *state, isToBeKept bool) error {
	if !s.hasNewInputs() && (isToBeKept || f.Verify != "") {
		f.timer.ledger.Add(bisect.Measurement{Seconds: s.seconds(f.touchedPhases(s)...)})
		if _, err := s.view.Make(ctx, f.target); err != nil {
			return err
		}
	}
	// Debug information binds nothing, so its users can wait until such a change is asked for.
	isOfDebugging := s.last().ID == change.SplitDebug || s.last().Price() == change.Debugging
	if isToBeKept || !isOfDebugging {
		if err := f.buildUsers(ctx, s); err != nil {
			return err
		}
	}
	if len(s.users) > 0 {
		detail := "the other users of that code still build: " + briefly(s.users)
		s.checks = append(s.checks, Check{"other users", true, detail})
	}
	return f.verify(ctx, s)
}

// buildUsers builds all else that holds the code of the targets which the last change has altered.
func (f *Fix) buildUsers(ctx context.Context, s *state) error {
	altered := lists.Map(s.recompiles, func(c rebuild.Compile) string { return c.Target })
	if s.last().ID != change.NoWholeArchive {
		altered = append(altered, s.last().targets...)
	}
	isToBeBuilt := func(name string) bool { return name != f.target && !f.isBroken[name] }
	users := lists.Where(f.model.Users(altered), isToBeBuilt)
	if len(users) == 0 {
		return nil
	}
	f.Console.Log.Info().Msgf("Building %s of that code", show.Count(len(users), "other user"))
	_, err := s.view.Make(ctx, users...)
	if rebuild.IsFailure(err) {
		users, err = f.blameUser(ctx, s, users)
	}
	s.users = lists.AppendNew(slices.Clone(s.users), users...)
	if err != nil || !s.last().leavesDeviceLink() {
		return err
	}
	return f.compareUsers(ctx, s, users)
}

// compareUsers finds another user that has lost constructors, among those which the user's own build has made.
func (f *Fix) compareUsers(ctx context.Context, s *state, users []string) error {
	for _, user := range users {
		path := f.model.Named(user).Artifacts[0].Path
		before, _ := f.original.view.Facts(ctx, path)
		if before == nil {
			continue
		}
		after, err := s.view.Facts(ctx, path)
		if err != nil {
			return err
		}
		for _, check := range output.Compare(before, after, true) {
			if check.Name == output.Constructors && check.Severity == output.Broken {
				return rejection(s, user, check)
			}
		}
	}
	return ctx.Err()
}

// blameUser gives a Failure for the first user that builds only without the patch. Otherwise it lists those that build.
func (f *Fix) blameUser(ctx context.Context, s *state, users []string) (built []string, err error) {
	unchanged, err := f.original.view.Fork(ctx)
	if err != nil {
		return nil, err
	}
	defer unchanged.Discard()
	for _, user := range users {
		_, err := s.view.Make(ctx, user)
		failure, isFailure := errors.AsType[*rebuild.Failure](err)
		if err == nil {
			built = append(built, user)
			continue
		} else if !isFailure {
			return nil, err
		}
		if _, err := unchanged.Make(ctx, user); err == nil {
			return nil, &rebuild.Failure{Step: user + " no longer builds", Output: failure.Output}
		}
		f.isBroken[user] = true
		f.findings.Warnings = append(f.findings.Warnings, user+" does not build even unchanged, so it was not checked.")
	}
	return built, ctx.Err()
}

func (f *Fix) verify(ctx context.Context, s *state) error {
	if f.Verify == "" {
		return nil
	}
	if _, err := s.view.Shell(ctx, withProgram(f.Verify, s)); err != nil {
		return err
	}
	s.checks = append(s.checks, Check{"your command", true, "your command succeeds"})
	return nil
}

func withProgram(command string, s *state) string {
	quoted := quote.Command(rebuild.OutputOf(s.link))
	return strings.NewReplacer(`"{}"`, quoted, "'{}'", quoted, "{}", quoted).Replace(command)
}
