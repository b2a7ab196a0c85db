package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/capture"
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

var sharedLibrary = regexp.MustCompile(`\.so(?:\.\d+)*$`)

// readFacts reads a link's output, after the shared libraries that a state's changes have split off it.
func (f *Fix) readFacts(ctx context.Context, s *state, l *stateLink) (err error) {
	if l.facts != nil {
		return nil
	}
	var paths []string
	if original := f.original.links[l.Target]; original != l {
		wasRead := lists.Map(rebuild.InputsOf(original.final()), filepath.Base)
		paths = lists.Where(rebuild.InputsOf(l.final()), func(path string) bool {
			return sharedLibrary.MatchString(path) && !slices.Contains(wasRead, filepath.Base(path))
		})
	}
	l.facts, err = s.view.Facts(ctx, append(lists.AppendNew(nil, paths...), l.output())...)
	return err
}

// checkLink makes a link's output, unless the view has it, and checks that.
func (f *Fix) checkLink(ctx context.Context, s *state, l *stateLink) error {
	if err := f.ready(ctx, s, l); err != nil {
		return err
	}
	if !l.isMade && l.facts == nil {
		if _, err := f.timer.link(ctx, &l.stopwatch, bothSteps, 0, true); err != nil {
			return err
		}
		if rebuild.HasCache(l.final()) {
			l.phases[final].samples = nil
		}
	}
	return f.checkOutput(ctx, s, l)
}

// checkOutput gives a Failure for a link whose output, which the view has, is not the original's.
func (f *Fix) checkOutput(ctx context.Context, s *state, l *stateLink) error {
	original := f.original.links[l.Target]
	if original == nil || l.facts != nil {
		return nil // one that is new is checked with each link that reads it
	}
	if err := cmp.Or(f.readFacts(ctx, f.original, original), f.readFacts(ctx, s, l)); err != nil {
		return err
	}
	whole := compareOutputs(f.original, s, l.Target)
	// The state before shows what this change does, and more can be compared with it than with the original.
	step := whole
	if s.before.links[l.Target].facts != nil {
		step = compareOutputs(s.before, s, l.Target)
	}
	for _, check := range slices.Concat(step, whole) {
		isItsPrice := slices.ContainsFunc(s.changes, func(c made) bool { return failsAsItsPrice[c.ID] == check.Name })
		if check.Severity == output.Broken || check.Severity == output.Altered && !isItsPrice {
			l.facts = nil
			return rejection(s, map[bool]string{false: "the program", true: l.Target}[f.Project.IsWhole], check)
		}
	}
	if slower := lists.Find(step, func(c output.Check) bool { return c.Severity == output.Slower }); slower != nil {
		s.slower = slower.Detail
	}
	for _, c := range whole {
		s.note(Check{c.Name, c.Severity == output.Same, c.Detail})
	}
	return nil
}

// note keeps one check of each name: the first that has failed, or else the first.
func (s *state) note(c Check) {
	if known := lists.Find(s.checks, func(other Check) bool { return other.Name == c.Name }); known == nil {
		s.checks = append(s.checks, c)
	} else if known.Passed && !c.Passed {
		*known = c
	}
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

func compareOutputs(before, after *state, name string) []output.Check {
	isRecompiled := before.diagnosis.phase(final).Mode != "" || len(after.compiles.ChangedSince(before.compiles)) > 0
	return output.Compare(before.links[name].facts, after.links[name].facts, isRecompiled)
}

// checkBuild has the build system make the target and the other users of what has changed, and runs the user's command.
// It is the costly part of the checks, so only a change that saves something gets it.
func (f *Fix) checkBuild(ctx context.Context, s *state, isToBeKept bool) error {
	if f.Project.IsWhole {
		if err := f.checkOthers(ctx, s, isToBeKept); err != nil {
			return err
		}
	}
	// The first link of the sample stands for all, unless the user's command needs them.
	toMake := lists.First(f.sampled(s.touched()), 1)
	runsCommand := f.Verify != "" && (isToBeKept || !f.Project.IsWhole)
	if runsCommand {
		toMake = s.all()
	}
	if toMake = lists.Where(toMake, func(l *stateLink) bool { return !l.isMade }); isToBeKept || runsCommand {
		if err := f.make(ctx, s, toMake); err != nil {
			return err
		}
	}
	if runsCommand && f.Project.IsWhole {
		f.forVerify += estimateOf(toMake, bothSteps...).Value
	}
	// Debug information binds nothing, so its users can wait until such a change is asked for.
	isOfDebugging := s.last().ID == change.SplitDebug || s.last().Price() == change.Debugging
	if isToBeKept || !isOfDebugging && !f.Project.IsWhole {
		if err := f.buildUsers(ctx, s); err != nil {
			return err
		}
	}
	if len(s.users) > 0 && s.unbuiltUsers > 0 {
		const some = "of the other users of that code, %s still build, and %d that you have not built were not tried"
		s.note(Check{"other users", true, fmt.Sprintf(some, briefly(s.users), s.unbuiltUsers)})
	} else if len(s.users) > 0 {
		s.note(Check{"other users", true, "the other users of that code still build: " + briefly(s.users)})
	}
	if !runsCommand {
		return nil
	}
	return f.verify(ctx, s)
}

// buildUsers builds all else that holds the code of the targets which the last change has altered.
func (f *Fix) buildUsers(ctx context.Context, s *state) error {
	users, leftOut, err := s.view.Users(ctx, f.model, s.altered())
	s.unbuiltUsers = max(s.unbuiltUsers, leftOut)
	users = lists.Where(users, func(name string) bool {
		isTwin := s.last().ID == change.MakeShared && name == s.last().targets[0]+"_shared"
		return !f.isGoal(name) && !f.isBroken[name] && !isTwin
	})
	if err != nil || len(users) == 0 {
		return err
	}
	f.Console.Log.Info().Msgf("Building %s of that code", show.Count(len(users), "other user"))
	if err = s.view.Make(ctx, users...); rebuild.IsFailure(err) {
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
		path := f.model.Named(user).Output
		before, _ := f.original.view.Facts(ctx, f.original.view.Place(path))
		if before == nil {
			continue
		}
		after, err := s.view.Facts(ctx, s.view.Place(path))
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
		err := s.view.Make(ctx, user)
		failure, isFailure := errors.AsType[*rebuild.Failure](err)
		if err == nil {
			built = append(built, user)
			continue
		} else if !isFailure {
			return nil, err
		}
		if unchanged.Make(ctx, user) == nil {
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
	links := s.all()
	if !strings.Contains(f.Verify, Program) {
		links = links[:1]
	} else if f.Project.IsWhole {
		links = lists.Where(links, func(l *stateLink) bool { return l.Kind == capture.Program })
	}
	for _, l := range links {
		if _, err := s.view.Shell(ctx, withProgram(f.Verify, l)); err != nil {
			return err
		}
	}
	detail := "your command succeeds"
	if f.Project.System == change.Commands {
		detail += ", though with any shared library as you have built it"
	}
	if len(links) > 0 {
		s.note(Check{"your command", true, detail})
	}
	return nil
}

// Program stands for a link's output in the user's commands.
const Program = "{}"

func withProgram(command string, l *stateLink) string {
	quoted := quote.Command(l.output())
	return strings.NewReplacer(`"{}"`, quoted, "'{}'", quoted, Program, quoted).Replace(command)
}
