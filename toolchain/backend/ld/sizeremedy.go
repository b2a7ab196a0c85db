package ld

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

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
		if _, number, _ := strings.Cut(arch.Name, "_"); footprint.IsPrunable(arch.Name) && !slices.Contains(dropped, arch.Name) {
			kept = append(kept, "-gencode", "arch=compute_"+number+",code="+arch.Name)
		}
	}
	tool := l.findPruner()
	copies, copied := map[int]string{}, map[*inventory.File]string{}
	for i, in := range l.inputs {
		if in.File == nil || in.File.Thin || !slices.ContainsFunc(in.File.Members, func(m *inventory.Member) bool { return m.DeviceCode > 0 }) {
			continue
		}
		if copied[in.File] == "" {
			copied[in.File] = filepath.Join(r.Folder, fmt.Sprintf("%d-%s", i, filepath.Base(in.File.Path)))
			r.Prepare = append(r.Prepare, l.line.Command.With(slices.Concat([]string{tool}, kept, []string{in.File.Path, "-o", copied[in.File]})...))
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
	r.Change = change.Change{ID: change.MakeShared, Libraries: fix.Libraries}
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
		ahead, can := linkShared(l.line, owners, r.Folder)
		if !can {
			return nil
		}
		r.Prepare = append(r.Prepare, l.line.Render(ahead.Once, r.Folder, output))
	}
	r.Edit = replacing(made)
	return []stage.Remedy{r}
}
