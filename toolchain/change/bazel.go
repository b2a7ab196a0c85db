package change

import (
	"cmp"
	"fmt"
	"strings"
)

// Bazel is the advice as lines to paste, after comments that say where they go. It is empty if there are none.
func (a Advice) Bazel() string { return spell(bazelForms, a.Changes, Target.isOfCMake) }

// bazelForms are for rules_cc and rules_cuda. Bazel has no rules for HIP that most builds share.
var bazelForms = map[ID]form{
	UseLinker:          func(c Change) string { return inBazelrc("--linkopt=" + c.Flags) },
	NoDebugCompression: func(Change) string { return inBazelrc("--linkopt=-Wl,--compress-debug-sections=none") },
	ExcludeLibs:        bazelExcludeLibs,
	MoveDeviceCode:     bazelLinkerScript,
	NoLTO:              bazelHostOptions("-fno-lto"),
	SplitDebug:         bazelHostOptions("-gsplit-dwarf"),
	NoFunctionSections: bazelHostOptions("-fno-function-sections", "-fno-data-sections"),
	NoDeviceLTO:        bazelArchitectures,
	NoRDC:              bazelWithoutRDC,
	MachineCode:        bazelArchitectures,
	OneArchitecture:    bazelArchitectures,
	MakeShared:         bazelShared,
	NoWholeArchive:     func(c Change) string { return inRule(c.Target, "alwayslink = False") },
}

func inBazelrc(flag string) string { return "# in .bazelrc\nbuild " + flag }

func inRule(t Target, attribute string) string {
	return "# in the rule " + t.label + "\n" + attribute + ","
}

func bazelExcludeLibs(c Change) string {
	if !plainName.MatchString(c.Value) {
		return ""
	}
	return inBazelrc("--linkopt=-Wl,--exclude-libs=" + c.Value)
}

func bazelLinkerScript(c Change) string {
	return fmt.Sprintf(`# in a file %[1]s, beside the BUILD file
%[2]s
# in the rule %[3]s
additional_linker_inputs = ["%[1]s"],
linkopts = ["-Wl,-T,$(location %[1]s)"],`, deviceLastScript, c.Value, c.Target.label)
}

// bazelHostOptions uses the rule's own options, which come last. --per_file_copt cannot name a rule.
func bazelHostOptions(options ...string) form {
	return func(c Change) string { return inRule(c.Target, `copts = ["`+strings.Join(options, `", "`)+`"]`) }
}

// bazelArchitectures lists no lto_ form, which is how rules_cuda turns device LTO on.
func bazelArchitectures(c Change) string {
	if c.HIP {
		return ""
	}
	var specs []string
	for _, arch := range c.Archs {
		specs = append(specs, strings.Replace(arch, "sm_", "compute_", 1)+":"+arch)
	}
	return inBazelrc("'--@rules_cuda//cuda:archs=" + strings.Join(specs, ";") + "'")
}

func bazelWithoutRDC(c Change) string {
	if c.HIP {
		return ""
	}
	return inRule(c.Target, "rdc = False")
}

func bazelShared(c Change) string {
	return fmt.Sprintf(`# in the BUILD file of %[2]s; then name it in the dynamic_deps of %[3]s
cc_shared_library(name = "%[1]s_shared", deps = [":%[1]s"], visibility = ["//visibility:public"])`,
		c.Target.name, c.Target.label, cmp.Or(c.Program.label, "each program"))
}
