package run_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/simulated"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A command is one start of a run, with what it linked and said.
type command struct {
	run.Run
	tools    *simulated.Tools
	said     strings.Builder
	interims int
}

// newCommand is for a link of six libraries, one of which takes half its time though no feature shows that.
func newCommand(dir rundir.Dir, links float64) *command {
	spec := sim.Spec{Units: 6, Law: sim.Linear, Hidden: []float64{0.5}, Fixed: 0.02, Noise: 0.02}
	c := &command{tools: &simulated.Tools{Build: simulated.Build{Linker: sim.New(spec, 1)}}}
	c.Run = run.Run{
		Link: &link.Link{Format: 1, Target: "app"}, Linker: c.tools, Dir: dir, Seed: 1,
		Options: toolchain.Options{Executor: toolchain.Pool{}}, Budget: run.Budget{Links: links},
		Console: console.New(os.Stderr, true, false),
	}
	c.Console.Log = zerolog.New(&c.said)
	c.Interim = func(*result.Result) error {
		c.interims++
		return nil
	}
	return c
}

func newDir(t *testing.T) rundir.Dir { return rundir.Dir(t.TempDir()) }

func (c *command) finish(t *testing.T) *result.Result {
	t.Helper()
	r, err := c.Do(t.Context())
	if err != nil || !r.Complete {
		t.Fatalf("the run did not finish: %v", err)
	}
	return r
}

func (c *command) wantCulprit(t *testing.T, r *result.Result) {
	t.Helper()
	want := simulated.Name(c.tools.Linker.Culprits[0])
	if culprits := r.Phases[0].Culprits(); len(culprits) != 1 || culprits[0].Name != want {
		t.Errorf("the culprits are %+v, want %s", culprits, want)
	}
}

func load(t *testing.T, dir rundir.Dir) *rundir.Saved {
	t.Helper()
	saved, err := dir.Load()
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func wantSame(t *testing.T, got, want *result.Result) {
	t.Helper()
	a, errA := json.Marshal(got)
	b, errB := json.Marshal(want)
	if err := errors.Join(errA, errB); err != nil || string(a) != string(b) {
		t.Errorf("the results differ (%v):\n got %s\nwant %s", err, a, b)
	}
}

func wantWarning(t *testing.T, r *result.Result, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Warnings, "\n"), part) {
		t.Errorf("no warning has %q: %q", part, r.Warnings)
	}
}

// wantAdded checks that a start kept the earlier trials, and recorded each of its links once.
func (c *command) wantAdded(t *testing.T, before []rundir.Record) {
	t.Helper()
	after := load(t, c.Dir).Records
	if c.tools.Surveys != 0 || c.tools.Links == 0 || len(after) != len(before)+c.tools.Links {
		t.Fatalf("%d surveys and %d links took %d trials to %d",
			c.tools.Surveys, c.tools.Links, len(before), len(after))
	}
	if !reflect.DeepEqual(after[:len(before)], before) {
		t.Error("the earlier trials have changed")
	}
}

func TestAFinishedRun(t *testing.T) {
	first := newCommand(newDir(t), 6)
	r := first.finish(t)
	saved := load(t, first.Dir)
	copyDir := func(t *testing.T) rundir.Dir {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(string(first.Dir))); err != nil {
			t.Fatal(err)
		}
		return rundir.Dir(dir)
	}

	t.Run("names the culprit within its budget", func(t *testing.T) {
		first.wantCulprit(t, r)
		p, linker := r.Phases[0], first.tools.Linker
		if truth := linker.Share(linker.Culprits[0]); !p.Libraries[0].Seconds.Holds(truth) {
			t.Errorf("its share is %v, and truly %.1f", p.Libraries[0].Seconds, truth)
		}
		if p.Spent.FullLinks > first.Budget.Links {
			t.Errorf("it spent %.2fx of %v", p.Spent.FullLinks, first.Budget)
		}
	})
	t.Run("saves its files", func(t *testing.T) {
		wantSame(t, saved.Result, r)
		if len(saved.Records) != 1+first.tools.Links || saved.Records[0].Purpose != bisect.Survey {
			t.Errorf("%d trials are saved of a survey and %d links", len(saved.Records), first.tools.Links)
		}
		if l, err := first.Dir.Link(); err != nil || l.Target != "app" {
			t.Errorf("the capture is %+v: %v", l, err)
		}
		if first.interims == 0 || !strings.Contains(first.said.String(), "First answer") {
			t.Errorf("it gave no answer so far:\n%s", &first.said)
		}
	})
	t.Run("is returned without linking", func(t *testing.T) {
		for _, links := range []float64{6, 3} {
			again := newCommand(copyDir(t), links)
			wantSame(t, again.finish(t), r)
			if again.tools.Surveys+again.tools.Links > 0 {
				t.Errorf("at %v it ran %d surveys and %d links", again.Budget, again.tools.Surveys, again.tools.Links)
			}
		}
	})
	t.Run("is fitted again to the same result", func(t *testing.T) {
		dir := copyDir(t)
		if err := os.Remove(dir.File(rundir.ResultFile)); err != nil {
			t.Fatal(err)
		}
		refitted, err := run.Refit(dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		wantSame(t, refitted, r)
	})
	for name, c := range map[string]struct {
		change func(*command)
		reason string
	}{
		"flags":          {func(c *command) { c.tools.Flags = []string{"-s"} }, "The inputs, --seed or --timeout have"},
		"seed":           {func(c *command) { c.Seed++ }, "The inputs, --seed or --timeout have"},
		"an opened file": {func(c *command) { c.tools.Touched = "libc.so" }, "libc.so has changed"},
	} {
		t.Run("is retired by a change of "+name, func(t *testing.T) {
			next := newCommand(copyDir(t), 1)
			c.change(next)
			next.finish(t)
			kept, err := filepath.Glob(next.Dir.File(rundir.EarlierDir + "/*"))
			if err != nil || len(kept) != 1 || next.tools.Surveys != 1 {
				t.Fatalf("it kept %q and made %d surveys: %v", kept, next.tools.Surveys, err)
			}
			wantSame(t, load(t, rundir.Dir(kept[0])).Result, r)
			if !strings.Contains(next.said.String(), c.reason) {
				t.Errorf("it did not say %q:\n%s", c.reason, &next.said)
			}
		})
	}
	t.Run("lends the trials of unchanged libraries", func(t *testing.T) {
		next := newCommand(newDir(t), 2)
		changed := (next.tools.Linker.Culprits[0] + 1) % next.tools.Linker.Units
		next.Prior = first.Dir
		next.tools.Added = map[int]float64{changed: 0.01}
		answer := next.finish(t)
		next.wantCulprit(t, answer)
		if answer.Phases[0].Reused == 0 {
			t.Errorf("no trial was reused: %q", answer.Warnings)
		}
		for _, record := range load(t, next.Dir).Records {
			if record.Imported && slices.Contains(record.Units, changed) {
				t.Errorf("trial %d was reused, and has the changed library", record.Number)
			}
		}
	})
	everyLibrary := map[int]float64{}
	for u := range first.tools.Linker.Units {
		everyLibrary[u] = 0.01
	}
	for reason, change := range map[string]func(*command){
		"--prior was ignored":     func(c *command) { c.tools.Flags = []string{"-s"} },
		"--prior timed no subset": func(c *command) { c.tools.Added = everyLibrary },
	} {
		t.Run("lends nothing where "+reason, func(t *testing.T) {
			next := newCommand(newDir(t), 1)
			next.Prior = first.Dir
			change(next)
			wantWarning(t, next.finish(t), reason)
			if slices.ContainsFunc(load(t, next.Dir).Records, func(r rundir.Record) bool { return r.Imported }) {
				t.Error("a trial was reused")
			}
		})
	}
}

