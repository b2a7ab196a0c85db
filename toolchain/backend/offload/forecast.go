package offload

import (
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A forecaster implements stage.Forecaster. It takes every member that has code for the command's architectures.
type forecaster struct {
	command
	inventory *inventory.Inventory
	codes     codeMap
	// firsts has every loaded member, and marks the first of each file.
	firsts map[*inventory.Member]bool
}

// Forecaster begins a family with its first stage.
func (Backend) Forecaster(in stage.Inputs) stage.Forecaster {
	return &forecaster{
		command: newCommand(in.Commands[0], in.Probes[0]), inventory: in.Inventory,
		codes: codeMap{}, firsts: map[*inventory.Member]bool{},
	}
}

// Mode goes by the command, since no input has been read.
func (f *forecaster) Mode() string {
	switch {
	case f.driver.Kind == watched:
		return deviceLTO
	case f.line.Has("-hip-link") || f.driver.Kind == bundler:
		return gpuimage.HIP + " " + deviceLTO
	case allAMD(f.probe.Archs) || f.line.Has("-foffload-lto"):
		return deviceLTO
	}
	return ""
}

func (*forecaster) Features() []survey.Feature { return features.Saved() }

func (f *forecaster) Facts(m *inventory.Member) survey.Member {
	return f.facts(m, f.codes[m], f.probe.Archs, f.firsts[m], 0)
}

func (f *forecaster) Forecast(in stage.Inputs) (libraries []stage.PredictedLibrary, err error) {
	c := newCommand(in.Commands[0], in.Probes[0])
	inputs, named, err := c.readInputs(in, f.codes)
	for _, lib := range stage.Predicted(named, inputs) {
		for _, m := range lib.Members {
			if own := f.codes[m]; own != nil && own.linked(f.probe.Archs) > 0 {
				f.firsts[m] = len(lib.Loaded) == 0 || lib.File == nil
				lib.Loaded = append(lib.Loaded, m)
			} else {
				lib.Search += readRate * float64(m.Size)
			}
		}
		if len(lib.Loaded) == 0 && c.driver.Kind == bundler {
			lib.Search += unbundleRate * float64(len(f.probe.Archs))
		}
		libraries = append(libraries, lib)
	}
	return libraries, err
}

// DeviceDeps knows nothing of calls through pointers. The advice says so.
func (f *forecaster) DeviceDeps(libraries [][]*inventory.Member) [][]int {
	return stage.NewDeviceGraph(libraries, f.inventory.Names, f.symbolsOf).Reach()
}

func (f *forecaster) Undefined(libraries []stage.PredictedLibrary) []string {
	return stage.UndefinedOnDevice(libraries, f.inventory.Names, f.symbolsOf)
}

func (f *forecaster) symbolsOf(m *inventory.Member) *stage.DeviceSymbols {
	if _, loaded := f.firsts[m]; !loaded {
		return nil
	}
	return f.codes[m].deviceSymbols()
}

// Prelink loads the libraries as a shared library would.
func (f *forecaster) Prelink(line *cmdline.Line, owners []stage.Owner, _ string) (stage.Prelink, bool) {
	before, after := []cmdline.Item{toLinker("--whole-archive")}, []cmdline.Item{toLinker("--no-whole-archive")}
	return stage.PrelinkDevice(line, owners, before, after), f.driver.Kind != watched
}
