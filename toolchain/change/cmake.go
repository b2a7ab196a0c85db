package change

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// CMake is the advice as lines to paste, after a comment that says where they go. It is empty if there are none.
func (a Advice) CMake() string {
	lines := spell(a.Changes, func(c Change) string {
		if c.Target.isOfBazel() {
			return ""
		}
		return cmakeLines(c)
	})
	if lines == "" || strings.HasPrefix(lines, "#") {
		return lines
	}
	return "# at the end of the top CMakeLists.txt\n" + lines
}

// cmakeLines is empty for a change that has no form.
func cmakeLines(c Change) string {
	switch {
	case cmakeForms[c.ID] != nil:
		return cmakeForms[c.ID](c)
	case len(c.adds()) == 0:
		return ""
	case c.IsLinkFlag():
		return "target_link_options(" + c.Target.name + " PRIVATE " + cmakeLinkOptions(c) + ")"
	}
	return cmakeLastOptions(c, forHostCompiler(c)...)
}

// cmakeForms has those that do more than add flags.
var cmakeForms = map[ID]form{
	DropRepeats:      cmakeWithoutRepeats,
	ExcludeLibs:      cmakeExcludeLibs,
	DropDriverFlag:   cmakeWithoutDriverFlag,
	MoveDeviceCode:   cmakeLinkerScript,
	PartialDeviceLTO: cmakePartialDeviceLTO,
	AddMachineCode:   cmakeMoreArchitectures,
	NoDeviceLTO:      cmakeWithoutDeviceLTO,
	NoDeviceDebug:    cmakeWithoutDeviceDebug,
	NoRDC:            cmakeWithoutRDC,
	MachineCode:      cmakeArchitectures,
	OneArchitecture:  cmakeArchitectures,
	MakeShared:       cmakeShared,
	DeviceLinkOnce:   cmakeDeviceLinkOnce,
	NoDeviceLink:     cmakeWithoutDeviceLink,
	NoWholeArchive:   cmakeLoadAsNeeded,
}

func cmakeProperty(t Target, property string) string {
	return "set_target_properties(" + t.name + " PROPERTIES " + property + ")"
}

// cmakeCompileProperty sets one on the OBJECT libraries too that compile the target's members.
func cmakeCompileProperty(t Target, property string) string {
	return "set_target_properties(" + t.withCompilers() + " PROPERTIES " + property + ")"
}

func cmakeLinkOption(c Change, option string) string {
	return fmt.Sprintf(`target_link_options(%s PRIVATE "$<HOST_LINK:%s>")`, c.Target.name, option)
}

// cmakeFlags is a change's flags as a list.
func cmakeFlags(c Change) string {
	spelling := strings.NewReplacer("-Wl,", "LINKER:", "=thinlto-cache", "=${CMAKE_BINARY_DIR}/thinlto-cache")
	return spelling.Replace(strings.Join(c.adds(), ";"))
}

// cmakeLinkOptions is the argument that gives a link a change's flags.
func cmakeLinkOptions(c Change) string {
	switch {
	case rows[c.ID].appliesTo == nvccLink:
		// Under the policy CMP0105, CMake hands these to nvcc as they are.
		return `"$<DEVICE_LINK:` + cmakeFlags(c) + `>"`
	case rows[c.ID].appliesTo == clangLink:
		// CMake would take a second -Xoffload-linker for a repeat.
		return `"SHELL:` + strings.Join(c.adds(), " ") + `"`
	case c.ID == ParallelLTO:
		// To clang the same flag means full LTO, in place of ThinLTO.
		return `"$<HOST_LINK:$<$<OR:$<C_COMPILER_ID:GNU>,$<CXX_COMPILER_ID:GNU>>:` + cmakeFlags(c) + `>>"`
	}
	return `"$<HOST_LINK:` + cmakeFlags(c) + `>"`
}

// cmakePartialDeviceLTO links one more object, which is empty and has no IR.
func cmakePartialDeviceLTO(c Change) string {
	return fmt.Sprintf(`file(CONFIGURE OUTPUT %[1]s_no_ir.cu CONTENT "// It has no IR, so device LTO is partial.")
add_library(%[1]s_no_ir OBJECT ${CMAKE_CURRENT_BINARY_DIR}/%[1]s_no_ir.cu)
get_property(architectures TARGET %[1]s PROPERTY CUDA_ARCHITECTURES)
set_target_properties(%[1]s_no_ir PROPERTIES CUDA_ARCHITECTURES "${architectures}"
  CUDA_SEPARABLE_COMPILATION ON POSITION_INDEPENDENT_CODE ON)
%[2]s
target_sources(%[1]s PRIVATE $<TARGET_OBJECTS:%[1]s_no_ir>)`,
		c.Target.name, cmakeWithoutDeviceLTO(Change{Target: Target{name: c.Target.name + "_no_ir"}}))
}

