package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/linkbisect/linkbisect/internal/result"
)

// The test binary is also linkbisect, on PATH, so tests drive it as users do.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"linkbisect": main}) }

// TestScripts runs one script for each thing that a user does.
func TestScripts(t *testing.T) {
	t.Parallel()
	need(t, "gcc")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			root, err := filepath.Abs("../..")
			env.Setenv("SAMPLE", root+"/fixtures/samples")
			env.Setenv("SCRIPTS", root+"/scripts")
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N COMMAND... runs a command, and checks its exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := strconv.Itoa(exitStatus(ts.Exec(args[1], args[2:]...))); got != args[0] {
					ts.Fatalf("exit status %s, want %s", got, args[0])
				}
			},
		},
		// [!have:TOOL] lets a script skip, except in CI.
		Condition: func(condition string) (bool, error) {
			_, err := exec.LookPath(condition[len("have:"):])
			return err == nil || os.Getenv("CI") != "", nil
		},
	})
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

// lacking skips a test, except in CI, where it fails.
func lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

func need(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			lacking(t, tool+" on PATH")
		}
	}
}

// mustRun runs a command that must succeed, and returns its standard output.
func mustRun(t testing.TB, dir string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
	}
	return out
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	return string(mustRun(t, dir, "bash", "-ec", script))
}

// ask runs linkbisect, and reads the JSON that it prints.
func ask[T any](t *testing.T, dir string, args ...string) *T {
	t.Helper()
	var value T
	unmarshal(t, mustRun(t, dir, append([]string{"linkbisect", args[0], "--format=json"}, args[1:]...)...), &value)
	return &value
}

// measured runs on a source, into a new folder.
func measured(t *testing.T, dir string, args ...string) *result.Result {
	t.Helper()
	return readResult(t, mustRun(t, dir, append([]string{"linkbisect", "run", "--format=json", "--out", t.TempDir()}, args...)...))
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
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(w string) bool { return strings.HasPrefix(w, "The machine was busy") })
}

func checksums(t *testing.T, dir string) string {
	t.Helper()
	return sh(t, dir, `find . -type f -printf '%p %T@\n' -exec cksum {} + | sort`)
}

func unmarshal[T any](t *testing.T, data []byte, into *T) {
	t.Helper()
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
}
