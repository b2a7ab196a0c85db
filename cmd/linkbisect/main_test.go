package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

var suite testenv.Suite

// inSuite is the tests as testscript.Main runs them.
type inSuite struct{ m *testing.M }

func (s inSuite) Run() int { return suite.Run(s.m) }

// The test binary is also linkbisect, on PATH, so tests drive it as users do.
func TestMain(m *testing.M) { testscript.Main(inSuite{m}, map[string]func(){"linkbisect": main}) }

// TestScripts runs one script for each thing that a user does.
func TestScripts(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	// Its 40,000 sections take longer to assemble than most scripts take to link.
	tables := suite.Built(t, nil, "gcc -fPIC -c "+quote.Command(inRepository(t, "fixtures/samples/src/tables.c")))
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SAMPLE", inRepository(t, "fixtures/samples"))
			env.Setenv("SCRIPTS", inRepository(t, "scripts"))
			env.Setenv("OLD_KERNEL", inRepository(t, "cmd/linkbisect/testdata/old-kernel/old.c"))
			env.Setenv("TABLES", filepath.Join(tables, "tables.o"))
			for _, name := range testenv.Variables {
				env.Setenv(name, os.Getenv(name))
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// says PATTERN is stdout for a sentence, which may be folded anywhere.
			"says": func(ts *testscript.TestScript, isUnwanted bool, args []string) {
				text := strings.Join(strings.Fields(ts.ReadFile("stdout")), " ")
				if regexp.MustCompile(args[0]).MatchString(text) == isUnwanted {
					ts.Fatalf("a match for %#q is %t in the output", args[0], isUnwanted)
				}
			},
			// status N COMMAND... runs a command, and checks its exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := strconv.Itoa(exitStatus(ts.Exec(args[1], args[2:]...))); got != args[0] {
					ts.Fatalf("exit status %s, want %s", got, args[0])
				}
			},
		},
		// [!have:TOOL] lets a script skip, except in CI.
		Condition: func(condition string) (bool, error) {
			if condition == "namespaces" {
				return exec.Command("unshare", "-Urm", "true").Run() == nil, nil
			}
			isRequired := os.Getenv("CI") != "" && !testing.Short()
			return isRequired || testenv.Has(strings.TrimPrefix(condition, "have:")), nil
		},
	})
}

// inRepository makes a path from the repository's root absolute.
func inRepository(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func exitStatus(err error) int {
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// linkbisect runs the program, which must succeed, and returns its standard output.
func linkbisect(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	return testenv.Run(t, dir, append([]string{"linkbisect"}, args...)...)
}

// ask runs linkbisect, and reads the JSON that it prints.
func ask[T any](t *testing.T, dir string, args ...string) *T {
	t.Helper()
	var value T
	unmarshal(t, linkbisect(t, dir, append([]string{args[0], "--format=json"}, args[1:]...)...), &value)
	return &value
}

// measured runs on a source, into a new folder.
func measured(t *testing.T, dir string, args ...string) *result.Result {
	t.Helper()
	return readResult(t, linkbisect(t, dir, append([]string{"run", "--format=json", "--out", t.TempDir()}, args...)...))
}

func readResult(t *testing.T, data []byte) *result.Result {
	t.Helper()
	if err := violations(t, data); err != nil {
		t.Errorf("the result does not fit its schema: %v", err)
	}
	var r result.Result
	unmarshal(t, data, &r)
	return &r
}

// complaints leaves out the one warning that other tests cause, by running at the same time.
func complaints(r *result.Result) []string {
	isBusy := func(w string) bool { return strings.HasPrefix(w, "The machine was busy") }
	return slices.DeleteFunc(slices.Clone(r.Warnings), isBusy)
}

func unmarshal[T any](t *testing.T, data []byte, into *T) {
	t.Helper()
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
}
