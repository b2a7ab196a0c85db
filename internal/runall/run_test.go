package runall_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/golden"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/simulated"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

const links, libraries = 24, 5

// newProject has one costly library, which no feature shows, in two links of three.
func newProject(seed uint64) *project {
	spec := sim.Spec{Units: libraries, Law: sim.Linear, Hidden: []float64{0.5}, Fixed: 0.02, Search: 0.2, Noise: 0.02}
	p := &project{Build: simulated.Build{Linker: sim.New(spec, seed)}}
	rng := rand.New(rand.NewPCG(seed, 0))
	costly := p.Linker.Culprits[0]
	for l := range links {
		loaded := slices.DeleteFunc(rng.Perm(libraries), func(u int) bool { return u == costly })[:2+rng.IntN(3)]
		if l%3 != 0 {
			loaded = append(loaded, costly)
		}
		slices.Sort(loaded)
		p.Targets = append(p.Targets, loaded)
	}
	return p
}

// trueShares gives each library's seconds over the links that work.
func trueShares(p *project) []float64 {
	shares := make([]float64, libraries)
	for u := range shares {
		share := p.Linker.Share(u)
		for l, loaded := range p.Targets {
			if slices.Contains(loaded, u) && !slices.Contains(p.Broken, l) {
				shares[u] += share
			}
		}
	}
	return shares
}

func wantTotal(t *testing.T, p *project, w *result.Whole) {
	t.Helper()
	truth := float64(links-len(p.Broken)) * (p.Linker.Fixed + p.Linker.Search) * p.Linker.FullLink()
	for _, share := range trueShares(p) {
		truth += share
	}
	if !w.Seconds.Holds(truth) || w.Seconds.RelativeError() > 0.25 {
		t.Errorf("the total is %v, and truly %.0f", w.Seconds, truth)
	}
}

// newRun takes its samples in real runs of package run.
func newRun(ctx context.Context, p *project, dir rundir.Dir, seed uint64, budget float64) *runall.Run {
	quiet := console.New(os.Stderr, true, false)
	quiet.Log = zerolog.Nop()
	options := toolchain.Options{Executor: toolchain.Pool{}}
	sample := func(l *link.Link, dir, prior rundir.Dir, budget run.Budget) error {
		tools, err := p.Tools(l)
		if err != nil {
			return err
		}
		unlock, err := dir.Lock()
		if err != nil {
			return err
		}
		defer unlock()
		run := run.Run{
			Link: l, Linker: tools, Dir: dir, Prior: prior, Options: options, Budget: budget, Seed: seed,
			Console: quiet, Interim: func(*result.Result) error { return nil },
		}
		_, err = run.Do(ctx)
		return err
	}
	return &runall.Run{
		Timer:    runall.Timer{Linker: p, Options: options, Console: quiet},
		Forecast: p.Forecast(), Digest: fmt.Sprint(p.Added, p.Targets), Dir: dir, Seed: seed,
		Budget: run.Budget{Links: budget}, Sample: sample, Interim: func(*result.Whole) error { return nil },
	}
}

func newDir(t *testing.T) rundir.Dir { return rundir.Dir(t.TempDir()) }

func finish(t *testing.T, r *runall.Run) *result.Whole {
	t.Helper()
	w, err := r.Do(t.Context())
	if err != nil || !w.Complete {
		t.Fatalf("the run did not finish: %v", err)
	}
	return w
}

