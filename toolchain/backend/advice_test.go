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
	cause.PTX, cause.IR, cause.Clones, cause.Interaction, cause.Kernels, cause.Architectures, cause.Debug, cause.Strings, cause.Sections,
	cause.Symbols, cause.Relocations, cause.Size, cause.Templates, cause.WholeArchive, cause.DeviceLink, cause.Unexplained,
}

// everyAdvice joins the advice for libcore.a under each cause, in both phases. edit changes the link first.
func everyAdvice(edit func(d *survey.Description, lib *survey.Library)) (all string) {
	d := &survey.Description{Archs: []string{"sm_80"}, Features: []string{survey.Sections}, Libraries: []survey.Library{{
		Name: "libcore.a", Path: "libcore.a", Kind: inventory.KindArchive, Members: []survey.Member{{Values: []float64{100}}},
	}}}
	d.Libraries[0].DeviceDeps = &survey.DeviceDeps{}
	edit(d, &d.Libraries[0])
	for _, b := range []Backend{Of("nvlink"), Of("lld")} {
		for _, kind := range everyCause {
			advice := b.Advise(d, d, cause.Question{Program: "app", Library: "libcore.a", Kind: kind})
			all += fmt.Sprintln(advice.Text, advice.CMake(), advice.Bazel())
		}
	}
	return all
}

func TestAdviceIsGivenOnlyWhereTheLinkAllowsIt(t *testing.T) {
	type edit = func(d *survey.Description, lib *survey.Library)
	plain := func(*survey.Description, *survey.Library) {}
	leaving := []string{"CUDA_SEPARABLE_COMPILATION OFF", "rdc = False", "core_shared"}
	for name, c := range map[string]struct {
		with, without edit
		words         []string
	}{
		"it has users":               {plain, func(_ *survey.Description, l *survey.Library) { l.DeviceDeps.Users = []string{"libuser.a"} }, leaving},
		"it uses others":             {plain, func(_ *survey.Description, l *survey.Library) { l.DeviceDeps.Uses = []string{"libbase.a"} }, leaving},
		"pointers may cross":         {plain, func(_ *survey.Description, l *survey.Library) { l.DeviceDeps.Pointers = true }, leaving},
		"its members call":           {plain, func(_ *survey.Description, l *survey.Library) { l.DeviceDeps.Inside = true }, leaving},
		"ties are unknown":           {plain, func(_ *survey.Description, l *survey.Library) { l.DeviceDeps = nil }, leaving},
		"a static link":              {plain, func(d *survey.Description, _ *survey.Library) { d.Flags = []string{"-static"} }, []string{"core_shared"}},
		"a name that is no target's": {plain, func(_ *survey.Description, l *survey.Library) { l.Path = `lib") evil(.a` }, []string{"target_compile_options"}},
		"it is prebuilt":             {plain, func(_ *survey.Description, l *survey.Library) { l.Prebuilt = true }, leaving},
		"no split sections":          {func(_ *survey.Description, l *survey.Library) { l.SplitSections = 90 }, plain, []string{"function-sections"}},
		"nothing is exported":        {func(d *survey.Description, _ *survey.Library) { d.Exports = true }, plain, []string{"exclude-libs"}},
	} {
		with, without := everyAdvice(c.with), everyAdvice(c.without)
		for _, words := range c.words {
			if !strings.Contains(with, words) || strings.Contains(without, words) {
				t.Errorf("%s: %q is advised where it would work: %v; and where it would not: %v", name, words, strings.Contains(with, words), strings.Contains(without, words))
			}
		}
	}
}