// cmakeWithoutRepeats does nothing before CMake 3.31.
func cmakeWithoutRepeats(c Change) string {
	return cmakeProperty(c.Target, "LINK_LIBRARIES_STRATEGY REORDER_FREELY")
}

func cmakeMoreArchitectures(c Change) string {
	return "set_property(TARGET " + c.Target.withCompilers() + " APPEND PROPERTY CUDA_ARCHITECTURES " +
		strings.Join(realArchitectures(c), " ") + ")"
}

func realArchitectures(c Change) []string {
	return lists.Map(c.Archs, func(arch string) string { return strings.TrimPrefix(arch, "sm_") + "-real" })
}

func cmakeExcludeLibs(c Change) string {
	if !plainName.MatchString(c.Value) {
		return ""
	}
	return cmakeLinkOption(c, "LINKER:--exclude-libs="+c.Value)
}

// deviceLastScript names the linker script of MoveDeviceCode, whose text is that change's Value.
const deviceLastScript = "device-last.ld"

func cmakeLinkerScript(c Change) string {
	const path = "${CMAKE_BINARY_DIR}/" + deviceLastScript
	return `file(WRITE ` + path + ` "` + c.Value + `\n")` + "\n" + cmakeLinkOption(c, "LINKER:-T,"+path)
}

// forHostCompiler gives a change's options by language, since nvcc must be told to pass them on.
func forHostCompiler(c Change) []string {
	options := c.adds()
	if c.ID == ThinLTO {
		return []string{"$<$<OR:$<COMPILE_LANG_AND_ID:C,Clang>,$<COMPILE_LANG_AND_ID:CXX,Clang>>:" + options[0] + ">"}
	}
	return []string{
		"$<$<COMPILE_LANGUAGE:C,CXX,HIP>:" + strings.Join(options, ";") + ">",
		"$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=" + strings.Join(options, "$<COMMA>") + ">",
	}
}

// cmakeLastOptions adds compile options that win. What a target inherits comes after its own options, so these are
// inherited too, and last.
func cmakeLastOptions(c Change, options ...string) string {
	const lines = `add_library(%[1]s INTERFACE IMPORTED GLOBAL)
target_compile_options(%[1]s INTERFACE
  "%[3]s")
set_property(TARGET %[2]s APPEND PROPERTY LINK_LIBRARIES %[1]s)`
	name := c.Target.name + "_" + strings.ReplaceAll(string(c.ID), "-", "_")
	return fmt.Sprintf(lines, name, c.Target.withCompilers(), strings.Join(options, "\"\n  \""))
}

// cmakeWithout takes the flags that match a pattern out of one of the target's properties, and out of a
// variable of flags and its form for the build type. Each folder has its own copy of those.
func cmakeWithout(t Target, pattern, property, variable string) string {
	return "# at the end of the CMakeLists.txt that defines " + t.name + "\n" +
		cmakeWithoutInVariable(pattern, variable) + "\n" + cmakeWithoutInProperty(t, pattern, property)
}

// withoutFlag is the start of a command that takes whole flags out of a text, a list or a generator expression.
func withoutFlag(pattern string) string {
	return `string(REGEX REPLACE "(^|[ ;:])(` + pattern + `)([ ;>]|$)" "\\1\\3"`
}

func cmakeWithoutInVariable(pattern, variable string) string {
	return fmt.Sprintf(`string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
foreach(flags %[2]s %[2]s_${type})
  %[1]s ${flags} "${${flags}}")
endforeach()`, withoutFlag(pattern), variable)
}

func cmakeWithoutInProperty(t Target, pattern, property string) string {
	return fmt.Sprintf(`get_property(options TARGET %[2]s PROPERTY %[3]s)
%[1]s options "${options}")
set_property(TARGET %[2]s PROPERTY %[3]s "${options}")`, withoutFlag(pattern), t.withCompilers(), property)
}

func cmakeWithoutDriverFlag(c Change) string {
	pattern := strings.ReplaceAll(c.Value, "+", "[+]")
	return cmakeWithout(c.Target, pattern, "LINK_OPTIONS", "CMAKE_EXE_LINKER_FLAGS")
}

