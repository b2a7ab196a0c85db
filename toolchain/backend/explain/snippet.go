package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Snippet is a change as each build system spells it. A comment at its head says where it goes.
type Snippet struct{ cmake, bazel string }

// placed has the CMake lines go at the end of the top file, unless they say otherwise.
func (s Snippet) placed() Snippet {
	if s.cmake != "" && !strings.HasPrefix(s.cmake, "#") {
		s.cmake = "# at the end of the top CMakeLists.txt\n" + s.cmake
	}
	return s
}

// And joins two changes. A build system that cannot spell both gets neither.
func (s Snippet) And(o Snippet) Snippet {
	join := func(a, b string) string {
		if a == "" || b == "" {
			return ""
		}
		return a + "\n" + b
	}
	return Snippet{join(s.cmake, o.cmake), join(s.bazel, o.bazel)}
}

// A Target is a library or a program as a build names it. Where the build has not told, the name is
// taken from the file's. It is empty if it could be no target's: then there is no snippet.
type Target struct{ name, label string }

var (
	targetName = regexp.MustCompile(`^[\w.+-]+$`)
	bazelLabel = regexp.MustCompile(`^[\w@~.+-]*//[\w/.+-]*(:[\w/.+-]+)?$`)
)

func newTarget(name string) Target {
	t := Target{name: name[strings.LastIndexAny(name, ":/")+1:]}
	if !targetName.MatchString(t.name) {
		return Target{}
	}
	if t.label = ":" + t.name; bazelLabel.MatchString(name) {
		t.label = name
	}
	return t
}

func targetOf(lib survey.Library) Target {
	if lib.Target != "" {
		return newTarget(lib.Target)
	}
	file := filepath.Base(lib.Path)
	return newTarget(strings.TrimPrefix(strings.TrimSuffix(file, filepath.Ext(file)), "lib"))
}

// ProgramTarget is that of a link's output.
func ProgramTarget(name string) Target { return newTarget(name) }

// OwnTarget is that of a library which the build makes. For any other it is empty.
func OwnTarget(lib survey.Library) Target {
	if lib.Prebuilt {
		return Target{}
	}
	return targetOf(lib)
}

// spell puts the target's name for each TARGET_NAME.
func (t Target) spell(cmake, bazel string) Snippet {
	if t.name == "" {
		return Snippet{}
	}
	return Snippet{strings.ReplaceAll(cmake, "TARGET_NAME", t.name), bazel}
}

func inBazelrc(flags ...string) string { return "# in .bazelrc\nbuild " + strings.Join(flags, " ") }

func (t Target) inRule(attribute string) string {
	return "# in the rule " + t.label + "\n" + attribute + ","
}

// WithOptions adds options for the host compiler, which nvcc must be told to pass on.
func (t Target) WithOptions(options ...string) Snippet {
	cmake := fmt.Sprintf(`target_compile_options(TARGET_NAME PRIVATE
  "$<$<COMPILE_LANGUAGE:C,CXX,HIP>:%s>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=%s>")`, strings.Join(options, ";"), strings.Join(options, "$<COMMA>"))
	// Bazel reads a comma or an @ as a separator, so any repository's name is left out.
	_, label, _ := strings.Cut(t.label, "//")
	pattern := regexp.QuoteMeta(cmp.Or(label, t.label))
	return t.spell(cmake, inBazelrc(fmt.Sprintf("'--per_file_copt=%s$@%s'", pattern, strings.Join(options, ","))))
}

func (t Target) withProperties(properties, bazel string) Snippet {
	return t.spell("set_target_properties(TARGET_NAME PROPERTIES "+properties+")", bazel)
}

// LinkedWith adds an option to the host link. One that begins with -- is for the linker itself.
func (t Target) LinkedWith(option string) Snippet {
	cmake, bazel := option, option
	if strings.HasPrefix(option, "--") {
		cmake, bazel = "LINKER:"+option, "-Wl,"+option
	}
	return t.spell(`target_link_options(TARGET_NAME PRIVATE "$<HOST_LINK:`+cmake+`>")`, inBazelrc("--linkopt="+bazel))
}

