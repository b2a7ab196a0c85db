package change

// An ID names a row of the table. Documents carry some as a "kind", so an ID is never respelt.
type ID string

// The changes.
const (
	UseLinker          ID = "use-linker"
	ThinLTOCache       ID = "thinlto-cache"
	ParallelLTO        ID = "parallel-lto"
	LTOPartitions      ID = "lto-partitions"
	HostThreads        ID = "host-threads"
	NoStringMerging    ID = "no-string-merging"
	LessMemory         ID = "less-memory"
	NoAsNeeded         ID = "no-as-needed"
	StripDebug         ID = "strip-debug"
	DebugCompression   ID = "debug-compression"
	NoDebugCompression ID = "no-debug-compression"
	GCSections         ID = "gc-sections"
	DropFlag           ID = "drop-flag"
	ExcludeLibs        ID = "exclude-libs"
	DropDriverFlag     ID = "drop-driver-flag"
	DropRepeats        ID = "drop-repeats"
	MoveDeviceCode     ID = "move-device-code"

	LeavePTX          ID = "leave-ptx"
	DeviceThreads     ID = "device-threads"
	CompressFatbin    ID = "compress-fatbin"
	CompressZstd      ID = "compress-zstd"
	PtxasLevel        ID = "ptxas-level"
	FastCompile       ID = "fast-compile"
	HostInfoPruning   ID = "host-info-pruning"
	SplitCompile      ID = "split-compile"
	PartialDeviceLTO  ID = "partial-device-lto"
	OffloadJobs       ID = "offload-jobs"
	OffloadPartitions ID = "offload-partitions"
	OffloadCodegen    ID = "offload-codegen-level"
	OffloadOptimiser  ID = "offload-optimiser-level"
	OffloadLevel      ID = "offload-level"

	NoLTO              ID = "no-lto"
	ThinLTO            ID = "thin-lto"
	SplitDebug         ID = "split-debug"
	LessDebug          ID = "less-debug"
	AddMachineCode     ID = "add-machine-code"
	NoFunctionSections ID = "no-function-sections"
	NoDeviceLTO        ID = "no-device-lto"
	NoDeviceDebug      ID = "no-device-debug"
	NoRDC              ID = "no-rdc"
	MachineCode        ID = "machine-code"
	DropArchitectures  ID = "drop-architectures"
	OneArchitecture    ID = "one-architecture"
	Compress           ID = "compress"
	MoveVariables      ID = "move-variables"

	MakeShared     ID = "make-shared"
	DeviceLinkOnce ID = "device-link-once"
	NoDeviceLink   ID = "no-device-link"
	NoWholeArchive ID = "no-whole-archive"
	DropUnused     ID = "drop-unused"
	LinkPool       ID = "link-pool"

	Without   ID = "without"
	UserFlags ID = "user-flags"
)

// A Price is what a change gives up.
type Price string

// The prices. docs/changes.md explains each.
const (
	None      Price = "none"
	Speed     Price = "speed"
	StartUp   Price = "start-up"
	Debugging Price = "debugging"
	GPUs      Price = "gpus"
	Packaging Price = "packaging"
	Contents  Price = "contents"
)

// A scope is what a change applies to.
type scope string

const (
	hostLink   scope = "host link"
	nvccLink   scope = "nvcc's device link"
	clangLink  scope = "clang's device link"
	anyLink    scope = "any link"
	oneLibrary scope = "library"
	allTargets scope = "project"
)

// An aspect is the part of a build that a change alters.
type aspect string

const (
	linkFlags    aspect = "link flags"
	compileFlags aspect = "compile flags"
	structure    aspect = "structure"
)

// A row is one change. In its texts, {value}, {flags}, {loss}, {libraries} and {archs} stand for the fields of a
// Change, and {archs,} for the last with only commas between.
type row struct {
	appliesTo scope
	alters    aspect
	price     Price
	// group is shared by the changes that exclude each other.
	group      string
	fillsCache bool
	// ends lists the changes that this one leaves with nothing to do.
	ends []ID
	// gain is a first guess of the part that it saves of the cost that it addresses. It only orders what is tried.
	gain float64
	// setting shows it in a command. It is zero where no flag does.
	setting setting
	// adds has the flags that make it, and drops matches those that it takes out.
	adds, drops string
	// onDevice marks a compile flag that is for device code.
	onDevice bool

	// name labels it. nameForAll, unless empty, does so under --all.
	name, nameForAll string
	// whatif prints how, and caveat if the program then holds or does something else.
	how, caveat string
	// text is its sentence of advice. hipText, unless empty, stands for that in a HIP build.
	text, hipText string
	// textForAll, unless empty, is that sentence where the change is made to all libraries.
	textForAll string
}

