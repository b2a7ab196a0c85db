package fix

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A candidate is a change of the table, for some targets.
type candidate struct {
	change.Change
	// key is the same wherever it is listed, though its libraries may differ after other changes.
	key, text string
	// price may be higher than the table's, for what this project installs.
	price change.Price
	// phase is the step that it shortens, and share the part of that which it addresses.
	phase string
	share float64
	// targets names those whose code it changes.
	targets []string
	// narrowed, unless nil, gives it for those of its libraries that some targets compile.
	narrowed func(compilers []string) []candidate
	// parts are tried if it cannot be kept.
	parts []candidate
}

func (c candidate) leavesDeviceLink() bool {
	return c.ID == change.NoRDC || c.ID == change.NoDeviceLink || c.ID == change.DeviceLinkOnce
}

// A lister finds the candidates of one phase.
type lister struct {
	Phase
	// project has the links that are to be faster.
	project change.Project
	model   rebuild.Model
	// compiles marks the targets that compile something, and do not only gather objects that are given.
	compiles map[string]bool
	// device is the link's device phase, which may be empty.
	device Phase
}

// candidates lists the changes that could apply to a state's links, and that its build system has a form of.
func (f *Fix) candidates(s *state) (all []candidate) {
	compilers := map[string]bool{}
	for _, c := range s.compiles {
		compilers[c.Target] = true
	}
	for _, p := range s.diagnosis.Phases {
		l := lister{p, f.forms, f.model, compilers, s.diagnosis.phase(prelink)}
		if stepOf(p.Tool) == final {
			all = slices.Concat(all, l.linkFlags(), l.hostCompiles(), l.hostStructure())
			all = append(all, l.withoutUnused(s.diagnosis.Unused)...)
			continue
		}
		// Only those that run a device link are changed with it.
		l.project.Links = nil
		for _, link := range lists.Where(s.all(), func(link *stateLink) bool { return link.Guess[prelink] > 0 }) {
			l.project.Links = lists.AppendNew(l.project.Links, f.targetOf(link.Target))
		}
		all = slices.Concat(all, l.linkFlags(), l.deviceCompiles(), l.oneArchitecture(), l.deviceStructure())
	}
	return lists.Where(all, func(c candidate) bool { return len(c.Forms(f.forms, c.targets)) > 0 })
}

// isOfNvcc is false for a device link inside a compiler.
func (l lister) isOfNvcc() bool { return slices.Contains(l.Features, survey.AssembledPTX) }

// target is the one that makes a library.
func (l lister) target(lib survey.Library) rebuild.Target { return l.model.Named(lib.Target) }

// isProgram holds for the objects of a link's own target.
func (l lister) isProgram(lib survey.Library) bool {
	return l.target(lib).Kind == rebuild.Linked && lib.Kind != inventory.KindShared
}

// compilers names the targets that may compile a library's members.
func (l lister) compilers(lib survey.Library) []string {
	t := l.target(lib)
	names := lists.AppendNew([]string{t.Name}, lib.CompiledBy...)
	// What an archive of CMake's needs is not what it holds.
	if t.Kind == rebuild.Archive && l.project.System != change.CMake {
		names = lists.AppendNew(names, t.Needs...)
	}
	return names
}

func (l lister) withoutUnused(unused []change.Unused) []candidate {
	c := candidate{Change: change.Change{ID: change.DropUnused, Unused: unused}, phase: final, share: l.Idle}
	c.key, c.price = string(c.ID), c.Price()
	c.text = "drop the unused libraries of " + show.Count(len(unused), "link")
	for _, u := range unused {
		c.targets = append(c.targets, u.Link)
		c.Libraries = lists.AppendNew(c.Libraries, lists.Map(u.Paths, filepath.Base)...)
	}
	return lists.First([]candidate{c}, len(unused))
}

func (l lister) linkFlags() (all []candidate) {
	compiled := l.shareOf(l.loaded(), survey.IR, survey.AssembledPTX)
	for _, c := range l.Remedies {
		if !c.IsLinkFlag() || c.Gain() == 0 {
			continue
		}
		share := 1.0
		switch c.ID {
		case change.UseLinker:
			// LTO takes the same time under any linker.
			share = max(1-compiled, 0.1)
		case change.CompressFatbin, change.CompressZstd:
			share = 1 - compiled
		case change.ParallelLTO, change.ThinLTOCache, change.LTOPartitions:
			share = compiled
		}
		text := strings.Replace("link with "+c.Name(), "with no ", "without ", 1)
		all = append(all, candidate{
			Change: c, key: string(c.ID) + " " + c.Value, text: text,
			price: c.PriceToAllow(), phase: stepOf(l.Tool), share: share, targets: l.project.Links,
		})
	}
	return all
}

var debugFeatures = []string{survey.Debug, survey.Inflated, survey.Strings}