func cmakeWithoutDeviceDebug(c Change) string {
	// The lines must go where the compiling target is defined, and there may be several such places.
	if c.Target.withCompilers() != c.Target.name {
		return ""
	}
	return cmakeWithout(c.Target, deviceDebugFlags, "COMPILE_OPTIONS", "CMAKE_CUDA_FLAGS")
}

// cmakeWithoutDeviceLTO sets the property for each configuration too, since those win over the plain one.
func cmakeWithoutDeviceLTO(c Change) string {
	return fmt.Sprintf(`foreach(suffix "" _DEBUG _RELEASE _RELWITHDEBINFO _MINSIZEREL)
  set_property(TARGET %s PROPERTY INTERPROCEDURAL_OPTIMIZATION${suffix} OFF)
endforeach()`, c.Target.withCompilers())
}

func cmakeWithoutRDC(c Change) string {
	if !c.HIP {
		return cmakeCompileProperty(c.Target, "CUDA_SEPARABLE_COMPILATION OFF")
	}
	// The sources' options come after all that a target inherits.
	return fmt.Sprintf(`# at the end of the CMakeLists.txt that defines %[1]s
get_target_property(sources %[1]s SOURCES)
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:HIP>:-fno-gpu-rdc>")`,
		c.Target.name)
}

// cmakeWithoutDeviceLink needs the second property, since CMake would otherwise device-link a target that uses a
// library which has the first, even one without device code.
func cmakeWithoutDeviceLink(c Change) string {
	return cmakeCompileProperty(c.Target, "CUDA_SEPARABLE_COMPILATION OFF CUDA_RESOLVE_DEVICE_SYMBOLS OFF")
}

// cmakeArchitectures gives machine code for each architecture, and nothing else.
func cmakeArchitectures(c Change) string {
	if c.HIP {
		// The new offload driver links every architecture that any object has, so all targets must change.
		const place = "# before project() in the top CMakeLists.txt\n"
		return place + `set(CMAKE_HIP_ARCHITECTURES "` + strings.Join(c.Archs, ";") + `")`
	}
	return cmakeCompileProperty(c.Target, `CUDA_ARCHITECTURES "`+strings.Join(realArchitectures(c), ";")+`"`)
}

// cmakeShared puts a shared library of the same objects before the archive, on every link of this build that has it.
// Nothing is then taken from the archive, provided that no symbol is hidden. It needs CMake 3.24.
func cmakeShared(c Change) string {
	return cmakeSharedTwin(c) + "set_property(TARGET " + c.Target.name +
		" APPEND PROPERTY INTERFACE_LINK_LIBRARIES_DIRECT $<BUILD_INTERFACE:" + c.Target.name + "_shared>)"
}

func cmakeSharedTwin(c Change) string {
	const lines = `set_target_properties(%[2]s PROPERTIES POSITION_INDEPENDENT_CODE ON
  C_VISIBILITY_PRESET default CXX_VISIBILITY_PRESET default CUDA_VISIBILITY_PRESET default)
add_library(%[1]s_shared SHARED%[3]s)
`
	var objects string
	for target := range strings.FieldsSeq(cmp.Or(c.Target.compilers, c.Target.name)) {
		objects += " $<TARGET_OBJECTS:" + target + ">"
	}
	return fmt.Sprintf(lines, c.Target.name, c.Target.withCompilers(), objects)
}

func cmakeDeviceLinkOnce(c Change) string {
	if !c.HIP {
		return cmakeProperty(c.Target, "CUDA_RESOLVE_DEVICE_SYMBOLS ON")
	}
	// The archive must not stay on any link, since the driver would take all its device code again.
	return fmt.Sprintf(`# in place of STATIC in its add_library, write SHARED; then add
target_link_options(%s PRIVATE -fgpu-rdc --hip-link)`, c.Target.name)
}

// cmakeLoadAsNeeded undoes $<LINK_LIBRARY:WHOLE_ARCHIVE,...>, which the change's Flags show. It needs CMake 3.24. Flags
// that the build spells itself may stand in any target, and no few lines undo them.
func cmakeLoadAsNeeded(c Change) string {
	if c.Program == (Target{}) || c.Flags == "" {
		return ""
	}
	return cmakeProperty(c.Program, "LINK_LIBRARY_OVERRIDE_"+c.Target.name+" DEFAULT")
}
