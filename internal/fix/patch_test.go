package fix

import (
	"os"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// withPatch has kept a change of some forms together, in a project of some files.
func withPatch(t *testing.T, files map[string]string, forms ...change.Form) *Fix {
	t.Helper()
	f := &Fix{
		Project: &rebuild.Project{Sources: t.TempDir()},
		sources: map[string]string{}, rows: map[string]*Change{"": {}}, best: &state{},
	}
	for _, form := range forms {
		f.best.changes = append(f.best.changes, made{candidate{text: "do it"}, form})
	}
	testenv.Write(t, f.Project.Sources, files)
	if _, err := f.setup(f.best.changes); err != nil {
		t.Fatal(err)
	}
	return f
}

func appending(file, line string) change.Form {
	return change.Form{Edits: []change.Edit{{File: file, Apply: func(text, _ string) string { return text + line }}}}
}

func TestThePatchAppliesToFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git", "patch")
	files := map[string]string{
		"CMakeLists.txt":         "\ufeff# project(no)\r\nPROJECT (p # why)\r\n DESCRIPTION \"a (b)\")\r\nrest()\r\n",
		"my libs/CMakeLists.txt": "last() # caf\xe9",
	}
	early := change.Change{ID: change.DeviceThreads}.Forms(change.Project{
		System: change.CMake, Links: []string{"app"}, HasAll: true,
	}, []string{"app"})[0]
	const added = "\r\n# Do it.\r\nadd_link_options(\"$<DEVICE_LINK:--threads=0>\")\r\nrest"
	want := strings.Replace(files["CMakeLists.txt"], "rest", added, 1) + "last() # caf\xe9\nlate()\nnew\n"
	for _, command := range []string{"git apply fix.patch", "patch -p1 -i fix.patch"} {
		late := appending("my libs/CMakeLists.txt", "\nlate()\n")
		f := withPatch(t, files, early, late, appending(".bazelrc", "new\n"))
		testenv.Write(t, f.Project.Sources, map[string]string{PatchFile: f.diff()})
		testenv.Sh(t, f.Project.Sources, command)
		if got := testenv.Sh(t, f.Project.Sources, "cat CMakeLists.txt */CMakeLists.txt .bazelrc"); got != want {
			t.Errorf("%s gives %q, want %q", command, got, want)
		}
	}
}

func TestNothingIsAppliedIfOneFileHasChanged(t *testing.T) {
	t.Parallel()
	files := map[string]string{"CMakeLists.txt": "top()\n", "lib/CMakeLists.txt": "lib()\n"}
	f := withPatch(t, files, appending("CMakeLists.txt", "a()\n"), appending("lib/CMakeLists.txt", "b()\n"))
	testenv.Write(t, f.Project.Sources, map[string]string{"lib/CMakeLists.txt": "edited()\n"})
	if err := f.Apply(); err == nil || !strings.Contains(err.Error(), "it has changed") {
		t.Errorf("got %v", err)
	}
	if top, _ := os.ReadFile(f.source("CMakeLists.txt")); string(top) != "top()\n" {
		t.Errorf("the top file is now %q", top)
	}
}
