package change

import (
	"strings"
	"testing"
)

// patched applies a change's first form to the one file of a project.
func patched(c Change, system System, target, text string) string {
	d := Definition{File: "file", Literal: target, Languages: []string{viaNvcc}}
	p := Project{System: system, Targets: map[string]Definition{target: d}, Links: []string{target}}
	for _, edit := range c.Forms(p, []string{target})[0].Edits {
		text = edit.Apply(text, "# Why.\n")
	}
	return text
}

func TestAMesonCallIsEditedAndNothingThatLooksLikeOne(t *testing.T) {
	const others = "# library('k')\nx = '''library('k')'''\ny.library('k')\nlibrary('other', cuda_args: '-dc')\n"
	more := Change{ID: AddMachineCode, Archs: []string{"sm_80"}}
	const flag = "'--generate-code=arch=compute_80,code=sm_80'"
	for _, c := range []struct {
		Change
		before, after string
	}{
		{more, "library('k', 'a)b.cu')", "library('k', 'a)b.cu', cuda_args: [" + flag + "])"},
		{more, "library('k', cuda_args: a + ['b'])", "library('k', cuda_args: [a + ['b'], " + flag + "])"},
		{
			more, "library('k',\n  cuda_args: [\n    'a', # (\n  ],\n)",
			"library('k',\n  cuda_args: [\n    'a',\n    " + flag + ", # (\n  ],\n)",
		},
		{Change{ID: NoRDC}, "library('k', cuda_args: ['a', '-dc'])", "library('k', cuda_args: ['a'])"},
		{Change{ID: NoRDC}, "library('k', cuda_args: '-rdc=true', b: 1)", "library('k', cuda_args: [], b: 1)"},
	} {
		if got, want := patched(c.Change, Meson, "k", others+c.before), others+"# Why.\n"+c.after; got != want {
			t.Errorf("%s becomes\n%s", c.before, got)
		}
	}
}

func TestOnlyTheChangedRuleOfABuildFileIsFormatted(t *testing.T) {
	const before, after = "x = 'é' # stays\ncc_library(name='other')\n", "\ny=1\n"
	got := patched(Change{ID: NoLTO}, Bazel, "//p:_k", before+`cuda_binary(name = "k", host_copts = COPTS)`+after)
	const rule = "# Why.\ncuda_binary(\n    name = \"k\",\n    host_copts = COPTS + [\"-fno-lto\"],\n)"
	if got != before+rule+after {
		t.Errorf("the file becomes\n%s", got)
	}
}

func TestMesonsDefaultsAreSetInAListOrADictionary(t *testing.T) {
	for before, after := range map[string]string{
		"['a=b', 'b_lto=true']":   "['a=b', 'b_lto=false']",
		"{'b_lto': true, 'a': 1}": "{'b_lto': 'false', 'a': 1}",
		"{'a': 1}":                "{'a': 1, 'b_lto': 'false'}",
	} {
		got := patched(Change{ID: NoLTO}, Meson, "k", "project('p', default_options: "+before+")")
		if want := "# Why.\nproject('p', default_options: " + after + ")"; got != want {
			t.Errorf("%s becomes %s", before, got)
		}
	}
}

func TestALinkFlagIsForTheWholeProjectOnlyIfAllLinksAreMeant(t *testing.T) {
	links := strings.Fields("a b c d e f g h i j k l m n")
	for _, hasAll := range []bool{false, true} {
		p := Project{System: CMake, Links: links, IsWhole: true, HasAll: hasAll}
		if first := (Change{ID: NoAsNeeded}).Forms(p, links)[0]; first.IsWide != hasAll {
			t.Errorf("with all links %v, the first form is wide: %v", hasAll, first.IsWide)
		}
	}
}