// ofDeviceLTO and ofDeviceLink list the changes that need device LTO, and a device link.
var (
	ofDeviceLTO  = []ID{SplitCompile, PartialDeviceLTO, FastCompile, PtxasLevel}
	ofDeviceLink = append([]ID{DeviceThreads, CompressFatbin, CompressZstd, NoRDC, DeviceLinkOnce}, ofDeviceLTO...)
)

const slowerKernels = "kernels may run slower"

// rows is the table. The package comment says how to add a change.
var rows = map[ID]row{
	// The host link's flags.
	UseLinker: {
		appliesTo: hostLink, alters: linkFlags, price: None, group: "linker",
		adds: "{flags}", drops: `-fuse-ld=\w+`,
		gain: 0.8, setting: linkerSetting,
		name: "{value}", nameForAll: "link with {value}", how: "{flags}",
		text: "Link with {value}: {flags}.",
	},
	ThinLTOCache: {
		appliesTo: hostLink, alters: linkFlags, price: None, group: "linker", fillsCache: true,
		adds: "-Wl,{flags}thinlto-cache",
		gain: 0.9,
		name: "warm ThinLTO cache", how: "-Wl,{flags}DIR; a changed module is still compiled",
	},
	ParallelLTO: {
		appliesTo: hostLink, alters: linkFlags, price: None,
		adds: "-flto=auto",
		gain: 0.5,
		name: "-flto=auto", how: "-flto=auto; GCC needs make for that",
		text: "Link with -flto=auto, under which GCC compiles on every core.",
	},
	LTOPartitions: {
		appliesTo: hostLink, alters: linkFlags, price: None, group: "linker",
		adds: "-Wl,{flags}",
		gain: 0.3,
		name: "{value} LTO partitions", how: "-Wl,--lto-partitions={value}",
	},
	HostThreads: {
		appliesTo: hostLink, alters: linkFlags, price: None, group: "linker",
		adds: "-Wl,{flags}",
		gain: 0.2,
		name: "the linker's threads", how: "-Wl,--threads",
	},
	NoStringMerging: {
		appliesTo: hostLink, alters: linkFlags, price: None,
		adds: "-Wl,{flags}",
		gain: 0.3,
		name: "no merging of strings", how: "-Wl,{flags}; the output grows",
	},
	LessMemory: {
		appliesTo: hostLink, alters: linkFlags, price: None,
		name: "less memory, by {value}", how: "{flags}; the link is slower",
	},
	NoAsNeeded: {
		appliesTo: hostLink, alters: linkFlags, price: Packaging,
		adds: "-Wl,--no-as-needed", drops: `-Wl,--as-needed`,
		gain: 0.2,
		name: "no --as-needed", how: "remove --as-needed",
		caveat: "the program loads shared libraries that it does not use",
		text:   "Take the shared libraries that nothing uses off the link, or link with -Wl,--no-as-needed.",
	},
	StripDebug: {
		appliesTo: hostLink, alters: linkFlags, price: Debugging, group: "debug",
		name: "no debug information", how: "-Wl,--strip-debug",
		caveat: "the program cannot be debugged at source level",
	},
	DebugCompression: {
		appliesTo: hostLink, alters: linkFlags, price: None, group: "debug",
		name: "{value} debug compression", how: "-Wl,--compress-debug-sections={value}",
	},
	NoDebugCompression: {
		appliesTo: hostLink, alters: linkFlags, price: None, group: "debug",
		adds: "-Wl,--compress-debug-sections=none",
		gain: 0.5,
		name: "no debug compression", how: "-Wl,--compress-debug-sections=none",
		text: "Do not compress the output's debug information in builds that are relinked often. The output grows.",
	},
	GCSections: {
		appliesTo: hostLink, alters: linkFlags, price: Contents,
		name: "--gc-sections", how: "-Wl,--gc-sections", caveat: "drops code and data that nothing refers to",
	},
	DropFlag: {
		appliesTo: hostLink, alters: linkFlags, price: Contents,
		adds: "{flags}",
		gain: 0.2,
		name: "no {value}", how: "remove {value}", caveat: "{loss}",
		text: "Link without {value} in builds that are relinked often.",
	},
	ExcludeLibs: {
		appliesTo: hostLink, alters: linkFlags, price: Packaging,
		name: "export nothing of {value}",
		text: "If nothing outside the output calls it, do not export its symbols.",
	},
	DropDriverFlag: {
		appliesTo: hostLink, alters: linkFlags, price: Packaging,
		name: "no {value}",
		text: "The compiler driver adds it for {value}. Do without that flag in builds that are relinked often.",
	},
	DropRepeats: {
		appliesTo: hostLink, alters: linkFlags, price: None,
		gain: 0.1,
		name: "repeats removed", how: "name each archive once, all in one --start-group",
	},
	MoveDeviceCode: {
		appliesTo: hostLink, alters: linkFlags, price: None,
		name: "put the device code last", how: "a linker script, which 'linkbisect size' prints",
		text: "Only 64-bit pointers lead to it, so a linker script can put it after .bss. " +
			"Nothing is recompiled or lost.",
	},

	// The device link's flags.
	LeavePTX: {
		appliesTo: nvccLink, alters: linkFlags, price: StartUp, group: "arch",
		name: "{value} for {archs}", how: "code={value}",
		caveat: "the driver must assemble and link this code when the program starts, and every library needs PTX",
	},
	DeviceThreads: {
		appliesTo: nvccLink, alters: linkFlags, price: None,
		adds: "--threads=0",
		gain: 0.4,
		name: "--threads", how: "--threads=0",
	},
	CompressFatbin: {
		appliesTo: nvccLink, alters: linkFlags, price: None, group: "compression",
		adds: "-Xfatbin=-compress-all",
		gain: 0.3,
		name: "fatbin compression", how: "-Xfatbin -compress-all",
	},
	CompressZstd: {
		appliesTo: nvccLink, alters: linkFlags, price: GPUs, group: "compression",
		adds: "-Xfatbin=-compress-all --compress-mode=balance",
		gain: 0.5,
		name: "fatbin compression by zstd",
		how:  "-Xfatbin -compress-all --compress-mode=balance", caveat: "the program needs a driver of CUDA 12.4",
	},
	PtxasLevel: {
		appliesTo: nvccLink, alters: linkFlags, price: Speed, group: "level",
		adds: "-Xnvlink=-Xptxas=-O{value}",
		gain: 0.3,
		name: "ptxas -O{value}", how: "-Xnvlink -Xptxas=-O{value}", caveat: slowerKernels,
	},
	FastCompile: {
		appliesTo: nvccLink, alters: linkFlags, price: Speed, group: "level",
		adds: "-Xnvlink=-Ofc={value}",
		gain: 0.5,
		name: "nvlink -Ofc={value}", how: "-Xnvlink -Ofc={value}", caveat: slowerKernels,
	},
	HostInfoPruning: {
		appliesTo: nvccLink, alters: linkFlags, price: Contents,
		name: "host-info pruning", how: "-Xnvlink -use-host-info",
		caveat: "drops kernels that no host code launches by name",
	},
	SplitCompile: {
		appliesTo: nvccLink, alters: linkFlags, price: Speed, group: "lto",
		adds: "-split-compile=0",
		gain: 0.4,
		name: "-split-compile", how: "-split-compile=0",
		caveat: "the optimiser no longer sees the whole program, so " + slowerKernels,
	},
	PartialDeviceLTO: {
		appliesTo: nvccLink, alters: linkFlags, price: Speed, group: "lto",
		gain: 0.6,
		name: "partial LTO", how: "link one more object, compiled without -dlto", caveat: slowerKernels,
	},
	OffloadJobs: {
		appliesTo: clangLink, alters: linkFlags, price: None,
		gain: 0.4, adds: "{flags}",
		name: "--offload-jobs", how: "{flags}",
	},
	OffloadPartitions: {
		appliesTo: clangLink, alters: linkFlags, price: None, group: "partitions",
		gain: 0.3, adds: "{flags}",
		name: "{value}", how: "{flags}",
	},
	OffloadCodegen: {
		appliesTo: clangLink, alters: linkFlags, price: Speed, group: "codegen level",
		gain: 0.3, adds: "-Xoffload-linker --lto-CGO{value}",
		name: "--lto-CGO{value}", how: "-Xoffload-linker --lto-CGO{value}", caveat: slowerKernels,
	},
	OffloadOptimiser: {
		appliesTo: clangLink, alters: linkFlags, price: Speed, group: "optimiser level",
		gain: 0.3, adds: "-Xoffload-linker --lto-O{value}",
		name: "--lto-O{value}", how: "-Xoffload-linker --lto-O{value}", caveat: slowerKernels,
	},
	OffloadLevel: {
		appliesTo: clangLink, alters: linkFlags, price: Speed, group: "level",
		gain: 0.3, adds: "-O{value}",
		name: "-O{value}", how: "-O{value} on the link", caveat: slowerKernels,
	},

	// Compile flags.
	NoLTO: {
		appliesTo: oneLibrary, alters: compileFlags, price: Speed,
		adds: "-fno-lto",
		gain: 1, setting: noLTOSetting, ends: []ID{ParallelLTO, ThinLTOCache, LTOPartitions, ThinLTO},
		name: "no host LTO", caveat: "the program may run slower",
		text: "Compile it without LTO in builds that are relinked often.",
		textForAll: "In builds that are relinked often, turn LTO off for the whole project: " +
			"no -flto, CMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF, or Meson's b_lto=false.",
	},
	ThinLTO: {
		appliesTo: oneLibrary, alters: compileFlags, price: Speed,
		adds: "-flto=thin",
		gain: 0.6, setting: thinLTOSetting, ends: []ID{LTOPartitions},
		name: "ThinLTO", caveat: "the program may run slower",
		text:       "Compile it with -flto=thin, whose modules the link compiles side by side, and can cache.",
		textForAll: "Compile and link the whole project with -flto=thin, which uses every core and can keep a cache.",
	},
	SplitDebug: {
		appliesTo: oneLibrary, alters: compileFlags, price: Packaging,
		adds: "-gsplit-dwarf",
		gain: 0.5, setting: splitDebugSetting, caveat: "a debugger needs the .dwo files",
		name: "keep the debug information out of the link",
		text: "Keep its debug information out of the link, in .dwo files beside the objects.",
		textForAll: "Compile the whole project with -gsplit-dwarf (Bazel's --fission=yes), " +
			"which keeps most of it out of the link; or with -g1, which keeps only lines and functions.",
	},
	LessDebug: {
		appliesTo: oneLibrary, alters: compileFlags, price: Debugging,
		adds: "-g1",
		gain: 0.7, setting: lessDebugSetting, caveat: "a debugger sees no types or variables",
		name: "-g1",
		text: "Compile it with -g1, which keeps lines and functions, and no types or variables.",
	},
	AddMachineCode: {
		appliesTo: oneLibrary, alters: compileFlags, price: None,
		onDevice: true,
		gain:     1, setting: machineCodeSetting,
		name: "machine code for {archs} too",
		text: "Compile it to machine code for {archs}, beside what it has.",
	},
	NoFunctionSections: {
		appliesTo: oneLibrary, alters: compileFlags, price: Contents,
		adds: "-fno-function-sections -fno-data-sections",
		gain: 0.5, setting: noSectionsSetting, caveat: "--gc-sections drops less",
		name: "no function sections",
		text: "Compile it without -ffunction-sections and -fdata-sections. --gc-sections then drops less of it.",
		textForAll: "Compile the whole project without -ffunction-sections and -fdata-sections. " +
			"--gc-sections then drops less.",
	},
	NoDeviceLTO: {
		appliesTo: oneLibrary, alters: compileFlags, price: Speed, group: "lto",
		onDevice: true, drops: deviceLTOFlags,
		gain: 1, setting: noDeviceLTOSetting, ends: ofDeviceLTO,
		name: "no LTO", how: "remove -dlto", caveat: slowerKernels,
		text: "Compile it without device LTO in builds that are relinked often.",
		textForAll: "In builds that are relinked often, turn device LTO off for the whole project: " +
			"no -dlto or lto_ code, or CMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF.",
	},
	NoDeviceDebug: {
		appliesTo: oneLibrary, alters: compileFlags, price: Debugging,
		onDevice: true, drops: deviceDebugFlags,
		gain: 0.8, setting: noDeviceDebugSetting, caveat: "device code has no source lines",
		name:       "no {value}",
		text:       "Compile it without {value} in builds that are relinked often.",
		textForAll: "Compile the whole project without {value} in builds that are relinked often.",
	},
	NoRDC: {
		appliesTo: oneLibrary, alters: compileFlags, price: None,
		onDevice: true, drops: rdcFlags,
		gain: 0.9, setting: noRDCSetting,
		name:    "no relocatable device code",
		text:    "None of its device code needs linking, so it can leave the device link.",
		hipText: "None of its device code needs linking, so it can be compiled without -fgpu-rdc.",
		textForAll: "Compile without relocatable device code all that no device call leaves or enters: " +
			"no -rdc or -fgpu-rdc, or CMAKE_CUDA_SEPARABLE_COMPILATION=OFF.",
	},
	MachineCode: {
		appliesTo: oneLibrary, alters: compileFlags, price: GPUs,
		name:       "machine code for {archs}",
		text:       "Compile it to machine code for {archs}.",
		textForAll: "Compile the whole project to machine code for {archs}, as by CMAKE_CUDA_ARCHITECTURES.",
	},
	DropArchitectures: {
		appliesTo: allTargets, alters: compileFlags, price: GPUs, group: "arch",
		name: "drop {archs,}", how: "remove its {flags}", caveat: "the program has no code for {archs,}",
		text: "Take that out of CUDA_ARCHITECTURES, rules_cuda's archs or the -gencode flags. " +
			"The program then lacks that code.",
		hipText: "Take that out of HIP_ARCHITECTURES or the --offload-arch flags. The program then lacks that code.",
	},
	OneArchitecture: {
		appliesTo: allTargets, alters: compileFlags, price: GPUs, group: "arch",
		onDevice: true, drops: archFlags,
		gain: 0.9, ends: []ID{DeviceThreads}, caveat: "the program has code for no other GPU",
		name:       "only {archs}",
		text:       "While developing, link for one architecture, such as {archs}.",
		textForAll: "While developing, build the whole project for one architecture, such as {archs}.",
		hipText:    "While developing, build for one architecture, such as {archs}.",
	},
	Compress: {
		appliesTo: allTargets, alters: compileFlags, price: GPUs,
		name: "compress the device code",
		text: "Give nvcc -Xfatbin -compress-all and, from CUDA 12.8, --compress-mode=balance, " +
			"also in any device link. " +
			"The saving is estimated from samples, for zstd, which needs a driver of CUDA 12.4.",
		hipText: "Give clang --offload-compress, in each compile and in the link. " +
			"The saving is estimated from samples. The HIP runtime must be new enough to inflate it.",
	},
	MoveVariables: {
		appliesTo: oneLibrary, alters: compileFlags, price: Speed,
		name: "move the large variables of {libraries}",
		text: "Allocate them at run time. On x86-64, -mcmodel=medium does as well, " +
			"for each file that defines or uses them.",
	},

	// The build's structure.
	MakeShared: {
		appliesTo: oneLibrary, alters: structure, price: Packaging,
		gain: 0.5,
		name: "make {libraries} shared", how: "link each whole with -shared",
		caveat: "the program needs more shared libraries, and binds them as it starts",
		text:   "As a shared library it would be linked only when it changes.",
		textForAll: "In builds that are relinked often, make the libraries shared: BUILD_SHARED_LIBS=ON, " +
			"Meson's default_library=shared, or Bazel's --dynamic_mode=fully.",
	},
	DeviceLinkOnce: {
		appliesTo: oneLibrary, alters: structure, price: None,
		onDevice: true,
		gain:     0.8,
		name:     "device-link {libraries} once",
		text:     "No device call crosses its border, so it can be device-linked once, by itself.",
		hipText: "No device call crosses its border, so as a shared library " +
			"it would be device-linked once, by itself.",
	},
	NoDeviceLink: {
		appliesTo: allTargets, alters: structure, price: None,
		onDevice: true,
		gain:     1, setting: noRDCSetting, ends: ofDeviceLink,
		name: "no device link",
		text: "No device code needs linking, so compile all of it without -rdc, and do without the device link.",
	},
	NoWholeArchive: {
		appliesTo: oneLibrary, alters: structure, price: Contents,
		gain: 0.6, caveat: "the members that nothing needs are left out",
		name: "no --whole-archive",
		text: "Load only the members that are needed: {value} not. " +
			"Name with -u any that registers itself, or that is only exported.",
		textForAll: "Load only the members that are needed, without --whole-archive. " +
			"Name with -u any that registers itself.",
	},
	DropUnused: {
		appliesTo: anyLink, alters: structure, price: None,
		gain: 1,
		name: "unused archives removed", nameForAll: "drop unused libraries from the {value} links",
		how:  "remove those that 'run' lists as unused",
		text: "They name {libraries}, and load nothing of that.",
	},
	LinkPool: {
		appliesTo: allTargets, alters: structure, price: None,
		name: "a job pool for links",
		text: "Run no more links at once than the memory holds.",
	},

	// The user's own experiments.
	Without: {
		appliesTo: anyLink, alters: structure, price: Contents,
		name: "without {libraries}", how: "stubs stand for it", caveat: "the program lacks {libraries}",
	},
	UserFlags: {
		appliesTo: anyLink, alters: linkFlags, price: None,
		name: "{flags}", how: "your flags",
	},
}
