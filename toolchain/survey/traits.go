package survey

// The things that the test of a cause takes away. Saved trials and results carry them.
const (
	AblateDebug       = "debug information"
	AblateCompression = "debug compression"
	AblateUnloaded    = "unloaded members"
	AblateLTO         = "LTO"
	AblateCloning     = "cloning"
)

// Traits are the facts about a library that decide which causes and which advice can apply to it.
type Traits struct {
	// SplitSections counts the sections that -ffunction-sections and -fdata-sections made.
	SplitSections int64 `json:"split_sections,omitempty"`
	// FullLTO says that it holds LLVM bitcode which was not compiled for ThinLTO.
	FullLTO bool `json:"full_lto,omitempty"`
	// UnloadedBytes is what the linker reads of its archive and takes nothing from, where that is much.
	UnloadedBytes int64 `json:"unloaded_bytes,omitempty"`
	// DeviceDeps is nil outside a device link, and where its device code cannot be read.
	DeviceDeps *DeviceDeps `json:"device_ties,omitempty"`
	// Cloning is nil unless it has a real part in much cloning under device LTO.
	Cloning *Cloning `json:"cloning,omitempty"`
	// Inlining is nil unless the trace shows code that was inlined across its border.
	Inlining *Inlining `json:"inlining,omitempty"`
}

// DeviceDeps are what binds a library to the device link.
type DeviceDeps struct {
	// Users names the libraries that use its device symbols, and Uses those whose symbols it uses.
	Users []string `json:"users"`
	Uses  []string `json:"uses"`
	// Pointers says that a call through a pointer may cross between it and another library.
	Pointers bool `json:"pointers,omitempty"`
	// Unsure says that some other library's device code cannot be read.
	Unsure bool `json:"unsure,omitempty"`
	// Inside says that its members need each other, or the device runtime.
	Inside bool `json:"inside,omitempty"`
}

// Free reports whether the library is known to work outside the program's device link.
func (t *DeviceDeps) Free() bool {
	return t != nil && len(t.Users) == 0 && len(t.Uses) == 0 && !t.Pointers && !t.Unsure
}

// Cloning is a library's part in the copies of address-taken functions that whole-program LTO makes
// for each kernel that uses any function's address.
type Cloning struct {
	// Kernels of its own hold copies of Functions, whoever defines those.
	Kernels   int `json:"kernels"`
	Functions int `json:"functions"`
	// Lent functions of its own are copied into the kernels of the libraries Into.
	Lent int      `json:"lent"`
	Into []string `json:"into"`
}

// Inlining is a library's part in the functions that LTO copies into those of another.
type Inlining struct {
	// Lent is the traced seconds of its code in the functions of the libraries Into, costliest first.
	Lent float64  `json:"lent"`
	Into []string `json:"into"`
	// Taken is those of the code that its own functions took From others.
	Taken float64  `json:"taken"`
	From  []string `json:"from"`
	// Regions is the part of those seconds whose code is OpenMP's parallel regions, which no source calls across.
	Regions float64 `json:"regions,omitempty"`
}
