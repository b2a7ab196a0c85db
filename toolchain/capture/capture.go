package capture

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Source says where a link is to be found. toolchain.Source, which converts to it, explains each field.
type Source struct {
	Name           string
	Command        []string
	Dir            string
	Target, Config string
	BazelFlags     []string
	Drivers        []string
}

// found is what a source holds: the steps of a build, or else one saved link.
type found struct {
	steps []link.Step
	saved *link.Link
	// targets maps absolute paths to the build's names for them.
	targets      map[string]string
	tree, system string
	// build returns the command that builds a target, where one is known.
	build func(step link.Step) string
	// problems are reasons why a link may have been missed.
	problems []*fault.Error
	place    string
	drivers  []string
	// wanted marks the steps of the Bazel label that was asked for. It is nil for other sources.
	wanted func(step int) bool
	// offloadCompilers caches whether each driver is a GCC with an offload compiler, and inputs the files that
	// were searched for device code.
	offloadCompilers map[string]bool
	inputs           *inventory.Inventory
	// rereadCompiles is nil unless the source is a log.
	rereadCompiles func() ([]link.Step, error)
}

// newFound starts on a source. Messages name it as place, and tree is its build folder or "".
func (s Source) newFound(place, tree string) *found {
	return &found{
		place: place, tree: tree, drivers: s.Drivers,
		targets: map[string]string{}, offloadCompilers: map[string]bool{}, inputs: inventory.New(),
	}
}

// Capture finds the link.
func Capture(ctx context.Context, s Source) (*link.Link, error) {
	f, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	if f.saved != nil {
		return f.saved, nil
	}
	return f.assemble(ctx, s.Target)
}

// open checks the source's folder, and reads the source.
func (s Source) open(ctx context.Context) (f *found, err error) {
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		const remedy = "Give -C the folder in which the link runs."
		return nil, fault.Input("", "the folder "+s.Dir+" does not exist", remedy)
	}
	if f, err = s.read(ctx); err == nil && f.saved != nil {
		err = f.splitSaved(ctx)
	}
	return f, err
}

// IsLabel reports whether a source's name is a Bazel label.
func IsLabel(name string) bool {
	looksLikeOne := strings.HasPrefix(name, "//") || strings.HasPrefix(name, ":") || strings.HasPrefix(name, "@")
	return looksLikeOne && !text.Exists(name)
}

// read hands the source to the reader of its kind.
func (s Source) read(ctx context.Context) (*found, error) {
	holds := func(name string) bool { return text.Exists(filepath.Join(s.Name, name)) }
	switch info, err := os.Stat(s.Name); {
	case len(s.Command) > 0:
		return s.fromCommand()
	case IsLabel(s.Name):
		return fromBazel(ctx, s)
	case err != nil:
		return nil, fault.Input("", s.Name+" does not exist", "Give a build folder, a Bazel label, "+
			"a file of commands, a build log, a saved capture, or -- and a link command.")
	case !info.IsDir() && strings.HasSuffix(s.Name, ".ninja"):
		return s.fromNinja(s.Name)
	case !info.IsDir():
		return s.fromFile(s.Name)
	case holds("capture.json") && !holds("CMakeCache.txt") && !holds("build.ninja"):
		return s.fromFile(filepath.Join(s.Name, "capture.json"))
	}
	return s.fromFolder()
}

// fromFile tells a file's kind by its first bytes, so that a log is never all in memory.
func (s Source) fromFile(path string) (*found, error) {
	const headBytes = 512
	file, err := text.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := bufio.NewReader(file)
	head, err := content.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, text.Unreadable(path, err)
	case len(bytes.Trim(head, " \t\r\n\x1a\x00")) == 0 && len(head) < headBytes:
		const remedy = "Check the command that wrote it; a build prints some of its log to standard error."
		return nil, fault.Input(path, "the file is empty", remedy)
	case IsJSON(head):
		data, err := text.All(content)
		if err != nil {
			return nil, text.Unreadable(path, err)
		}
		if actionGraphStart.Match(data) {
			return s.fromActionGraph(data)
		}
		return s.fromSaved(path, data)
	case ninja.IsLog(head):
		const remedy = "Give its build folder, or use 'linkbisect phases'."
		return nil, fault.Input(path, "a .ninja_log holds times, but no commands", remedy)
	case bytes.IndexByte(bytes.TrimRight(head, "\x00"), 0) >= 0 || bytes.HasPrefix(head, []byte("!<arch>")):
		const remedy = "Give the build folder, or the command that links it."
		return nil, fault.Input(path, "this is a binary file, not a link", remedy)
	}
	f, err := s.fromLog(path, content)
	f.rereadCompiles = func() ([]link.Step, error) { return s.compilesOfLog(path) }
	return f, err
}

func (s Source) fromCommand() (*found, error) {
	c := link.Command{Args: s.Command, Dir: s.Dir}
	f := s.newFound("the command", "")
	if len(c.Args) == 1 && strings.Contains(c.Args[0], " ") && !text.Exists(c.Abs(c.Args[0])) {
		return s.fromLog(f.place, strings.NewReader(c.Args[0]))
	}
	f.add(c, "", "", cmdline.Context{Read: cmdline.FromDisk, Links: true})
	if len(f.problems) > 0 || slices.ContainsFunc(f.steps, func(s link.Step) bool { return s.Kind != link.Other }) {
		return f, nil
	}
	cause := "it is no command of a compiler or linker that names objects and an output"
	if cmdline.Classify(cmdline.Unwrap(c)) == cmdline.Compile {
		cause = "it compiles"
	}
	const remedy = "Give the link command itself, or record a whole build:\n" + watchIt
	return nil, fault.Input("", fault.Excerpt(quote.Command(c.Args...))+" is not a link: "+cause, remedy)
}

func (s Source) fromFolder() (*found, error) {
	dir, err := filepath.Abs(s.Name)
	if err != nil {
		return nil, err
	}
	path, _, err := NinjaFile(dir, s.Config)
	switch {
	case err != nil:
		return nil, err
	case path != "":
		return s.fromNinja(path)
	case text.Exists(filepath.Join(dir, "CMakeCache.txt")):
		return s.fromMakefiles(dir)
	}
	const isSource = "This is the source folder. Build it, and give the build folder: "
	remedy := "Give a folder that CMake, Meson or Ninja builds in. For any other build, record it: " +
		"linkbisect capture --watch --out build.json -- make"
	switch {
	case text.Exists(filepath.Join(dir, "CMakeLists.txt")):
		remedy = isSource + quote.Command("cmake", "-S", dir, "-B", "build") + " && cmake --build build"
	case text.Exists(filepath.Join(dir, "meson.build")):
		remedy = isSource + quote.Command("meson", "setup", "build", dir) + " && ninja -C build"
	case text.Exists(filepath.Join(dir, "WORKSPACE")) || text.Exists(filepath.Join(dir, "MODULE.bazel")):
		command := quote.Command("linkbisect", "run", "-C", dir, "//package:target")
		remedy = "This is a Bazel workspace. Give a label: " + command
	}
	return nil, fault.Input("", dir+" is not a build folder: it has no build.ninja or CMakeCache.txt", remedy)
}
