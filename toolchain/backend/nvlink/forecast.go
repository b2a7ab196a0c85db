package nvlink

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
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

func (f *forecaster) DeviceDeps(libraries [][]*inventory.Member) [][]int {
	symbolsOf := func(m *inventory.Member) *stage.DeviceSymbols { return deviceSymbols(f.codes[m]) }
	return stage.NewDeviceGraph(libraries, f.inventory.Names, symbolsOf).Companions()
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
