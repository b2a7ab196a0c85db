package ld

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// GNU ld's rough seconds for each time that a command names an archive, and for each symbol of its index then.
const mentionRate, indexRate = 30e-6, 0.3e-6

// A forecaster implements stage.Forecaster. It knows what commands and their scripts name, and not what the
// driver adds.
type forecaster struct {
	// first is the stage of the family's first link, with no input read.
	first    *Stage
	mode     string
	resolver *stage.Resolver
	scripts  map[string]*script
	hashes   nameHashes
}

// Forecaster begins a family with its first stage.
func (b Backend) Forecaster(in stage.Inputs) stage.Forecaster {
	first := b.newStage(in)
	optimises := first.line.Enabled("-flto", "-fno-lto")
	first.opened = &survey.Opened{Plugin: optimises && !b.Dialect.CompilesIR}
	f := newForecaster(first)
	if optimises {
		f.mode = ltoMode
	}
	return f
}

func newForecaster(first *Stage) *forecaster {
	return &forecaster{
		first: first, resolver: stage.NewResolver(first.inventory),
		scripts: map[string]*script{}, hashes: nameHashes{inventory: first.inventory},
	}
}

func (f *forecaster) Mode() string { return f.mode }

func (*forecaster) Features() []survey.Feature { return features.Saved() }

func (f *forecaster) Facts(m *inventory.Member) survey.Member {
	return f.first.facts(m, &f.hashes, true)
}

// DeviceDeps is nil: a shared library may leave any symbol to its program.
func (*forecaster) DeviceDeps([][]*inventory.Member) [][]int { return nil }

// Undefined passes over the device link's output, which may be older than its inputs, and what that defines.
func (f *forecaster) Undefined(libraries []stage.PredictedLibrary) (symbols []string) {
	isDefined := map[int32]bool{}
	var needs []inventory.Symbol
	for _, lib := range libraries {
		for _, m := range lib.Loaded {
			for _, s := range m.Defines {
				isDefined[s.Number] = true
			}
			if !m.DeviceLink {
				needs = append(needs, m.Needs...)
			}
		}
	}
	for _, s := range needs {
		name := f.first.inventory.Names[s.Number]
		if !s.Weak && !isDefined[s.Number] && !ofDeviceLink.MatchString(name) {
			symbols, isDefined[s.Number] = append(symbols, name), true
		}
	}
	return symbols
}

var ofDeviceLink = regexp.MustCompile(`^(?:__cudaRegisterLinkedBinary|__hip_(?:fatbin|gpubin_handle))`)

// A forecast is one link's libraries, as they are found.
type forecast struct {
	*forecaster
	link      *Stage
	set       *inventory.LibrarySet
	libraries []stage.PredictedLibrary
	index     map[*inventory.Library]int
	// following holds the scripts that have been read for this link.
	following map[string]bool
}

func (f *forecaster) Forecast(in stage.Inputs) ([]stage.PredictedLibrary, error) {
	c := f.begin(Backend{}.newStage(in))
	if err := c.addNamed(); err != nil {
		return nil, err
	}
	return c.resolved(), nil
}

func (f *forecaster) begin(l *Stage) *forecast {
	return &forecast{
		forecaster: f, link: l, set: l.inventory.NewLibrarySet(l.targets),
		index: map[*inventory.Library]int{}, following: map[string]bool{},
	}
}

// addNamed adds what the command names, but for the pending files.
func (c *forecast) addNamed() error {
	for i, item := range c.link.line.Items {
		path := c.link.guessExisting(item)
		if path == "" {
			continue
		}
		// What a guess cannot read may be for another machine, and is then not the linker's choice.
		if err := c.add(item, path, []stage.Place{{Item: i}}); err != nil && item.Role == cmdline.Path {
			return err
		} else if err != nil {
			c.link.unread = append(c.link.unread, show.Capital(strings.ReplaceAll(err.Error(), "\n", ". "))+
				" It is in no figure here.")
		}
	}
	return nil
}

func (c *forecast) resolved() []stage.PredictedLibrary {
	c.resolver.Resolve(c.libraries, c.link.entryPoints())
	return c.libraries
}

func (c *forecast) add(item cmdline.Item, path string, places []stage.Place) error {
	file, err := c.link.inventory.Load(path)
	if err == nil && file.Kind == inventory.SharedLibrary {
		err = c.link.inventory.ReadShared(file, path)
	}
	if err != nil {
		return err
	}
	if file.Kind == inventory.Text {
		c.follow(item, path)
	}
	if len(file.Members) == 0 {
		return nil
	}
	lib := c.set.Put(item, path, file).Library
	if _, known := c.index[lib]; !known {
		c.index[lib] = len(c.libraries)
		c.libraries = append(c.libraries, stage.PredictedLibrary{Library: lib})
	}
	predicted := &c.libraries[c.index[lib]]
	predicted.Places = append(predicted.Places, places...)
	if file.Kind == inventory.Archive && !item.WholeArchive {
		predicted.Search += mentionRate + indexRate*float64(c.resolver.Definitions(file))
	}
	return nil
}

// follow adds the inputs of a linker script.
func (c *forecast) follow(item cmdline.Item, path string) {
	if c.following[path] {
		return
	}
	c.following[path] = true
	if c.scripts[path] == nil {
		c.scripts[path] = c.link.readScript(path)
	}
	folders := append([]string{filepath.Dir(path), "."}, c.link.probe.Search...)
	for _, input := range c.scripts[path].Inputs {
		named := cmdline.Item{Role: cmdline.Search, Value: ":" + input}
		named.WholeArchive, named.Static = item.WholeArchive, item.Static
		if stem, searched := strings.CutPrefix(input, "-l"); searched {
			named.Value = stem
		}
		if !filepath.IsAbs(input) {
			input = cmdline.Find(named, c.link.line.Command, folders)
		}
		_ = c.add(named, input, nil) // the linker says so if it misses one
	}
}

func (*forecaster) Prelink(line *cmdline.Line, owners []stage.Owner, dir string) (stage.Prelink, bool) {
	return linkShared(line, owners, dir)
}

// linkShared makes the moved library a shared one. As in a build, that takes what it needs from the archives after it.
func linkShared(line *cmdline.Line, owners []stage.Owner, dir string) (stage.Prelink, bool) {
	if line.Has("-static", "-static-pie") || line.Partial() {
		return stage.Prelink{}, false
	}
	ofProgram := []string{
		"-pie", "-no-pie", "-shared", "-rdynamic", "-export-dynamic", "-soname", "-h", "-version-script",
		"-e", "-entry", "-no-undefined", "-whole-archive", "-no-whole-archive",
	}
	a := stage.Prelink{Output: "liblinked-ahead.so"}
	var moved, others []cmdline.Item
	for i, item := range line.Items {
		switch {
		case owners[i] == stage.Moved && moved == nil:
			moved = []cmdline.Item{toLinker("--whole-archive"), item, toLinker("--no-whole-archive")}
			a.Consumer = append(a.Consumer, cmdline.Input(filepath.Join(dir, a.Output)))
		case owners[i] != stage.Moved:
			a.Consumer = append(a.Consumer, item)
		}
		isUnknownObject := owners[i] == stage.NoLibrary && filepath.Ext(item.Value) == ".o"
		isObject := isUnknownObject || owners[i] == stage.OtherObjects
		if owners[i] != stage.Moved && !isObject && !slices.Contains(ofProgram, item.Name) {
			others = append(others, item)
		}
	}
	a.Once = slices.Concat([]cmdline.Item{cmdline.Option("-shared")}, moved, others)
	return a, moved != nil
}
