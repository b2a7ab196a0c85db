package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

// Only what has at least listedSize of the image is listed.
const listedSize = 0.005

// Size lays out what fills an output.
func Size(s *result.Size) *Document {
	d := &Document{}
	d.Title(s.Target + ": " + diagnose.Standing(s) + ".")
	if s.FileBytes > 0 {
		d.Say(
			"The file, with its symbols and debug information and without .bss, is about %s.",
			show.Bytes(s.FileBytes),
		)
	}
	if s.Overflows() {
		d.Say("%s", diagnose.Filling(s))
		d.Say("A linker's message names the object whose reference first falls short. " +
			"That is seldom the cause, and is often a small one.")
	}
	d.difference(s.Difference)
	d.fixes(s.Fixes)
	d.sizedLibraries(s)
	d.sizedMembers(s)
	d.sizedVariables(s)
	d.architectures(s)
	d.embedded(s)
	d.sizedKernels(s)
	d.Warnings(s.Warnings)
	d.gap()
	basis := "Counted from the link's inputs."
	if s.Linker != "" {
		basis = "Counted from the link's inputs, and held to what the linker makes of them."
	}
	if s.BuiltImageBytes > 0 {
		basis += " The build's own output has an image of " + show.Bytes(s.BuiltImageBytes) + "."
	}
	d.Say("%s", basis)
	return d
}

func (d *Document) fixes(fixes []footprint.Fix) {
	d.headingFor(len(fixes), "Changes for the overflow, worked out and not tried")
	for _, f := range fixes {
		outcome := "That fits"
		if !f.Fits {
			outcome = "That is not enough by itself"
		}
		saved := map[bool]string{true: "at least "}[f.AnyOne] + show.Bytes(f.SavedBytes)
		d.Item("%s. %s: it takes off %s. %s", show.Capital(f.Name), outcome, saved, f.Change)
		if f.Fits {
			d.except(firstScreen, func() { d.Code(f.CMake) })
		}
	}
}

// orBlank keeps a table's many zeros out of the way.
func orBlank(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return show.Bytes(bytes)
}

func partOfImage(s *result.Size, bytes int64) string {
	return show.Percent(float64(bytes), float64(s.ImageBytes))
}

// isLarge reports whether something is enough of the image to be listed.
func isLarge(s *result.Size, bytes int64) bool {
	return float64(bytes) >= listedSize*float64(s.ImageBytes)
}

func (d *Document) sizedLibraries(s *result.Size) {
	d.Heading("By library")
	totals := result.ListKinds(s.Kinds)
	t := d.Table("lrr", "library", "image", "part")
	for _, k := range totals {
		if k.Bytes > 0 {
			t.Align += "r"
			t.Header = append(t.Header, k.Name)
		}
	}
	row := func(name string, kinds []result.Kind, image int64) {
		cells := []string{name, show.Bytes(image), partOfImage(s, image)}
		for i, k := range kinds {
			if totals[i].Bytes > 0 {
				cells = append(cells, orBlank(k.Bytes))
			}
		}
		t.Row(cells...)
	}
	others, image, unlisted := slices.Clone(totals), s.ImageBytes, len(s.Libraries)
	for rank, l := range s.Libraries {
		hasDebug := float64(l.Kinds.Debug) > listedSaving*float64(s.Kinds.Debug)
		if (rank >= maxListed || !isLarge(s, l.ImageBytes)) && !hasDebug && !slices.Contains(s.Causes, l.Name) {
			continue
		}
		kinds := result.ListKinds(l.Kinds)
		row(label(l.Name, l.Target), kinds, l.ImageBytes)
		for i, k := range kinds {
			others[i].Bytes -= k.Bytes
		}
		image -= l.ImageBytes
		unlisted--
	}
	if unlisted > 0 {
		row(show.Count(unlisted, "other"), others, image)
	}
	row("all", totals, s.ImageBytes)
	if s.Kinds.Debug > 0 {
		d.Say("Debug information is in the file, and no part of the image. " +
			"It is counted as the inputs hold it, uncompressed.")
	}
}

