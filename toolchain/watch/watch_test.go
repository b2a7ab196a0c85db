package watch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/fault"
)

func TestABuildsStepsAndStatusAreRecorded(t *testing.T) {
	const script = `echo 'int main(void) { return 0; }' >a.c; gcc -c a.c; echo a.o >r; gcc @r -o app; rm r; exit 3`
	dir := t.TempDir()
	build, exit, err := Run([]string{"sh", "-c", script}, dir, os.Stderr)
	if failure := new(fault.Error); errors.As(err, &failure) && failure.Tool {
		t.Skip(err) // tracing is forbidden here
	}
	if err != nil || exit != 3 {
		t.Fatalf("status %d, %v", exit, err)
	}
	var got []string
	for _, step := range build.Steps {
		got = append(got, step.Kind+" "+filepath.Base(step.Output))
	}
	if want := []string{"compile a.o", "host link app", "other rm"}; !slices.Equal(got, want) {
		t.Fatalf("the steps are %q, want %q", got, want)
	}
	if args := build.Steps[1].Command.Args; !slices.Equal(args, []string{"gcc", "a.o", "-o", "app"}) {
		t.Errorf("the link, whose response file is gone, is %q", args)
	}
}

func TestWhatCannotBeWatchedIsRefused(t *testing.T) {
	for program, want := range map[string]string{
		"bazelisk": "in a server process", "./gradlew": "in a daemon", "no-such-program": "cannot be started",
	} {
		_, _, err := Run([]string{program}, t.TempDir(), os.Stderr)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", program, err, want)
		}
	}
}
