package footprint

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A holder is one loaded member, with what it has in the output.
type holder struct {
	*inventory.Member
	library *Library
	// place is its row among the library's members.
	place int
	kinds Kinds
	far   int64
	// fatbins lists its live sections of device code, by index.
	fatbins []int
	// unfollowed says that its references cannot be read, so all of it counts.
	unfollowed bool
}

// A Tally is an account whose device code has not been taken apart yet. That takes far longer than the rest.
type Tally struct {
	Account
	link    *link.Link
	layout  Layout
	holders []*holder
	// compiled lists the members of which the link makes the code.
	compiled []*holder
	// isMeasured says that the figures of the whole come from an output.
	isMeasured bool
	// named lists every library of the link, and rows has those that add something.
	named []*inventory.Library
	rows  map[*inventory.Library]*Library
}

// Count adds up what a link loads.
func Count(ctx context.Context, l *link.Link, libraries []stage.PredictedLibrary, layout Layout) (*Tally, error) {
	t := &Tally{link: l, layout: layout, rows: map[*inventory.Library]*Library{}, Account: Account{
		takesScript: layout.TakesScript, LimitBytes: Limit, Libraries: make([]Library, 0, len(libraries)),
		Architectures: []Architecture{}, Embedded: []Architecture{},
		Causes: []string{}, Fixes: []Fix{}, Warnings: append([]string{}, layout.Warnings...),
	}}
	g := &graph{layout: layout, numbers: map[string]int32{}, groups: map[string]bool{}, debug: map[string]int64{}}
	for _, lib := range libraries {
		t.named = append(t.named, lib.Library)
		if len(lib.Loaded) == 0 || lib.Kind() == inventory.KindShared {
			continue
		}
		library := t.addLibrary(lib.Library)
		for _, m := range lib.Loaded {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if m.IR > 0 && m.Fat == object.NotFat {
				t.compiled = append(t.compiled, &holder{Member: m, library: library})
				continue
			}
			// An archive under --whole-archive may hold what is no object.
			if m.Machine.Machine == elf.EM_NONE {
				continue
			}
			if m.Machine.Machine == elf.EM_AARCH64 {
				t.LimitBytes = limitOnArm64
			}
			h := &holder{Member: m, library: library}
			if err := g.read(h); err != nil {
				cause := fmt.Sprintf("%s of %s is damaged: %v", m.Name, lib.Path, err)
				return nil, fault.Input("", cause, "Rebuild it, then run again.")
			}
			t.holders = append(t.holders, h)
		}
	}
	g.markLive()
	g.mergeStrings()
	g.spareShorterSide(t.LimitBytes)
	g.bill()
	t.sum(g)
	return t, nil
}

func (a *Account) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

// addLibrary returns a pointer that stays valid, since Count has made room for every library.
func (t *Tally) addLibrary(lib *inventory.Library) *Library {
	t.Libraries = append(t.Libraries, Library{
		Name: text.Spell(lib.Name), Path: text.Spell(lib.Path), Target: lib.Target, Kind: lib.Kind(),
		AddedBy: text.Spell(lib.AddedBy), Prebuilt: !lib.DeviceLink && stage.IsPrebuilt(lib, t.link),
		DeviceBytes: map[string]int64{}, Members: []MemberAmount{},
	})
	t.rows[lib] = &t.Libraries[len(t.Libraries)-1]
	return t.rows[lib]
}

// A piece is one string of a section whose strings are merged.
type piece struct {
	hash  uint64
	bytes int64
}

func readStrings(s *elf.Section) (pieces []piece, err error) {
	data, err := s.Data()
	for text := range bytes.SplitAfterSeq(data, []byte{0}) {
		// The padding of aligned strings reads as empty ones, and stays with the string before it.
		if len(text) <= 1 && len(pieces) > 0 {
			pieces[len(pieces)-1].bytes += int64(len(text))
		} else {
			pieces = append(pieces, piece{xxhash.Sum64(text), int64(len(text))})
		}
	}
	return pieces, err
}

// mergeStrings gives each string to the first live section that has it.
func (g *graph) mergeStrings() {
	seen := map[uint64]bool{}
	for i, s := range g.sections {
		for _, p := range s.strings {
			if s.live && !seen[p.hash] {
				seen[p.hash] = true
				g.sections[i].kinds.Data += p.bytes
			}
		}
	}
}

