package device

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// A Link is the device phase: all device links of one target. It implements phase.Linker.
type Link struct {
	steps     []*step
	inventory *inventory.Inventory
	libraries []*inventory.Library

	observed *phase.Observation
	pinned   *phase.Pinned
	unitOf   map[*inventory.Member]int
	dead     map[string]bool
	// companions lists, for each unit, those that it cannot link without.
	companions [][]int
}

// A step is one device-link command.
type step struct {
	number int
	line   *cmdline.Line
	probe  phase.Probe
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
func Open(commands []link.Command, probes []phase.Probe, v *inventory.Inventory, targets map[string]string) (*Link, error) {
	l := &Link{inventory: v}
	shelf := v.NewShelf(targets)
	for n, c := range commands {
		s := &step{number: n, line: cmdline.Parse(c), probe: probes[n], codes: map[*inventory.Member]*code{}}
		s.lto = s.line.Has(cmdline.DeviceLTO...)
		s.inputs = make([]inventory.Input, len(s.line.Items))
		for i, item := range s.line.Items {
			var path string
			if item.Role == cmdline.Path && !isDeviceRuntime(item) {
				path = c.Abs(item.Value)
			} else if item.Role == cmdline.Search {
				path = find(item.Value, s.probe.Search)
			}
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
func (l *Link) stageEach(dir string, choose func(s *step, dir string) ([]cmdline.Item, error)) (phase.Staged, error) {
	var staged phase.Staged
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
	timeFile     = "times.csv"
)

// Real stages the user's commands.
func (l *Link) Real(dir string) (phase.Staged, error) {
	return l.stageEach(dir, func(s *step, _ string) ([]cmdline.Item, error) { return s.line.Items, nil })
}

// Traced also has nvcc time each architecture.
func (l *Link) Traced(dir string) (phase.Staged, error) {
	return l.stageEach(dir, func(s *step, out string) ([]cmdline.Item, error) {
		if s.line.Program != cmdline.Nvcc {
			return s.line.Items, nil
		}
		items := slices.DeleteFunc(slices.Clone(s.line.Items), func(item cmdline.Item) bool { return item.Name == "-time" && item.Words[0].Via == "" })
		return append(items, cmdline.Option("--time", filepath.Join(out, timeFile))), nil
	})
}

// An output is what a device link made.
type output struct {
	// modules is nil where the output does not list them.
	modules map[string]bool
	// symbols is nil where the code cannot be read.
	symbols []fatbin.Symbol
}

var registered = regexp.MustCompile(`DEFINE_REGISTER_FUNC\((\w+)\)`)

func readOutput(path string) (output, error) {
	var out output
	data, err := os.ReadFile(path)
	if err != nil {
		return out, err
	}
	if list, err := os.ReadFile(filepath.Join(filepath.Dir(path), registerFile)); err == nil {
		out.modules = map[string]bool{}
		for _, m := range registered.FindAllSubmatch(list, -1) {
			out.modules[string(m[1])] = true
		}
	}
	if f, err := elf.NewFile(bytes.NewReader(data)); err == nil && f.Section(".nv_fatbin") != nil {
		out.modules = map[string]bool{}
		symbols, _ := f.Symbols() // a stripped object then lists no module, and fails Verify
		for _, s := range symbols {
			if module, ok := strings.CutPrefix(s.Name, inventory.RegisterPrefix); ok {
				out.modules[module] = true
			}
		}
		if data, err = f.Section(".nv_fatbin").Data(); err != nil {
			return out, err
		}
	}
	out.symbols = linkedSymbols(data)
	return out, nil
}

// linkedSymbols reads the first machine code in a cubin or fatbin, or returns nil.
func linkedSymbols(data []byte) []fatbin.Symbol {
	if module, err := fatbin.ReadCubin(data); err == nil {
		return module.Symbols
	}
	entries, _ := fatbin.Read(data)
	for _, e := range entries {
		if module, err := e.Module(); err == nil && e.Kind == fatbin.Cubin {
			return module.Symbols
		}
	}
	return nil
}

// Observe reads which modules the outputs register and what survived in them, and lists the
// symbols of the members that have only IR.
func (l *Link) Observe(staged phase.Staged, o *phase.Observation, ask phase.Asker) (err error) {
	if o.Listed, err = l.list(ask); err != nil {
		return err
	}
	l.useListing(o.Listed)
	loaded := map[*inventory.Member]bool{}
	survived := map[string]bool{}
	o.ArchSeconds = map[string]float64{}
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
		addArchTimes(filepath.Join(filepath.Dir(staged.Outputs[i]), timeFile), o.ArchSeconds)
	}
	for _, name := range slices.Sorted(maps.Keys(survived)) {
		if !survived[name] {
			o.Dead = append(o.Dead, name)
		}
	}
	o.Loaded = phase.Record(l.libraries, loaded)
	return nil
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
func (l *Link) clones(s *step, linked []fatbin.Symbol) []phase.Clone {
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
	var clones []phase.Clone
	index := map[phase.Clone]int{}
	for _, symbol := range linked {
		kernel, function, cut := strings.Cut(strings.TrimPrefix(symbol.Name, "$"), "$")
		owner, known := owners[kernel]
		if !cut || !known {
			continue
		}
		key := phase.Clone{Library: owner, Function: function}
		if _, ok := index[key]; !ok {
			index[key], clones = len(clones), append(clones, key)
		}
		clones[index[key]].Bytes += max(symbol.Size, 1)
		clones[index[key]].Copies++
	}
	return clones
}

func addArchTimes(path string, seconds map[string]float64) {
	text, _ := os.ReadFile(path) // bare nvlink writes none
	for line := range strings.Lines(string(text)) {
		if row, ok := cmdline.ParseTimeRow(line); ok && strings.HasPrefix(row.Arch, "sm_") {
			seconds[row.Arch] += row.Seconds
		}
	}
}
