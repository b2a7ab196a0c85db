package fix

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// A made is a candidate in the form that has worked.
type made struct {
	candidate
	form change.Form
}

// A state is the project under some changes.
type state struct {
	view    *rebuild.View
	changes []made
	// before is the state that its last change was made to.
	before *state
	// compiles and links are what the build system has made of those. links is nil until their inputs exist.
	compiles rebuild.Compiles
	links    map[string]*stateLink
	// recompiles lists the compiles that differ from those of the state before it.
	recompiles []rebuild.Compile
	// stepSeconds has the time of each compile, where the build keeps it.
	stepSeconds map[string]float64
	diagnosis   *Diagnosis
	// candidates lists the changes that apply to it, once they have been asked for.
	candidates []candidate
	checks     []Check
	// slower, unless empty, names the kernels that need more of the GPU than in the state before.
	slower string
	// users names the other programs and shared libraries that have been built with its changes. unbuiltUsers counts
	// those that have not.
	users        []string
	unbuiltUsers int
	// rows is the command's, as they were before this state was kept.
	rows map[string]Change
}

// last is the change that made it of the state before.
func (s *state) last() made { return s.changes[len(s.changes)-1] }

// hasNewInputs reports whether something must be built before it can be linked.
func (s *state) hasNewInputs() bool { return len(s.recompiles) > 0 || !s.last().IsLinkFlag() }

var errNoEffect = errors.New("no command changes, since the build's own settings overrule it or do not work with it")

// generate adds a change to the best state, in the first of its forms under which the commands come out as meant.
// Failing that, it takes the form that comes nearest. It builds nothing.
func (f *Fix) generate(ctx context.Context, c candidate) (*state, error) {
	var nearest *state
	var firstFailure error
	for _, form := range c.Forms(f.forms, c.targets) {
		s, err := f.withForm(ctx, f.best, made{c, form})
		switch {
		case rebuild.IsFailure(err):
			firstFailure = cmp.Or(firstFailure, err)
			s.view.Discard()
		case err != nil && !errors.Is(err, errNoEffect):
			return nil, err
		case err != nil, nearest != nil && unmade(c, s) >= unmade(c, nearest):
			s.view.Discard()
		default:
			if nearest != nil {
				nearest.view.Discard()
			}
			nearest = s
		}
		if nearest != nil && unmade(c, nearest) == 0 {
			break
		}
	}
	if nearest == nil {
		return nil, cmp.Or(firstFailure, errNoEffect)
	}
	nearest.nameWhatChanged()
	return nearest, nil
}

// nameWhatChanged takes out of the last change's text the libraries that its form has left as they were.
func (s *state) nameWhatChanged() {
	c := &s.changes[len(s.changes)-1]
	if !c.Recompiles() || c.narrowed == nil || c.form.IsWide {
		return
	}
	for _, narrower := range c.narrowed(lists.Map(s.recompiles, func(of rebuild.Compile) string { return of.Target })) {
		c.text, c.Libraries = narrower.text, narrower.Libraries
	}
}

// describeForForms needs the model and the goals.
func (f *Fix) describeForForms() {
	p := f.Project
	f.forms = change.Project{System: p.System, IsWhole: p.IsWhole, Given: p.Given}
	f.forms.HasAll = p.IsWhole && len(p.Patterns) == 0
	f.forms.Targets = map[string]change.Definition{}
	for name, t := range f.model {
		f.forms.Targets[name] = t.Definition
	}
	for _, goal := range p.Goals {
		f.forms.Links = lists.AppendNew(f.forms.Links, f.targetOf(goal))
	}
	f.forms.Users = func(library string) []string {
		return lists.Where(f.model.Users([]string{library}), f.isGoal)
	}
}

// targetOf gives the name that the build files have for a link.
func (f *Fix) targetOf(link string) string { return cmp.Or(f.model.Named(link).Name, link) }

func (f *Fix) isGoal(target string) bool { return slices.Contains(f.forms.Links, target) }

// unmade counts the commands of a state that a change was meant to alter, and that lack it.
func unmade(c candidate, s *state) int {
	if c.IsLinkFlag() {
		return c.Unmade(lists.Map(s.all(), func(l *stateLink) string { return quote.Command(l.final().Args...) }))
	}
	var commands []string
	for _, compile := range s.compiles {
		if slices.Contains(c.targets, compile.Target) && (c.phase == final || compile.IsOfDevice()) {
			commands = append(commands, quote.Command(compile.Args...))
		}
	}
	return c.Unmade(commands)
}

const forWholeProject = " (whole project)"

