package toolchain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

const cmakeData = ".cmake/instrumentation/v1/data/"

// snippet is CMake's record of a command that ran between two seconds.
func snippet(role, output string, start, end float64) string {
	const epoch = 1.7e12
	return fmt.Sprintf(`{"role": %q, "command": "tool -o %s", "outputs": [%[2]q],
		"workingDir": "/build", "timeStart": %.0f, "duration": %.0f}`,
		role, output, epoch+1000*start, 1000*(end-start))
}

func instrumented(t *testing.T, snippets ...string) string {
	t.Helper()
	dir := t.TempDir()
	files := map[string]string{"CMakeCache.txt": ""}
	for i, s := range snippets {
		files[fmt.Sprintf("%s%d.json", cmakeData, i)] = s
	}
	testenv.Write(t, dir, files)
	return dir
}

func stepsOf(t *testing.T, source string) string {
	t.Helper()
	timeline, err := timeline.Read(source, "")
	if err != nil {
		t.Fatal(err)
	}
	var steps []string
	for _, s := range timeline.Steps {
		steps = append(steps, fmt.Sprintf("%s %s", s.Kind, filepath.Base(s.Output)))
	}
	return strings.Join(steps, ", ")
}

func TestOnlyCMakesLastBuildCounts(t *testing.T) {
	t.Parallel()
	first := []string{
		snippet("configure", "", -5, -1),
		snippet("compile", "a.o", 0, 4),
		snippet("compile", "b.o", 0, 5),
		snippet("link", "libb.a", 5, 6),
		snippet("link", "CMakeFiles/app.dir/cmake_device_link.o", 6, 8),
		snippet("link", "app.bin", 8, 9),
		snippet("custom", "stamp", 9, 10),
	}
	const all = "compile a.o, compile b.o, other libb.a, " +
		"device link cmake_device_link.o, host link app.bin, other stamp"
	for name, c := range map[string]struct {
		later []string
		want  string
	}{
		"one build":              {nil, all},
		"one with nothing to do": {[]string{snippet("cmakeBuild", "", 20, 21)}, all},
		"a marked one": {
			[]string{snippet("cmakeBuild", "", 11, 14), snippet("compile", "c.o", 11, 13)},
			"compile c.o",
		},
		"a pause in a marked one": {
			[]string{snippet("cmakeBuild", "", -1, 200), snippet("compile", "c.o", 100, 101)},
			all + ", compile c.o",
		},
		"make after a marked one": {
			[]string{snippet("cmakeBuild", "", -1, 10), snippet("compile", "c.o", 11, 13)},
			"compile c.o",
		},
		"make after a long pause": {[]string{snippet("compile", "c.o", 100, 101)}, "compile c.o"},
		"make that repeats a link": {
			[]string{snippet("compile", "c.o", 13, 14), snippet("link", "app.bin", 14, 15)},
			"compile c.o, host link app.bin",
		},
	} {
		equal(t, name, stepsOf(t, instrumented(t, append(c.later, first...)...)), c.want)
	}
}

func TestCMakeFoldersWithNoTimes(t *testing.T) {
	t.Parallel()
	_, err := timeline.Read(instrumented(t), "")
	refuses(t, err, "records no times", "query/times.json", "phases -- make")

	indexed := instrumented(t)
	testenv.Write(t, indexed, map[string]string{cmakeData + "content/cmake.json": "{}"})
	_, err = timeline.Read(indexed, "")
	refuses(t, err, "holds no times", `"trace"`)

	_, err = timeline.Read(instrumented(t, snippet("configure", "", 0, 1)), "")
	refuses(t, err, "nothing had to be built")

	_, err = timeline.Read(instrumented(t, snippet("compile", "a.o", 0, 1)[:30]), "")
	refuses(t, err, "0.json", "not a whole record")
}

func TestARealCMakesInstrumentation(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "make", "gcc")
	var major, minor int
	if _, err := fmt.Sscanf(testenv.Sh(t, ".", "cmake --version"), "cmake version %d.%d", &major, &minor); err != nil {
		t.Fatal(err)
	}
	if tooOld := 100*major+minor < 403; tooOld && os.Getenv("NEWEST_TOOLS") != "" {
		t.Fatal("this test needs CMake 4.3")
	} else if tooOld {
		t.Skip("this test needs CMake 4.3")
	}
	for name, query := range map[string]string{
		"snippets": `{"version": 1}`,
		"trace":    `{"version": 1, "options": ["trace"], "hooks": ["postCMakeBuild"]}`,
	} {
		dir := filepath.Join(t.TempDir(), "two words")
		testenv.Write(t, dir, map[string]string{
			"CMakeLists.txt": "cmake_minimum_required(VERSION 4.3)\nproject(p C)\nadd_library(part part.c)\n" +
				"add_executable(app main.c)\ntarget_link_libraries(app part)\n",
			"part.c": "int part;\n", "main.c": "int main(void) { return 0; }\n",
			"build/.cmake/instrumentation/v1/query/times.json": query,
		})
		build := filepath.Join(dir, "build")
		testenv.Sh(t, dir, "cmake -G 'Unix Makefiles' -B build && cmake --build build")
		const all = "compile part.c.o, other libpart.a, other libpart.a, compile main.c.o, host link app"
		equal(t, name, stepsOf(t, build), all)
		testenv.Sh(t, dir, "rm build/app && make -C build")
		equal(t, name+", after a relink", stepsOf(t, build), "host link app")

		timeline, err := timeline.Read(build, "")
		if err != nil {
			t.Fatal(err)
		}
		s, err := timeline.Summarize(nil)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name+": the command to run", s.Links[0].Run, "linkbisect run '"+build+"' --target app")
		if name == "trace" {
			testenv.Sh(t, build, "cp "+cmakeData+"trace/*.json ../saved.json")
			file := filepath.Join(dir, "saved.json")
			equal(t, "a saved trace", strings.Count(stepsOf(t, file), "compile"), 2)
		}
	}
}