func (d *Document) sizedMembers(s *result.Size) {
	type member struct {
		name, library string
		kinds         footprint.Kinds
	}
	var members []member
	for _, l := range s.Libraries {
		for _, m := range l.Members {
			if len(l.Members) > 1 && isLarge(s, m.ImageBytes) {
				members = append(members, member{m.Name, l.Name, m.Kinds})
			}
		}
	}
	if len(members) == 0 {
		return
	}
	lists.SortLargestFirst(members, func(m member) int64 { return m.kinds.Image() })
	d.Heading("The largest members")
	t := d.Table("rrlll", "image", "part", "mostly", "member", "of")
	for _, m := range lists.First(members, maxInside) {
		m.kinds.Debug = 0
		main := slices.MaxFunc(result.ListKinds(m.kinds), func(a, b result.Kind) int { return int(a.Bytes - b.Bytes) })
		t.Row(show.Bytes(m.kinds.Image()), partOfImage(s, m.kinds.Image()), main.Name, m.name, m.library)
	}
}

func (d *Document) sizedVariables(s *result.Size) {
	large := lists.Where(s.LargeVariables, func(v result.SizedVariable) bool { return isLarge(s, v.Bytes) })
	if len(large) == 0 {
		return
	}
	d.Heading("The largest variables")
	t := d.Table("rrll", "size", "part", "variable", "in")
	for _, v := range lists.First(large, maxInside) {
		holder := v.Library
		if v.Member != v.Library {
			holder += "(" + v.Member + ")"
		}
		t.Row(show.Bytes(v.Bytes), partOfImage(s, v.Bytes), shorten(v.Name), holder)
	}
}

func (d *Document) architectures(s *result.Size) {
	if len(s.Architectures) == 0 {
		return
	}
	d.Heading("Device code")
	t := d.Table("llrrrrrr", "architecture", "form", "in the image", "part", "unpacked", "packed",
		"zstd would save", "of -rdc members")
	forms := map[string]string{"sm": "machine code", "gfx": "machine code", "compute": "PTX", "lto": "LTO IR"}
	for _, a := range s.Architectures {
		form := strings.TrimRight(a.Name[:strings.IndexAny(a.Name+"0", "0123456789")], "_")
		packed := show.Percent(float64(a.PackedBytes), float64(a.Bytes))
		t.Row(a.Name, forms[form], show.Bytes(a.Bytes), partOfImage(s, a.Bytes), show.Bytes(a.UnpackedBytes),
			packed, orBlank(a.CompressibleBytes), orBlank(a.RelocatableBytes))
	}
	relocatable := lists.Sum(s.Architectures, func(a footprint.Architecture) int64 { return a.RelocatableBytes })
	if isLarge(s, relocatable) {
		d.Say("Under -rdc the members' own device code stays in the image, "+
			"beside what the device link makes of it: %s here.", show.Bytes(relocatable))
	}
}

func (d *Document) embedded(s *result.Size) {
	sum := lists.Sum(s.Embedded, func(a footprint.Architecture) int64 { return a.Bytes })
	parts := lists.Map(s.Embedded, func(a footprint.Architecture) string { return a.Name + " " + show.Bytes(a.Bytes) })
	if sum > 0 && isLarge(s, sum) {
		d.Heading("Device code among the data")
		d.Say("%s of the data is device code that its library loads by itself: %s. "+
			"cuobjdump does not list it, and nvprune cannot cut it.", show.Bytes(sum), show.List(parts))
	}
}