// withForm generates the best state with a further change, and without those that this replaces. It begins with what
// has been built in some state. It gives errNoEffect where it can already tell that no command changes.
func (f *Fix) withForm(ctx context.Context, built *state, c made) (*state, error) {
	view, err := built.view.Fork(ctx)
	if err != nil {
		return nil, err
	}
	if c.form.IsWide && (!f.forms.HasAll || c.Recompiles()) {
		c.text += forWholeProject
	}
	s := &state{view: view, before: f.best, diagnosis: f.best.diagnosis, users: f.best.users}
	s.unbuiltUsers = f.best.unbuiltUsers
	s.changes = append(lists.Where(f.best.changes, func(kept made) bool { return !c.Replaces(kept.Change) }), c)
	setup, err := f.setup(s.changes)
	if err != nil {
		return s, err
	}
	without, _ := f.setup(s.changes[:len(s.changes)-1]) // their files have just been read
	if len(c.form.Edits) > 0 && maps.Equal(setup.Files, without.Files) {
		return s, errNoEffect
	}
	if err := view.Generate(ctx, setup); err != nil {
		return s, err
	}
	if s.compiles, err = view.Compiles(ctx); err != nil {
		return s, err
	}
	s.recompiles = s.compiles.ChangedSince(f.best.compiles)
	if c.Recompiles() && len(s.recompiles) == 0 {
		return s, errNoEffect
	} else if s.hasNewInputs() {
		return s, nil
	}
	return s, f.capture(ctx, s)
}

// altered names the targets whose code a state's last change alters.
func (s *state) altered() []string {
	targets := lists.Map(s.recompiles, func(c rebuild.Compile) string { return c.Target })
	if s.last().ID != change.NoWholeArchive && !s.last().IsLinkFlag() {
		targets = append(targets, s.last().targets...)
	}
	return lists.SortedSet(targets)
}

// readers gives a test for the links that hold the code which a state's last change alters.
func (f *Fix) readers(s *state) func(link string) bool {
	if !s.hasNewInputs() {
		return func(string) bool { return false }
	}
	targets := append(f.model.Users(s.altered()), s.altered()...)
	return func(link string) bool {
		return !f.Project.IsWhole || slices.Contains(targets, f.targetOf(link))
	}
}

// build makes the first links of the sample for a state that has new inputs, and then reads all.
func (f *Fix) build(ctx context.Context, s *state) error {
	if !s.hasNewInputs() {
		return nil
	}
	isReader := f.readers(s)
	readers := lists.Where(f.best.all(), func(l *stateLink) bool { return isReader(l.Target) })
	first := names(lists.First(f.sampled(readers), minSampled))
	if len(first) == 0 {
		return errNoEffect
	}
	if err := s.view.Make(ctx, first...); err != nil {
		return err
	}
	if err := f.capture(ctx, s); err != nil {
		return err
	}
	f.countBuilt(lists.Where(s.all(), func(l *stateLink) bool { return slices.Contains(first, l.Target) }))
	return nil
}

// capture reads the links of a changed state. It gives errNoEffect if they and the compiles are as they were.
func (f *Fix) capture(ctx context.Context, s *state) error {
	found, err := f.inspect(ctx, s.view, s.view.Links(), commands)
	if err != nil {
		return err
	}
	if err := found.leftOutOf(s.before); err != nil && !s.hasNewInputs() {
		return err
	}
	unread := lists.Where(s.before.all(), func(l *stateLink) bool {
		return !slices.ContainsFunc(found.Links, func(now linkFacts) bool { return now.Target == l.Target })
	})
	for _, l := range unread {
		found.Links = append(found.Links, l.linkFacts)
	}
	isReader, unreadNames := f.readers(s), names(unread)
	s.adopt(found.Links, func(name string) bool { return isReader(name) || slices.Contains(unreadNames, name) })
	for _, l := range unread {
		s.links[l.Target].isUnread = true
	}
	s.readSteps(ctx)
	var isOther bool
	for _, l := range s.links {
		before := s.before.links[l.Target]
		isOther = isOther || before == nil || !areAlike(l.Commands, before.Commands)
		// The first timed link of one target can stand for the build's, if no archive lies between its commands.
		if !s.hasNewInputs() && !f.Project.IsWhole && l.readsItsDeviceLinks() {
			l.isReady = true
		}
	}
	if !isOther && len(s.recompiles) == 0 {
		return errNoEffect
	}
	return nil
}

func (l *stateLink) readsItsDeviceLinks() bool {
	inputs := rebuild.InputsOf(l.final())
	return !slices.ContainsFunc(l.earlier(), func(c link.Command) bool {
		return !slices.Contains(inputs, rebuild.OutputOf(c))
	})
}

func (s *state) readSteps(ctx context.Context) {
	var own []link.Command
	for _, l := range s.links {
		own = append(own, l.Commands...)
	}
	s.stepSeconds = s.view.StepSeconds(ctx, own)
}

// announce says what a rebuild will cost.
func (f *Fix) announce(s *state) {
	needed := f.ofGoals(s.recompiles)
	seconds := f.best.compileSeconds(needed)
	if objects := show.Count(len(needed), "object"); seconds > 0 {
		f.Console.Log.Info().Msgf("That compiles %s again, which took %s in all", objects, show.Seconds(seconds))
	} else if len(needed) > 0 {
		f.Console.Log.Info().Msgf("That compiles %s again", objects)
	}
}

// diagnoseAgain surveys a state whose inputs are new, since other changes may apply to those.
func (f *Fix) diagnoseAgain(ctx context.Context, s *state) error {
	found, err := f.inspect(ctx, s.view, s.view.Links(), surveys)
	if err != nil {
		return err
	}
	s.diagnosis = found.Diagnosis
	f.timer.ledger.Add(bisect.Measurement{Seconds: s.diagnosis.Surveyed})
	for _, facts := range found.Links {
		if l := s.links[facts.Target]; l != nil {
			l.Guess = facts.Guess
		}
	}
	return nil
}
