package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

// Something is listed by its size from listedSize of the image.
const listedSize = 0.005

// Size lays out what fills an output.
func Size(s *result.Size) *Document {
	d := &Document{}
	d.Title(s.Target + ": " + diagnose.Standing(s) + ".")
	if s.Overflows() {
		d.Say("%s", diagnose.Filling(s))
		d.Say("A linker's message names the object whose reference first falls short. That is seldom the cause, and is often a small one.")
		if s.BuiltImageBytes-s.FarBytes > s.LimitBytes {
			d.Say("The build's output shows that it has linked so far: no reference has had to span all of it.")
		}
	}
	d.difference(s.Difference)
	d.fixes(s)
	d.sizedLibraries(s)
	d.sizedMembers(s)
	d.sizedVariables(s)
	d.architectures(s)
	d.embedded(s)
	d.sizedKernels(s)
	d.Warnings(s.Warnings)
	d.Heading("")
	if s.BuiltImageBytes > 0 {
		d.Say("Counted from the link's inputs. The build's own output has an image of %s.", show.Bytes(s.BuiltImageBytes))
	} else {
		d.Say("Counted from the link's inputs.")
	}
	return d
}

func (d *Document) fixes(s *result.Size) {
	if len(s.Fixes) == 0 {
		return
	}
	d.Heading("Changes for the overflow (worked out; 'linkbisect whatif' tries those that need no recompiling)")
	for _, f := range s.Fixes {
		outcome := "That fits"
		if !f.Fits {
			outcome = "That is not enough by itself"
		}
		least := map[bool]string{true: "at least "}[f.AnyOne]
		d.Item("%s. %s: it takes off %s%s. %s", show.Capital(f.Name), outcome, least, show.Bytes(f.SavedBytes), f.Change)
		if f.Fits && f.CMake != "" {
			d.Code(f.CMake)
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

// worthARow holds for the first few of a list, and then for what is a real part of the image.
func worthARow(s *result.Size, rank int, bytes int64) bool {
	return rank < maxListed && float64(bytes) >= listedSize*float64(s.ImageBytes)
}

func (d *Document) sizedLibraries(s *result.Size) {
	d.Heading("By library")
	totals := result.ListKinds(s.Kinds)
	t := d.Table("lrr", "library", "image", "part")
	for _, k := range totals {
		if k.Bytes > 0 {
			t.Align, t.Header = t.Align+"r", append(t.Header, k.Name)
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
		if !worthARow(s, rank, l.ImageBytes) && !hasDebug && !slices.Contains(s.Causes, l.Name) {
			continue
		}
		kinds := result.ListKinds(l.Kinds)
		row(label(l.Name, l.Target), kinds, l.ImageBytes)
		for i, k := range kinds {
			others[i].Bytes -= k.Bytes
		}
		image, unlisted = image-l.ImageBytes, unlisted-1
	}
	if unlisted > 0 {
		row(show.Count(unlisted, "other"), others, image)
	}
	row("all", totals, s.ImageBytes)
	if s.Kinds.Debug > 0 {
		d.Say("Debug information is in the file, and no part of the image. It is counted as the inputs hold it, uncompressed.")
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
			if len(l.Members) > 1 && worthARow(s, 0, m.ImageBytes) {
				members = append(members, member{m.Name, l.Name, m.Kinds})
			}
		}
	}
	if len(members) == 0 {
		return
	}
	slices.SortStableFunc(members, func(a, b member) int { return int(b.kinds.Image() - a.kinds.Image()) })
	d.Heading("The largest members")
	t := d.Table("rrlll", "image", "part", "mostly", "member", "of")
	for _, m := range members[:min(len(members), maxInside)] {
		m.kinds.Debug = 0
		most := slices.MaxFunc(result.ListKinds(m.kinds), func(a, b result.Kind) int { return int(a.Bytes - b.Bytes) })
		t.Row(show.Bytes(m.kinds.Image()), partOfImage(s, m.kinds.Image()), most.Name, m.name, m.library)
	}
}

func (d *Document) sizedVariables(s *result.Size) {
	if len(s.LargeVariables) == 0 || !worthARow(s, 0, s.LargeVariables[0].Bytes) {
		return
	}
	d.Heading("The largest variables")
	t := d.Table("rrll", "size", "part", "variable", "in")
	for rank, v := range s.LargeVariables {
		if rank < maxInside && worthARow(s, rank, v.Bytes) {
			t.Row(show.Bytes(v.Bytes), partOfImage(s, v.Bytes), shorten(v.Name), holderName(v.Library, v.Member))
		}
	}
}

func holderName(library, member string) string {
	if library == member {
		return library
	}
	return library + "(" + member + ")"
}

func (d *Document) architectures(s *result.Size) {
	if len(s.Architectures) == 0 {
		return
	}
	d.Heading("Device code")
	t := d.Table("llrrrrrr", "architecture", "form", "in the image", "part", "unpacked", "packed", "zstd would save", "of -rdc members")
	forms := map[string]string{"sm": "machine code", "gfx": "machine code", "compute": "PTX", "lto": "LTO IR"}
	var relocatable int64
	for _, a := range s.Architectures {
		form := strings.TrimRight(a.Name[:strings.IndexAny(a.Name+"0", "0123456789")], "_")
		t.Row(a.Name, forms[form], show.Bytes(a.Bytes), partOfImage(s, a.Bytes), show.Bytes(a.UnpackedBytes),
			show.Percent(float64(a.PackedBytes), float64(a.Bytes)), orBlank(a.CompressibleBytes), orBlank(a.RelocatableBytes))
		relocatable += a.RelocatableBytes
	}
	if worthARow(s, 0, relocatable) {
		d.Say("Under -rdc the members' own device code stays in the image, beside what the device link makes of it: %s here.", show.Bytes(relocatable))
	}
}

func (d *Document) embedded(s *result.Size) {
	var sum int64
	var parts []string
	for _, a := range s.Embedded {
		sum, parts = sum+a.Bytes, append(parts, a.Name+" "+show.Bytes(a.Bytes))
	}
	if sum > 0 && worthARow(s, 0, sum) {
		d.Heading("Device code among the data")
		d.Say("%s of the data is device code that its library loads by itself: %s. cuobjdump does not list it, and nvprune cannot cut it.",
			show.Bytes(sum), show.List(parts))
	}
}

func (d *Document) sizedKernels(s *result.Size) {
	var sum int64
	for _, k := range s.Templates {
		sum += k.Bytes
	}
	if sum == 0 || !worthARow(s, 0, sum) {
		return
	}
	d.Heading("The largest kernels, by template, for all architectures")
	t := d.Table("rrrll", "size", "part", "count", "kernel", "in")
	for _, k := range s.Templates[:min(len(s.Templates), maxInside)] {
		t.Row(show.Bytes(k.Bytes), partOfImage(s, k.Bytes), strconv.Itoa(k.Count), shorten(k.Name), show.List(k.Libraries))
	}
	var copies int64
	for _, l := range s.Libraries {
		copies += l.DuplicateBytes
	}
	if !worthARow(s, 0, copies) {
		return
	}
	d.Heading(fmt.Sprintf("Kernels that several members hold: the copies take %s (%s)", show.Bytes(copies), partOfImage(s, copies)))
	t = d.Table("rrll", "copies", "members", "kernel", "in")
	for _, k := range s.Duplicates[:min(len(s.Duplicates), maxInside)] {
		t.Row(show.Bytes(k.DuplicateBytes), strconv.Itoa(k.Holders), shorten(k.Name), show.List(k.Libraries))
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
	d.Heading(fmt.Sprintf("Against the base: %s (%s to %s)", signed(diff.Image.AddedBytes), show.Bytes(diff.Image.BaseBytes), show.Bytes(diff.Image.Bytes)))
	t := d.Table("lrrrl", "by", "change", "base", "now", "name")
	for i, changes := range [][]result.Change{diff.Libraries, diff.Kinds, diff.Architectures, diff.Kernels} {
		for _, c := range changes[:min(len(changes), maxInside)] {
			t.Row([]string{"library", "kind", "architecture", "kernel"}[i], signed(c.AddedBytes), show.Bytes(c.BaseBytes), show.Bytes(c.Bytes), shorten(c.Name))
		}
	}
}

// SizeTable lists every member, or under --base every library that differs.
func SizeTable(s *result.Size) *Table {
	if s.Difference != nil {
		t := &Table{Align: "lrrr", Header: strings.Fields("library base_bytes image_bytes added_bytes")}
		for _, c := range s.Difference.Libraries {
			t.Row(c.Name, integer(c.BaseBytes), integer(c.Bytes), integer(c.AddedBytes))
		}
		return t
	}
	t := &Table{Align: "lllrrrrrrr", Header: strings.Fields("library path member image_bytes code data bss device tables debug")}
	for _, l := range s.Libraries {
		for _, m := range l.Members {
			cells := []string{l.Name, l.Path, m.Name, integer(m.ImageBytes)}
			for _, k := range result.ListKinds(m.Kinds) {
				cells = append(cells, integer(k.Bytes))
			}
			t.Row(cells...)
		}
	}
	return t
}

// overflow is what a run says of a phase that has passed a limit.
func overflow(p *result.Phase) *Document {
	d := &Document{}
	if p.Failure == nil || p.Size == nil {
		return d
	}
	if p.Failure.Kind == bisect.Overflow && !p.Size.Overflows() {
		d.Say("Its size does not explain that: %s. The cause may be a linker script, a fixed address or the code model.", diagnose.Standing(p.Size))
	}
	if victims := p.Failure.Victims; len(victims) > 0 {
		d.Say("The linker's message names %s. That is only where a reference falls short, and no cause.", show.List(victims))
	}
	d.fixes(p.Size)
	d.sizedLibraries(p.Size)
	d.sizedVariables(p.Size)
	d.architectures(p.Size)
	d.embedded(p.Size)
	d.Warnings(p.Size.Warnings)
	return d
}