func (l lister) hostCompiles() []candidate {
	withIR, withDebug := l.having(survey.IR), l.costliest(l.having(survey.Debug, survey.Inflated), debugFeatures...)
	withFullLTO := lists.Where(withIR, func(lib survey.Library) bool { return lib.FullLTO })
	withSections := l.costliest(l.own(func(lib survey.Library) bool { return lib.SplitSections > 0 }), survey.Sections)
	return slices.Concat(
		l.change(change.NoLTO, "compile %s without LTO", withIR, survey.IR),
		l.change(change.ThinLTO, "compile %s for ThinLTO", withFullLTO, survey.IR),
		l.change(change.SplitDebug, "split DWARF in %s", withDebug, debugFeatures...),
		l.change(change.LessDebug, "compile %s with -g1", withDebug, debugFeatures...),
		l.change(change.NoFunctionSections, "compile %s without function sections", withSections, survey.Sections))
}

func (l lister) hostStructure() []candidate {
	isStatic := slices.Contains(l.Flags, "-static") || slices.Contains(l.Flags, "-static-pie")
	// A shared library would keep relocatable device code to itself.
	mayBeShared := l.own(func(lib survey.Library) bool {
		linked := l.device.Named(lib.Name)
		return !isStatic && l.target(lib).Kind == rebuild.Archive && !lib.WholeArchive &&
			(linked == nil || len(linked.Members) == 0)
	})
	isLoadedWhole := func(lib survey.Library) bool {
		isUndone := l.project.System != change.CMake || slices.Contains(l.Flags, pushState)
		return lib.WholeArchive && lib.Forced() > 0 && isUndone
	}
	return slices.Concat(
		l.each(change.MakeShared, "make %s a shared library", mayBeShared),
		l.each(change.NoWholeArchive, "load only the needed members of %s", l.own(isLoadedWhole)))
}

// pushState is the flag that shows CMake's own way to load a library whole.
const pushState = "-push-state"

func (l lister) deviceCompiles() []candidate {
	if !l.isOfNvcc() {
		return nil
	}
	withPTX := l.having(survey.AssembledPTX)
	debug := []string{survey.DeviceDebug, survey.DeviceLines}
	all := l.change(change.AddMachineCode, "compile %s to machine code too", withPTX, survey.AssembledPTX)
	withDebug := l.having(debug...)
	for _, c := range l.change(change.NoDeviceDebug, "compile %s without -G and -lineinfo", withDebug, debug...) {
		if len(l.having(survey.DeviceDebug)) == len(c.Libraries) {
			c.Value = "-G"
		}
		all = append(all, c)
	}
	if l.Mode != "" {
		all = append(all, l.withProgram(change.NoDeviceLTO, "compile %s without device LTO", l.having(survey.IR))...)
	}
	return all
}

func (l lister) oneArchitecture() (all []candidate) {
	if n := len(l.Archs); n > 1 {
		l.Description = new(*l.Description)
		l.Archs = []string{slices.MaxFunc(l.Archs, compareArchs)}
		everyLibrary := l.own(func(survey.Library) bool { return true })
		for _, c := range l.withProgram(change.OneArchitecture, "compile %s only for "+l.Archs[0], everyLibrary) {
			c.share = 1 - 1/float64(n)
			all = append(all, c)
		}
	}
	return all
}

// compareArchs puts sm_100 after sm_90.
func compareArchs(a, b string) int {
	var numberA, numberB int
	_, _ = fmt.Sscanf(a, "sm_%d", &numberA) // any other name is compared as text
	_, _ = fmt.Sscanf(b, "sm_%d", &numberB)
	return cmp.Or(numberA-numberB, strings.Compare(a, b))
}

// deviceStructure takes libraries out of the device link. Under LTO or with PTX alone, their code would not be compiled
// before the program starts, so those come only after the changes that end that.
func (l lister) deviceStructure() (all []candidate) {
	isFree := func(lib survey.Library) bool {
		isCompiled := l.isOfNvcc() && l.Mode == "" && l.Total(lib, survey.AssembledPTX) == 0
		return lib.DeviceDeps.Free() && (isCompiled || explain.IsHIP(l.Mode))
	}
	free := l.own(func(lib survey.Library) bool { return isFree(lib) && !lib.DeviceDeps.Inside })
	if len(free) == l.Used() {
		all = l.withProgram(change.NoDeviceLink, "compile %s without -rdc, and drop the device link", free)
	}
	// The program's own objects have another form, and an installed library has a price.
	isOwn := l.isProgram
	groups := map[string]func(survey.Library) bool{
		"own":       isOwn,
		"installed": l.isInstalled,
		"private":   func(lib survey.Library) bool { return !isOwn(lib) && !l.isInstalled(lib) },
	}
	text := "compile %s without -rdc"
	if !l.isOfNvcc() {
		text = "compile %s without -fgpu-rdc"
	}
	for _, group := range []string{"private", "own", "installed"} {
		libraries := l.costliest(lists.Where(free, groups[group]))
		for _, c := range l.change(change.NoRDC, text, libraries) {
			c.key += " " + group
			if len(libraries) > 1 {
				c.parts = l.each(change.NoRDC, text, libraries)
			}
			all = append(all, c)
		}
	}
	selfContained := l.own(func(lib survey.Library) bool {
		return isFree(lib) && lib.DeviceDeps.Inside && lib.Kind == inventory.KindArchive
	})
	return append(all, l.each(change.DeviceLinkOnce, "device-link %s by itself", selfContained)...)
}

