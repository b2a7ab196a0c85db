package nvlink

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A forecaster implements stage.Forecaster. nvlink loads every member with relocatable device code.
type forecaster struct {
	inventory *inventory.Inventory
	// probe has the architectures of all of a stage's commands.
	probe survey.Probe
	lto   bool
	codes map[*inventory.Member]*code
}

// Forecaster begins a family with its first stage.
func (Backend) Forecaster(in stage.Inputs) stage.Forecaster {
	f := &forecaster{inventory: in.Inventory, probe: in.Probes[0], codes: map[*inventory.Member]*code{}}
	f.probe.Archs, f.lto = survey.Archs(in.Probes), cmdline.Parse(in.Commands[0]).Has(cmdline.DeviceLTO...)
	return f
}

func (f *forecaster) Mode() string {
	if f.lto {
		return wholeLTO
	}
	return ""
}

func (*forecaster) Features() []survey.Feature { return features.Saved() }

func (f *forecaster) Facts(m *inventory.Member) stage.Facts {
	c := f.codes[m]
	kernels := c.kernels(m, nil)
	q := quantities{code: c, archs: int64(len(f.probe.Archs)), kernels: kernels, read: m.Size}
	return stage.Facts{Values: features.Values(q), Fingerprint: c.fingerprint(kernels)}
}

func (f *forecaster) Forecast(in stage.Inputs) (libraries []stage.PredictedLibrary, err error) {
	shelf := in.Inventory.NewLibrarySet(in.Targets)
	places := map[*inventory.Library][]stage.Place{}
	for n, c := range in.Commands {
		for i, item := range cmdline.Parse(c).Items {
			path := inputPath(item, c, in.Probes[n])
			if path == "" {
				continue
			}
			input, err := shelf.Add(item, path)
			if err != nil {
				return nil, err
			}
			places[input.Library] = append(places[input.Library], stage.Place{Command: n, Item: i})
		}
	}
	for _, lib := range shelf.Libraries {
		foreseen := stage.PredictedLibrary{Library: lib, Places: places[lib]}
		foreseen.Search = readRate * float64(unloadedBytes(lib)) * float64(len(f.probe.Archs))
		// An archive that has its own device link is done with.
		isLinked := slices.ContainsFunc(lib.Members, func(m *inventory.Member) bool { return m.DeviceLink })
		for _, m := range lib.Members {
			if m.Device == nil || isLinked {
				continue
			}
			if f.codes[m] == nil {
				if f.codes[m], err = readCode(m, f.probe, f.lto); err != nil {
					return nil, fmt.Errorf("reading %s: %w", m.Name, err)
				}
			}
			foreseen.Loaded = append(foreseen.Loaded, m)
		}
		libraries = append(libraries, foreseen)
	}
	return libraries, nil
}

// DeviceDeps lists the libraries whose device symbols each one uses. Those between which a call through a pointer may
// cross use each other, and so does one whose code cannot be read with all the rest.
func (f *forecaster) DeviceDeps(libraries [][]*inventory.Member) [][]int {
	definers := map[string][]int{}
	variables := map[string]bool{}
	var pointed, pointing, closed, all []int
	each := func(visit func(u int, m *inventory.Member)) {
		for u, members := range libraries {
			for _, m := range members {
				visit(u, m)
			}
		}
	}
	each(func(u int, m *inventory.Member) {
		if all = withLibrary(all, u); f.codes[m].closed() {
			closed = withLibrary(closed, u)
		}
		for _, symbol := range f.codes[m].Symbols {
			if symbol.Defined && !symbol.Local {
				definers[symbol.Name] = withLibrary(definers[symbol.Name], u)
				variables[symbol.Name] = symbol.Class == fatbin.Global || symbol.Class == fatbin.Constant
			}
			if symbol.AddressTaken {
				pointed = withLibrary(pointed, u)
			}
			if symbol.CallsIndirectly {
				pointing = withLibrary(pointing, u)
			}
		}
	})
	ties := make([][]int, len(libraries))
	use := func(u int, name string) {
		if !slices.Contains(definers[name], u) {
			ties[u] = append(ties[u], definers[name]...)
		}
	}
	each(func(u int, m *inventory.Member) {
		for _, symbol := range f.codes[m].Symbols {
			if !symbol.Defined {
				use(u, symbol.Name)
			}
		}
		// Host code can name another member's device variable only under separate compilation.
		for _, need := range m.Needs {
			if name := f.inventory.Names[need.Number]; variables[name] {
				use(u, name)
			}
		}
	})
	for _, pair := range [][2][]int{{pointing, pointed}, {pointed, pointing}, {closed, all}} {
		for _, u := range pair[0] {
			ties[u] = append(ties[u], pair[1]...)
		}
	}
	for u := range ties {
		others := slices.DeleteFunc(ties[u], func(other int) bool { return other == u })
		ties[u] = slices.Clone(slices.Compact(slices.Sorted(slices.Values(others))))
	}
	return ties
}

// Prelink gives the libraries a device link of their own, and takes them off the consumer's.
func (*forecaster) Prelink(line *cmdline.Line, owners []stage.Owner, _ string) (stage.Prelink, bool) {
	a := stage.Prelink{Output: "linked-ahead.o"}
	for i, item := range line.Items {
		if owners[i] == stage.Moved || owners[i] == stage.NoLibrary {
			a.Once = append(a.Once, item)
		}
		if owners[i] != stage.Moved {
			a.Consumer = append(a.Consumer, item)
		}
	}
	return a, true
}
