package ld

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// addressOptions put a section at an address of the user's.
var addressOptions = []string{"-Ttext", "-Tdata", "-Tbss", "-Ttext-segment", "-section-start", "-image-base"}

// StageDespiteErrors implements footprint.Imager.
func (l *Stage) StageDespiteErrors(dir string) (stage.Staged, error) {
	// GNU ld gives up whatever it is told, if a reference that it has shortened falls short.
	return l.staged(append(slices.Clone(l.line.Items), toLinker("--noinhibit-exec", "--no-relax")), dir)
}

// Layout implements footprint.Imager.
func (l *Stage) Layout() footprint.Layout {
	shared := l.line.Has("-shared", "-Bshareable")
	layout := footprint.Layout{
		Collects: l.collects(), Exports: l.offersSymbols(), StripsDebug: l.stripsDebug(),
		ReadOnlyFirst: l.dialect.ReadOnlyFirst, TakesScript: l.dialect.Inserts,
	}
	warn := func(message string) { layout.Warnings = append(layout.Warnings, message) }
	fixedByDefault := l.line.Program == cmdline.Linker && !l.line.Has("-pie")
	fixed := fixedByDefault || l.line.Has("-no-pie", "-static") || l.line.Partial()
	layout.Relocated = (shared || !fixed) && !slices.Contains(l.line.Values("-z"), "pack-relative-relocs")
	layout.Fixed, layout.StripsSymbols = fixed && !shared, l.line.Has("-s", "-strip-all")
	layout.Unfollowed = l.line.Has(addressOptions...) || slices.Contains(l.line.Values("-mcmodel"), "tiny")
	layout.Warnings = slices.Clone(l.unread)
	for _, n := range l.entryPoints() {
		layout.Roots = append(layout.Roots, l.inventory.Names[n])
	}
	for _, item := range l.line.Items {
		if !isScriptOption(item) {
			continue
		}
		data, _ := cmdline.FromDisk(l.findScript(item.Value)) // the linker says so if it is missing
		script := strings.Join(strings.Fields(string(data)), " ")
		namesDeviceCode := strings.Contains(script, object.LinkedFatbin) || strings.Contains(script, object.HIPFatbin)
		if namesDeviceCode && strings.Contains(script, "INSERT AFTER .bss") {
			layout.DeviceCodeLast = true
		} else {
			layout.Unfollowed = true
			layout.Discards = append(layout.Discards, ldscript.Discards(string(data))...)
		}
	}
	if layout.Exports && !l.exports() {
		warn("Symbols that --version-script or --exclude-libs hides are counted as exported, " +
			"so the image may be smaller.")
	}
	if slices.ContainsFunc(l.line.Values("-icf"), func(mode string) bool { return mode != "none" }) {
		warn("Code that --icf folds is counted in full, so the image may be smaller.")
	}
	return layout
}

// Predict implements footprint.Imager.
func (l *Stage) Predict(ctx context.Context, temp string) ([]stage.PredictedLibrary, error) {
	added, err := l.addedByDriver(ctx, temp)
	if err != nil {
		return nil, err
	}
	c := newForecaster(l).begin(l)
	c.set.Bundle(l.looseObjects())
	if err := c.addNamed(); err != nil {
		return nil, err
	}
	named := len(c.libraries)
	for _, item := range added {
		_ = c.add(item, l.guessPath(item), nil) // the linker says so if it misses one
	}
	for _, lib := range c.libraries[named:] {
		lib.AddedBy = inventory.ByDriver
	}
	inventory.Disambiguate(c.set.Libraries)
	return c.resolved(), nil
}

// addedByDriver has the driver print its linker's command for an empty object, and lists the other inputs of that.
// It is empty for a driver that does not tell.
func (l *Stage) addedByDriver(ctx context.Context, temp string) ([]cmdline.Item, error) {
	if l.line.Program == cmdline.Linker {
		return nil, nil
	}
	input, err := stage.WriteEmpty(filepath.Join(temp, "empty.o"))
	if err != nil {
		return nil, err
	}
	options := slices.DeleteFunc(slices.Clone(l.line.Items), func(item cmdline.Item) bool {
		return item.Role != cmdline.Flag || item.Name == "-L" || item.Words[0].Via != ""
	})
	question := l.line.Render(append(options, cmdline.Option("-###"), input), temp, probeOutput)
	answer, err := proc.Ask(ctx, question, temp)
	if err != nil {
		return nil, err
	}
	var items []cmdline.Item
	for line := range strings.Lines(answer.Output) {
		if args := cmdline.SplitResponse(line, true); slices.Contains(args, input.Value) {
			linker := link.Command{Args: append([]string{"ld"}, args[1:]...), Dir: l.line.Command.Dir}
			items = cmdline.Parse(linker).Items
		}
	}
	isNotAdded := func(item cmdline.Item) bool { return item.Value == input.Value || l.guessPath(item) == "" }
	return slices.DeleteFunc(items, isNotAdded), nil
}

