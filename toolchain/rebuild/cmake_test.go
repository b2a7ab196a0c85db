package rebuild_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

func TestATimeInAHeaderCompilesNothingAgain(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "ninja")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"main.c": "#include \"build/stamp.h\"\nint main(void) { return 0; }",
		"CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
			project(p C)
			string(TIMESTAMP now "%s")
			file(CONFIGURE OUTPUT stamp.h CONTENT "// ${now}")
			add_executable(app main.c)`,
	})
	testenv.Sh(t, dir, "cmake -G Ninja -B build && ninja -C build")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	project, err := rebuild.ReadProject(filepath.Join(dir, "build"))
	must(err)
	view, err := rebuild.Open(t.Context(), project, t.TempDir())
	must(err)
	must(view.Prepare(t.Context(), "app"))
	time.Sleep(time.Second) // the stamp counts seconds
	fork, err := view.Fork(t.Context())
	must(err)
	must(fork.Configure(t.Context()))
	compiled, err := fork.Make(t.Context(), "app")
	must(err)
	if compiled > 0 {
		t.Errorf("%d objects were compiled again", compiled)
	}
}

func TestAFailureSaysWhyAndNotOnlyWhere(t *testing.T) {
	output := "-- Done\nCMake Error in lib/CMakeLists.txt:\n  No rule\n  for x.\n\n  More.\n"
	if got := (&rebuild.Failure{Step: "no", Output: output}).Error(); got != "no: No rule for x" {
		t.Errorf("got %q", got)
	}
}
