package fix

import (
	"os"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// withPatch has kept a change of one form, in a project of some files.
func withPatch(t *testing.T, files map[string]string, form change.Form) *Fix {
	t.Helper()
	f := &Fix{
		Project: &rebuild.Project{Sources: t.TempDir()},
		sources: map[string][]byte{}, rows: map[string]*Change{"": {}},
		best: &state{changes: []made{{candidate{text: "do it"}, form}}},
	}
	testenv.Write(t, f.Project.Sources, files)
	if _, err := f.patched(f.best.changes); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestThePatchAppliesToFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git", "patch")
	files := map[string]string{
		"CMakeLists.txt":         "\ufeff# project(no)\r\nPROJECT (p # why)\r\n DESCRIPTION \"a (b)\")\r\nrest()\r\n",
		"my libs/CMakeLists.txt": "last() # caf\xe9",
	}
	form := change.Form{{Folder: ".", AfterProject: true, Lines: "early()\n"}, {Folder: "my libs", Lines: "late()\n"}}
	want := strings.Replace(files["CMakeLists.txt"], "rest", "\r\n# Do it.\r\nearly()\r\nrest", 1) +
		"last() # caf\xe9\n\n# Do it.\nlate()\n"
	for _, command := range []string{"git apply fix.patch", "patch -p1 -i fix.patch"} {
		f := withPatch(t, files, form)
		testenv.Write(t, f.Project.Sources, map[string]string{PatchFile: f.diff()})
		testenv.Sh(t, f.Project.Sources, command)
		if got := testenv.Sh(t, f.Project.Sources, "cat CMakeLists.txt */CMakeLists.txt"); got != want {
			t.Errorf("%s gives %q, want %q", command, got, want)
		}
	}
}

func TestNothingIsAppliedIfOneFileHasChanged(t *testing.T) {
	t.Parallel()
	files := map[string]string{"CMakeLists.txt": "top()\n", "lib/CMakeLists.txt": "lib()\n"}
	f := withPatch(t, files, change.Form{{Folder: ".", Lines: "a()\n"}, {Folder: "lib", Lines: "b()\n"}})
	testenv.Write(t, f.Project.Sources, map[string]string{"lib/CMakeLists.txt": "edited()\n"})
	if err := f.Apply(); err == nil || !strings.Contains(err.Error(), "it has changed") {
		t.Errorf("got %v", err)
	}
	if top, _ := os.ReadFile(f.source("CMakeLists.txt")); string(top) != "top()\n" {
		t.Errorf("the top file is now %q", top)
	}
}