func TestALargerBudgetExtendsARun(t *testing.T) {
	dir := newDir(t)
	newCommand(dir, 2).finish(t)
	before := load(t, dir).Records
	larger := newCommand(dir, 5)
	r := larger.finish(t)
	larger.wantAdded(t, before)
	larger.wantCulprit(t, r)
	if r.Budget != "5x" || larger.interims > 0 {
		t.Errorf("the budget is %s, and %d answers so far replaced the finished one", r.Budget, larger.interims)
	}
}

func TestAnInterruptedRunAnswersAndResumes(t *testing.T) {
	const links = 4
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first := newCommand(newDir(t), 6)
	first.tools.AfterLink = func() {
		if first.tools.Links == links {
			interrupt()
		}
	}
	soFar, err := first.Do(ctx)
	if !errors.Is(err, context.Canceled) || soFar == nil || soFar.Complete {
		t.Fatalf("it gave %+v and %v", soFar, err)
	}
	wantWarning(t, soFar, "The same command resumes it")
	saved := load(t, first.Dir)
	wantSame(t, saved.Result, soFar)
	if len(saved.Records) != 1+links {
		t.Errorf("%d trials are saved of a survey and %d links", len(saved.Records), links)
	}

	second := newCommand(first.Dir, 6)
	r := second.finish(t)
	second.wantAdded(t, saved.Records)
	second.wantCulprit(t, r)
	if spent := r.Phases[0].Spent; spent.FullLinks > 6 || spent.Trials != 1+links+second.tools.Links {
		t.Errorf("both starts spent %+v, and the second ran %d links", spent, second.tools.Links)
	}
}

func TestAPhaseThatWaitsForAFailedOneIsNotMeasured(t *testing.T) {
	c := newCommand(newDir(t), 4)
	culprit := c.tools.Linker.Culprits[0]
	c.tools.Waiting = "later"
	c.tools.Linker.Fails = func(units []int) bisect.Failure {
		if slices.Contains(units, culprit) {
			return bisect.Overflow
		}
		return ""
	}
	r := c.finish(t)
	wantWarning(t, r, "The later link was not measured: it needs the output of the "+simulated.Phase+" link")
	if len(r.Phases) != 1 || c.tools.Surveys != 1 {
		t.Fatalf("%d phases came of %d surveys", len(r.Phases), c.tools.Surveys)
	}
	if f := r.Phases[0].Failure; f == nil || !slices.Equal(f.Libraries, []string{simulated.Name(culprit)}) {
		t.Errorf("the failure is %+v, want one of library %d", f, culprit)
	}
}

func TestFailingTrialsEndARunWithARemedy(t *testing.T) {
	c := newCommand(newDir(t), 6)
	c.tools.Linker.Fails = func(units []int) bisect.Failure {
		if len(units) < c.tools.Linker.Units {
			return bisect.Failed
		}
		return ""
	}
	r, err := c.Do(t.Context())
	var fault *fault.Error
	if !errors.As(err, &fault) || !fault.Tool || !strings.Contains(fault.Remedy, "--trial") || r == nil {
		t.Fatalf("it gave %+v and %v", r, err)
	}
	wantWarning(t, r, "gave no time")
}
