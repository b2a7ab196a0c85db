package ldscript

import (
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
)

func included(name string) (string, bool) {
	text, found := map[string]string{"inner.ld": "INPUT(inner.a) x = y;", "loop.ld": "INCLUDE loop.ld"}[name]
	return text, found
}

func TestScriptsAreLoosened(t *testing.T) {
	for _, c := range []struct {
		text, inputs, loosened string
		onlyInputs             bool
	}{
		{"/* GROUP(no.a) */ OUTPUT_FORMAT(elf64-x86-64)\nGROUP ( /lib/c.so.6, \"a b.a\" AS_NEEDED ( -ld ) )",
			"/lib/c.so.6|a b.a|-ld", "/* GROUP(no.a) */ OUTPUT_FORMAT(elf64-x86-64)", true},
		{`SECTIONS { .a : { *(.a) . = ASSERT((a + 1) > b, "a) > b"); } }`,
			"", `SECTIONS { .a : { *(.a) . = ASSERT(1, ""); } }`, false},
		{"INCLUDE inner.ld ENTRY(go)", "inner.a", "x = y; ENTRY(go)", false},
		{"SECTIONS { /DISCARD/ : { *(.x) } }", "", "", false},
		{"{ global: a; local: *; };", "", "", false},
	} {
		s := Read(c.text, included)
		sameText := slices.Equal(strings.Fields(s.Loosened), strings.Fields(c.loosened))
		if strings.Join(s.Inputs, "|") != c.inputs || !sameText || s.OnlyInputs != c.onlyInputs {
			t.Errorf("%s gives %+v", c.text, s)
		}
	}
	if s := Read("EXTERN(a) b=c+1;", included); !slices.Equal(s.Symbols, []string{"EXTERN", "a", "b", "c"}) {
		t.Errorf("the words are %q", s.Symbols)
	}
}

func FuzzScript(f *testing.F) {
	f.Add(`GROUP(a.a AS_NEEDED(b.so)) INCLUDE inner.ld SECTIONS { ASSERT(a, "b") /* c */ }`)
	f.Add("INCLUDE loop.ld" + strings.Repeat(" INPUT(", 10_000))
	f.Fuzz(func(t *testing.T, text string) {
		bounded.Run(t, func() {
			if s := Read(text, included); s.OnlyInputs && len(s.Symbols) > 0 {
				t.Fatalf("a script of inputs alone has the words %q", s.Symbols)
			}
		})
	})
}
