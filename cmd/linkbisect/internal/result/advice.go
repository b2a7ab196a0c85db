package result

import (
	"cmp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain"
)

const (
	hostTrace   = "link with lld and -Wl,--time-trace to see which of its passes is slow"
	deviceUsage = "cuobjdump -res-usage lists each kernel of the archive"
)

var noDeviceLTO = Advice{
	CMake: "set_target_properties(TARGET PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF), and no -dlto in its compile options",
	Bazel: `remove "-dlto" from the copts of TARGET`,
	Next:  "nvlink's own times (-Xnvlink --time=FILE) separate the optimiser from ptxas",
}

var wholeModules = Advice{
	CMake: "set_target_properties(TARGET PROPERTIES CUDA_SEPARABLE_COMPILATION OFF), or CUDA_RESOLVE_DEVICE_SYMBOLS ON",
	Bazel: "rdc = False on TARGET",
	Next:  deviceUsage,
}

var sharedLibrary = Advice{CMake: "add_library(TARGET SHARED ...)", Bazel: "a cc_shared_library over TARGET, in dynamic_deps", Next: hostTrace}

func (a Advice) saying(change string) Advice {
	a.Change = change
	return a
}

var advice = map[string]Advice{
	CausePTX: {
		"Compile it to machine code for every architecture that the program is linked for.",
		`set_target_properties(TARGET PROPERTIES CUDA_ARCHITECTURES "<the program's list>")`,
		"list each sm_XX in --@rules_cuda//cuda:archs, as in compute_90:sm_90", "cuobjdump -lelf -lptx shows what the archive holds",
	},
	CauseIR: {
		"Compile it without LTO in builds that are relinked often.",
		"set_target_properties(TARGET PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)",
		`copts = ["-fno-lto"] and features = ["-thin_lto"] on TARGET`, "-flto=auto, or ThinLTO with a cache, spreads and reuses the work",
	},
	CauseClones:        noDeviceLTO.saying("Compile the address-taken functions without device LTO, or call them directly. One plain object makes the LTO partial and ends the cloning; 'linkbisect whatif' times that."),
	CauseInteraction:   {"Keep these libraries out of one link, or out of one LTO unit.", sharedLibrary.CMake, sharedLibrary.Bazel, "'linkbisect report RUN --trial N' writes the slow pair as a small link to profile"},
	CauseKernels:       wholeModules.saying("Instantiate fewer kernels, or keep it out of the device link if no other library calls its device code."),
	CauseDeviceLink:    wholeModules.saying("The device link pulls every module with relocatable device code into the program, used or not. Keep the library out of it, or split off what the program needs."),
	CauseArchitectures: {"Link for fewer architectures while developing, or link them in parallel with nvcc --threads.", "-DCMAKE_CUDA_ARCHITECTURES=native", "--@rules_cuda//cuda:archs=compute_90:sm_90", deviceUsage},
	CauseDebug: {
		"Keep its debug information out of the link, or write less of it.",
		"target_compile_options(TARGET PRIVATE -gsplit-dwarf), or -g1", `--fission=yes, or copts = ["-g1"] on TARGET`, "readelf -S -t shows the inflated size of each debug section",
	},
	CauseStrings: {"Shorten or stop merging its strings.", "target_compile_options(TARGET PRIVATE -fno-merge-constants -gsplit-dwarf)", `copts = ["-fno-merge-constants"] on TARGET, and --fission=yes`, hostTrace},
	CauseSections: {
		"Emit fewer sections: instantiate templates once with extern template, and do without -ffunction-sections here.",
		"target_compile_options(TARGET PRIVATE -fno-function-sections -fno-data-sections)", `copts = ["-fno-function-sections", "-fno-data-sections"] on TARGET`, hostTrace,
	},
	CauseTemplates:    {"Instantiate the common templates in one library, and declare them extern template in the others.", "set_target_properties(TARGET PROPERTIES UNITY_BUILD ON) also removes copies", "move the instantiations into one cc_library that TARGET depends on", hostTrace},
	CauseSymbols:      {"Export fewer symbols.", "set_target_properties(TARGET PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)", `copts = ["-fvisibility=hidden"] on TARGET`, hostTrace},
	CauseRelocations:  sharedLibrary.saying("Link it once, as a shared library, so that its relocations are not applied again in every link."),
	CauseSize:         sharedLibrary.saying("Link it once, as a shared library, or load its data at run time."),
	CauseWholeArchive: {"Load only the members that are needed, and name any others with -u.", "link TARGET plainly, not as $<LINK_LIBRARY:WHOLE_ARCHIVE,TARGET>", "alwayslink = False on TARGET", hostTrace},
	CauseUnexplained:  sharedLibrary.saying("Profile the link of this library alone: 'linkbisect report RUN --trial N' writes it out. Until then, a shared library takes it out of the link."),
}

var (
	readShared = Advice{
		"Link with lld or mold, which do not open the libraries that a shared one needs; or keep it off the link if the program does not call it.",
		"target_link_options(<the program> PRIVATE -fuse-ld=lld), and PRIVATE where a shared library links another", "--linkopt=-fuse-ld=lld", "readelf -d lists the libraries that it needs",
	}
	addedByDriver = Advice{
		"The compiler driver adds it. If that is for -static or -static-libstdc++, do without the flag in builds that are relinked often.",
		"look for the flag in the program's link options", "look for the flag in linkopts, or the feature fully_static_link", "the link command with -v shows what the driver adds",
	}
	deviceDebug = Advice{
		"Compile it without -lineinfo and -G in builds that are relinked often.",
		"remove them from the compile options of TARGET; a Debug build may add them", "remove them from the copts of TARGET", "cuobjdump -elf lists the sections of each cubin",
	}
)

// Advise returns the advice for a cause, spelt for a library.
func Advise(kind, phase string, lib toolchain.Library) *Advice {
	a := advice[kind]
	target := cmp.Or(lib.Target, "TARGET")
	switch {
	case lib.Kind == toolchain.KindShared:
		a = readShared
	case lib.AddedBy == toolchain.ByDriver:
		a = addedByDriver
	case phase == toolchain.Device && kind == CauseDebug:
		a = deviceDebug
	case phase == toolchain.Device && kind == CauseSize:
		a = wholeModules.saying("Copy its tables to the device at run time, or keep it out of the device link if no other library uses its device code.")
	case phase == toolchain.Device && kind == CauseIR:
		a = noDeviceLTO.saying("Compile it without device LTO in builds that are relinked often, or link with -split-compile=0.")
	case phase == toolchain.Device && kind == CauseUnexplained:
		a = wholeModules.saying("Profile the link of this library alone: 'linkbisect report RUN --trial N' writes it out. If no other library calls its device code, keep it out of the device link.")
	}
	a.CMake, a.Bazel = strings.ReplaceAll(a.CMake, "TARGET", target), strings.ReplaceAll(a.Bazel, "TARGET", target)
	return &a
}
