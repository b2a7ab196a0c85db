package fix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/proc"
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
	// files has the text of each build file that has been written in its view.
	files map[string][]byte
	// compiles and link are the commands that the build system has made of those. link is nil until its inputs exist.
	compiles rebuild.Compiles
	link     *link.Link
	// recompiles lists the compiles that differ from those of the state before it.
	recompiles []rebuild.Compile
	// stepSeconds has the time of each compile, where the build keeps it.
	stepSeconds map[string]float64
	diagnosis   *Diagnosis
	// candidates lists the changes that apply to it, once they have been asked for.
	candidates []candidate
	facts      *output.Facts
	checks     []Check
	// slower, unless empty, names the kernels that need more of the GPU than in the state before.
	slower string
	// users names the other programs and shared libraries that have been built with its changes.
	users []string
	stopwatch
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
	for _, form := range c.CMakeForms(f.forForms()) {
		if len(form) == 0 {
			continue
		}
		s, err := f.withForm(ctx, f.best, made{c, form})
		switch {
		case rebuild.IsFailure(err):
			firstFailure = cmp.Or(firstFailure, err)
			s.view.Discard()
		case err != nil:
			return nil, err
		case c.Recompiles() && len(s.recompiles) == 0, nearest != nil && unmade(c, s) >= unmade(c, nearest):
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
	return nearest, nil
}

func (f *Fix) forForms() change.Project {
	p := change.Project{Language: f.model.Named(f.target).Link.Language, Folders: map[string]string{}}
	for _, t := range f.model {
		folder := t.Paths.Source
		isGenerated := f.Project.Build != f.Project.Sources && proc.Within(f.Project.Build, f.Project.Sources) &&
			proc.Within(f.source(folder), f.Project.Build)
		if filepath.IsLocal(folder) && !isGenerated {
			p.Folders[t.Name] = folder
		}
	}
	return p
}

// unmade counts the commands of a state that a change was meant to alter, and that lack it.
func unmade(c candidate, s *state) int {
	var commands []string
	for _, compile := range s.compiles {
		isOfDevice := strings.Contains(compile.Command, " -x cu ")
		if slices.Contains(c.targets, compile.Target) && (isOfDevice || c.phase == final) {
			commands = append(commands, compile.Command)
		}
	}
	if c.IsLinkFlag() && s.link != nil {
		commands = append(commands, quote.Command(rebuild.Final(s.link).Args...))
	}
	return c.Unmade(commands)
}

const forWholeProject = " (whole project)"

// withForm generates the best state with a further change, and without those that this replaces. It begins with what
// has been built in some state.
func (f *Fix) withForm(ctx context.Context, built *state, c made) (*state, error) {
	view, err := built.view.Fork(ctx)
	if err != nil {
		return nil, err
	}
	if c.form[0].AfterProject {
		c.text += forWholeProject
	}
	s := &state{view: view, diagnosis: f.best.diagnosis, users: f.best.users}
	s.changes = append(lists.Where(f.best.changes, func(kept made) bool { return !c.Replaces(kept.Change) }), c)
	if s.files, err = f.patched(s.changes); err != nil {
		return s, err
	}
	for name, text := range s.files {
		was, isWritten := built.files[name]
		if !isWritten {
			was = f.sources[name]
		}
		if !bytes.Equal(text, was) {
			err = cmp.Or(err, view.WriteSource(ctx, name, text))
		}
	}
	if err := cmp.Or(err, view.Configure(ctx)); err != nil {
		return s, err
	}
	s.compiles, err = view.Compiles(ctx)
	s.recompiles = s.compiles.ChangedSince(f.best.compiles)
	return s, err
}

// build makes all inputs of a state's link, and reads that link. A change of link flags needs nothing built.
func (f *Fix) build(ctx context.Context, s *state) error {
	if s.hasNewInputs() {
		if _, err := s.view.Make(ctx, f.target); err != nil {
			return err
		}
	}
	if err := f.capture(ctx, s); err != nil {
		return err
	}
	if len(s.recompiles) == 0 && reflect.DeepEqual(s.link.Commands(), f.best.link.Commands()) {
		return errNoEffect
	}
	if !slices.Contains(f.touchedPhases(s), prelink) && s.phases[prelink] != nil {
		s.phases[prelink] = f.best.phases[prelink]
	}
	return nil
}

// touchedPhases leaves out a device link that is as it was.
func (f *Fix) touchedPhases(s *state) []string {
	if len(s.recompiles) == 0 && reflect.DeepEqual(rebuild.Earlier(s.link), rebuild.Earlier(f.best.link)) {
		return []string{final}
	}
	return bothSteps
}

// announce says what a rebuild will cost.
func (f *Fix) announce(s *state) {
	needed := f.ofTarget(s.recompiles)
	seconds := f.best.compileSeconds(needed)
	if objects := show.Count(len(needed), "object"); seconds > 0 {
		f.Console.Log.Info().Msgf("That compiles %s again, which took %s in all", objects, show.Seconds(seconds))
	} else if len(needed) > 0 {
		f.Console.Log.Info().Msgf("That compiles %s again", objects)
	}
}

// capture reads the link of a state whose inputs are built, and readies its stopwatch.
func (f *Fix) capture(ctx context.Context, s *state) (err error) {
	if s.link, err = s.view.Capture(ctx, f.target); err != nil {
		return err
	}
	s.stepSeconds = s.view.StepSeconds(ctx, f.target, s.link)
	commands := map[string][]link.Command{prelink: rebuild.Earlier(s.link), final: {rebuild.Final(s.link)}}
	device, host := s.diagnosis.phase(prelink).Seconds, s.diagnosis.phase(final).Seconds
	s.phases = map[string]*phaseTimes{prelink: {guess: device}, final: {guess: host}}
	if len(rebuild.Earlier(s.link)) == 0 {
		// Any device link runs inside the host's command.
		s.phases = map[string]*phaseTimes{final: {guess: device + host}}
	}
	s.relink = func(ctx context.Context, phase string, limit time.Duration, keeps bool) (bisect.Measurement, error) {
		return s.view.Relink(ctx, rebuild.Relink{Commands: commands[phase], Limit: limit, Keeps: keeps})
	}
	return nil
}

// diagnoseAgain surveys a state whose inputs are new, since other changes may apply to those.
func (f *Fix) diagnoseAgain(ctx context.Context, s *state) error {
	data, err := s.view.Self(ctx, "diagnose", f.target)
	if err != nil {
		return err
	}
	s.diagnosis = &Diagnosis{}
	if err := json.Unmarshal(data, s.diagnosis); err != nil {
		return err
	}
	for _, p := range s.diagnosis.Phases {
		f.timer.ledger.Add(bisect.Measurement{Seconds: p.Seconds})
		if times := s.phases[stepOf(p.Tool)]; times != nil {
			times.guess = p.Seconds
		}
	}
	return nil
}
