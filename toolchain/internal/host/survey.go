package host

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// A Link is the host phase. It implements phase.Linker.
type Link struct {
	line      *cmdline.Line
	probe     phase.Probe
	inventory *inventory.Inventory
	libraries []*inventory.Library
	// inputs is parallel to line.Items.
	inputs []inventory.Input

	graph *graph
	// stubAll is set once a trial has needed a symbol that no member refers to.
	stubAll bool
	// pinning serialises the writing of archives that trials share.
	pinning sync.Mutex
}

// Open reads the command's inputs. It passes over those in pending, which do not
// exist yet.
func Open(c link.Command, probe phase.Probe, v *inventory.Inventory, targets map[string]string, pending []string) (*Link, error) {
	l := &Link{line: cmdline.Parse(c), probe: probe, inventory: v}
	shelf := v.NewShelf(targets)
	l.inputs = make([]inventory.Input, len(l.line.Items))
	for i, item := range l.line.Items {
		var path string
		switch item.Role {
		case cmdline.Path:
			path = c.Abs(item.Value)
		case cmdline.Search:
			path = find(item, c, probe.Search)
		default:
		}
		if path == "" || slices.Contains(pending, path) {
			continue
		}
		var err error
		if l.inputs[i], err = shelf.Add(item, path); err != nil {
			return nil, err
		}
	}
	l.libraries = shelf.Libraries
	inventory.Disambiguate(l.libraries)
	return l, nil
}

func (l *Link) collects() bool { return l.line.Enabled("-gc-sections", "-no-gc-sections") }

func (l *Link) staged(items []cmdline.Item, dir string) (phase.Staged, error) {
	// The output keeps its name, which a shared library may record, in a folder of its
	// own, where it cannot meet one of ours.
	out, name := filepath.Join(dir, "out"), filepath.Base(l.line.Output())
	if err := os.MkdirAll(out, 0o755); err != nil {
		return phase.Staged{}, err
	}
	c, err := cmdline.Shorten(l.line.Render(items, out, name), filepath.Join(dir, "link.rsp"))
	return phase.Staged{Commands: []link.Command{c}, Outputs: []string{filepath.Join(out, name)}}, err
}

// Real stages the user's command.
func (l *Link) Real(dir string) (phase.Staged, error) { return l.staged(l.line.Items, dir) }

// Traced stages the user's command so that the linker names the members that it loads.
func (l *Link) Traced(dir string) (phase.Staged, error) {
	items := slices.Clone(l.line.Items)
	if l.collects() {
		// What survived is read from the output's symbols.
		items = slices.DeleteFunc(items, func(item cmdline.Item) bool {
			return slices.Contains([]string{"-s", "-strip-all", "-discard-all", "-retain-symbols-file"}, item.Name) ||
				(item.Name == "-x" && item.Words[0].Via != "")
		})
	}
	// GNU ld names members only when asked twice. mold's trace names even those that it
	// does not load, so its map is read instead.
	trace := cmdline.Pass(cmdline.ToLinker, "--trace", "--trace")
	if l.probe.Linker == Mold {
		items = slices.DeleteFunc(items, func(item cmdline.Item) bool { return item.Name == "-Map" })
		trace = cmdline.Pass(cmdline.ToLinker, "--print-map")
	}
	staged, err := l.staged(append(items, trace), dir)
	staged.Stdout = filepath.Join(dir, "trace.txt")
	return staged, err
}

// Observe reads the trace and the output.
func (l *Link) Observe(staged phase.Staged, o *phase.Observation) error {
	loaded, doubtful, err := l.readTrace(staged.Stdout)
	if err != nil {
		return err
	}
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			loaded[m] = loaded[m] || lib.Forced
			// A link that was killed may not have finished its trace. gold and mold do not
			// name members that go to the LTO plugin, nor mold those that it collects.
			if o.Failure != "" || (m.IR > 0 && (l.probe.Linker == Gold || l.probe.Linker == Mold)) || (l.probe.Linker == Mold && l.collects()) {
				doubtful[m] = true
			}
		}
	}
	l.resolve(loaded, doubtful)
	phase.Record(o, l.libraries, loaded)
	if o.Failure != "" {
		return nil
	}
	o.ImageBytes = imageBytes(staged.Outputs[0])
	if !l.collects() {
		return nil
	}
	o.Live = make([]byte, len(l.inventory.Names)/8+1)
	return object.Defined(staged.Outputs[0], func(name string) {
		if n, ok := l.inventory.Number(name); ok {
			o.Live[n/8] |= 1 << (n % 8)
		}
	})
}

// imageBytes is 0 for an output that is no ELF file.
func imageBytes(path string) (size int64) {
	f, err := elf.Open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			size += int64(p.Memsz)
		}
	}
	return size
}

// resolve loads each doubtful member that defines a symbol which is needed and missing.
func (l *Link) resolve(loaded, doubtful map[*inventory.Member]bool) {
	defined := make([]bool, len(l.inventory.Names))
	offers := map[int32]*inventory.Member{}
	wanted := l.entryPoints()
	load := func(m *inventory.Member) {
		loaded[m] = true
		for _, s := range m.Defines {
			defined[s.Number] = true
		}
		for _, s := range m.Needs {
			if !s.Weak {
				wanted = append(wanted, s.Number)
			}
		}
	}
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if loaded[m] {
				load(m)
			} else if doubtful[m] {
				for _, s := range m.Defines {
					if offers[s.Number] == nil {
						offers[s.Number] = m
					}
				}
			}
		}
	}
	for i := 0; i < len(wanted); i++ {
		if m := offers[wanted[i]]; m != nil && !defined[wanted[i]] {
			load(m)
		}
	}
}

// entryPoints lists the symbols that the start-up files or the options refer to.
func (l *Link) entryPoints() []int32 {
	names := []string{"main", "_start"}
	for _, item := range l.line.Items {
		switch item.Name {
		case "-u", "-undefined", "-require-defined", "-e", "-entry", "-init", "-fini":
			names = append(names, item.Value)
		case "-wrap":
			names = append(names, item.Value, "__wrap_"+item.Value)
		case "-defsym":
			_, expression, _ := strings.Cut(item.Value, "=")
			names = append(names, strings.FieldsFunc(expression, func(r rune) bool { return strings.ContainsRune(" +-*/()", r) })...)
		}
	}
	var numbers []int32
	for _, name := range names {
		if n, ok := l.inventory.Number(name); ok {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
