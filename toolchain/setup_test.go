package toolchain_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var suite testenv.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// hostProject has libraries that refer to each other by every kind of symbol. Of liba.a only
// a.o is needed, and nothing of libunused.a.
func hostProject(t *testing.T) string {
	t.Helper()
	testenv.Need(t, "gcc")
	sources := map[string]string{
		"main.c": "int a(void); int main(void) { return a() - 7; }",
		"a.c": `extern __thread int tls; extern int data[4];
			__attribute__((visibility("hidden"))) int hidden(void); int b(void);
			extern char __start_plugins[], __stop_plugins[];
			int a(void) { return tls + data[1] + hidden() + b() + (__stop_plugins - __start_plugins); }`,
		"spare.c": "int spare(void) { return 1; }",
		"b.c": `__thread int tls; int data[4]; __attribute__((visibility("hidden"))) int hidden(void) { return 1; }
			__attribute__((section("plugins"), used, retain)) static int plugin = 1;
			const char table[200000] = {1}; int b(void) { return 2 * table[tls]; }`,
		"unused.c": "int unused(void) { return 1; }",
	}
	return suite.Built(t, sources, `gcc -c -fPIC -ffunction-sections -fdata-sections *.c
		ar rcs liba.a a.o spare.o; ar rcs libb.a b.o; ar rcs libunused.a unused.o`)
}

func capture(t *testing.T, dir, text string) (*link.Link, error) {
	t.Helper()
	elsewhere := t.TempDir()
	testenv.Write(t, elsewhere, map[string]string{"commands.txt": text})
	return toolchain.Capture(t.Context(), toolchain.Source{Name: filepath.Join(elsewhere, "commands.txt"), Dir: dir})
}

func surveyed(t *testing.T, l *link.Link) map[string]*toolchain.Phase {
	t.Helper()
	return surveyOn(t, l, toolchain.Pool{})
}

func surveyOn(t *testing.T, l *link.Link, executor proc.Executor) map[string]*toolchain.Phase {
	t.Helper()
	bench, err := toolchain.Open(t.Context(), l, toolchain.Options{
		Scratch: t.TempDir(), Keep: t.TempDir(), Executor: executor,
	})
	if err != nil {
		t.Fatal(err)
	}
	phases := map[string]*toolchain.Phase{}
	for _, name := range bench.Phases() {
		o, err := bench.Survey(t.Context(), name)
		if err == nil {
			phases[name], err = bench.Pin(name, o)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return phases
}

func surveyText(t *testing.T, dir, text string) map[string]*toolchain.Phase {
	t.Helper()
	l, err := capture(t, dir, text)
	if err != nil {
		t.Fatal(err)
	}
	return surveyed(t, l)
}

// isSystems reports whether a library lies outside the tests' folders.
func isSystems(lib survey.Library) bool {
	return filepath.IsAbs(lib.Path) && !strings.HasPrefix(lib.Path, filepath.Join(os.TempDir(), "Test"))
}

// loaded lists the loaded members of a phase, but for those of the system's libraries.
func loaded(p *toolchain.Phase) string {
	var names []string
	for _, lib := range p.Describe().Libraries {
		for _, m := range lib.Members {
			isOwn := !isSystems(lib) && !strings.HasPrefix(lib.Name, "libcuda")
			if isOwn && !lib.DeviceLink && lib.Kind != inventory.KindShared {
				names = append(names, filepath.Base(m.Name))
			}
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// linkEach links nothing, each library alone and all of them, and returns the trials by the
// library's name, "none" and "all". Every one must link at once and as it was asked for, but
// for the libraries named, which must take others along.
func linkEach(t *testing.T, p *toolchain.Phase, accompanied ...string) map[string]bisect.Trial {
	t.Helper()
	d := p.Describe()
	batch := []bisect.Request{{Purpose: bisect.Control}, {Purpose: bisect.Full, Units: p.Problem().All()}}
	for u := range d.Used() {
		batch = append(batch, bisect.Request{Purpose: "alone", Units: []int{u}})
	}
	trials := map[string]bisect.Trial{}
	err := p.Link(t.Context(), batch, func(trial bisect.Trial) error {
		name := map[bisect.Purpose]string{bisect.Control: "none", bisect.Full: "all"}[trial.Purpose]
		if trial.Purpose == "alone" {
			name = d.Libraries[trial.Asked()[0]].Name
		}
		if trial.Failure != "" || (len(trial.Added) > 0) != slices.Contains(accompanied, name) {
			t.Errorf("the %s trial of %s failed, or needed %v: %s", p.Name, name, trial.Added, trial.Output)
		}
		trials[name] = trial
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	got, want := float64(trials["all"].OutputBytes), float64(p.Observation.OutputBytes)
	if got < 0.95*want || got > 1.05*want {
		t.Errorf("the %s trial of all libraries wrote %.0f bytes, the real link %.0f", p.Name, got, want)
	}
	return trials
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(bisect.Problem{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// refuses checks that err blames the input, and says each of the things.
func refuses(t *testing.T, err error, saying ...string) {
	t.Helper()
	var known *fault.Error
	if !errors.As(err, &known) || known.Tool {
		t.Fatalf("got %v, want an error about the input", err)
	}
	for _, words := range saying {
		if !strings.Contains(err.Error(), words) {
			t.Errorf("the error does not say %q:\n%v", words, err)
		}
	}
}
