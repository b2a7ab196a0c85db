package offload

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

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
				_, _ = out.Write(image.Record) // Flush reports it
			}
		}
	}
	return input, errors.Join(out.Flush(), file.Close())
}
