package offload

import (
	"debug/elf"
	"os"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

// An output is what a device link made.
type output struct {
	// archs lists those that it has code for.
	archs []string
	// functions is nil unless all of it is AMD's code, and can be read.
	functions   map[string]bool
	callsByName bool
}

func readOutput(path string) (out output, err error) {
	file, err := os.Open(path)
	if err != nil {
		return out, err
	}
	defer file.Close()
	f, err := elf.NewFile(file)
	if err != nil {
		return out, err
	}
	images, err := gpuimage.Linked(file)
	if err != nil {
		return out, err
	}
	out.functions, out.callsByName = map[string]bool{}, true
	for _, image := range images {
		out.archs = append(out.archs, image.Arch)
		module, unreadable := image.Module()
		if unreadable != nil || !gpuimage.IsAMD(image.Arch) {
			out.functions = nil
		}
		for i := 0; out.functions != nil && i < len(module.Functions); i++ {
			out.functions[module.Functions[i].Name] = true
		}
		out.callsByName = out.callsByName && image.CallsOnlyByName()
	}
	if section := f.Section(object.LinkedFatbin); section != nil {
		out.functions, out.callsByName = nil, false
		err = out.addFatbin(section)
	}
	out.archs = stage.Distinct(out.archs)
	return out, err
}

func (out *output) addFatbin(section *elf.Section) error {
	data, err := section.Data()
	if err != nil {
		return err
	}
	entries, err := fatbin.Read(data)
	for _, e := range entries {
		out.archs = append(out.archs, e.Target())
	}
	return err
}

// mayHave is false only for a function that is known to be absent.
func (out output) mayHave(function string) bool {
	return out.functions == nil || out.functions[function]
}
