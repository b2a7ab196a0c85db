package ld

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Stage is one host link. It implements stage.Linker.
type Stage struct {
	// dialect is that of its linker, and known lists all that it could change to.
	dialect Dialect
	known   []Dialect
	// unread has a warning for each file that a forecast found by -l, and could not read.
	unread    []string
	line      *cmdline.Line
	probe     survey.Probe
	inventory *inventory.Inventory
	targets   map[string]string
	// pending lists the inputs that an earlier stage has yet to make.
	pending []string
	// named lists the objects and archives that the command names by path, and searchedNames
	// what its -l options may mean.
	named         []*inventory.File
	searchedNames map[string]bool
	// guessed holds the libraries that the command alone shows.
	guessed *inventory.LibrarySet

	libraries []*inventory.Library
	// inputs has one for each item of the command, and scripts is keyed by the same indexes.
	inputs  []inventory.Input
	scripts map[int]*script
	// indirect lists the files that the command does not name. Each Item's Value is the path.
	indirect []inventory.Input

	// opened is nil until a survey has shown what the linker opens. The next four index its files.
	opened   *survey.Opened
	files    []openedFile
	byName   map[string][]openedFile
	bySoname map[string]*inventory.File
	// unneeded marks the shared libraries that the real link read, and then dropped under --as-needed.
	unneeded map[*inventory.File]bool

	graph *graph
	// observed is nil until the link has been pinned or forecast.
	observed *survey.Observation
	// kept marks the members that are in every trial, and so in no library's share.
	kept    map[*inventory.Member]bool
	machine object.Machine
	// pinning serialises the writing of files that trials share.
	pinning sync.Mutex
}

// newStage reads no input.
func (b Backend) newStage(in stage.Inputs) *Stage {
	return &Stage{
		dialect: b.Dialect, known: b.Known, line: cmdline.Parse(in.Commands[0]), probe: in.Probes[0],
		inventory: in.Inventory, targets: in.Targets, pending: in.Pending, searchedNames: map[string]bool{},
	}
}

// Open makes libraries of the objects and archives that the stage's one command names, but for the pending ones.
func (b Backend) Open(in stage.Inputs) (stage.Linker, error) {
	l := b.newStage(in)
	l.guessed = l.inventory.NewLibrarySet(l.targets)
	var err error
	if l.inputs, err = l.guessed.AddAll(l.line.Items, l.guessExisting, true); err != nil {
		return nil, err
	}
	l.libraries = l.guessed.Libraries
	inventory.Disambiguate(l.libraries)
	for _, in := range l.inputs {
		if in.Item.Role == cmdline.Path && in.File != nil {
			l.named = append(l.named, in.File)
		} else if in.Item.Role == cmdline.Search {
			for _, name := range cmdline.FileNames(in.Item) {
				l.searchedNames[filepath.Base(name)] = true
			}
		}
	}
	return l, nil
}

func (l *Stage) collects() bool { return l.line.Enabled("-gc-sections", "-no-gc-sections") }

func (l *Stage) staged(items []cmdline.Item, dir string) (staged stage.Staged, err error) {
	// The output keeps its name, which a shared library may record. In a folder of its own, it clashes with no
	// generated file.
	out, name := filepath.Join(dir, "out"), filepath.Base(l.line.Output())
	err = staged.Add(l.line, items, out, name, filepath.Join(dir, "link.rsp"))
	return staged, err
}

// StageReal stages the user's command.
func (l *Stage) StageReal(dir string) (stage.Staged, error) { return l.staged(l.line.Items, dir) }

// StageTraced stages the user's command so that the linker names what it opens and loads.
func (l *Stage) StageTraced(dir string) (stage.Staged, error) {
	items := slices.Clone(l.line.Items)
	variables := l.untypedVariables()
	if l.collects() || len(variables) > 0 {
		// What survived is read from the output's symbols, and so are the variables' types.
		items = slices.DeleteFunc(items, func(item cmdline.Item) bool {
			return slices.Contains([]string{"-s", "-strip-all", "-discard-all", "-retain-symbols-file"}, item.Name) ||
				(item.Name == "-x" && item.Words[0].Via != "")
		})
	}
	roots, err := l.writeRoots(dir, variables)
	if err != nil {
		return stage.Staged{}, err
	}
	staged, err := l.traced(timed(append(items, roots...), l.timer()), dir)
	if l.mayHideDeviceLink() {
		staged.Watch = &proc.Watch{Commands: stage.DeviceTools}
	}
	return staged, err
}

// mayHideDeviceLink reports whether the command asks for a device link, or has code for one and no output of any.
func (l *Stage) mayHideDeviceLink() bool {
	var hasCode, hasOutput bool
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			hasCode = hasCode || m.Offload > 0 || m.Device != nil
			hasOutput = hasOutput || m.DeviceLink
		}
	}
	return l.line.Program == cmdline.Driver && (l.line.Offloading() != "" || (hasCode && !hasOutput))
}

