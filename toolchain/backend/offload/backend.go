package offload

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Backend is one family of compiler drivers.
type Backend struct{ name string }

// The families, as the table of back ends has them.
var (
	// Clang is for HIP, OpenMP and CUDA, under clang and the compilers that are built on it.
	Clang = Backend{"clang offload"}
	GCC   = Backend{"GCC offload"}
	SYCL  = Backend{"SYCL offload"}
	// Other is for any further way in which a driver that is built on clang offloads, such as Intel's for OpenMP.
	Other = Backend{"compiler offload"}
)

// Name is that of the family.
func (b Backend) Name() string { return b.name }

// Phase is the device link.
func (Backend) Phase() string { return link.Device }

// Can says that only clang's host linker can be replaced.
func (b Backend) Can() stage.Abilities {
	return stage.Abilities{FindsDeviceDeps: true, Inside: true, LinksAll: b != Clang}
}

// Claims reports whether the flags hold one for offloading, or a level of optimisation: in the build's one command,
// that is the device link's.
func (Backend) Claims(flags string) bool {
	line := cmdline.Parse(link.Command{Args: append([]string{"clang"}, cmdline.SplitResponse(flags, true)...)})
	return slices.ContainsFunc(line.Items, cmdline.IsOffloadOption) || slices.ContainsFunc(line.Items, isLevel)
}

// Open reads the command's inputs.
func (Backend) Open(in stage.Inputs) (stage.Linker, error) {
	l := &Stage{inventory: in.Inventory, codes: codeMap{}}
	l.command = newCommand(in.Commands[0], in.Probes[0])
	var err error
	l.inputs, l.libraries, err = l.readInputs(in, l.codes)
	inventory.Disambiguate(l.libraries)
	return l, err
}

// A Stage is one device link. It implements stage.Linker.
type Stage struct {
	command
	inventory *inventory.Inventory
	inputs    []inventory.Input
	libraries []*inventory.Library
	// codes has the members with device code.
	codes codeMap

	// The rest is known once it has been pinned. members lists the loaded ones, in the order of the command.
	observed  *survey.Offloaded
	pinned    *stage.Pinned
	members   []*inventory.Member
	libraryOf map[*inventory.Member]int
	dead      map[string]bool
}

// readInputs sorts the inputs into libraries, and reads into codes the members that it lacks.
func (c command) readInputs(in stage.Inputs, codes codeMap) ([]inventory.Input, []*inventory.Library, error) {
	set := in.Inventory.NewLibrarySet(in.Targets)
	inputs, err := set.AddAll(c.line.Items, c.inputPath, true)
	if err != nil {
		return nil, nil, err
	}
	for _, lib := range set.Libraries {
		for _, m := range lib.Members {
			if m.Offload == 0 || codes[m] != nil {
				continue
			}
			if codes[m], err = readCode(m, in.Inventory.Names); err != nil {
				return nil, nil, fmt.Errorf("reading %s: %w", m.Name, err)
			}
		}
	}
	return inputs, set.Libraries, nil
}

// inputPath is the file that an item names, or "".
func (c command) inputPath(item cmdline.Item) string {
	// The old driver looks for an archive, even where the host linker takes a shared library.
	item.Static = item.Static || c.driver.Kind == bundler
	return stage.InputPath(item, c.line.Command, c.probe.Search)
}
