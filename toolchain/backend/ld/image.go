package ld

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// Layout implements footprint.Imager.
func (l *Stage) Layout() footprint.Layout {
	shared := l.line.Has("-shared", "-Bshareable")
	layout := footprint.Layout{Collects: l.collects(), StripsDebug: l.stripsDebug(), ReadOnlyFirst: l.dialect.ReadOnlyFirst, TakesScript: l.dialect.Inserts}
	layout.Exports = l.offersSymbols()
	fixed := l.line.Has("-no-pie", "-static") || l.line.Partial() || (l.line.Program == cmdline.Linker && !l.line.Has("-pie"))
	layout.Relocated = (shared || !fixed) && !slices.Contains(l.line.Values("-z"), "pack-relative-relocs")
	for _, n := range l.entryPoints() {
		layout.Roots = append(layout.Roots, l.inventory.Names[n])
	}
	for _, item := range l.line.Items {
		if item.Role != cmdline.Flag || !slices.Contains(scriptOptions, item.Name) {
			continue
		}
		data, _ := cmdline.FromDisk(l.findScript(item.Value)) // the linker says so if it is missing
		script := strings.Join(strings.Fields(string(data)), " ")
		if (strings.Contains(script, object.LinkedFatbin) || strings.Contains(script, object.HIPFatbin)) && strings.Contains(script, "INSERT AFTER .bss") {
			layout.DeviceCodeLast = true
		} else {
			layout.Doubts = append(layout.Doubts, "The linker script "+item.Value+" is not followed. It may drop sections, or put them elsewhere.")
		}
	}
	if layout.Exports && !l.exports() {
		layout.Doubts = append(layout.Doubts, "Symbols that --version-script or --exclude-libs hides are counted as exported, so the image may be smaller.")
	}
	if slices.ContainsFunc(l.line.Values("-icf"), func(mode string) bool { return mode != "none" }) {
		layout.Doubts = append(layout.Doubts, "Code that --icf folds is counted in full, so the image may be smaller.")
	}
	return layout
}

// Foresee implements footprint.Imager.
func (l *Stage) Foresee(ctx context.Context, temp string) ([]stage.PredictedLibrary, error) {
	added, err := l.addedByDriver(ctx, temp)
	if err != nil {
		return nil, err
	}
	c := newForecaster(l).begin(l)
	c.shelf.Bundle(l.looseObjects())
	if err := c.addNamed(l.pending); err != nil {
		return nil, err
	}
	named := len(c.libraries)
	for _, item := range added {
		_ = c.add(item, l.guessPath(item), nil) // the linker says so if it misses one
	}
	var libraries []*inventory.Library
	for i, lib := range c.libraries {
		if i >= named {
			lib.AddedBy = inventory.ByDriver
		}
		libraries = append(libraries, lib.Library)
	}
	inventory.Disambiguate(libraries)
	return c.resolved(), nil
}

// addedByDriver has the driver print its linker's command for an empty object, and lists the other inputs of that.
// It is empty for a driver that does not tell.
func (l *Stage) addedByDriver(ctx context.Context, temp string) ([]cmdline.Item, error) {
	if l.line.Program == cmdline.Linker {
		return nil, nil
	}
	input := filepath.Join(temp, "empty.o")
	if err := os.WriteFile(input, object.Stub(object.Native(), nil), 0o644); err != nil {
		return nil, err
	}
	options := slices.DeleteFunc(slices.Clone(l.line.Items), func(item cmdline.Item) bool {
		return item.Role != cmdline.Flag || item.Name == "-L" || item.Words[0].Via != ""
	})
	question := l.line.Render(append(options, cmdline.Option("-###"), cmdline.Input(input)), temp, probeOutput)
	answer, err := (&stage.ProbeCache{Temp: temp}).Ask(ctx, question)
	if err != nil {
		return nil, err
	}
	var items []cmdline.Item
	for line := range strings.Lines(answer.Output) {
		if args := cmdline.SplitResponse(line, true); slices.Contains(args, input) {
			items = cmdline.Parse(link.Command{Args: append([]string{"ld"}, args[1:]...), Dir: l.line.Command.Dir}).Items
		}
	}
	return slices.DeleteFunc(items, func(item cmdline.Item) bool { return item.Value == input || l.guessPath(item) == "" }), nil
}