// WithScript has the host link read a linker script, of the given name and text.
func (t Target) WithScript(name, script string) Snippet {
	cmake := fmt.Sprintf(`file(WRITE ${CMAKE_BINARY_DIR}/%[1]s "%[2]s\n")
target_link_options(TARGET_NAME PRIVATE "$<HOST_LINK:LINKER:-T,${CMAKE_BINARY_DIR}/%[1]s>")`, name, script)
	bazel := fmt.Sprintf(`# in a file %[1]s, beside the BUILD file
%[2]s
# in the rule %[3]s
additional_linker_inputs = ["%[1]s"],
linkopts = ["-Wl,-T,$(location %[1]s)"],`, name, script, t.label)
	return t.spell(cmake, bazel)
}

// NotExporting keeps an archive's symbols out of the output's dynamic symbol table.
func (t Target) NotExporting(archive string) Snippet {
	file := filepath.Base(archive)
	if !targetName.MatchString(file) {
		return Snippet{}
	}
	return t.LinkedWith("--exclude-libs=" + file)
}

// Without takes the flags that match a pattern out of one of the target's properties, and out of a
// variable of flags and its form for the build type. Each folder has its own copy of those.
func (t Target) Without(pattern, property, variable string) Snippet {
	return t.spell(fmt.Sprintf(`# at the end of the CMakeLists.txt that defines TARGET_NAME
get_property(options TARGET TARGET_NAME PROPERTY %[2]s)
string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
foreach(flags options %[3]s %[3]s_${type})
  string(REGEX REPLACE "(^|[ ;:])(%[1]s)([ ;>]|$)" "\\1\\3" ${flags} "${${flags}}")
endforeach()
set_property(TARGET TARGET_NAME PROPERTY %[2]s "${options}")`, pattern, property, variable), "")
}

// WithoutDeviceLTO sets the property for each configuration too, since those win over the plain one.
func (t Target) WithoutDeviceLTO(archs []string) Snippet {
	return t.spell(`foreach(suffix "" _DEBUG _RELEASE _RELWITHDEBINFO _MINSIZEREL)
  set_property(TARGET TARGET_NAME PROPERTY INTERPROCEDURAL_OPTIMIZATION${suffix} OFF)
endforeach()`, bazelArchs(archs))
}

// BuiltFor gives the target machine code for each architecture, and nothing else.
func (t Target) BuiltFor(archs []string) Snippet {
	var list []string
	for _, arch := range archs {
		list = append(list, strings.TrimPrefix(arch, "sm_")+"-real")
	}
	return t.withProperties(`CUDA_ARCHITECTURES "`+strings.Join(list, ";")+`"`, bazelArchs(archs))
}

// bazelArchs lists no lto_ form, which is how rules_cuda turns device LTO on.
func bazelArchs(archs []string) string {
	var specs []string
	for _, arch := range archs {
		specs = append(specs, strings.Replace(arch, "sm_", "compute_", 1)+":"+arch)
	}
	return inBazelrc("'--@rules_cuda//cuda:archs=" + strings.Join(specs, ";") + "'")
}

// MadeShared puts a shared library of the same objects before the archive, on every link that has it.
// Nothing is then taken from the archive. It needs CMake 3.24.
func (t Target) MadeShared(program Target) Snippet {
	bazel := fmt.Sprintf(`# in the BUILD file of %[2]s; then name it in the dynamic_deps of %[3]s
cc_shared_library(name = "%[1]s_shared", deps = [":%[1]s"], visibility = ["//visibility:public"])`, t.name, t.label, program.label)
	return t.spell(sharedInCMake, bazel)
}

const sharedInCMake = `set_target_properties(TARGET_NAME PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(TARGET_NAME_shared SHARED $<TARGET_OBJECTS:TARGET_NAME>)
set_property(TARGET TARGET_NAME APPEND PROPERTY INTERFACE_LINK_LIBRARIES_DIRECT TARGET_NAME_shared)`

// SharedForAll is MadeShared for every consumer.
func (t Target) SharedForAll() Snippet { return t.MadeShared(Target{label: "each program"}) }

// DeviceLinkedAlone gives a static library a device link of its own.
func (t Target) DeviceLinkedAlone() Snippet {
	return t.withProperties("CUDA_RESOLVE_DEVICE_SYMBOLS ON", "")
}

// LoadedAsNeeded undoes $<LINK_LIBRARY:WHOLE_ARCHIVE,...>. It needs CMake 3.24.
func (t Target) LoadedAsNeeded(program Target) Snippet {
	if t.name == "" {
		return Snippet{}
	}
	return program.withProperties("LINK_LIBRARY_OVERRIDE_"+t.name+" DEFAULT", t.inRule("alwayslink = False"))
}
