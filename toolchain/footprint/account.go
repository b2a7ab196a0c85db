// Package footprint says what fills a link's output. It does on paper what a linker does:
//
//  1. Read the sections of each loaded member, and keep the first of each COMDAT group.
//  2. Under --gc-sections, keep only what the roots reach.
//  3. Merge equal strings, and add the tables that the linker makes for each section.
//  4. Take the device code that is left apart, by architecture and by kernel.
//  5. Where that cannot tell whether the image fits, take what the linker says and has made.
//  6. If the image passes the limit, name the causes and work out the changes that would fit.
package footprint

import (
	"context"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

const (
	// Limit is what a 32-bit PC-relative relocation can reach, and limitOnArm64 what ADRP can.
	Limit, limitOnArm64 = 2 << 30, 4 << 30
	// DebugLimit is what an offset of 32-bit DWARF can reach.
	DebugLimit = 4 << 30
)

// An Imager is a linker whose output is a program's image.
type Imager interface {
	Layout() Layout
	// Predict lists what the link will load, with what its driver adds. temp is a folder for questions to that.
	Predict(ctx context.Context, temp string) ([]stage.PredictedLibrary, error)
	// StageDespiteErrors stages the real link so that it keeps its output though a relocation overflows.
	StageDespiteErrors(dir string) (stage.Staged, error)
	// SizeRemedies lists the changes to try on a pinned link that overflows. They may write into shared.
	SizeRemedies(a *Account, shared string) ([]stage.Remedy, error)
}

// A Layout is what a link's options say about its image.
type Layout struct {
	// Collects says that only what Roots reach is kept. With Exports, every visible symbol is a root.
	Collects, Exports bool
	Roots             []string
	// Relocated says that the loader may move the image, and so needs a table of its pointers.
	Relocated bool
	// Fixed says that code may hold 32-bit addresses, which span all from address 0.
	Fixed                      bool
	StripsDebug, StripsSymbols bool
	// Discards holds patterns for the names of the sections that a script drops.
	Discards []string
	// Unfollowed says that a script or an option places sections in a way that the count does not know.
	Unfollowed bool
	// ReadOnlyFirst says that the code lies between the read-only data and the writable, and so spans only one of them.
	ReadOnlyFirst bool
	// TakesScript says that a script could put the device code after everything else, and DeviceCodeLast that one does.
	TakesScript, DeviceCodeLast bool
	// Warnings say where the account cannot follow the linker.
	Warnings []string
}

// An Account is what fills one output. Every list is sorted, largest first.
type Account struct {
	// ImageBytes is what the loader maps. FarBytes is the part of it that 32-bit relocations need not span.
	ImageBytes int64 `json:"image_bytes"`
	FarBytes   int64 `json:"far_bytes"`
	LimitBytes int64 `json:"limit_bytes"`
	// RoomBytes is the distance to the limit. It is negative past it, and 0 where it has not been established.
	RoomBytes int64 `json:"room_bytes,omitempty"`
	// FileBytes is the size of the output's file. It is counted unless a linker has made one.
	FileBytes int64 `json:"file_bytes,omitempty"`
	// Linker is what came of the link, or empty where the count leaves no doubt.
	Linker        Outcome        `json:"linker,omitempty"`
	Kinds         Kinds          `json:"kinds"`
	Architectures []Architecture `json:"architectures"`
	// Embedded is device code that a library keeps among its data, and loads by itself. No CUDA tool sees it.
	Embedded  []Architecture `json:"embedded_architectures"`
	Libraries []Library      `json:"libraries"`
	// LargestDebug is the largest section of debug information whose content is not merged.
	LargestDebug Section `json:"largest_debug_section"`
	// Causes names the fewest libraries that pass a limit. It is empty where the size is spread over many.
	Causes   []string `json:"causes"`
	Fixes    []Fix    `json:"fixes"`
	Warnings []string `json:"warnings"`

	Kernels   []Kernel   `json:"-"`
	Variables []Variable `json:"-"`

	// deviceIsFar says that less device code would not help, and takesScript that the linker could move it.
	deviceIsFar, takesScript bool
	// hasClangsCode says that some device code lies in sections of clang's own.
	hasClangsCode bool
}

// Kinds divides bytes by what they are. All but Debug are part of the image.
type Kinds struct {
	// Code includes its unwind tables.
	Code int64 `json:"code"`
	Data int64 `json:"data"`
	// Zeroed is .bss and COMMON, which take no room in the file.
	Zeroed int64 `json:"bss"`
	Device int64 `json:"device"`
	// Tables is the dynamic symbols and relocations that the linker makes.
	Tables int64 `json:"tables"`
	// Debug is as the inputs hold it, uncompressed.
	Debug int64 `json:"debug"`
}

// Image is the sum of what the loader maps.
func (k Kinds) Image() int64 { return k.Code + k.Data + k.Zeroed + k.Device + k.Tables }

func (k *Kinds) add(o Kinds) {
	k.Code += o.Code
	k.Data += o.Data
	k.Zeroed += o.Zeroed
	k.Device += o.Device
	k.Tables += o.Tables
	k.Debug += o.Debug
}

// A Section is one of the output's.
type Section struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// An Architecture is the device code of one target: machine code such as sm_80, PTX such as compute_80, or
// IR such as lto_80.
type Architecture struct {
	Name string `json:"name"`
	// Bytes is what the image holds, and UnpackedBytes what that inflates to.
	Bytes         int64 `json:"bytes"`
	UnpackedBytes int64 `json:"unpacked_bytes"`
	// PackedBytes is the part of Bytes that is compressed, and RelocatableBytes the part that -rdc leaves in members.
	PackedBytes      int64 `json:"packed_bytes"`
	RelocatableBytes int64 `json:"relocatable_bytes"`
	// CompressibleBytes estimates what zstd would save of Bytes.
	CompressibleBytes int64 `json:"compressible_bytes"`
}

// A Library is one that adds something to the output.
type Library struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Target  string `json:"target"`
	Kind    string `json:"kind"`
	AddedBy string `json:"added_by,omitempty"`
	// Prebuilt marks one that comes from outside the build.
	Prebuilt   bool  `json:"prebuilt,omitempty"`
	ImageBytes int64 `json:"image_bytes"`
	FarBytes   int64 `json:"far_bytes,omitempty"`
	Kinds      Kinds `json:"kinds"`
	// DeviceBytes is by architecture. DuplicateBytes is its part in kernels that an earlier member holds too.
	DeviceBytes       map[string]int64 `json:"device_bytes"`
	DuplicateBytes    int64            `json:"duplicate_bytes"`
	CompressibleBytes int64            `json:"compressible_bytes"`
	// Relocatable says that some of its device code goes through a device link.
	Relocatable bool           `json:"relocatable,omitempty"`
	Members     []MemberAmount `json:"members"`
}