func load(t *testing.T, dir rundir.Dir) *rundir.WholeRecord {
	t.Helper()
	record, err := dir.LoadWhole()
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func wantSame(t *testing.T, got, want *result.Whole) {
	t.Helper()
	a, errA := json.Marshal(got)
	b, errB := json.Marshal(want)
	if err := errors.Join(errA, errB); err != nil || string(a) != string(b) {
		t.Errorf("the results differ (%v):\n got %s\nwant %s", err, a, b)
	}
}

func wantGolden(t *testing.T, seed uint64, timings *rundir.Timings) {
	t.Helper()
	var got strings.Builder
	for _, s := range timings.Samples {
		fmt.Fprintf(&got, "sample   link %2d at %vx\n", s.Link, s.Budget)
	}
	for _, timing := range timings.Links {
		line := fmt.Sprintf("%-8s link %2d step %d %s", timing.Purpose, timing.Link, timing.Step, timing.Remedy)
		fmt.Fprintln(&got, strings.TrimSpace(line))
	}
	golden.Check(t, fmt.Sprintf("testdata/seed%d.golden", seed), got.String())
}

// wantPairs checks that a remedy's links were timed as they are and as they would be, one after the other.
func wantPairs(t *testing.T, timings []rundir.Timing, remedy string) {
	t.Helper()
	timings = slices.DeleteFunc(slices.Clone(timings), func(timing rundir.Timing) bool {
		return timing.Remedy != remedy || timing.Purpose == rundir.Once
	})
	if len(timings) == 0 || len(timings)%2 != 0 {
		t.Fatalf("%q has %d timings", remedy, len(timings))
	}
	for pair := range slices.Chunk(timings, 2) {
		purposes := []string{pair[0].Purpose, pair[1].Purpose}
		slices.Sort(purposes)
		if pair[0].Link != pair[1].Link || !slices.Equal(purposes, []string{rundir.AsBuilt, rundir.Changed}) {
			t.Errorf("%q has the pair %+v", remedy, pair)
		}
	}
}

func TestAFinishedRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many fits")
	}
	const seed, budget = 2, 1.8
	p, dir := newProject(seed), newDir(t)
	w := finish(t, newRun(t.Context(), p, dir, seed, budget))
	record, costly := load(t, dir), p.Linker.Culprits[0]

	t.Run("puts the costly library first", func(t *testing.T) {
		top, truth := w.Libraries[0], trueShares(p)[costly]
		if top.Name != simulated.Name(costly) || top.Links != links*2/3 || !top.Seconds.Holds(truth) {
			t.Errorf("the first is %+v, want library %d with %.0f", top, costly, truth)
		}
		if unused := w.Library(unusedLibrary); unused == nil || unused.UnusedIn != links {
			t.Errorf("the unused library is %+v", unused)
		}
	})
	t.Run("holds the true total", func(t *testing.T) { wantTotal(t, p, w) })
	t.Run("keeps its budget", func(t *testing.T) {
		if w.Spent.FullLinks > budget || len(record.Timings.Links) != p.Timed {
			t.Errorf("it spent %+v, and saved %d of %d timings", w.Spent, len(record.Timings.Links), p.Timed)
		}
	})
	t.Run("tries the remedies", func(t *testing.T) {
		once := p.Linker.Share(costly) + p.Linker.Fixed*p.Linker.FullLink()
		for library, truth := range map[string]float64{
			simulated.Name(costly): trueShares(p)[costly] - once,
			unusedLibrary:          links * p.Linker.Search * p.Linker.FullLink(),
		} {
			i := slices.IndexFunc(w.Remedies, func(r result.Remedy) bool { return r.Libraries[0] == library })
			if i < 0 {
				t.Fatalf("%s has no remedy in %+v", library, w.Remedies)
			}
			r := w.Remedies[i]
			wantPairs(t, record.Timings.Links, r.Name)
			if r.Basis != result.Measured || !r.Saving.Holds(truth) || math.Abs(r.Saving.Value/truth-1) > 0.25 {
				t.Errorf("%q saves %v (%s), and truly %.0f", r.Name, r.Saving, r.Basis, truth)
			}
		}
	})
	t.Run("times the golden links", func(t *testing.T) { wantGolden(t, seed, record.Timings) })
	t.Run("is fitted again to the same result", func(t *testing.T) { wantSame(t, runall.Fit(record).Result(nil), w) })
	t.Run("is returned without linking", func(t *testing.T) {
		p.AfterLink = func() { t.Error("a link was run") }
		wantSame(t, finish(t, newRun(t.Context(), p, dir, seed, budget)), w)
		wantSame(t, finish(t, newRun(t.Context(), p, dir, seed, budget/2)), w)
	})
}

