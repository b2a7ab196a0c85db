package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An openStage is one stage of the link with its back end.
type openStage struct {
	link.Stage
	// probes has one for each of its commands.
	probes  []survey.Probe
	backend backend.Backend
	// kept maps each of its outputs that a later stage reads, and that the build has not made, to its
	// place under Keep.
	kept map[string]string
	// linker is nil once it has been pinned. observed is the survey that it has made, if any.
	linker    stage.Linker
	observed  *survey.Observation
	reference reference
	running   runningSurvey
	// foreseen is nil unless the tools have been asked about it before its survey ended.
	foreseen *survey.Observation
}

// openStages gives each stage its probes and its back end, and reads its inputs.
func (w *Workbench) openStages() error {
	stages, probes := w.Link.Stages(), w.Probes
	for i, one := range stages {
		s := &openStage{Stage: one, probes: probes[:len(one.Commands)], kept: w.unmade(one, stages[i+1:])}
		probes = probes[len(one.Commands):]
		s.backend = backend.Of(s.probes[0].Linker)
		pending := slices.Collect(maps.Keys(w.keptObjects()))
		linker, err := s.backend.Open(w.inputs(s, s.Commands, pending))
		if err != nil {
			return err
		}
		// A linker that passed over pending inputs served only the digest. It is opened again once they exist.
		if len(pending) == 0 {
			s.linker = linker
		}
		w.stages = append(w.stages, s)
	}
	return nil
}

func (w *Workbench) inputs(s *openStage, commands []link.Command, pending []string) stage.Inputs {
	return stage.Inputs{
		Commands: commands, Probes: s.probes, Inventory: w.inventory, Targets: w.Link.Targets, Pending: pending,
	}
}

// unmade finds a place under Keep for each output of a stage that does not exist, and that a later one reads.
func (w *Workbench) unmade(s link.Stage, later []link.Stage) map[string]string {
	kept := map[string]string{}
	for i, c := range s.Commands {
		output := cmdline.Parse(c).Output()
		_, missing := os.Stat(output)
		readsIt := func(reader link.Command) bool { return slices.Contains(cmdline.Parse(reader).Inputs(), output) }
		hasReader := func(l link.Stage) bool { return slices.ContainsFunc(l.Commands, readsIt) }
		if missing != nil && slices.ContainsFunc(later, hasReader) {
			kept[output] = filepath.Join(w.options.Keep, fmt.Sprintf("%s-link-%d.o", s.Phase, i))
		}
	}
	return kept
}

// keptObjects joins the kept outputs of all stages.
func (w *Workbench) keptObjects() map[string]string {
	all := map[string]string{}
	for _, s := range w.stages {
		maps.Copy(all, s.kept)
	}
	return all
}

// Phases names the link's phases in the order in which they run and must be surveyed.
func (w *Workbench) Phases() (names []string) {
	for _, s := range w.stages {
		names = append(names, s.Phase)
	}
	return names
}

func (w *Workbench) stage(phase string) (*openStage, error) {
	i := slices.Index(w.Phases(), phase)
	if i < 0 {
		return nil, fmt.Errorf("the link has no %s phase", phase)
	}
	return w.stages[i], nil
}

// WaitsFor names an earlier phase whose output a phase needs, and which has not made it. It is empty
// if the phase can be surveyed.
func (w *Workbench) WaitsFor(phase string) string {
	for _, earlier := range w.stages[:max(slices.Index(w.Phases(), phase), 0)] {
		for _, kept := range earlier.kept {
			if _, err := os.Stat(kept); err != nil {
				return earlier.Phase
			}
		}
	}
	return ""
}

// keep copies the surveyed stage's outputs that a later one needs.
func (s *openStage) keep(staged stage.Staged) error {
	for i, c := range s.Commands {
		kept, needed := s.kept[cmdline.Parse(c).Output()]
		if !needed {
			continue
		}
		data, err := os.ReadFile(staged.Outputs[i])
		if err != nil {
			return err
		}
		if err := os.WriteFile(kept, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// reopen reads a stage again, with the objects that earlier surveys have made where the build has none.
func (w *Workbench) reopen(s *openStage) (stage.Linker, error) {
	return s.backend.Open(w.inputs(s, w.withKept(s), nil))
}

// withKept gives a stage's commands with the objects under Keep in place of those that the build lacks.
func (w *Workbench) withKept(s *openStage) []link.Command {
	objects := w.keptObjects()
	maps.DeleteFunc(objects, func(output, _ string) bool { return s.kept[output] != "" })
	commands := make([]link.Command, len(s.Commands))
	for i, c := range s.Commands {
		args := slices.Clone(c.Args)
		for at := 0; at < len(args) && len(objects) > 0; at++ {
			args[at] = cmp.Or(objects[c.Abs(args[at])], args[at])
		}
		commands[i] = c.With(args...)
	}
	return commands
}

// linkerToSurvey returns a linker that has made no survey yet. The stage keeps it for Pin.
func (w *Workbench) linkerToSurvey(s *openStage, o *survey.Observation) (_ stage.Linker, err error) {
	if s.linker == nil || s.observed != nil {
		s.linker, err = w.reopen(s)
	}
	s.observed = o
	return s.linker, err
}

// linkerToPin returns a linker that no other Phase has, and that knows no other survey than o.
func (w *Workbench) linkerToPin(s *openStage, o *survey.Observation) (stage.Linker, error) {
	linker := s.linker
	if linker == nil || (s.observed != nil && s.observed != o) {
		return w.reopen(s)
	}
	s.linker = nil
	return linker, nil
}
