package cmdline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

var (
	archiverName = regexp.MustCompile(triple + `ar` + version + `$`)
	stubInput    = regexp.MustCompile(`(?:file|FATBINFILE|REGISTERLINKBINARYFILE)=\\?"?([^",\\]+)`)
	stepKinds    = map[Step]string{
		Compile: link.Compile, CompileAndLink: link.Compile,
		DeviceLink: link.DeviceLink, HostLink: link.HostLink, BothLinks: link.HostLink,
	}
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
		return text.Each(c.Abs, c.Args[i+2:]), []string{c.Abs(c.Args[i+1])}
	}
	stub := slices.ContainsFunc(c.Args, func(a string) bool { return strings.Contains(a, "FATBINFILE=") })
	if name != "fatbinary" && !stub {
		return nil, nil
	}
	for i, a := range c.Args {
		option, path, joined := strings.Cut(a, "=")
		if m := stubInput.FindStringSubmatch(a); m != nil {
			inputs = append(inputs, c.Abs(m[1]))
		} else if joined && (option == "--embedded-fatbin" || option == "--create") {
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
	// nvc++ has none of these options, and its link is not split.
	offloads := kind == HostLink && line.Offloading() != "" && slices.ContainsFunc(line.Items, IsOffloadOption)
	step.Output, step.BothLinks = line.Output(), kind == BothLinks || offloads
	step.Kind = stepKinds[kind]
	if kind != Compile {
		step.Command = &c
		step.LTO = line.Has(DeviceLTO...) || line.Enabled("-flto", "-fno-lto")
	} else if !line.NamesOutput() && len(line.Inputs()) > 0 {
		source := filepath.Base(line.Inputs()[0])
		step.Output = c.Abs(strings.TrimSuffix(source, filepath.Ext(source)) + ".o")
	}
	if kind == Compile {
		step.Compile = &c
	}
	if line.Program == Nvcc {
		for _, path := range line.Values("-time") {
			step.Times = c.Abs(path)
		}
		for _, path := range line.Values("-fdevice-time-trace") {
			step.Trace = c.Abs(path)
			if path == "-" {
				step.Trace = step.Output
			}
			step.Trace = strings.TrimSuffix(step.Trace, ".json") + ".json"
		}
	}
	return step
}

// A Context is what is known of a command beyond its words.
type Context struct {
	// Read supplies its response files.
	Read Reader
	// Drivers names programs that the user says are compiler drivers.
	Drivers []string
	// Links says that the build, or the user, calls this step a link. Its program is then taken
	// for a driver, whatever its name.
	Links bool
}

// Steps describes what a command runs in the end, behind any launchers and shells.
func Steps(c link.Command, x Context) []link.Step { return x.steps(c, "", 0) }

func (x Context) steps(c link.Command, launcher string, depth int) []link.Step {
	const maxLaunchers = 8
	c = Unwrap(c)
	if x.names(c.Args[0]) {
		c = Assume(c)
	}
	step := Describe(c, x.Read)
	step.Launcher = launcher
	if isKnown(c) || depth == maxLaunchers || neverLinks(c) {
		return []link.Step{step}
	}
	if at := x.launched(c); at > 0 {
		return x.steps(c.With(c.Args[at:]...), c.Args[0], depth+1)
	}
	if script, ok := shellScript(c.Args); ok {
		var steps []link.Step
		for _, inner := range shell.Commands(c.Dir, script) {
			inner.Env = slices.Concat(c.Env, inner.Env)
			steps = append(steps, x.steps(inner, launcher, depth+1)...)
		}
		return steps
	}
	if shaped := ShapedLikeLink(c, x.Read); shaped && x.Links && !IsInterpreter(c.Args[0]) {
		step = Describe(Assume(c), x.Read)
		step.Launcher = launcher
	} else if shaped {
		step.UnknownProgram = c.Args[0]
	}
	return []link.Step{step}
}

func (x Context) names(program string) bool {
	return slices.ContainsFunc(x.Drivers, func(d string) bool { return filepath.Base(d) == filepath.Base(program) })
}

// Assume takes an unknown program for the tool that its options suggest.
func Assume(c link.Command) link.Command {
	if Identify(c.Args[0]) != Unknown {
		return c
	}
	c.ActsAs = link.AsDriver
	if slices.Contains(c.Args, "-dlink") || slices.Contains(c.Args, "--device-link") {
		c.ActsAs = link.AsNvcc
	}
	return c
}

var (
	// bystanders may have a link's words among their arguments, but run no link.
	bystanders = regexp.MustCompile(`:$|^(?:echo|printf|true|false|test|\[|cmake|cp|mv|ln|rm|ls|cat|install|find|` +
		`grep|sed|unzip|curl|collect2)$|` + triple + `(?:strip|objcopy|objdump|ranlib|nm|as|dwp)` + version + `$`)
	shellName    = regexp.MustCompile(`^(?:|ba|da|k|z)sh$`)
	scriptOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	interpreter  = regexp.MustCompile(`^(?:python[\d.]*|perl|ruby|node|(?:|ba|da|k|z)sh)$`)
	objectName   = regexp.MustCompile(`\.(?:o|obj|lo|a|rlib)$`)
)

// neverLinks holds for libtool too: it is given a command in its own terms, and prints the real one.
func neverLinks(c link.Command) bool {
	isLibtool := slices.Contains(c.Args, "--mode=link") || slices.Contains(c.Args, "--mode=relink")
	return isLibtool || bystanders.MatchString(filepath.Base(c.Args[0]))
}

// IsInterpreter reports whether a program runs a script that it is given, so that no option can
// be put first.
func IsInterpreter(program string) bool { return interpreter.MatchString(filepath.Base(program)) }

// shellScript returns the text of "sh -c TEXT".
func shellScript(args []string) (string, bool) {
	at := slices.IndexFunc(args, scriptOption.MatchString)
	if !shellName.MatchString(filepath.Base(args[0])) || at < 0 || at+1 == len(args) {
		return "", false
	}
	return args[at+1], true
}

// launched returns where the command that an unknown launcher starts begins, or 0. That is after
// "--", or at the last of the programs that stand before the first object.
func (x Context) launched(c link.Command) (at int) {
	if dashes := slices.Index(c.Args, "--"); dashes > 0 && dashes+1 < len(c.Args) {
		at = dashes + 1
	}
	for i := 1; at == 0 && i < len(c.Args)-1 && !objectName.MatchString(c.Args[i]); i++ {
		isValue := driverValued[c.Args[i-1]] || nvccValued[c.Args[i-1]]
		if !isValue && x.isProgram(c, i) && !x.isProgram(c, i+1) {
			at = i
		}
	}
	// Prose may name a compiler too.
	hasOutput := slices.ContainsFunc(c.Args[at:], func(a string) bool {
		return hasAnyPrefix(a, "-o", "--output") || strings.Contains(a, "@")
	})
	if !hasOutput && !archiverName.MatchString(filepath.Base(c.Args[at])) {
		return 0
	}
	return at
}

func (x Context) isProgram(c link.Command, i int) bool {
	word := c.Args[i]
	switch {
	case strings.HasPrefix(word, "-") || strings.ContainsAny(filepath.Base(word), " @") || inputName.MatchString(word):
		return false
	case isKnown(link.Command{Args: []string{word}}) || x.names(word):
		return true
	case !x.Links:
		return false
	}
	_, err := c.With(word).Program()
	return err == nil
}

// ShapedLikeLink reports whether a command of an unknown program names objects and an output, as
// a compiler driver's link does.
func ShapedLikeLink(c link.Command, read Reader) bool {
	c = Assume(c)
	if expanded, err := Expand(c, read); err == nil {
		c = expanded
	}
	if neverLinks(c) || !Classify(c).IsLink() {
		return false
	}
	line := Parse(c)
	hasObject := slices.ContainsFunc(line.Items, func(item Item) bool {
		return item.Role == Path && (objectName.MatchString(item.Value) || strings.HasPrefix(item.Value, "@"))
	})
	return hasObject && line.NamesOutput() && filepath.Ext(line.Output()) != ".a"
}
