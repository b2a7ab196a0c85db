package rebuild_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/capture"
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
	project := &rebuild.Project{Source: capture.Source{Name: filepath.Join(dir, "build"), Dir: dir}}
	must(project.Read(t.Context()))
	view, err := rebuild.Open(t.Context(), project, t.TempDir())
	must(err)
	_, err = view.Prepare(t.Context())
	must(err)
	time.Sleep(time.Second) // the stamp counts seconds
	fork, err := view.Fork(t.Context())
	must(err)
	must(fork.Generate(t.Context(), rebuild.Setup{}))
	work, err := fork.Output(t.Context(), "ninja", "-n")
	must(err)
	if !strings.Contains(string(work), "no work to do") {
		t.Errorf("Ninja would do this:\n%s", work)
	}
}

func TestAFailureSaysWhyAndNotOnlyWhere(t *testing.T) {
	output := "-- Done\nCMake Error in lib/CMakeLists.txt:\n  No rule\n  for x.\n\n  More.\n"
	if got := (&rebuild.Failure{Step: "no", Output: output}).Error(); got != "no: No rule for x" {
		t.Errorf("got %q", got)
	}
}
