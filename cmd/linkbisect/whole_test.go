package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// measuredAll runs on every link of a source, into a new folder.
func measuredAll(t *testing.T, dir string, args ...string) *result.Whole {
	t.Helper()
	return ask[result.Whole](t, dir, append([]string{"run", "--all", "--out", t.TempDir()}, args...)...)
}

const wholeLinks = 16

// newWholeProject links the project's program under many names.
func newWholeProject(t *testing.T, hook string) *project {
	t.Helper()
	p := newProject(t, hook)
	var links []string
	for n := range wholeLinks {
		links = append(links, fmt.Sprint(projectLink, n))
	}
	p.write("link.txt", strings.Join(links, "\n"))
	return p
}

func (p *project) expectSlowFirstOfAll(c *process) *result.Whole {
	p.t.Helper()
	var w result.Whole
	unmarshal(p.t, c.stdout.Bytes(), &w)
	first := w.Libraries[0]
	if !w.Complete || first.Name != "libslow.a" || first.Links != wholeLinks || first.Basis != result.Measured {
		p.t.Errorf("complete %v, and the first library is %+v", w.Complete, first)
	}
	return &w
}

func TestAWholeRunResumesWithoutRepeatingALink(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newWholeProject(t, "")
	// With one link at a time, no other can end just as the held one is stopped.
	args := p.runArgs("--all", "--budget=2x", "--jobs=1")
	// The first stop meets a sample's trials, and the second the remedy.
	for _, stop := range []struct {
		pattern string
		signal  syscall.Signal
	}{{"*stubs.o*libd.a*", syscall.SIGINT}, {"*-shared*", syscall.SIGKILL}} {
		testenv.Sh(t, p.top, "rm -f held")
		p.write("hook", hold(stop.pattern)+slowHook)
		c := p.start(args...)
		p.untilHeld(c)
		if status := c.stop(stop.signal); stop.signal == syscall.SIGINT {
			var soFar result.Whole
			unmarshal(t, c.stdout.Bytes(), &soFar)
			if status != exitInterrupted || soFar.Complete || len(soFar.Links) != wholeLinks {
				t.Errorf("Ctrl-C gives exit status %d and:\n%s", status, &c.stdout)
			}
		}
		p.untilIdle()
	}
	p.write("hook", slowHook)
	w := p.expectSlowFirstOfAll(p.expect(exitDone, args))
	if finished := lines(p.read("finished")); finished != w.Spent.Trials {
		t.Errorf("%d links were run for %d trials", finished, w.Spent.Trials)
	}
	p.expectTidy()
}

func TestAWholeRunTakesOverWhatItsPriorTimed(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newWholeProject(t, slowHook)
	p.expectSlowFirstOfAll(p.expect(exitDone, p.runArgs("--all", "--budget=2x")))
	// The first link gains a flag, so the run starts afresh, and may keep the timings of the others only.
	p.write("link.txt", strings.Replace(p.read("link.txt"), "-o app0", "-s -o app0", 1))
	again := p.runArgs("--all", "--budget=2x", "--prior", p.out)
	w := p.expectSlowFirstOfAll(p.expect(exitDone, again, "starts afresh"))
	record, err := rundir.Dir(p.out).LoadWhole()
	if err != nil {
		t.Fatal(err)
	}
	isOwn := func(timing rundir.Timing) bool { return !timing.Imported }
	imported := slices.DeleteFunc(slices.Clone(record.Timings.Links), isOwn)
	isOfFirst := func(timing rundir.Timing) bool { return timing.Link == 0 }
	if len(imported) == 0 || slices.ContainsFunc(imported, isOfFirst) {
		t.Errorf("these timings were taken over: %+v", imported)
	}
	if !slices.ContainsFunc(record.Samples, func(s *rundir.Saved) bool { return s.Result.Phases[0].Reused > 0 }) {
		t.Error("no sample reused a trial")
	}
	if len(w.Classes) != 2 || runall.Spending(record).Spent(1).Trials != w.Spent.Trials {
		t.Errorf("classes %+v, spent %+v", w.Classes, w.Spent)
	}
}

func TestALibraryInEveryDeviceLinkComesFirstAndItsSnippetWorks(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc", "cmake", "ninja")
	dir := t.TempDir()
	testenv.Run(t, ".", "../../scripts/cuda-tests", dir, "12")
	testenv.Sh(t, dir, "cmake -G Ninja -B build && ninja -C build")
	w := measuredAll(t, dir, "build", "--budget=3x")
	first, second := w.Libraries[0], w.Libraries[1]
	if first.Name != "libmoderate.a" || first.Links != 12 || second.Name != "libworst.a" {
		t.Fatalf("the first libraries are %+v and %+v", first, second)
	}
	once := w.Remedies[0]
	isForModerate := slices.Equal(once.Libraries, []string{"libmoderate.a"})
	if once.Kind != "device-link-once" || !isForModerate || once.Saving.Low <= 0 {
		t.Fatalf("the first remedy is %+v", once)
	}
	appendTo(t, filepath.Join(dir, "CMakeLists.txt"), once.Advice.CMake)
	testenv.Sh(t, dir, "ninja -C build test1 test2 && build/test1 && build/test2")
	left := describe(t, filepath.Join(dir, "build"), "test2")["device"].Named("libmoderate.a")
	if left != nil && len(left.Members) > 0 {
		t.Errorf("a test still device-links %+v", left)
	}
}
