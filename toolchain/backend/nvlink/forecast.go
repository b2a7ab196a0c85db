package nvlink

import (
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
	f.probe.Archs = survey.Archs(in.Probes)
	f.lto = cmdline.Parse(in.Commands[0]).Has(cmdline.DeviceLTO...)
	return f
}

func (f *forecaster) Mode() string {
	if f.lto {
		return fullLTO
	}
	return ""
}

func (*forecaster) Features() []survey.Feature { return features.Saved() }

func (f *forecaster) Facts(m *inventory.Member) survey.Member {
	c := f.codes[m]
	kernels := c.kernels(m, nil)
	q := quantities{code: c, archs: int64(len(f.probe.Archs)), kernels: kernels, read: m.Size}
	return survey.Member{
		Values: features.Values(q), Fingerprint: c.fingerprint(kernels), Content: stage.Fingerprint(c.content),
	}
}

func (f *forecaster) Forecast(in stage.Inputs) (libraries []stage.PredictedLibrary, err error) {
	set := in.Inventory.NewLibrarySet(in.Targets)
	inputs := make([][]inventory.Input, len(in.Commands))
	for n, c := range in.Commands {
		if inputs[n], err = addInputs(set, cmdline.Parse(c), in.Probes[n]); err != nil {
			return nil, err
		}
	}
	for _, lib := range stage.Predicted(set.Libraries, inputs...) {
		lib.Search = readRate * float64(unloadedBytes(lib.Library)) * float64(len(f.probe.Archs))
		// nvlink takes nothing from an archive that holds its own device link's output.
		isLinked := slices.ContainsFunc(lib.Members, func(m *inventory.Member) bool { return m.DeviceLink })
		for _, m := range lib.Members {
			if m.Device == nil || isLinked {
				continue
			}
			if f.codes[m] == nil {
				if f.codes[m], err = readCode(m, f.probe, f.lto); err != nil {
					return nil, err
				}
			}
			lib.Loaded = append(lib.Loaded, m)
		}
		libraries = append(libraries, lib)
	}
	return libraries, nil
}

func (f *forecaster) DeviceDeps(libraries [][]*inventory.Member) [][]int {
	return stage.NewDeviceGraph(libraries, f.inventory.Names, f.symbolsOf).Reach()
}

func (f *forecaster) Undefined(libraries []stage.PredictedLibrary) []string {
	return stage.UndefinedOnDevice(libraries, f.inventory.Names, f.symbolsOf)
}

func (f *forecaster) symbolsOf(m *inventory.Member) *stage.DeviceSymbols {
	return deviceSymbols(f.codes[m])
}

func (*forecaster) Prelink(line *cmdline.Line, owners []stage.Owner, _ string) (stage.Prelink, bool) {
	return stage.PrelinkDevice(line, owners, nil, nil), true
}
