package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

var question = cause.Question{Program: "app", Library: "libcore.a"}

func TestSnippetsNameTheLibrarysTarget(t *testing.T) {
	t.Parallel()
	const top = "# at the end of the top CMakeLists.txt\n"
	named := survey.Library{Name: "libother.a", Kind: inventory.KindArchive, Target: "other"}
	for _, c := range []struct {
		name          string
		library, next survey.Library
		target, label string
	}{
		{name: "by its file", library: survey.Library{Path: "lib/libcore.a"}, target: "core", label: ":core"},
		{name: "by the build", library: survey.Library{Target: "kernel"}, target: "kernel", label: ":kernel"},
		{name: "by a label", library: survey.Library{Target: "//src:core"}, target: "core", label: "//src:core"},
		{name: "loose objects", library: survey.Library{Kind: inventory.KindObjects}, target: "app", label: ":app"},
		{name: "prebuilt", library: survey.Library{Path: "libcore.a", Prebuilt: true}},
		{name: "the only one without a target", library: survey.Library{Path: "libcore.a"}, next: named},
		{name: "no target's name", library: survey.Library{Path: "lib core (1).a"}},
	} {
		c.library.Name, c.library.DeviceDeps = question.Library, &survey.DeviceDeps{}
		d := &survey.Description{Libraries: []survey.Library{c.library, c.next}}
		got := explain.NewSubject(d, d, question).OrLeaving("", "")
		var cmake, bazel string
		if c.target != "" {
			cmake = top + "set_target_properties(" + c.target + " PROPERTIES CUDA_SEPARABLE_COMPILATION OFF)"
			bazel = "# in the rule " + c.label + "\nrdc = False,"
		}
		if strings.HasPrefix(c.label, "//") {
			cmake = "" // the build is Bazel's
		}
		equal(t, c.name+": CMake", cmake, got.CMake())
		equal(t, c.name+": Bazel", bazel, got.Bazel())
	}
}

func TestLeavingFollowsTheDeviceDeps(t *testing.T) {
	t.Parallel()
	const (
		stays = " It must stay in the device link: "
		free  = " None of its device code needs linking, so it can "
		apart = " No device call crosses its border, so "
		hip   = "HIP device LTO"
	)
	others := []string{"liba.a", "libb.a"}
	for _, c := range []struct {
		mode string
		ties *survey.DeviceDeps
		want string
		can  bool
	}{
		{"", nil, "", false},
		{"", &survey.DeviceDeps{Unsure: true}, "", false},
		{"", &survey.DeviceDeps{Users: others}, stays + "its device code is used by liba.a and libb.a.", false},
		{"", &survey.DeviceDeps{Uses: others}, stays + "it uses the device code of liba.a and libb.a.", false},
		{
			"", &survey.DeviceDeps{Pointers: true},
			stays + "calls through pointers may cross between it and other libraries.", false,
		},
		{"", &survey.DeviceDeps{Inside: true}, apart + "it can be device-linked once, by itself.", true},
		{"", &survey.DeviceDeps{}, free + "leave the device link.", true},
		{
			hip, &survey.DeviceDeps{Inside: true},
			apart + "as a shared library it would be device-linked once, by itself.", true,
		},
		{hip, &survey.DeviceDeps{}, free + "be compiled without -fgpu-rdc.", true},
	} {
		lib := survey.Library{Name: question.Library, Target: "core", Traits: survey.Traits{DeviceDeps: c.ties}}
		d := &survey.Description{Mode: c.mode, Libraries: []survey.Library{lib}}
		text, how := explain.NewSubject(d, d, question).Leaving()
		name := fmt.Sprintf("%q %+v", c.mode, c.ties)
		equal(t, name, c.want, text)
		equal(t, name+" can leave", c.can, how != nil)
		equal(t, name+" has a snippet", c.can, change.Advice{Changes: how}.CMake() != "")
	}
}

func TestCommonCauses(t *testing.T) {
	t.Parallel()
	lib := explain.Library{
		Library:     survey.Library{Members: []survey.Member{{Values: []float64{1000}}, {Values: []float64{234}}}},
		Description: &survey.Description{Features: []string{"widgets"}},
	}
	const unexplained = "far slower than its sizes and counts predict"
	for _, c := range []struct {
		finding    cause.Finding
		kind, text string
	}{
		{cause.Finding{Source: survey.SharedCopies}, cause.Templates, "templates that other libraries hold too"},
		{
			cause.Finding{Source: bisect.FoundInteraction, Partners: []string{"liba.a"}},
			cause.Interaction, "cheap alone, slow together, with liba.a",
		},
		{cause.Finding{Source: "widgets"}, cause.Size, "1,234 widgets"},
		{cause.Finding{}, cause.Unexplained, unexplained},
		{cause.Finding{CostlyMember: "a.o"}, cause.Unexplained, unexplained + "; the cost is in a.o"},
	} {
		kind, text := lib.CommonCause(c.finding)
		equal(t, fmt.Sprintf("%+v", c.finding), []string{c.kind, c.text}, []string{kind, text})
	}
}
