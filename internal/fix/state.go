package fix

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A state is the project as it is built under some changes.
type state struct {
	view    *rebuild.View
	changes []candidate
	// link and compiles are the commands that the build system has made of those.
	link     *link.Link
	compiles string
	// compileSeconds has the time of each object, where the build keeps it.
	compileSeconds map[string]float64
	facts          *output.Facts
	checks         []Check
	// times holds all its relinks.
	times []float64
}

var errNoEffect = errors.New("no command changes, since the build's own settings overrule it or do not work with it")

// build makes the state of the best one with a further change, which replaces any that it excludes.
func (f *Fix) build(ctx context.Context, c candidate) (*state, error) {
	view, err := f.best.view.Fork(ctx)
	if err != nil {
		return nil, err
	}
	stays := func(kept candidate) bool { return !c.Excludes(kept.Change) }
	s := &state{view: view, changes: append(lists.Where(f.best.changes, stays), c)}
	if err := view.WriteSource(ctx, rebuild.TopFile, f.patched(s.changes)); err != nil {
		return s, err
	}
	if err := view.Configure(ctx); err != nil {
		return s, err
	}
	if _, err := view.Make(ctx, f.target); err != nil {
		return s, err
	}
	if err := f.read(ctx, s); err != nil {
		return s, err
	}
	if s.compiles == f.best.compiles && reflect.DeepEqual(s.link.Commands(), f.best.link.Commands()) {
		return s, errNoEffect
	}
	return s, nil
}

// read fills in a state that has been built.
func (f *Fix) read(ctx context.Context, s *state) (err error) {
	if s.link, err = s.view.Capture(ctx, f.target); err != nil {
		return err
	}
	if s.compiles, err = s.view.CompileCommands(ctx); err != nil {
		return err
	}
	s.compileSeconds = s.view.CompileSeconds(ctx)
	s.facts, err = s.view.Facts(ctx, s.link)
	return err
}

// check gives a Failure for a state whose program is not the original's. A kernel that needs more raises the price.
func (f *Fix) check(ctx context.Context, s *state, row *Change) error {
	var recompiled []string
	for _, c := range s.changes {
		recompiled = lists.AppendNew(recompiled, c.recompiled...)
	}
	hasLTO := slices.ContainsFunc(f.Link.Facts.Descriptions(), func(d *survey.Description) bool { return d.Mode != "" })
	hasFailed := func(c Check) bool { return !c.Passed }
	checks := output.Compare(f.original.facts, s.facts, len(recompiled) > 0 || hasLTO)
	switch worst := output.Worst(checks); {
	case worst.Severity > output.Slower:
		return &rebuild.Failure{Step: "it changes the program", Output: worst.Detail}
	case worst.Severity == output.Slower && row.Price == change.None && !slices.ContainsFunc(f.best.checks, hasFailed):
		row.Price = change.Speed
	}
	for _, c := range checks {
		s.checks = append(s.checks, Check{c.Name, c.Severity == output.Same, c.Detail})
	}
	if err := f.buildUsers(ctx, s, recompiled); err != nil {
		return err
	}
	return f.verify(ctx, s)
}

// buildUsers builds all else that holds the code of the targets which were compiled again.
func (f *Fix) buildUsers(ctx context.Context, s *state, recompiled []string) error {
	users := slices.DeleteFunc(f.model.Users(recompiled), func(name string) bool { return name == f.target })
	if len(users) == 0 {
		return nil
	}
	f.Console.Log.Info().Msgf("Building %s of those libraries", show.Count(len(users), "other user"))
	if _, err := s.view.Make(ctx, users...); err != nil {
		return err
	}
	s.checks = append(s.checks, Check{"other users", true, show.List(users) + " still built"})
	return nil
}

func (f *Fix) verify(ctx context.Context, s *state) error {
	if f.Verify == "" {
		return nil
	}
	if _, err := s.view.Shell(ctx, withProgram(f.Verify, s)); err != nil {
		return err
	}
	s.checks = append(s.checks, Check{"your command", true, "it succeeds"})
	return nil
}

func withProgram(command string, s *state) string {
	quoted := quote.Command(rebuild.OutputOf(s.link))
	return strings.NewReplacer(`"{}"`, quoted, "'{}'", quoted, "{}", quoted).Replace(command)
}