func (l *Stage) traced(items []cmdline.Item, dir string) (stage.Staged, error) {
	trace := l.dialect.Trace
	if trace == nil {
		return l.staged(items, dir)
	}
	items = stage.Replace(items, trace.Replaces, toLinker(trace.Options...))
	if slices.Contains(l.probe.Options, dependencyFile) {
		items = append(items, toLinker(dependencyFile+"="+filepath.Join(dir, listFile)))
	}
	staged, err := l.staged(items, dir)
	staged.Stdout = filepath.Join(dir, "trace.txt")
	return staged, err
}

// untypedVariables lists the variables in GCC's IR that one member needs from another. Only the
// output shows which of them are thread-local, so the survey must keep them from being optimised away.
func (l *Stage) untypedVariables() (variables []int32) {
	var slim []*inventory.Member
	definitions := make([]int32, len(l.inventory.Names))
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			for _, s := range m.Defines {
				definitions[s.Number]++
			}
			if m.IR > 0 && m.Fat == object.NotFat {
				slim = append(slim, m)
			}
		}
	}
	if len(slim) == 0 {
		return nil
	}
	loaded := map[*inventory.Member]bool{}
	l.resolve(loaded, nil)
	for _, m := range slim {
		for _, s := range m.Needs {
			// Asking for a symbol with one definition, which a loaded member needs, extracts nothing new.
			// _ZT begins a virtual table or type information.
			isVariable := s.Kind == object.Variable && !strings.HasPrefix(l.inventory.Names[s.Number], "_ZT")
			if loaded[m] && isVariable && !s.Weak && definitions[s.Number] == 1 {
				variables = append(variables, s.Number)
			}
		}
	}
	slices.Sort(variables)
	return slices.Compact(variables)
}

// Observe reads the trace and the output, and rehearses the empty link.
func (l *Stage) Observe(staged stage.Staged, o *survey.Observation, runner stage.ProbeRunner) error {
	var output *object.Output
	if o.Failure == "" {
		output = new(object.ReadOutput(staged.Outputs[0]))
		o.ImageBytes = output.ImageBytes
	}
	readWarnings(o)
	o.Timing = readTiming(l.timer(), staged, o.Seconds)
	if o.Timing == nil && runner.Passes {
		var err error
		if o.LLDPasses, err = l.timeLLDPasses(runner); err != nil {
			return err
		}
	}
	if l.dialect.Trace == nil {
		// Only the objects and archives that the command names are libraries, and resolving symbols finds their
		// members. Every trial passes the other inputs on as they are.
		loaded := map[*inventory.Member]bool{}
		l.resolve(loaded, nil)
		l.recordLoaded(staged, o, loaded)
		return nil
	}
	a, err := l.readAccount(staged)
	if err != nil {
		return err
	}
	o.Opened = l.record(a, output)
	if err := l.readOpened(o.Opened); err != nil {
		return err
	}
	loaded := l.loaded(a, o.Failure != "")
	l.recordLoaded(staged, o, loaded)
	return l.rehearse(o, l.versioned(loaded), runner)
}

// loaded returns the members that the link took. Where the trace may be silent, resolving symbols decides.
func (l *Stage) loaded(a *account, failed bool) map[*inventory.Member]bool {
	trace := l.dialect.Trace
	loaded, ambiguous := l.members(a)
	// A link that was killed may not have finished its trace.
	incomplete := failed || (trace.OmitsCollected && l.collects())
	l.resolve(loaded, func(m *inventory.Member) bool {
		return incomplete || ambiguous[m] || (trace.OmitsIR && l.hasIR(m))
	})
	return loaded
}

// recordLoaded also records which symbols survived in the output, and which are thread-local.
func (l *Stage) recordLoaded(staged stage.Staged, o *survey.Observation, loaded map[*inventory.Member]bool) {
	o.Loaded = stage.Record(l.libraries, loaded)
	var compiles bool
	for m, isLoaded := range loaded {
		compiles = compiles || (isLoaded && m.IR > 0)
	}
	if o.Failure != "" || (!l.collects() && !compiles) {
		return
	}
	live := make([]byte, len(l.inventory.Names)/8+1)
	err := object.Defined(staged.Outputs[0], func(name string, kind object.Kind) {
		if n, ok := l.inventory.Number(name); ok {
			live[n/8] |= 1 << (n % 8)
			if compiles && kind == object.ThreadLocal && o.Opened != nil {
				o.Opened.ThreadLocals = append(o.Opened.ThreadLocals, name)
			}
		}
	})
	// A wrapper may strip the output, or make it no ELF file. Everything then counts as live.
	if err == nil && l.collects() {
		o.Live = live
	}
}