// spareShorterSide marks the data on one side of the code as far, where there is data on both: no reference spans
// more than the longer side. If the shorter is too long as well, both count.
func (g *graph) spareShorterSide(limit int64) {
	if !g.layout.ReadOnlyFirst || g.layout.Fixed {
		return
	}
	var code int64
	sides := map[bool]int64{}
	for _, s := range g.sections {
		if s.live && !s.far {
			code += s.kinds.Code
			sides[s.writable] += s.kinds.Data + s.kinds.Zeroed + s.kinds.Device
		}
	}
	shorter := sides[true] < sides[false]
	for i, s := range g.sections {
		if s.writable == shorter && s.kinds.Code == 0 && code+sides[shorter] < limit {
			g.sections[i].far = true
		}
	}
}

// bill gives each live section to its member.
func (g *graph) bill() {
	// A dynamic symbol has its entry, its hashes, its version and its name's end, beside its name.
	const dynamicSymbolBytes = 24 + 6 + 2 + 1
	for _, s := range g.sections {
		if !s.live {
			continue
		}
		s.holder.kinds.add(s.kinds)
		if s.far {
			s.holder.far += s.kinds.Image() - s.kinds.Tables
		}
		if s.kinds.Device > 0 || s.embedded {
			s.holder.fatbins = append(s.holder.fatbins, s.index)
		}
	}
	for name, n := range g.numbers {
		if d := g.symbols[n]; d.exported {
			g.sections[d.section].holder.kinds.Tables += dynamicSymbolBytes + int64(len(name))
		}
	}
}

// addUp adds a member to its library, and to the whole.
func (t *Tally) addUp(h *holder) {
	// The linker's tables come first, and no code refers to them.
	h.far += h.kinds.Tables
	l := h.library
	l.Kinds.add(h.kinds)
	l.ImageBytes = l.Kinds.Image()
	l.FarBytes += h.far
	h.place = len(l.Members)
	l.Members = append(l.Members, MemberAmount{text.Spell(h.Name), h.kinds.Image(), h.kinds})
	t.Kinds.add(h.kinds)
	t.FarBytes += h.far
}

// sum adds the members up.
func (t *Tally) sum(g *graph) {
	for _, h := range t.holders {
		t.addUp(h)
	}
	t.deviceIsFar = slices.ContainsFunc(g.sections, func(s section) bool { return s.far && s.kinds.Device > 0 })
	isClangs := func(s section) bool { return s.live && gpuimage.InSection(s.name) }
	t.hasClangsCode = slices.ContainsFunc(g.sections, isClangs)
	t.ImageBytes = t.Kinds.Image()
	t.RoomBytes = t.LimitBytes - (t.ImageBytes - t.FarBytes)
	t.FileBytes = t.ImageBytes - t.Kinds.Zeroed + t.Kinds.Debug + g.symbolBytes
	for name, size := range g.debug {
		if cmp.Or(cmp.Compare(size, t.LargestDebug.Bytes), cmp.Compare(name, t.LargestDebug.Name)) > 0 {
			t.LargestDebug = Section{name, size}
		}
	}
	for _, v := range g.variables {
		if s := g.sections[v.section]; s.live {
			member := text.Spell(s.holder.Name)
			t.Variables = append(t.Variables, Variable{v.name, s.holder.library.Name, member, v.bytes, s.far})
		}
	}
}

// Finish takes the device code apart, and gives the finished account. The tally is of no more use.
func (t *Tally) Finish(ctx context.Context) (*Account, error) {
	if err := t.divideDeviceCode(ctx); err != nil {
		return nil, err
	}
	a := &t.Account
	if len(t.compiled) > 0 {
		names := lists.Map(t.compiled, func(h *holder) string { return h.library.Name })
		a.warn("The link compiles the LTO IR of %s. A library's figures hold that code "+
			"only where an output has its symbols under their own names.", show.List(slices.Compact(names)))
	}
	lists.SortLargestFirst(a.Libraries, func(l Library) int64 { return l.ImageBytes })
	lists.SortLargestFirst(a.Architectures, func(arch Architecture) int64 { return arch.Bytes })
	lists.SortLargestFirst(a.Embedded, func(arch Architecture) int64 { return arch.Bytes })
	lists.SortLargestFirst(a.Kernels, func(k Kernel) int64 { return k.Bytes })
	lists.SortLargestFirst(a.Variables, func(v Variable) int64 { return v.Bytes })
	for _, l := range a.Libraries {
		lists.SortLargestFirst(l.Members, func(m MemberAmount) int64 { return m.ImageBytes })
	}
	if a.Overflows() {
		a.Causes, a.Fixes = a.causes(), a.fixes(t.link.Target)
	}
	return a, nil
}
