package offload

import (
	"debug/elf"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Observe reads from the output which architectures and members were linked, and what was compiled by itself.
func (l *Stage) Observe(staged stage.Staged, o *survey.Observation, _ stage.ProbeRunner) error {
	o.Offload = &survey.Offloaded{Archs: l.predictedArchs()}
	var out output
	isTaken := func(*inventory.Member) bool { return true }
	var err error
	switch {
	case o.Failure != "":
	case l.driver.Kind == watched:
		var taken map[*inventory.Member]bool
		taken, err = l.takenByHost(staged.Outputs[0])
		isTaken = func(m *inventory.Member) bool { return taken[m] }
	default:
		out, err = readOutput(staged.Outputs[0])
		o.Offload.Archs, o.Offload.CallsByName = out.archs, out.callsByName
		isTaken = func(m *inventory.Member) bool { return out.holds(l.codes[m]) }
	}
	if err != nil {
		return err
	}
	loaded := map[*inventory.Member]bool{}
	var members []*inventory.Member
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if c := l.codes[m]; c != nil && c.linked(o.Offload.Archs) > 0 && isTaken(m) {
				loaded[m] = true
				members = append(members, m)
				o.Dead = append(o.Dead, slices.DeleteFunc(c.kernels(), out.mayHave)...)
			}
		}
	}
	o.Loaded = stage.Record(l.libraries, loaded)
	o.Offload.Roots = l.calledAcross(members, out)
	return l.readTrace(staged, o, members, out)
}

// Foresee takes every member. That is good only for a ranking: the output must show what lives.
func (l *Stage) Foresee(o *survey.Observation, _ *stage.ProbeRunner) (mayHold bool, err error) {
	o.Offload = &survey.Offloaded{Archs: l.predictedArchs()}
	loaded := map[*inventory.Member]bool{}
	for m, c := range l.codes {
		loaded[m] = c != nil && c.linked(o.Offload.Archs) > 0
	}
	o.Loaded = stage.Record(l.libraries, loaded)
	return false, nil
}

// holds reports whether a link took a member. One with no kernel leaves no sure sign, and is always offered.
func (out output) holds(c *code) bool {
	kernels := c.kernels()
	return len(out.archs) > 0 && (len(kernels) == 0 || slices.ContainsFunc(kernels, out.mayHave))
}

// predictedArchs is for a link whose output does not tell. The old driver links those that the command names.
func (l *Stage) predictedArchs() []string {
	if len(l.probe.Archs) > 0 && l.driver.Kind != watched {
		return l.probe.Archs
	}
	archs := []string{}
	for _, c := range l.codes {
		for arch := range c.bytes {
			if arch != "" && !slices.Contains(archs, arch) {
				archs = append(archs, arch)
			}
		}
	}
	slices.Sort(archs)
	return archs
}

// calledAcross lists the functions that one member needs of another, and that stand in the output.
func (l *Stage) calledAcross(members []*inventory.Member, out output) (names []string) {
	kernels, defined := map[string]bool{}, map[string]bool{}
	for _, m := range members {
		for _, kernel := range l.codes[m].kernels() {
			kernels[kernel] = true
		}
		for _, s := range l.codes[m].Globals {
			if s.Defined {
				defined[s.Name] = true
			} else if out.functions[s.Name] {
				names = append(names, s.Name)
			}
		}
	}
	// No member defines those of the driver's own device libraries.
	return lists.SortedSet(slices.DeleteFunc(names, func(name string) bool { return kernels[name] || !defined[name] }))
}

// takenByHost is for the drivers that link the device code of the members which the host linker loads. Those are the
// ones that the command forces in, the first to have a strong symbol of the program, and all that these need.
func (l *Stage) takenByHost(program string) (map[*inventory.Member]bool, error) {
	inProgram := map[int32]bool{}
	err := object.Defined(program, func(name string, _ object.Kind) {
		if n, known := l.inventory.Number(name); known {
			inProgram[n] = true
		}
	})
	taken, defined := map[*inventory.Member]bool{}, map[int32]bool{}
	take := func(m *inventory.Member) {
		taken[m] = true
		for _, s := range m.Defines {
			defined[s.Number] = true
		}
	}
	var searched []*inventory.Member
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if lib.Forced {
				take(m)
			} else {
				searched = append(searched, m)
			}
		}
	}
	showsLoading := func(s inventory.Symbol) bool { return !s.Weak && inProgram[s.Number] && !defined[s.Number] }
	for _, m := range searched {
		if slices.ContainsFunc(m.Defines, showsLoading) {
			take(m)
		}
	}
	// A member of templates has only weak symbols, and LTO may leave none at all.
	stage.Resolve(l.inventory, l.libraries, nil, taken, nil)
	return taken, err
}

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
	out.archs = lists.SortedSet(out.archs)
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
