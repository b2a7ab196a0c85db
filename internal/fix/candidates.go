package fix

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A candidate is a change of the table, for some targets.
type candidate struct {
	change.Change
	text string
	// price may be higher than the table's, for what this project installs or the checks find.
	price change.Price
	// recompiled names the targets that it compiles again, and objects counts their members in the link.
	recompiled []string
	objects    int
	// found is its row in the findings.
	found int
}

// candidates lists the changes that could apply: first those that may be kept, and of each kind the link flags first.
func (f *Fix) candidates() (all []candidate) {
	for _, phase := range f.Link.Phases {
		for _, r := range phase.Remedies() {
			c := r.Change
			c.Target = change.NewTarget(f.target)
			if !c.Recompiles() && c.Advice("").CMake() != "" {
				all = append(all, candidate{Change: c, text: "link with " + c.Name(), price: c.Price()})
			}
		}
	}
	for _, p := range f.Link.Facts.Phases {
		if len(p.Description.Archs) == 0 {
			all = append(all, f.forHostCode(p.Description)...)
		} else if !explain.IsHIP(p.Description.Mode) {
			all = append(all, f.forDeviceCode(p.Description)...)
		}
	}
	// With no device link, its flags would be dead lines of the patch. So that is tried before them.
	all = append(f.withoutDeviceLink(), all...)
	return slices.Concat(
		lists.Where(all, func(c candidate) bool { return f.allows(c.price) }),
		lists.Where(all, func(c candidate) bool { return !f.allows(c.price) }))
}

func (f *Fix) allows(price change.Price) bool {
	return price == change.None || slices.Contains(f.Allow, price)
}

func needsNoDeviceLink(lib survey.Library) bool {
	return lib.DeviceDeps.Free() && !lib.DeviceDeps.Inside
}

// isInstalled holds for a library whose device code another project may call.
func (f *Fix) isInstalled(lib survey.Library) bool {
	return lib.Target != f.target && f.model.Named(lib.Target).Install != nil
}

// withoutDeviceLink is the end state, for a device link in which nothing calls across and nothing is compiled.
func (f *Fix) withoutDeviceLink() []candidate {
	d := f.Link.Facts.Phases[0].Description
	free := f.own(d, needsNoDeviceLink)
	if len(d.Archs) == 0 || d.Mode != "" || len(free) < d.Used() || len(f.having(d, survey.AssembledPTX)) > 0 {
		return nil
	}
	all := f.forLibraries(change.NoDeviceLink, "compile %s without -rdc, and drop the device link", free, f.target)
	if len(all) > 0 && slices.ContainsFunc(free, f.isInstalled) {
		all[0].price = change.Packaging
	}
	return all
}

// own lists the loaded libraries that this project compiles, and for which a condition holds.
func (f *Fix) own(d *survey.Description, holds func(survey.Library) bool) []survey.Library {
	return lists.Where(d.Libraries[:d.Used()], func(lib survey.Library) bool {
		t := f.model.Named(lib.Target)
		return t.Name != "" && (!t.IsLinked() || t.Name == f.target) && holds(lib)
	})
}

// having lists those with something of a feature.
func (f *Fix) having(d *survey.Description, feature string) []survey.Library {
	return f.own(d, func(lib survey.Library) bool { return d.Total(lib, feature) > 0 })
}

// forLibraries makes one change to all of some libraries, and to further targets. text has a place for their names.
func (f *Fix) forLibraries(id change.ID, text string, libraries []survey.Library, further ...string) []candidate {
	if len(libraries) == 0 {
		return nil
	}
	c := candidate{Change: change.Change{ID: id}}
	var names []string
	for _, lib := range libraries {
		c.Libraries, names = append(c.Libraries, lib.Name), append(names, lib.Target)
		c.recompiled = lists.AppendNew(lists.AppendNew(c.recompiled, lib.Target), lib.CompiledBy...)
		c.objects += lib.Held
	}
	c.Target = change.Several(lists.AppendNew(slices.Clone(c.recompiled), further...))
	if c.Target == (change.Target{}) {
		return nil
	}
	c.text, c.price = fmt.Sprintf(text, show.List(names)), c.Price()
	return []candidate{c}
}

func (f *Fix) forHostCode(d *survey.Description) []candidate {
	return slices.Concat(
		f.forLibraries(change.NoLTO, "compile %s without LTO", f.having(d, survey.IR)),
		f.forLibraries(change.SplitDebug, "split DWARF in %s", f.having(d, survey.Debug)),
		f.forLibraries(change.LessDebug, "compile %s with -g1", f.having(d, survey.Debug)))
}

func (f *Fix) forDeviceCode(d *survey.Description) []candidate {
	// Machine code must come first: without -rdc, PTX alone would be left to the program's start.
	machineCode := f.forLibraries(
		change.AddMachineCode,
		"compile %s to machine code too",
		f.having(d, survey.AssembledPTX),
	)
	for i := range machineCode {
		machineCode[i].Archs = d.Archs
	}
	all := machineCode
	if d.Mode != "" {
		const text = "compile %s without device LTO"
		return append(all, f.forLibraries(change.NoDeviceLTO, text, f.having(d, survey.IR), f.target)...)
	}
	free := f.own(d, needsNoDeviceLink)
	private := lists.Where(free, func(lib survey.Library) bool { return !f.isInstalled(lib) })
	for _, libraries := range [][]survey.Library{private, lists.Where(free, f.isInstalled)} {
		for _, c := range f.forLibraries(change.NoRDC, "compile %s without -rdc", libraries) {
			if f.isInstalled(libraries[0]) {
				c.price = change.Packaging
			}
			all = append(all, c)
		}
	}
	return all
}

// alone gives a candidate for each of its libraries, where it has several and was rejected.
func (f *Fix) alone(c candidate) (parts []candidate) {
	const maxParts = 8
	if c.ID != change.NoRDC || len(c.Libraries) < 2 {
		return nil
	}
	d := f.Link.Facts.Phases[0].Description
	libraries := f.own(d, func(lib survey.Library) bool { return slices.Contains(c.Libraries, lib.Name) })
	lists.SortLargestFirst(libraries, func(lib survey.Library) float64 {
		return lists.Sum(lib.Members, func(m survey.Member) float64 { return d.Weigh(m, d.Rates) })
	})
	for _, lib := range lists.First(libraries, maxParts) {
		for _, part := range f.forLibraries(c.ID, "compile %s without -rdc", []survey.Library{lib}) {
			part.price = c.price
			parts = append(parts, part)
		}
	}
	return parts
}
