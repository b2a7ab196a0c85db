package ld

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// indexOf makes an empty file for an archive, and an index of its one member.
func indexOf(t rapid.TB, dir, archive, member string) (*memberIndex, *inventory.Member) {
	path, m := filepath.Join(dir, archive), &inventory.Member{Name: member}
	err := os.WriteFile(path, nil, 0o644)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	l := Stage{
		line: &cmdline.Line{Command: link.Command{Dir: dir}}, inventory: inventory.New(),
		libraries: []*inventory.Library{{File: &inventory.File{Path: path}, Members: []*inventory.Member{m}}},
	}
	return l.newMemberIndex(), m
}

func FuzzMap(f *testing.F) {
	f.Add(`               VMA       Size Align Out     In      Symbol
          0x201000         16    16         liba.a(a.o):(.text)
          0x201000          0     0                 f
`, true)
	f.Add("/usr/lib/crt1.o\n(liba.a)a.o\nliba.a(a.o)\n./x/../liba.a(b (1).o)\n", false)
	index, member := indexOf(f, f.TempDir(), "liba.a", "a.o")
	f.Fuzz(func(t *testing.T, text string, isMap bool) {
		bounded.Run(t, func() {
			counts, _ := countNames(strings.NewReader(text), isMap)
			for name := range counts {
				if len(index.find(name)) > 0 && !strings.Contains(name, member.Name) {
					t.Fatalf("%q was taken for %s", name, member.Name)
				}
			}
		})
	})
}

func TestAMemberIsFoundAsEachLinkerNamesIt(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		archive := rapid.StringMatching(`lib[a-c() é]{0,6}\.a`).Draw(t, "archive")
		name := rapid.StringMatching(`[a-c() é]{0,6}\.o`).Draw(t, "member")
		index, member := indexOf(t, dir, archive, name)
		flood := strings.Repeat("x", rapid.IntRange(0, 3*longestLine).Draw(t, "flood")) + "\n"
		forms := map[string]bool{"(%s)%s\n": false, "%s(%s)\n": false, "  0x2000   16  4    %s(%s):(.text.f)\n": true}
		for form, isMap := range forms {
			counts, err := countNames(strings.NewReader(flood+fmt.Sprintf(form, archive, name)), isMap)
			var found int
			for name := range counts {
				if members := index.find(name); len(members) == 1 && members[0] == member {
					found++
				}
			}
			if err != nil || found != 1 {
				t.Fatalf("%q: found %d times, %v", form, found, err)
			}
		}
	})
}
