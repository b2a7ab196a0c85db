package cmdline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

var (
	archiverName = regexp.MustCompile(triple + `ar` + version + `$`)
	stubInput    = regexp.MustCompile(`(?:file|FATBINFILE|REGISTERLINKBINARYFILE)=\\?"?([^",\\]+)`)
)

// Flow lists the files that an archiver, fatbinary or the compile of link.stub reads and
// writes: the ways by which a device link's output reaches the host link.
func Flow(c link.Command) (inputs, outputs []string) {
	name := filepath.Base(c.Args[0])
	if archiverName.MatchString(name) {
		i := slices.IndexFunc(c.Args[1:], func(a string) bool {
			return strings.Contains(a, ".") && !strings.HasPrefix(a, "-") && !strings.HasSuffix(a, ".so")
		})
		if i < 0 {
			return nil, nil
		}
		for _, a := range c.Args[i+2:] {
			inputs = append(inputs, c.Abs(a))
		}
		return inputs, []string{c.Abs(c.Args[i+1])}
	}
	stub := slices.ContainsFunc(c.Args, func(a string) bool { return strings.Contains(a, "FATBINFILE=") })
	if name != "fatbinary" && !stub {
		return nil, nil
	}
	for i, a := range c.Args {
		if m := stubInput.FindStringSubmatch(a); m != nil {
			inputs = append(inputs, c.Abs(m[1]))
		} else if option, path, ok := strings.Cut(a, "="); ok && (option == "--embedded-fatbin" || option == "--create") {
			outputs = append(outputs, c.Abs(path))
		} else if i > 0 && slices.Contains([]string{"-o", "--embedded-fatbin", "--create"}, c.Args[i-1]) {
			outputs = append(outputs, c.Abs(a))
		}
	}
	return inputs, outputs
}

// isKnown reports whether the command's program is one whose arguments are understood.
func isKnown(c link.Command) bool {
	name := filepath.Base(c.Args[0])
	return ProgramOf(c) != Unknown || archiverName.MatchString(name) || name == "fatbinary"
}

// Describe makes a build step of one command, behind known launchers only. read supplies its response files.
func Describe(c link.Command, read Reader) link.Step {
	c = Unwrap(c)
	name := filepath.Base(c.Args[0])
	step := link.Step{Kind: link.Other, Output: name}
	if !isKnown(c) {
		return step
	}
	kind := Classify(c)
	// A compile's response files hold only flags, and a large build has very many.
	if kind != Compile {
		if expanded, err := Expand(c, read); err != nil {
			step.Unreadable = err.Error()
		} else {
			c, kind = expanded, Classify(expanded)
		}
	}
	if _, outputs := Flow(c); len(outputs) > 0 {
		step.Output, step.Command = outputs[0], &c
		if !archiverName.MatchString(name) {
			step.Kind = link.DeviceLink
		}
		return step
	}
	if kind == Other {
		return step
	}
	line := Parse(c)
	// nvc++ has none of these options, and its link stays whole.
	offloads := kind == HostLink && line.Offloading() != "" && slices.ContainsFunc(line.Items, IsOffloadOption)
	step.Output, step.Both = line.Output(), kind == BothLinks || offloads
	step.Kind = map[Step]string{Compile: link.Compile, CompileAndLink: link.Compile, DeviceLink: link.DeviceLink, HostLink: link.HostLink, BothLinks: link.HostLink}[kind]
	if kind != Compile {
		step.Command = &c
		step.LTO = line.Has(DeviceLTO...) || line.Enabled("-flto", "-fno-lto")
	} else if !line.NamesOutput() && len(line.Inputs()) > 0 {
		source := filepath.Base(line.Inputs()[0])
		step.Output = c.Abs(strings.TrimSuffix(source, filepath.Ext(source)) + ".o")
	}
	if line.Program == Nvcc {
		for _, path := range line.Values("-time") {
			step.Times = c.Abs(path)
		}
		for _, path := range line.Values("-fdevice-time-trace") {
			if step.Trace = c.Abs(path); path == "-" {
				step.Trace = step.Output
			}
			step.Trace = strings.TrimSuffix(step.Trace, ".json") + ".json"
		}
	}
	return step
}