// A MemberAmount is one loaded object's part of its library.
type MemberAmount struct {
	Name       string `json:"name"`
	ImageBytes int64  `json:"image_bytes"`
	Kinds      Kinds  `json:"kinds"`
}

// A Kernel is all copies of one, for all architectures.
type Kernel struct {
	Symbol                string
	Bytes, DuplicateBytes int64
	// Holders is the most members that hold the same code of it.
	Holders   int
	Libraries []string
}

// A Variable is a large one of the host's.
type Variable struct {
	Symbol, Library, Member string
	Bytes                   int64
	far                     bool
}

// splitKind is the Kind of change.MakeShared. Every other Kind is the ID of its change.
const splitKind = "split"

// A Fix is a change for a link that overflows. It has been worked out, and not tried.
type Fix struct {
	Kind string `json:"kind"`
	// Name is a few words, and Change says how to make it.
	Name   string `json:"name"`
	Change string `json:"change"`
	// SavedBytes no longer count towards the limit. Fits says that this is enough.
	SavedBytes int64 `json:"saved_bytes"`
	Fits       bool  `json:"fits"`
	// Architectures and Libraries name what it changes. With AnyOne, one of the architectures is enough.
	Architectures []string `json:"architectures,omitempty"`
	AnyOne        bool     `json:"any_one,omitempty"`
	Libraries     []string `json:"libraries,omitempty"`
	CMake         string   `json:"cmake"`
	Bazel         string   `json:"bazel"`
}

// Recompiles reports whether it cannot be tried by linking alone.
func (f Fix) Recompiles() bool { return f.ID() == change.Compress || f.ID() == change.MoveVariables }

// ID is the row of the table of changes that it is.
func (f Fix) ID() change.ID {
	if f.Kind == splitKind {
		return change.MakeShared
	}
	return change.ID(f.Kind)
}

// Overflows reports whether the image or the debug information passes its limit.
func (a *Account) Overflows() bool { return a.RoomBytes < 0 || a.debugOverflows() }

func (a *Account) debugOverflows() bool {
	return a.LargestDebug.Bytes > DebugLimit && a.Linker != Links
}

// Load is the part of the limit that a library takes: of the image's, unless only the debug information passes its own.
func (a *Account) Load(l Library) float64 {
	if a.RoomBytes >= 0 && a.Overflows() {
		return float64(l.Kinds.Debug) / float64(a.Kinds.Debug) * float64(a.LargestDebug.Bytes) / DebugLimit
	}
	return float64(l.ImageBytes-l.FarBytes) / float64(a.LimitBytes)
}
