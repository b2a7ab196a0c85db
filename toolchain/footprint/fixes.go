package footprint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/overload"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A change is said to fit only with this much to spare, for the padding and the tables that are not counted.
const spare = 2 << 20

// causes names the fewest large libraries that pass the limit, with all the small ones beside them.
func (a *Account) causes() []string {
	var loads []float64
	for _, l := range a.Libraries {
		loads = append(loads, a.Load(l))
	}
	names := []string{}
	for _, i := range overload.Causes(loads) {
		names = append(names, a.Libraries[i].Name)
	}
	return names
}

// fixes lists the changes that fit, the one that changes least first. If none does, it lists those that go furthest.
func (a *Account) fixes(program string) []Fix {
	var fixes []Fix
	if a.RoomBytes < 0 {
		fixes = slices.Concat(
			a.moveDeviceCode(program), a.compress(), a.dropArchitectures(), a.moveVariables(), a.split(program))
	}
	for i, f := range fixes {
		fixes[i].Fits = f.SavedBytes >= a.excess()
	}
	// A fix that is not enough is listed only if none is, and only if it saves a tenth of the excess.
	someFits := slices.ContainsFunc(fixes, func(f Fix) bool { return f.Fits })
	fixes = slices.DeleteFunc(fixes, func(f Fix) bool { return !f.Fits && (someFits || 10*f.SavedBytes < a.excess()) })
	if !someFits {
		lists.SortLargestFirst(fixes, func(f Fix) int64 { return f.SavedBytes })
	}
	return append(append([]Fix{}, fixes...), a.splitDebug()...)
}

// excess is what a change must save.
func (a *Account) excess() int64 { return spare - a.RoomBytes }

// newFix words a change as the table does.
func newFix(c change.Change, saved int64) Fix {
	advice := c.Advice("")
	return Fix{
		Kind: string(c.ID), Name: c.Name(), Change: advice.Text, SavedBytes: saved,
		Architectures: c.Archs, Libraries: c.Libraries, CMake: advice.CMake(), Bazel: advice.Bazel(),
	}
}

// deviceCodeCounts reports whether there is device code within the relocations' span.
func (a *Account) deviceCodeCounts() bool {
	return a.Kinds.Device > 0 && !a.deviceIsFar
}

func (a *Account) moveDeviceCode(program string) []Fix {
	if !a.deviceCodeCounts() || !a.takesScript {
		return nil
	}
	move := change.Change{ID: change.MoveDeviceCode, Target: change.NewTarget(program), Value: a.DeviceLastScript()}
	return []Fix{newFix(move, a.Kinds.Device)}
}

// isAMD reports whether the device code is for AMD's GPUs.
func (a *Account) isAMD() bool {
	return slices.ContainsFunc(a.Architectures, func(arch Architecture) bool { return gpuimage.IsAMD(arch.Name) })
}

// DeviceLastScript puts the device code in a segment of its own, after all else.
func (a *Account) DeviceLastScript() string {
	output, inputs := object.LinkedFatbin, "*("+object.LinkedFatbin+") *("+object.RelocatableFatbin+")"
	if a.isAMD() {
		output = object.HIPFatbin
	}
	if a.hasClangsCode {
		inputs += " *(" + object.HIPFatbin + ") *(" + object.OffloadRecords + ")"
	}
	const ownPage = " ALIGN(CONSTANT(MAXPAGESIZE)) + CONSTANT(MAXPAGESIZE)"
	return "SECTIONS {\n  " + output + ownPage + " : { " + inputs + " }\n} INSERT AFTER .bss"
}

func (a *Account) compress() []Fix {
	compress := change.Change{ID: change.Compress, HIP: a.isAMD()}
	var saved int64
	for _, l := range a.Libraries {
		if !l.Prebuilt && l.CompressibleBytes > 0 && a.deviceCodeCounts() {
			saved += l.CompressibleBytes
			compress.Libraries = append(compress.Libraries, l.Name)
		}
	}
	return []Fix{newFix(compress, saved)}
}

// dropArchitectures finds the fewest to drop. One with machine code or PTX must stay.
func (a *Account) dropArchitectures() []Fix {
	mustStay := func(arch Architecture) bool { return !IsPrunable(arch.Name) && !gpuimage.IsAMD(arch.Name) }
	archs := slices.DeleteFunc(slices.Clone(a.Architectures), mustStay)
	if len(archs) < 2 || !a.deviceCodeCounts() {
		return nil
	}
	f := newFix(change.Change{ID: change.DropArchitectures, HIP: a.isAMD()}, 0)
	f.AnyOne = archs[0].Bytes >= a.excess()
	for _, arch := range a.toDrop(archs) {
		f.Architectures = append(f.Architectures, arch.Name)
		if !f.AnyOne {
			f.SavedBytes += arch.Bytes
		} else {
			f.SavedBytes = min(cmp.Or(f.SavedBytes, arch.Bytes), arch.Bytes)
		}
	}
	switch n := len(f.Architectures); {
	case n == 1:
		f.Name, f.AnyOne = "drop one architecture: "+f.Architectures[0], false
	case f.AnyOne:
		f.Name = "drop one architecture: " + strings.Join(f.Architectures[:n-1], ", ") + " or " + f.Architectures[n-1]
	default:
		f.Name = fmt.Sprintf("drop %d architectures: %s", n, strings.Join(f.Architectures, ", "))
	}
	cut := "link copies that nvprune has cut down"
	if a.isAMD() {
		cut = "the saving needs a build of that for fewer architectures"
	}
	var prebuilt []string
	for _, l := range a.Libraries {
		isDropped := func(arch string) bool { return slices.Contains(f.Architectures, arch) }
		if l.Prebuilt && slices.ContainsFunc(slices.Collect(maps.Keys(l.DeviceBytes)), isDropped) {
			prebuilt = append(prebuilt, l.Name)
		}
	}
	if len(prebuilt) > 0 {
		f.Change += " The build does not make " + show.List(prebuilt) + ": " + cut + "."
	}
	return []Fix{f}
}

