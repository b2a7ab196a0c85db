package nvlink

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Stage is all device links of one target. It implements stage.Linker.
type Stage struct {
	steps     []*step
	inventory *inventory.Inventory
	libraries []*inventory.Library

	observed  *survey.Observation
	pinned    *stage.Pinned
	libraryOf map[*inventory.Member]int
	dead      map[string]bool
	// companions lists, for each library, those that it cannot link without.
	companions [][]int
}

// A step is one device-link command.
type step struct {
	number int
	line   *cmdline.Line
	probe  survey.Probe
	lto    bool
	// inputs is parallel to line.Items.
	inputs []inventory.Input
	// members lists those with device code, in the order of the command.
	members []*inventory.Member
	codes   map[*inventory.Member]*code
	// plain says that a member with no device code is among the inputs, which makes nvlink
	// keep every kernel and variable. machine is that member's.
	plain   bool
	machine object.Machine
	// keepAll says that the real link kept every kernel, launched or not.
	keepAll bool
}

// Open reads the commands' inputs.
func (Backend) Open(in stage.Inputs) (stage.Linker, error) {
	l := &Stage{inventory: in.Inventory}
	shelf := in.Inventory.NewLibrarySet(in.Targets)
	for n, c := range in.Commands {
		s := &step{number: n, line: cmdline.Parse(c), probe: in.Probes[n], codes: map[*inventory.Member]*code{}}
		s.lto = s.line.Has(cmdline.DeviceLTO...)
		s.inputs = make([]inventory.Input, len(s.line.Items))
		for i, item := range s.line.Items {
			path := inputPath(item, c, s.probe)
			if path == "" {
				continue
			}
			var err error
			if s.inputs[i], err = shelf.Add(item, path); err == nil && s.inputs[i].File != nil {
				err = s.read(s.inputs[i].File)
			}
			if err != nil {
				return nil, err
			}
		}
		l.steps = append(l.steps, s)
	}
	l.libraries = shelf.Libraries
	inventory.Disambiguate(l.libraries)
	return l, nil
}

// inputPath is the file that an item names, or "".
func inputPath(item cmdline.Item, c link.Command, probe survey.Probe) string {
	switch {
	case item.Role == cmdline.Path && !isDeviceRuntime(item):
		return c.Abs(item.Value)
	case item.Role == cmdline.Search:
		return find(item.Value, probe.Search)
	}
	return ""
}

func (s *step) read(f *inventory.File) error {
	for _, m := range f.Members {
		if m.Device == nil {
			if m.Machine.Machine != elf.EM_NONE {
				s.plain, s.machine = true, m.Machine
			}
			continue
		}
		if s.codes[m] != nil {
			continue
		}
		c, err := readCode(m, s.probe, s.lto)
		if err != nil {
			return fmt.Errorf("reading %s: %w", m.Name, err)
		}
		s.codes[m], s.members = c, append(s.members, m)
	}
	return nil
}

// stageEach stages every step with the items that choose gives it.
func (l *Stage) stageEach(dir string, choose func(s *step, dir string) ([]cmdline.Item, error)) (stage.Staged, error) {
	var staged stage.Staged
	for _, s := range l.steps {
		out := filepath.Join(dir, "device-"+strconv.Itoa(s.number))
		if err := os.MkdirAll(out, 0o755); err != nil {
			return staged, err
		}
		items, err := choose(s, out)
		if err != nil {
			return staged, err
		}
		if s.line.Program == cmdline.Nvlink && !s.line.Has("-register-link-binaries") {
			items = append(slices.Clone(items), cmdline.Option("--register-link-binaries="+filepath.Join(out, registerFile)))
		}
		name := filepath.Base(s.line.Output())
		c, err := cmdline.Shorten(s.line.Render(items, out, name), out+".rsp")
		if err != nil {
			return staged, err
		}
		staged.Commands, staged.Outputs = append(staged.Commands, c), append(staged.Outputs, filepath.Join(out, name))
	}
	return staged, nil
}

const (
	// registerFile is where cmdline sends nvlink's list of modules.
	registerFile = "side-register-link-binaries"
)

// StageReal stages the user's commands.
func (l *Stage) StageReal(dir string) (stage.Staged, error) {
	return l.stageEach(dir, func(s *step, _ string) ([]cmdline.Item, error) { return s.line.Items, nil })
}

// Observe reads which modules the outputs register and what survived in them, and lists the
// symbols of the members that have only IR.
func (l *Stage) Observe(staged stage.Staged, o *survey.Observation, ask stage.ProbeRunner) (err error) {
	if o.Listed, err = l.list(ask); err != nil {
		return err
	}
	l.useListing(o.Listed)
	loaded := map[*inventory.Member]bool{}
	survived := map[string]bool{}
	for i, s := range l.steps {
		var out output
		if o.Failure == "" {
			if out, err = readOutput(staged.Outputs[i]); err != nil {
				return err
			}
		}
		for _, m := range s.members {
			loaded[m] = loaded[m] || out.modules == nil || out.modules[m.Device.Module]
		}
		s.noteSurvivors(out.symbols, survived)
		o.Clones = append(o.Clones, l.clones(s, out.symbols)...)
	}
	for _, name := range slices.Sorted(maps.Keys(survived)) {
		if !survived[name] {
			o.Dead = append(o.Dead, name)
		}
	}
	o.Loaded = stage.Record(l.libraries, loaded)
	o.Timing, err = readTiming(staged, o)
	return err
}

// noteSurvivors records whether each kernel, and each function that another module calls,
// is in the output. LTO inlines live functions away, so there only kernels are judged.
func (s *step) noteSurvivors(linked []fatbin.Symbol, survived map[string]bool) {
	present := make(map[string]bool, len(linked))
	for _, symbol := range linked {
		present[symbol.Name] = true
	}
	for _, m := range s.members {
		for _, symbol := range s.codes[m].Symbols {
			if (symbol.Class == fatbin.Kernel && symbol.Defined) || (symbol.Class == fatbin.Function && !symbol.Defined && !s.lto) {
				survived[symbol.Name] = survived[symbol.Name] || present[symbol.Name] || linked == nil
			}
		}
	}
}

// clones sums the symbols named $kernel$function, by the kernel's library.
func (l *Stage) clones(s *step, linked []fatbin.Symbol) []survey.Clone {
	if !s.lto {
		return nil
	}
	owners := map[string]int{}
	for i, lib := range l.libraries {
		for _, m := range lib.Members {
			if s.codes[m] == nil {
				continue
			}
			// A kernel's host stub has the kernel's name, even where the code is closed.
			for _, symbol := range m.Defines {
				owners[l.inventory.Names[symbol.Number]] = i
			}
			for _, symbol := range s.codes[m].Symbols {
				if symbol.Class == fatbin.Kernel && symbol.Defined {
					owners[symbol.Name] = i
				}
			}
		}
	}
	var clones []survey.Clone
	index := map[survey.Clone]int{}
	for _, symbol := range linked {
		kernel, function, cut := strings.Cut(strings.TrimPrefix(symbol.Name, "$"), "$")
		owner, known := owners[kernel]
		if !cut || !known {
			continue
		}
		key := survey.Clone{Library: owner, Function: function}
		if _, ok := index[key]; !ok {
			index[key], clones = len(clones), append(clones, key)
		}
		clones[index[key]].Bytes += max(symbol.Size, 1)
		clones[index[key]].Copies++
	}
	return clones
}