func (d *Document) sizedKernels(s *result.Size) {
	sum := lists.Sum(s.Templates, func(k result.SizedTemplate) int64 { return k.Bytes })
	if sum == 0 || !isLarge(s, sum) {
		return
	}
	d.Heading("The largest kernels, by template, for all architectures")
	t := d.Table("rrrll", "size", "part", "count", "kernel", "in")
	for _, k := range lists.First(s.Templates, maxInside) {
		t.Row(show.Bytes(k.Bytes), partOfImage(s, k.Bytes), integer(k.Count), shorten(k.Name), show.List(k.Libraries))
	}
	copies := lists.Sum(s.Libraries, func(l footprint.Library) int64 { return l.DuplicateBytes })
	if !isLarge(s, copies) {
		return
	}
	const format = "Kernels that several members hold: the copies take %s (%s)"
	d.Heading(fmt.Sprintf(format, show.Bytes(copies), partOfImage(s, copies)))
	t = d.Table("rrll", "copies", "members", "kernel", "in")
	for _, k := range lists.First(s.Duplicates, maxInside) {
		t.Row(show.Bytes(k.DuplicateBytes), integer(k.Holders), shorten(k.Name), show.List(k.Libraries))
	}
	d.Say("Launch such a kernel from one file, through a host function that the others call.")
}

func signed(bytes int64) string {
	if bytes > 0 {
		return "+" + show.Bytes(bytes)
	}
	return show.Bytes(bytes)
}

func (d *Document) difference(diff *result.Difference) {
	if diff == nil {
		return
	}
	if len(diff.Kinds)+len(diff.Libraries)+len(diff.Architectures) == 0 {
		d.Say("Nothing differs in size from the base.")
		return
	}
	base, now := show.Bytes(diff.Image.BaseBytes), show.Bytes(diff.Image.Bytes)
	d.Heading(fmt.Sprintf("Against the base: %s (%s to %s)", signed(diff.Image.AddedBytes), base, now))
	t := d.Table("lrrrl", "by", "change", "base", "now", "name")
	rows := func(by string, changes []result.Change) {
		for _, c := range lists.First(changes, maxInside) {
			t.Row(by, signed(c.AddedBytes), show.Bytes(c.BaseBytes), show.Bytes(c.Bytes), shorten(c.Name))
		}
	}
	rows("library", diff.Libraries)
	rows("kind", diff.Kinds)
	rows("architecture", diff.Architectures)
	rows("kernel", diff.Kernels)
}

// SizeTable lists every member, or under --base every library that differs.
func SizeTable(s *result.Size) *Table {
	if s.Difference != nil {
		t := csvTable("lrrr", "library base_bytes image_bytes added_bytes")
		for _, c := range s.Difference.Libraries {
			t.Row(c.Name, integer(c.BaseBytes), integer(c.Bytes), integer(c.AddedBytes))
		}
		return t
	}
	t := csvTable("lllrrrrrrr", "library path member image_bytes code data bss device tables debug")
	for _, l := range s.Libraries {
		for _, m := range l.Members {
			kinds := lists.Map(result.ListKinds(m.Kinds), func(k result.Kind) string { return integer(k.Bytes) })
			t.Row(append([]string{l.Name, l.Path, m.Name, integer(m.ImageBytes)}, kinds...)...)
		}
	}
	return t
}

// overflow is what a run says of a phase that fails, and has a Size.
func (d *Document) overflow(p *result.Phase) {
	if p.Failure.Kind == bisect.Overflow && !p.Size.Overflows() {
		d.Say("The count does not explain that: %s. "+
			"The cause may be LTO, a linker script, a fixed address or the code model; "+
			"'linkbisect size' looks further.", diagnose.Standing(p.Size))
	}
	if victims := p.Failure.Victims; len(victims) > 0 {
		const format = "The linker's message names %s. That is only where a reference falls short, and no cause."
		d.Say(format, show.List(victims))
	}
	d.fixes(p.Size.Fixes)
	d.sizedLibraries(p.Size)
	d.sizedVariables(p.Size)
	d.architectures(p.Size)
	d.embedded(p.Size)
	d.Warnings(p.Size.Warnings)
}
