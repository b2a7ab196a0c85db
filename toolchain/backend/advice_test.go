package backend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var everyCause = []string{
	cause.PTX, cause.IR, cause.Clones, cause.Interaction, cause.Kernels, cause.Architectures, cause.Debug,
	cause.Strings, cause.Sections, cause.Symbols, cause.Relocations, cause.Size, cause.Templates, cause.WholeArchive,
	cause.DeviceLink, cause.Unexplained,
}

// linked is a link with its first library.
type linked struct {
	d   *survey.Description
	lib *survey.Library
}

// everyAdvice joins the advice for libcore.a under each cause, in both phases. edit changes the link first.
func everyAdvice(edit func(linked)) (all string) {
	core := survey.Library{Name: "libcore.a", Path: "libcore.a", Kind: inventory.KindArchive}
	core.Members = []survey.Member{{Values: []float64{100}}}
	core.DeviceDeps = &survey.DeviceDeps{}
	d := &survey.Description{Archs: []string{"sm_80"}, Features: []string{survey.Sections}}
	d.Libraries = []survey.Library{core}
	edit(linked{d, &d.Libraries[0]})
	for _, b := range []Backend{Of("nvlink"), Of("lld")} {
		for _, kind := range everyCause {
			advice := b.Advise(d, d, cause.Question{Program: "app", Library: "libcore.a", Kind: kind})
			all += fmt.Sprintln(advice.Text, advice.CMake(), advice.Bazel())
		}
	}
	return all
}

func TestAdviceIsGivenOnlyWhereTheLinkAllowsIt(t *testing.T) {
	same := func(linked) {}
	leaving := []string{"CUDA_SEPARABLE_COMPILATION OFF", "rdc = False", "core_shared"}
	for _, c := range []struct {
		name          string
		with, without func(linked)
		phrases       []string
	}{
		{"it has users", same, func(l linked) { l.lib.DeviceDeps.Users = []string{"libuser.a"} }, leaving},
		{"it uses others", same, func(l linked) { l.lib.DeviceDeps.Uses = []string{"libbase.a"} }, leaving},
		{"pointers may cross", same, func(l linked) { l.lib.DeviceDeps.Pointers = true }, leaving},
		{"its members call", same, func(l linked) { l.lib.DeviceDeps.Inside = true }, leaving},
		{"device dependencies are unknown", same, func(l linked) { l.lib.DeviceDeps = nil }, leaving},
		{"a static link", same, func(l linked) { l.d.Flags = []string{"-static"} }, []string{"core_shared"}},
		{"no target's name", same, func(l linked) { l.lib.Path = `lib") evil(.a` }, []string{"target_compile_options"}},
		{"it is prebuilt", same, func(l linked) { l.lib.Prebuilt = true }, leaving},
		{"no split sections", func(l linked) { l.lib.SplitSections = 90 }, same, []string{"function-sections"}},
		{"nothing is exported", func(l linked) { l.d.Exports = true }, same, []string{"exclude-libs"}},
	} {
		with, without := everyAdvice(c.with), everyAdvice(c.without)
		for _, phrase := range c.phrases {
			if !strings.Contains(with, phrase) {
				t.Errorf("%s: %q is not advised where it would work", c.name, phrase)
			}
			if strings.Contains(without, phrase) {
				t.Errorf("%s: %q is advised where it would not work", c.name, phrase)
			}
		}
	}
}
