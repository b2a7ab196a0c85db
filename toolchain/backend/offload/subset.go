package offload

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// Complete adds, where no stub can stand for them, the libraries whose symbols the picks need, and theirs.
func (l *Stage) Complete(picks []stage.Pick) []stage.Pick {
	for i := 0; i < len(picks) && !l.hasStubs(); i++ {
		for _, u := range l.needs[picks[i].Library] {
			if !slices.ContainsFunc(picks, func(pick stage.Pick) bool { return pick.Library == u }) {
				picks = append(slices.Clone(picks), stage.Pick{Library: u, Members: l.pinned.Used[u].Loaded})
			}
		}
	}
	return picks
}

// StageSubset writes the command with the picked members, and no other input that the build has made.
func (l *Stage) StageSubset(dir, shared string, subset stage.Subset) (staged stage.Staged, err error) {
	first := cmdline.Input(filepath.Join(shared, stubsName))
	if !l.hasStubs() {
		if first, err = writeEmpty(dir); err != nil {
			return staged, err
		}
	}
	items, err := l.pinInputs(dir, stage.Picked(subset.Picks))
	if err != nil {
		return staged, err
	}
	staged, err = l.staged(slices.Concat([]cmdline.Item{first}, l.serial(items), l.leniency()), dir)
	if l.driver.Kind == watched {
		staged.Outputs = nil // a part of the program says nothing of the device link's output
	}
	return staged, err
}

// pinInputs gives the command's items with only the picked members among its objects and archives.
func (l *Stage) pinInputs(dir string, picked map[*inventory.Member]bool) (items []cmdline.Item, err error) {
	byImages := l.takesImages() && l.hasOtherArchs()
	placed := map[*inventory.File]bool{}
	for i, item := range l.line.Items {
		file := l.inputs[i].File
		if file == nil {
			items = append(items, item)
		}
		if file == nil || placed[file] || byImages {
			continue
		}
		placed[file] = true
		pinned, err := l.pinFile(item, file, picked, filepath.Join(dir, "pinned", strconv.Itoa(i)+".a"))
		if err != nil {
			return nil, err
		}
		items = append(items, pinned...)
	}
	if !byImages {
		return items, nil
	}
	members := slices.DeleteFunc(slices.Clone(l.members), func(m *inventory.Member) bool { return !picked[m] })
	images, err := writeImages(dir, members, l.observed.Archs)
	return append(items, images), err
}

// pinFile gives what stands for one input: nothing, the file itself, or an archive of its picked members, which is
// then written to spare. The new driver skips the device link if it has only archives, unless they are loaded whole.
func (l *Stage) pinFile(item cmdline.Item, file *inventory.File, picked map[*inventory.Member]bool, spare string) ([]cmdline.Item, error) {
	members := slices.DeleteFunc(slices.Clone(file.Members), func(m *inventory.Member) bool { return !picked[m] })
	path := l.inputPath(item)
	switch {
	case len(members) == 0:
		return nil, nil
	case file.Kind == inventory.Object:
		return []cmdline.Item{item}, nil
	}
	var err error
	if slices.ContainsFunc(file.Members, func(m *inventory.Member) bool { return !picked[m] && (m.Offload > 0 || l.driver.Kind == watched) }) {
		path, err = spare, inventory.WriteArchive(spare, members)
	}
	if item.WholeArchive {
		return []cmdline.Item{cmdline.Input(path)}, err
	}
	return cmdline.WholeArchive(path), err
}

// leniency lets a link go on that lacks some libraries.
func (l *Stage) leniency() []cmdline.Item {
	if l.driver.Kind == watched {
		return []cmdline.Item{cmdline.Pass(cmdline.ToLinker, "--noinhibit-exec", "--no-fatal-warnings", "--unresolved-symbols=ignore-all")}
	}
	return l.toLLD("--noinhibit-exec")
}

// Verify checks that a trial really ran a device link for each architecture, and that it compiled the picked
// kernels. The driver can succeed having done none of that.
func (l *Stage) Verify(staged stage.Staged, picks []stage.Pick, _ string) error {
	if l.driver.Kind == watched {
		return nil
	}
	out, err := readOutput(staged.Outputs[0])
	if err != nil {
		return err
	}
	for _, pick := range picks {
		for _, m := range pick.Members {
			for _, arch := range l.observed.Archs {
				if l.codes[m].bytesFor(arch) > 0 && !slices.Contains(out.archs, arch) {
					return fmt.Errorf("the driver ran no device link for %s", arch)
				}
			}
			for _, kernel := range l.codes[m].kernels() {
				if out.lacks(kernel) && !l.dead[kernel] {
					return fmt.Errorf("the device link dropped the kernel %s of %s, which the real link keeps", kernel, m.Name)
				}
			}
		}
	}
	return nil
}

// RepairTrial has no repair: a subset has either leave to lack symbols, or all the libraries that it needs.
func (l *Stage) RepairTrial(failed stage.Subset, _ string) (stage.Subset, bool) { return failed, false }
