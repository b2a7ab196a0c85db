package result

import (
	"fmt"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain"
)

var everyCause = []string{
	CausePTX, CauseIR, CauseClones, CauseInteraction, CauseKernels, CauseArchitectures, CauseDebug, CauseStrings, CauseSections,
	CauseSymbols, CauseRelocations, CauseSize, CauseTemplates, CauseWholeArchive, CauseDeviceLink, CauseUnexplained,
}

// everyAdvice joins the advice for libcore.a under each cause, in both phases. edit changes the link first.
func everyAdvice(edit func(d *toolchain.Description, lib *toolchain.Library)) (all string) {
	d := &toolchain.Description{Archs: []string{"sm_80"}, Features: []string{toolchain.Sections}, Libraries: []toolchain.Library{{
		Name: "libcore.a", Path: "libcore.a", Kind: toolchain.KindArchive, Members: []toolchain.Member{{Values: []float64{100}}},
	}}}
	d.Libraries[0].Ties = &toolchain.Ties{}
	edit(d, &d.Libraries[0])
	for _, phase := range []string{toolchain.Device, toolchain.Host} {
		for _, cause := range everyCause {
			all += fmt.Sprintln(*Adviser{Program: "app", Phase: phase, Description: d, Device: d}.Advise("libcore.a", cause, nil))
		}
	}
	return all
}

func TestAdviceIsGivenOnlyWhereTheLinkAllowsIt(t *testing.T) {
	type edit = func(d *toolchain.Description, lib *toolchain.Library)
	plain := func(*toolchain.Description, *toolchain.Library) {}
	leaving := []string{"CUDA_SEPARABLE_COMPILATION OFF", "rdc = False", "core_shared"}
	for name, c := range map[string]struct {
		with, without edit
		words         []string
	}{
		"it has users":               {plain, func(_ *toolchain.Description, l *toolchain.Library) { l.Ties.Users = []string{"libuser.a"} }, leaving},
		"it uses others":             {plain, func(_ *toolchain.Description, l *toolchain.Library) { l.Ties.Uses = []string{"libbase.a"} }, leaving},
		"pointers may cross":         {plain, func(_ *toolchain.Description, l *toolchain.Library) { l.Ties.Pointers = true }, leaving},
		"its members call":           {plain, func(_ *toolchain.Description, l *toolchain.Library) { l.Ties.Inside = true }, leaving},
		"ties are unknown":           {plain, func(_ *toolchain.Description, l *toolchain.Library) { l.Ties = nil }, leaving},
		"a static link":              {plain, func(d *toolchain.Description, _ *toolchain.Library) { d.Flags = []string{"-static"} }, []string{"core_shared"}},
		"a name that is no target's": {plain, func(_ *toolchain.Description, l *toolchain.Library) { l.Path = `lib") evil(.a` }, []string{"target_compile_options"}},
		"it is prebuilt":             {plain, func(_ *toolchain.Description, l *toolchain.Library) { l.Prebuilt = true }, leaving},
		"no split sections":          {func(_ *toolchain.Description, l *toolchain.Library) { l.SplitSections = 90 }, plain, []string{"function-sections"}},
		"nothing is exported":        {func(d *toolchain.Description, _ *toolchain.Library) { d.Exports = true }, plain, []string{"exclude-libs"}},
	} {
		with, without := everyAdvice(c.with), everyAdvice(c.without)
		for _, words := range c.words {
			if !strings.Contains(with, words) || strings.Contains(without, words) {
				t.Errorf("%s: %q is advised where it would work: %v; and where it would not: %v", name, words, strings.Contains(with, words), strings.Contains(without, words))
			}
		}
	}
}