// SizeRemedies implements footprint.Imager. It has each fix that needs no recompiling.
func (l *Stage) SizeRemedies(a *footprint.Account, shared string) (remedies []stage.Remedy, err error) {
	if err := os.MkdirAll(shared, 0o755); err != nil {
		return nil, err
	}
	for _, fix := range a.Fixes {
		switch {
		case !fix.Fits:
		case fix.ID() == change.MoveDeviceCode:
			script := filepath.Join(shared, "device-last.ld")
			if err := os.WriteFile(script, []byte(a.DeviceLastScript()+"\n"), 0o644); err != nil {
				return nil, err
			}
			remedies = append(remedies, stage.NewRemedy(change.MoveDeviceCode, stage.Adding(toLinker("-T", script))))
		case fix.ID() == change.DropArchitectures && !footprint.IsPrunable(fix.Architectures[0]):
		case fix.ID() == change.DropArchitectures && fix.AnyOne:
			for _, arch := range fix.Architectures {
				remedies = append(remedies, l.pruned(a, []string{arch}, shared))
			}
		case fix.ID() == change.DropArchitectures:
			remedies = append(remedies, l.pruned(a, fix.Architectures, shared))
		case fix.ID() == change.MakeShared:
			remedies = append(remedies, l.madeShared(fix, shared)...)
		case fix.ID() == change.SplitDebug:
			remedies = append(remedies, withoutDebug)
		}
	}
	if !l.collects() {
		remedies = append(remedies, collecting)
	}
	return remedies, nil
}

// pruned links copies of the inputs from which nvprune has taken some architectures.
func (l *Stage) pruned(a *footprint.Account, dropped []string, shared string) stage.Remedy {
	r := stage.Remedy{Folder: filepath.Join(shared, "pruned")}
	r.Change = change.Change{
		ID: change.DropArchitectures, Archs: dropped,
		Flags: "-gencode", Detail: "; tried on copies that nvprune has cut down",
	}
	var kept []string
	for _, arch := range a.Architectures {
		if footprint.IsPrunable(arch.Name) && !slices.Contains(dropped, arch.Name) {
			_, number, _ := strings.Cut(arch.Name, "_")
			kept = append(kept, "-gencode", "arch=compute_"+number+",code="+arch.Name)
		}
	}
	prune := append([]string{l.findPruner()}, kept...)
	hasDeviceCode := func(m *inventory.Member) bool { return m.DeviceCode > 0 }
	copies, copied := map[int]string{}, map[*inventory.File]string{}
	for i, in := range l.inputs {
		if in.File == nil || in.File.Thin || !slices.ContainsFunc(in.File.Members, hasDeviceCode) {
			continue
		}
		if copied[in.File] == "" {
			copied[in.File] = filepath.Join(r.Folder, fmt.Sprintf("%d-%s", i, filepath.Base(in.File.Path)))
			args := slices.Concat(prune, []string{in.File.Path, "-o", copied[in.File]})
			r.Prepare = append(r.Prepare, l.line.Command.With(args...))
		}
		copies[i] = copied[in.File]
	}
	r.Edit = replacing(copies)
	return r
}

// replacing returns the edit that puts other files for some inputs, which are given by their places in the command.
func replacing(paths map[int]string) stage.Edit {
	return func(_ int, items []cmdline.Item) []cmdline.Item {
		for i, path := range paths {
			items[i] = cmdline.Input(path)
		}
		return items
	}
}

// findPruner looks on the link's PATH, and then in the toolkits whose folders the link searches.
func (l *Stage) findPruner() string {
	const name = "nvprune"
	if path, err := l.line.Command.With(name).Program(); err == nil {
		return path
	}
	for _, dir := range l.probe.Search {
		for _, up := range []string{"..", "../../.."} {
			if path := filepath.Join(dir, up, "bin", name); cmdline.IsFile(path) {
				return path
			}
		}
	}
	return name
}

// madeShared links each of a fix's archives as a shared library first.
func (l *Stage) madeShared(fix footprint.Fix, shared string) []stage.Remedy {
	r := stage.Remedy{Folder: filepath.Join(shared, "split")}
	// The fix has another name than the table's where a library passes the limit by itself.
	r.Change = change.Change{ID: change.MakeShared, Libraries: fix.Libraries, Title: fix.Name}
	made := map[int]string{}
	for n, name := range fix.Libraries {
		output := fmt.Sprintf("libpart%d.so", n)
		owners := make([]stage.Owner, len(l.inputs))
		for i, in := range l.inputs {
			switch {
			case in.File == nil:
			case in.Library.Name == name:
				owners[i], made[i] = stage.Moved, filepath.Join(r.Folder, output)
			case in.File.Kind == inventory.Object:
				owners[i] = stage.OtherObjects
			}
		}
		prelink, can := linkShared(l.line, owners, r.Folder)
		if !can {
			return nil
		}
		r.Prepare = append(r.Prepare, l.line.Render(prelink.Once, r.Folder, output))
	}
	r.Edit = replacing(made)
	return []stage.Remedy{r}
}
