package change

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// fission is the one way to split DWARF in Bazel, whose sandbox drops a .dwo file that no action has declared.
const fission = "--fission=yes"

// Bazel is the advice as lines to paste, after comments that say where they go. It is empty if there are none.
// They are for rules_cc and rules_cuda. Bazel has no rules for HIP that most builds share.
func (a Advice) Bazel() string {
	return spell(a.Changes, func(c Change) string {
		forBazelrc := func(flags ...string) string { return "# in .bazelrc\n" + bazelrcLine(flags) }
		inRule := func(attribute string) string { return "# in the rule " + c.Target.label + "\n" + attribute + "," }
		switch {
		case c.Target.isOfCMake() || c.HIP && rows[c.ID].hipText != "":
			return ""
		case c.ID == SplitDebug:
			return forBazelrc(fission)
		case c.ID == ExcludeLibs && plainName.MatchString(c.Value):
			return forBazelrc("--linkopt=-Wl,--exclude-libs=" + c.Value)
		case c.ID == MoveDeviceCode:
			return bazelLinkerScript(c)
		case c.ID == NoDeviceLTO || c.ID == MachineCode || c.ID == OneArchitecture:
			return forBazelrc(archsFlag(c.bazelArchs()))
		case c.ID == NoRDC:
			return inRule("rdc = False")
		case c.ID == NoWholeArchive:
			return inRule("alwayslink = False")
		case c.ID == MakeShared:
			const where = "# in the BUILD file of %s; then name it in the dynamic_deps of %s\n"
			return fmt.Sprintf(where, c.Target.label, cmp.Or(c.Program.label, "each program")) +
				bazelSharedRule(c.Target.name)
		case len(c.adds()) == 0 || c.IsOfDevice() || c.FillsCache():
			return ""
		case c.IsLinkFlag():
			return forBazelrc(prefixed("--linkopt=", c.adds())...)
		}
		// A rule's own options come after those of --copt.
		return inRule(`copts = ["` + strings.Join(c.adds(), `", "`) + `"]`)
	})
}

func bazelrcLine(flags []string) string { return "build " + strings.Join(flags, " ") }

func prefixed(prefix string, flags []string) []string {
	return lists.Map(flags, func(flag string) string { return prefix + flag })
}

func isOfCUDA(kind string) bool { return strings.HasPrefix(kind, "cuda_") }

// bazelAttribute names the one that takes the change's flags, in a kind of rule.
func (c Change) bazelAttribute(kind string) string {
	attribute := "copts"
	if c.IsLinkFlag() {
		attribute = "linkopts"
	}
	if isOfCUDA(kind) {
		return "host_" + attribute
	}
	return attribute
}

func bazelLinkerScript(c Change) string {
	return fmt.Sprintf(`# in a file %[1]s, beside the BUILD file
%[2]s
# in the rule %[3]s
additional_linker_inputs = ["%[1]s"],
linkopts = ["-Wl,-T,$(location %[1]s)"],`, deviceLastScript, c.Value, c.Target.label)
}

// bazelArchs lists no lto_ form, which is how rules_cuda turns device LTO on.
func (c Change) bazelArchs() []string {
	return lists.Map(c.Archs, func(arch string) string {
		return strings.Replace(arch, "sm_", "compute_", 1) + ":" + arch
	})
}

func archsFlag(specs []string) string {
	return "'--@rules_cuda//cuda:archs=" + strings.Join(specs, ";") + "'"
}