func TestAnInterruptedRunAnswersAndResumes(t *testing.T) {
	const budget, linksBefore = 0.25, 2
	p, dir := newProject(3), newDir(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var linked int
	p.AfterLink = func() {
		if linked++; linked == linksBefore {
			interrupt()
		}
	}
	soFar, err := newRun(ctx, p, dir, 3, budget).Do(ctx)
	if !errors.Is(err, context.Canceled) || soFar == nil || soFar.Complete {
		t.Fatalf("it gave %+v and %v", soFar, err)
	}
	before := load(t, dir).Timings.Links

	w := finish(t, newRun(t.Context(), p, dir, 3, budget))
	after := load(t, dir).Timings.Links
	if len(after) != p.Timed || len(after) <= len(before) || !reflect.DeepEqual(after[:len(before)], before) {
		t.Errorf("%d links were timed, and the record went from %+v to %+v", p.Timed, before, after)
	}
	// Each sample has a survey too. So small a budget rests on a vague total, and may be missed by a link.
	if w.Spent.Trials != linked+len(w.Samples) || w.Spent.FullLinks > budget+1.0/links {
		t.Errorf("it spent %+v on %d links and %d samples", w.Spent, linked, len(w.Samples))
	}
	wantTotal(t, p, w)
}

func TestAFailingLinkIsLeftOut(t *testing.T) {
	const broken = 6
	p := newProject(4)
	p.Broken = []int{broken}
	r := newRun(t.Context(), p, newDir(t), 4, 0.3)
	r.Forecast.Links[broken].Unmade = true
	w := finish(t, r)
	if len(w.LeftOut) != 1 || w.LeftOut[0].Target != simulated.Target(broken) || len(w.Links) != links-1 {
		t.Fatalf("it counts %d links, and left out %+v", len(w.Links), w.LeftOut)
	}
	if !strings.Contains(w.LeftOut[0].Reason, "undefined reference") {
		t.Errorf("the reason lacks the linker's output: %s", w.LeftOut[0].Reason)
	}
	wantGolden(t, 4, r.Record.Timings)
	wantTotal(t, p, w)
}

func TestABuildOfWhichNoLinkWorksIsAnError(t *testing.T) {
	p := newProject(1)
	p.Targets, p.Broken = p.Targets[:2], []int{0, 1}
	w, err := newRun(t.Context(), p, newDir(t), 1, 1).Do(t.Context())
	if w != nil || err == nil || !strings.Contains(err.Error(), "no link works") {
		t.Errorf("it gave %+v and %v", w, err)
	}
}

func TestAChangedBuildRetiresItsRunAndReusesTheUnchangedLinks(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many fits")
	}
	p, dir := newProject(5), newDir(t)
	finish(t, newRun(t.Context(), p, dir, 5, 0.2))
	changed := p.Linker.Culprits[0]
	var want []int
	for _, timing := range load(t, dir).Timings.Links {
		isAsBuilt := timing.Purpose != rundir.Changed && timing.Purpose != rundir.Once
		if isAsBuilt && !slices.Contains(p.Targets[timing.Link], changed) {
			want = append(want, timing.Link)
		}
	}

	p.Added = map[int]float64{changed: 0.1}
	next := newRun(t.Context(), p, dir, 5, 0.01)
	next.Prior = dir
	next.Forecast.Families[0].Libraries[changed].Members[0].Values[0] *= 2
	finish(t, next)
	var got []int
	for _, timing := range load(t, dir).Timings.Links {
		if timing.Imported {
			got = append(got, timing.Link)
		}
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("it reused the links %v, want %v", got, want)
	}
	if kept, err := os.ReadDir(dir.File(rundir.EarlierDir)); len(kept) != 1 {
		t.Errorf("it kept %v: %v", kept, err)
	}
}
