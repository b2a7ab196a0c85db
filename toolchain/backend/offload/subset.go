package offload

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// StageSubset writes the command with the picked members, and no other input that the build has made.
func (l *Stage) StageSubset(dir, shared string, subset stage.Subset) (staged stage.Staged, err error) {
	first := cmdline.Input(filepath.Join(shared, stubsName))
	if !l.hasStubs() {
		if first, err = stage.WriteEmpty(filepath.Join(dir, emptyName)); err != nil {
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
	for i, in := range l.inputs {
		if in.File == nil {
			items = append(items, in.Item)
		}
		if in.File == nil || placed[in.File] || byImages {
			continue
		}
		placed[in.File] = true
		pinned, err := l.pinFile(in, picked, filepath.Join(dir, "pinned", strconv.Itoa(i)+".a"))
		if err != nil {
			return nil, err
		}
		items = append(items, pinned...)
	}
	if !byImages {
		return items, nil
	}
	images, err := writeImages(dir, inventory.Among(l.members, picked), l.observed.Archs)
	return append(items, images), err
}

// pinFile gives what stands for one input: nothing, the file itself, or an archive of its picked members, which is
// then written to spare. The new driver skips the device link if it has only archives, except under --whole-archive.
func (l *Stage) pinFile(in inventory.Input, picked map[*inventory.Member]bool, spare string) ([]cmdline.Item, error) {
	item, file := in.Item, in.File
	members := inventory.Among(file.Members, picked)
	path := l.inputPath(item)
	switch {
	case len(members) == 0:
		return nil, nil
	case file.Kind == inventory.Object:
		return []cmdline.Item{item}, nil
	}
	var err error
	isUnwanted := func(m *inventory.Member) bool { return !picked[m] && (m.Offload > 0 || l.driver.Kind == watched) }
	if slices.ContainsFunc(file.Members, isUnwanted) {
		path = spare
		err = inventory.WriteArchive(path, members)
	}
	if item.WholeArchive {
		return []cmdline.Item{cmdline.Input(path)}, err
	}
	return cmdline.WholeArchive(path), err
}

// leniency lets a link go on that lacks some libraries.
func (l *Stage) leniency() []cmdline.Item {
	if l.driver.Kind == watched {
		return []cmdline.Item{toLinker("--noinhibit-exec", "--no-fatal-warnings", "--unresolved-symbols=ignore-all")}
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
				if !out.mayHave(kernel) && !l.dead[kernel] {
					const dropped = "the device link dropped the kernel %s of %s, which the real link keeps"
					return fmt.Errorf(dropped, kernel, m.Name)
				}
			}
		}
	}
	return nil
}

// RepairTrial has no repair: a subset either may lack symbols, or has all the libraries that it needs.
func (l *Stage) RepairTrial(failed stage.Subset, _ string) (stage.Subset, bool) { return failed, false }

// hasStubs reports whether subsets link by themselves, with one generated module. That holds for AMD's code, whose
// linker lets a symbol be undefined. Any other subset is completed with the libraries that it needs.
func (l *Stage) hasStubs() bool {
	if l.driver.Kind == watched || len(l.members) == 0 || !allAMD(l.observed.Archs) {
		return false
	}
	language := l.codes[l.members[0]].language
	return language == gpuimage.HIP || language == gpuimage.OpenMP
}

const stubsName = "roots.o"

// Prepare compiles the module that joins every subset. It takes the address of each function that the real link
// compiled for another member, so that its library costs the same without that caller. It also makes the empty
// link run a device link, with the driver's own device libraries.
func (l *Stage) Prepare(shared string, _ int, _ survey.Repairs) (stage.Preparation, error) {
	path := filepath.Join(shared, stubsName)
	if !l.hasStubs() || cmdline.IsFile(path) {
		return stage.Preparation{}, nil
	}
	source := filepath.Join(shared, "roots.c")
	args := []string{l.line.Command.Args[0], "-x", "c", "-fopenmp"}
	if l.codes[l.members[0]].language == gpuimage.HIP {
		args = []string{l.line.Command.Args[0], "-x", "hip", "-fgpu-rdc", "--offload-new-driver"}
	}
	if l.driver.Kind == bundler {
		args[len(args)-1] = "--no-offload-new-driver"
	}
	for _, arch := range l.observed.Archs {
		args = append(args, "--offload-arch="+arch)
	}
	// A module that names a version of the code object format links only with others of the same.
	args = append(args, "-nogpulib", "-nogpuinc", "-Xclang", "-mcode-object-version=none")
	args = append(args, "-O2", "-fPIC", "-c", source, "-o", path)
	return stage.Preparation{
		Commands: []link.Command{l.line.Command.With(args...)},
		Failure:  "the link's compiler cannot compile a small module of device code, which every subset needs",
		Remedy:   "Check that it is the compiler which built the objects.",
	}, os.WriteFile(source, []byte(rootsSource(l.observed.Roots)), 0o644)
}

// rootsSource is HIP, and C with OpenMP. Its functions are weak, since a subset may lack them.
func rootsSource(functions []string) string {
	var declarations, addresses strings.Builder
	for i, name := range functions {
		const declaration = `DEVICE __attribute__((weak, visibility("hidden"))) void root%d(void) __asm__(%q);` + "\n"
		fmt.Fprintf(&declarations, declaration, i, name)
		fmt.Fprintf(&addresses, "root%d, ", i)
	}
	return `#ifdef __HIP__
#define DEVICE __attribute__((device))
#else
#define DEVICE
#pragma omp begin declare target
#endif
` + declarations.String() +
		`DEVICE __attribute__((used)) void (*linkbisect_roots[])(void) = {` + addresses.String() + `0};
#ifndef __HIP__
#pragma omp end declare target
#endif
`
}

// takesImages reports whether the link can be given its members' images, with no object around them. The new
// driver links every architecture that its objects have, so only that can choose among them.
func (l *Stage) takesImages() bool {
	return (l.driver.Kind == wrapper || l.driver.Kind == compilingWrapper) && l.unreadable() == 0
}

// hasOtherArchs reports whether some member has code for an architecture that the real link passes over.
func (l *Stage) hasOtherArchs() bool {
	for _, m := range l.members {
		for arch := range l.codes[m].bytes {
			if !suitsAny(arch, l.observed.Archs) {
				return true
			}
		}
	}
	return false
}

func suitsAny(arch string, targets []string) bool {
	return slices.ContainsFunc(targets, func(target string) bool { return gpuimage.Suits(arch, target) })
}

// writeImages writes into dir one input with the members' code for some architectures.
func writeImages(dir string, members []*inventory.Member, archs []string) (cmdline.Item, error) {
	input := cmdline.Input(filepath.Join(dir, "images.o"))
	file, err := os.Create(input.Value)
	if err != nil {
		return input, err
	}
	out := bufio.NewWriter(file)
	for _, m := range members {
		images, err := m.Images()
		if err != nil {
			return input, errors.Join(err, file.Close())
		}
		for _, image := range images {
			if suitsAny(image.Arch, archs) {
				_, _ = out.Write(image.Record()) // Flush reports it
			}
		}
	}
	return input, errors.Join(out.Flush(), file.Close())
}
