package capture

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

const (
	// unsplitNote ends the note on a link whose phases cannot be split. Saved captures carry it.
	unsplitNote = "runs a device link inside this command. The two cannot be split, " +
		"so the host phase's time holds both."

	// withoutImageNote is for a link whose device phase hands nothing to the host phase.
	withoutImageNote = "The host link is run without the device link's output, " +
		"so the sizes of the program leave that out, and 'whatif --verify' checks no remedy of the host link."
)

// addHostLink adds a driver's link. If the driver runs a device link inside it, that becomes a phase of its own.
func (f *found) addHostLink(ctx context.Context, l *link.Link, c link.Command) (err error) {
	l.Host = &c
	line := cmdline.Parse(c)
	var host, added []cmdline.Item
	var feedsHost bool
	switch {
	// A phase has one back end, and nvcc's device link may have taken this one.
	case line.Program != cmdline.Driver || len(l.Device) > 0:
	case f.gccOffloads(ctx, line):
		host = withoutOffloading(line, "-foffload=disable")
	case slices.ContainsFunc(line.Items, cmdline.IsOffloadOption):
		both := show(ctx, line, line.Items)
		host, added = hostPart(ctx, line, both)
		feedsHost = both.HandsOverAnObject() && !line.Has("-fsycl")
	}
	if host == nil {
		if option := line.Offloading(); option != "" {
			l.Notes = append(l.Notes, fmt.Sprintf("With %s, %s %s", option, filepath.Base(c.Args[0]), unsplitNote))
		}
		return ctx.Err()
	}
	object := deviceObject(line)
	if feedsHost {
		host = slices.Insert(host, 0, cmdline.Input(object))
	} else {
		l.Notes = append(l.Notes, withoutImageNote)
	}
	device := line.Spell(line.Items, object)
	device.ActsAs = link.AsDeviceLink
	l.Device = append(l.Device, device)
	l.Host = new(line.Spell(append(host, added...), line.Output()))
	for _, item := range added {
		if item.Role != cmdline.Flag {
			l.Host.Added = append(l.Host.Added, item.Value)
		}
	}
	return nil
}

// withoutOffloading gives a link's items with one option in the place of those about its device link.
func withoutOffloading(line *cmdline.Line, option string) []cmdline.Item {
	return append(slices.DeleteFunc(slices.Clone(line.Items), cmdline.IsOffloadOption), cmdline.Option(option))
}

// show asks a driver for the steps of a link. One that is not clang's, or that is missing, shows none.
func show(ctx context.Context, line *cmdline.Line, items []cmdline.Item) cmdline.Shown {
	output, _, err := ask(ctx, func(temp string) link.Command {
		return line.Render(append(slices.Clone(items), cmdline.ShowSteps), temp, "out")
	})
	if err != nil {
		return cmdline.Shown{}
	}
	return cmdline.ReadShown(output)
}

// hostPart gives a link that runs no device link, and the libraries which the driver adds for one. It is nil
// if the driver shows no device link, or cannot be kept from it.
func hostPart(ctx context.Context, line *cmdline.Line, both cmdline.Shown) (items, added []cmdline.Item) {
	if !both.Offloads() || line.Has("-emit-static-lib") {
		return nil, nil
	}
	items = withoutOffloading(line, "-Qunused-arguments")
	alone := show(ctx, line, items)
	if alone.Host == nil || alone.Offloads() {
		return nil, nil
	}
	type input struct{ name, value string }
	known := map[input]bool{}
	for _, item := range alone.HostLine(line.Command.Dir).Items {
		known[input{item.Name, item.Value}] = true
	}
	for _, item := range both.HostLine(line.Command.Dir).Items {
		switch {
		case known[input{item.Name, item.Value}]:
		case item.Role == cmdline.Search || item.Name == "-L":
			item.Words = []cmdline.Word{{Text: item.Name + item.Value}}
			added = append(added, item)
		case item.Name == "-rpath":
			added = append(added, item)
		// The driver's temporary files are gone by now.
		case item.Role == cmdline.Path && cmdline.IsFile(line.Command.Abs(item.Value)):
			added = append(added, cmdline.Input(item.Value))
		}
	}
	return items, added
}

// gccOffloads reports whether GCC would compile device code in a link. It needs no -foffload for that: it does
// for any object that has some, if an offload compiler is installed.
func (f *found) gccOffloads(ctx context.Context, line *cmdline.Line) bool {
	enabled := line.Has("-fopenmp", "-fopenacc", "-foffload") && !slices.Contains(line.Values("-foffload"), "disable")
	if !enabled || !f.hasOffloadCompiler(ctx, line.Command) {
		return false
	}
	paths := line.Inputs()
	for _, item := range line.Items {
		if item.Role == cmdline.Search {
			paths = append(paths, cmdline.Find(item, line.Command, line.Values("-L")))
		}
	}
	return slices.ContainsFunc(paths, f.hasOffloadCode)
}

func (f *found) hasOffloadCode(path string) bool {
	file, err := f.inputs.Load(path) // the survey says so if it cannot be read
	return err == nil && file.HasOffloadCode()
}

// hasOffloadCompiler asks each driver once.
func (f *found) hasOffloadCompiler(ctx context.Context, c link.Command) bool {
	if has, asked := f.offloadCompilers[c.Args[0]]; asked {
		return has
	}
	answer := func(question string) string {
		// A driver that fails has no offload compiler.
		output, _, _ := ask(ctx, func(string) link.Command { return c.With(c.Args[0], question) })
		return strings.TrimSpace(output)
	}
	var has bool
	for line := range strings.Lines(answer("-v")) {
		if targets, named := strings.CutPrefix(strings.TrimSpace(line), "OFFLOAD_TARGET_NAMES="); named {
			has = slices.ContainsFunc(strings.Split(targets, ":"), func(target string) bool {
				return filepath.IsAbs(answer("-print-prog-name=accel/" + target + "/mkoffload"))
			})
		}
	}
	f.offloadCompilers[c.Args[0]] = has
	return has
}

// splitSaved splits a saved link that holds both phases in one command, where the tools at hand allow that.
func (f *found) splitSaved(ctx context.Context) error {
	l := f.saved
	if l.Host == nil || len(l.Device) > 0 {
		return nil
	}
	split := *l
	isUnsplitNote := func(note string) bool { return strings.HasSuffix(note, unsplitNote) }
	split.Notes = slices.DeleteFunc(slices.Clone(l.Notes), isUnsplitNote)
	c, err := f.unwrapHipcc(ctx, &split, *l.Host)
	if err == nil && cmdline.Classify(c) == cmdline.HostLink {
		err = f.addHostLink(ctx, &split, c)
	}
	if len(split.Device) > 0 {
		*l = split
	}
	return err
}
