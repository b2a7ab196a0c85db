package nvlink

import (
	"debug/elf"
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
}

// A step is one device-link command.
type step struct {
	number int
	line   *cmdline.Line
	probe  survey.Probe
	lto    bool
	inputs []inventory.Input
	// members lists those with device code, in the order of the command.
	members []*inventory.Member
	codes   map[*inventory.Member]*code
	// hostOnly says that a member with no device code is among the inputs, which makes nvlink
	// keep every kernel and variable. machine is that member's.
	hostOnly bool
	machine  object.Machine
	// keepAll says that the real link kept every kernel, launched or not.
	keepAll bool
}

// Open reads the commands' inputs.
func (Backend) Open(in stage.Inputs) (stage.Linker, error) {
	l := &Stage{inventory: in.Inventory}
	set := in.Inventory.NewLibrarySet(in.Targets)
	for n, c := range in.Commands {
		s := &step{number: n, line: cmdline.Parse(c), probe: in.Probes[n], codes: map[*inventory.Member]*code{}}
		s.lto = s.line.Has(cmdline.DeviceLTO...)
		var err error
		if s.inputs, err = addInputs(set, s.line, s.probe); err != nil {
			return nil, err
		}
		for _, input := range s.inputs {
			if err := s.read(input.File); err != nil {
				return nil, err
			}
		}
		l.steps = append(l.steps, s)
	}
	l.libraries = set.Libraries
	inventory.Disambiguate(l.libraries)
	return l, nil
}

// addInputs adds the files that a command names. It leaves out the device runtime, which nvcc adds to every link
// and which is therefore part of the fixed cost.
func addInputs(set *inventory.LibrarySet, line *cmdline.Line, probe survey.Probe) ([]inventory.Input, error) {
	return set.AddAll(line.Items, func(item cmdline.Item) string {
		switch {
		case item.Role == cmdline.Path && !isDeviceRuntime(item):
			return line.Command.Abs(item.Value)
		// Only -lNAME is followed, and only to an archive: nvlink ignores shared libraries.
		case item.Role == cmdline.Search && item.Value != "cudadevrt" && !strings.HasPrefix(item.Value, ":"):
			item.Static = true
			return cmdline.Find(item, line.Command, probe.Search)
		}
		return ""
	}, false)
}

// read notes the members of a file, which may be nil.
func (s *step) read(f *inventory.File) error {
	if f == nil {
		return nil
	}
	for _, m := range f.Members {
		if m.Device == nil {
			if m.Machine.Machine != elf.EM_NONE {
				s.hostOnly, s.machine = true, m.Machine
			}
			continue
		}
		if s.codes[m] != nil {
			continue
		}
		c, err := readCode(m, s.probe, s.lto)
		if err != nil {
			return err
		}
		s.codes[m] = c
		s.members = append(s.members, m)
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
			register := cmdline.Option("--register-link-binaries=" + filepath.Join(out, registerFile))
			items = append(slices.Clone(items), register)
		}
		if err := staged.Add(s.line, items, out, filepath.Base(s.line.Output()), out+".rsp"); err != nil {
			return staged, err
		}
	}
	return staged, nil
}

// StageReal stages the user's commands.
func (l *Stage) StageReal(dir string) (stage.Staged, error) {
	return l.stageEach(dir, func(s *step, _ string) ([]cmdline.Item, error) { return s.line.Items, nil })
}

// Observe reads which modules the outputs register and what survived in them, and lists the
// symbols of the members that have only IR.
func (l *Stage) Observe(staged stage.Staged, o *survey.Observation, runner stage.ProbeRunner) (err error) {
	if err := l.list(runner, o); err != nil {
		return err
	}
	l.useListing(o)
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
		s.noteSurvivors(out, survived)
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

// Foresee takes every member, and lets all code live.
func (l *Stage) Foresee(o *survey.Observation, runner *stage.ProbeRunner) (mayHold bool, err error) {
	if runner != nil {
		err = l.list(*runner, o)
	}
	loaded := map[*inventory.Member]bool{}
	for _, s := range l.steps {
		for _, m := range s.members {
			loaded[m] = true
		}
	}
	o.Loaded = stage.Record(l.libraries, loaded)
	return err == nil, err
}

// noteSurvivors records whether each kernel, and each function that another module calls,
// is in the output. LTO inlines live functions away, so there only kernels are judged.
func (s *step) noteSurvivors(out output, survived map[string]bool) {
	for _, m := range s.members {
		for _, symbol := range s.codes[m].Symbols {
			isCalledAcross := symbol.Class == fatbin.Function && !symbol.Defined
			if (symbol.Class == fatbin.Kernel && symbol.Defined) || (isCalledAcross && !s.lto) {
				survived[symbol.Name] = survived[symbol.Name] || !out.lacks(symbol.Name)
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
			// A kernel's host stub has the kernel's name, even where the code is opaque.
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
			index[key] = len(clones)
			clones = append(clones, key)
		}
		clones[index[key]].Bytes += max(symbol.Size, 1)
		clones[index[key]].Copies++
	}
	return clones
}

const name = "nvlink"

// Backend is nvlink's entry in the table of back ends.
type Backend struct{}

// Name is that of the linker.
func (Backend) Name() string { return name }

// Phase is the device link.
func (Backend) Phase() string { return link.Device }

// Can leaves out PicksMembers: a stub module covers the references between libraries, or those of one library.
func (Backend) Can() stage.Abilities { return stage.Abilities{FindsDeviceDeps: true} }

// Claims reports whether the flags are nvcc's own.
func (Backend) Claims(flags string) bool {
	return cmdline.IsNvccOption(cmdline.SplitResponse(flags, true))
}