// isInstalled holds for a library whose device code another project may call.
func (l lister) isInstalled(lib survey.Library) bool {
	return !l.isProgram(lib) && l.target(lib).IsInstalled
}

// own lists the loaded libraries that this project compiles, and for which a condition holds.
func (l lister) own(holds func(survey.Library) bool) []survey.Library {
	compiles := func(target string) bool { return l.compiles[target] }
	return lists.Where(l.loaded(), func(lib survey.Library) bool {
		isCompiled := slices.ContainsFunc(l.compilers(lib), compiles)
		return isCompiled && lib.Kind != inventory.KindShared && !lib.DeviceLink && holds(lib)
	})
}

// having lists those with something of any of some features.
func (l lister) having(features ...string) []survey.Library {
	return l.own(func(lib survey.Library) bool {
		return slices.ContainsFunc(features, func(feature string) bool { return l.Total(lib, feature) > 0 })
	})
}

func (l lister) shareOf(libraries []survey.Library, features ...string) float64 {
	shares := l.shares(features...)
	return lists.Sum(libraries, func(lib survey.Library) float64 { return shares[lib.Name] })
}

// costliest sorts some libraries, and leaves out the last few, which would only lengthen the patch and the rebuild.
func (l lister) costliest(libraries []survey.Library, features ...string) []survey.Library {
	const covered = 0.97
	shares := l.shares(features...)
	lists.SortLargestFirst(libraries, func(lib survey.Library) float64 { return shares[lib.Name] })
	left := covered * l.shareOf(libraries, features...)
	for i, lib := range libraries {
		if left -= shares[lib.Name]; left <= 0 {
			return libraries[:i+1]
		}
	}
	return libraries
}

// change is made to all of some libraries, and addresses some of their features, or all. text has a place for them.
func (l lister) change(id change.ID, text string, libraries []survey.Library, features ...string) []candidate {
	c := candidate{key: string(id), phase: stepOf(l.Tool), share: l.shareOf(libraries, features...)}
	c.Change = change.Change{ID: id, Program: change.Several(l.project.Links), Archs: l.Archs, Flags: pushState}
	c.HIP = stepOf(l.Tool) == prelink && !l.isOfNvcc()
	var names []string
	for _, lib := range libraries {
		c.Libraries, names = append(c.Libraries, lib.Name), lists.AppendNew(names, l.target(lib).Name)
		c.targets = lists.AppendNew(c.targets, l.compilers(lib)...)
	}
	if len(names) == 0 {
		return nil
	}
	c.Target = change.Several(c.targets)
	if len(libraries) == 1 && c.Target != (change.Target{}) && !c.Recompiles() {
		c.Target = change.LibraryTarget(libraries[0])
	}
	c.narrowed = func(compilers []string) []candidate {
		isOne := func(name string) bool { return slices.Contains(compilers, name) }
		isOfThem := func(lib survey.Library) bool { return slices.ContainsFunc(l.compilers(lib), isOne) }
		return l.change(id, text, lists.Where(libraries, isOfThem), features...)
	}
	c.text, c.price = fmt.Sprintf(text, briefly(names)), c.PriceToAllow()
	if c.leavesDeviceLink() && slices.ContainsFunc(libraries, l.isInstalled) {
		c.price = change.Packaging
	}
	return []candidate{c}
}

// withProgram is a change that must be made to the programs too, and addresses all of the phase.
func (l lister) withProgram(id change.ID, text string, libraries []survey.Library) []candidate {
	all := l.change(id, text, libraries)
	for i := range all {
		all[i].targets = lists.AppendNew(all[i].targets, l.project.Links...)
		all[i].Target, all[i].share = change.Several(all[i].targets), 1
	}
	return all
}

// each makes a change to the costliest few libraries, one at a time.
func (l lister) each(id change.ID, text string, libraries []survey.Library) (all []candidate) {
	const maxLibraries = 8
	for _, lib := range lists.First(l.costliest(libraries), maxLibraries) {
		for _, c := range l.change(id, text, []survey.Library{lib}) {
			c.key += " " + lib.Name
			all = append(all, c)
		}
	}
	return all
}

// briefly names some targets, or the first of them, within a table's cell.
func briefly(names []string) string {
	const maxWidth = 36
	if all := show.List(names); len(all) <= maxWidth || len(names) == 1 {
		return all
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
