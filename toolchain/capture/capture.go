// Package capture finds a link in whatever the user points at. Each kind of source is
// read into the steps of a build, and one path leads from those to a Link.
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

// found is what a source holds.
type found struct {
	steps []link.Step
	// targets maps absolute paths to the build's names for them.
	targets map[string]string
	tree    string
	// build returns the command that builds a target, where one is known.
	build func(step link.Step) string
	// doubts are reasons why a link may have been missed.
	doubts  []*fault.Error
	place   string
	drivers []string
	// wanted marks the steps of the Bazel label that was asked for. It is nil for other sources.
	wanted func(step int) bool
	// offloadCompilers says of each driver that was asked whether GCC has any, and inputs holds the files that
	// were then looked into.
	offloadCompilers map[string]bool
	inputs           *inventory.Inventory
}

// Capture finds the link.
func Capture(ctx context.Context, s Source) (*link.Link, error) {
	f, saved, err := s.open(ctx)
	if saved != nil || err != nil {
		return saved, err
	}
	return f.assemble(ctx, s.Target)
}

// open checks the source's folder, and reads it.
func (s Source) open(ctx context.Context) (_ *found, _ *link.Link, err error) {
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return nil, nil, err
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return nil, nil, fault.Input("", "the folder "+s.Dir+" does not exist", "Give -C the folder in which the link runs.")
	}
	f, saved, err := s.read(ctx)
	if saved != nil {
		err = splitSaved(ctx, saved)
	}
	return f, saved, err
}

// IsLabel reports whether a source's name is a Bazel label.
func IsLabel(name string) bool {
	_, err := os.Stat(name)
	return (strings.HasPrefix(name, "//") || strings.HasPrefix(name, ":") || strings.HasPrefix(name, "@")) && err != nil
}

// read returns either the steps found or a saved link.
func (s Source) read(ctx context.Context) (*found, *link.Link, error) {
	if len(s.Command) > 0 {
		f, err := s.fromCommand()
		return f, nil, err
	}
	if IsLabel(s.Name) {
		f, err := fromBazel(ctx, s)
		return f, nil, err
	}
	info, err := os.Stat(s.Name)
	if err != nil {
		return nil, nil, fault.Input("", s.Name+" does not exist", "Give a build folder, a Bazel label, a file of commands, a build log, a saved capture, or -- and a link command.")
	}
	path := s.Name
	if strings.HasSuffix(path, ".ninja") && !info.IsDir() {
		f, err := s.fromNinja(path, "")
		return f, nil, err
	} else if info.IsDir() {
		if path = filepath.Join(s.Name, "capture.json"); !exists(path) || exists(filepath.Join(s.Name, "CMakeCache.txt")) || exists(filepath.Join(s.Name, "build.ninja")) {
			f, err := s.fromFolder()
			return f, nil, err
		}
	}
	return s.fromFile(path)
}

// fromFile tells a file's kind by its first bytes, so that a log need never be held whole.
func (s Source) fromFile(path string) (*found, *link.Link, error) {
	const headBytes = 512
	file, err := text.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	content := bufio.NewReader(file)
	head, err := content.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, nil, text.Unreadable(path, err)
	case len(bytes.Trim(head, " \t\r\n\x1a\x00")) == 0 && len(head) < headBytes:
		return nil, nil, fault.Input(path, "the file is empty", "Check the command that wrote it; a build prints some of its log to standard error.")
	case IsJSON(head):
		data, err := text.All(content)
		if err != nil {
			return nil, nil, text.Unreadable(path, err)
		}
		return fromSaved(path, data)
	case ninja.IsLog(head):
		return nil, nil, fault.Input(path, "a .ninja_log holds times, but no commands", "Give its build folder, or use 'linkbisect phases'.")
	case bytes.IndexByte(bytes.TrimRight(head, "\x00"), 0) >= 0 || bytes.HasPrefix(head, []byte("!<arch>")):
		return nil, nil, fault.Input(path, "this is a binary file, not a link", "Give the build folder, or the command that links it.")
	}
	f, err := s.fromLog(path, content)
	return f, nil, err
}

func (s Source) fromCommand() (*found, error) {
	c := link.Command{Args: s.Command, Dir: s.Dir}
	f := &found{place: "the command", drivers: s.Drivers}
	if len(c.Args) == 1 && strings.Contains(c.Args[0], " ") && !exists(c.Abs(c.Args[0])) {
		return s.fromLog(f.place, strings.NewReader(c.Args[0]))
	}
	f.add(c, "", "", cmdline.Context{Read: cmdline.FromDisk, Links: true})
	if len(f.doubts) > 0 || slices.ContainsFunc(f.steps, func(step link.Step) bool { return step.Kind != link.Other }) {
		return f, nil
	}
	cause := "it is no command of a compiler or linker that names objects and an output"
	if cmdline.Classify(cmdline.Unwrap(c)) == cmdline.Compile {
		cause = "it compiles"
	}
	return nil, fault.Input("", fault.Excerpt(quote.Command(c.Args...))+" is not a link: "+cause, "Give the link command itself, or record a whole build:\n"+watchIt)
}

func (s Source) fromFolder() (*found, error) {
	dir, err := filepath.Abs(s.Name)
	if err != nil {
		return nil, err
	}
	path, config, err := NinjaFile(dir, s.Config)
	switch {
	case err != nil:
		return nil, err
	case path != "":
		return s.fromNinja(path, config)
	case exists(filepath.Join(dir, "CMakeCache.txt")):
		return s.fromMakefiles(dir)
	}
	remedy := "Give a folder that CMake, Meson or Ninja builds in. For any other build, record it: linkbisect capture --watch --out build.json -- make"
	switch {
	case exists(filepath.Join(dir, "CMakeLists.txt")):
		remedy = "This is the source folder. Build it, and give the build folder: " + quote.Command("cmake", "-S", dir, "-B", "build") + " && cmake --build build"
	case exists(filepath.Join(dir, "meson.build")):
		remedy = "This is the source folder. Build it, and give the build folder: " + quote.Command("meson", "setup", "build", dir) + " && ninja -C build"
	case exists(filepath.Join(dir, "WORKSPACE")) || exists(filepath.Join(dir, "MODULE.bazel")):
		remedy = "This is a Bazel workspace. Give a label: " + quote.Command("linkbisect", "run", "-C", dir, "//package:target")
	}
	return nil, fault.Input("", dir+" is not a build folder: it has no build.ninja or CMakeCache.txt", remedy)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