// toDrop takes architectures, largest first, and gives each that is enough by itself, or else the fewest that are
// together. Those are the oldest, if they will do. The result is oldest first.
func (a *Account) toDrop(archs []Architecture) []Architecture {
	sum := func(some []Architecture) (bytes int64) {
		for _, arch := range some {
			bytes += arch.Bytes
		}
		return bytes
	}
	byAge := func(some []Architecture) []Architecture {
		older := func(a, b Architecture) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) }
		return slices.SortedFunc(slices.Values(some), older)
	}
	if archs[0].Bytes >= a.excess() {
		return slices.DeleteFunc(byAge(archs), func(arch Architecture) bool { return arch.Bytes < a.excess() })
	}
	n := 1
	for n < len(archs)-1 && sum(archs[:n]) < a.excess() {
		n++
	}
	if oldest := byAge(archs)[:n]; sum(oldest) >= a.excess() {
		return oldest
	}
	return byAge(archs[:n])
}

// IsPrunable reports whether an architecture is machine code or PTX.
func IsPrunable(arch string) bool {
	return strings.HasPrefix(arch, "sm_") || strings.HasPrefix(arch, "compute_")
}

// moveVariables finds the fewest libraries of the build's own whose large variables are enough.
func (a *Account) moveVariables() []Fix {
	amounts := map[string]int64{}
	for _, v := range a.Variables {
		if !v.far {
			amounts[v.Library] += v.Bytes
		}
	}
	cannotHelp := func(l Library) bool { return l.Prebuilt || amounts[l.Name] == 0 }
	own := slices.DeleteFunc(slices.Clone(a.Libraries), cannotHelp)
	lists.SortLargestFirst(own, func(l Library) int64 { return amounts[l.Name] })
	move := change.Change{ID: change.MoveVariables}
	var saved int64
	for i := 0; i < len(own) && saved < a.excess(); i++ {
		saved += amounts[own[i].Name]
		move.Libraries = append(move.Libraries, own[i].Name)
	}
	return []Fix{newFix(move, saved)}
}

// split finds the fewest archives to make shared. One that passes the limit alone has to be cut up.
func (a *Account) split(program string) []Fix {
	f := Fix{Kind: splitKind}
	var advice change.Advice
	var tooLarge, relocatable, prebuilt []string
	libraries := slices.Clone(a.Libraries)
	lists.SortLargestFirst(libraries, func(l Library) int64 { return l.ImageBytes - l.FarBytes })
	for _, l := range libraries {
		if l.Kind != inventory.KindArchive || f.SavedBytes >= a.excess() {
			continue
		}
		near := l.ImageBytes - l.FarBytes
		f.SavedBytes += near
		f.Libraries = append(f.Libraries, l.Name)
		target := change.LibraryTarget(survey.Library{Path: l.Path, Target: l.Target, Prebuilt: l.Prebuilt})
		shared := change.Change{ID: change.MakeShared, Target: target, Program: change.NewTarget(program)}
		advice.Changes = append(advice.Changes, shared)
		switch {
		case near > a.LimitBytes-spare:
			tooLarge = append(tooLarge, l.Name)
		case l.Prebuilt:
			prebuilt = append(prebuilt, l.Name)
		case l.Relocatable:
			relocatable = append(relocatable, l.Name)
		}
	}
	f.Name = change.Change{ID: change.MakeShared, Libraries: f.Libraries}.Name()
	f.Change = "Each shared library has a limit of its own."
	for _, caveat := range []struct {
		names []string
		text  string
	}{
		{tooLarge, " By itself %s passes that, so divide its members among several."},
		{prebuilt, " The build does not make %s: link its maker's shared form."},
		{relocatable, " %s has relocatable device code, and no device call can cross into a shared library."},
	} {
		if len(caveat.names) > 0 {
			f.Change += fmt.Sprintf(caveat.text, show.List(caveat.names))
			advice.Changes = nil
		}
	}
	if len(tooLarge) > 0 {
		f.Name = "split " + show.List(f.Libraries) + " into shared libraries"
	}
	f.CMake, f.Bazel = advice.CMake(), advice.Bazel()
	return []Fix{f}
}

func (a *Account) splitDebug() []Fix {
	if !a.debugOverflows() {
		return nil
	}
	f := newFix(change.Change{ID: change.SplitDebug}, a.LargestDebug.Bytes)
	f.Fits = a.RoomBytes >= 0
	f.Change = "Compile with -gsplit-dwarf or -g1, or link with -Wl,--strip-debug. " +
		"-gdwarf64 lifts the limit instead. Compression does not."
	return []Fix{f}
}
