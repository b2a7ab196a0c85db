package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

var kills = flag.Int("kills", 5, "runs to kill at random moments")

// answer runs on the project to the end, and checks that every trial is counted.
func (p *project) answer(more ...string) *result.Result {
	p.t.Helper()
	return p.answerOf(p.start(p.runArgs(more...)...))
}

func (p *project) answerOf(c *process) *result.Result {
	p.t.Helper()
	r := readResult(p.t, p.finish(c, exitDone).stdout.Bytes())
	if !r.Complete || r.Phases[0].Spent.Trials != lines(p.trials()) {
		p.t.Errorf("complete %v, %d trials spent of:\n%s", r.Complete, r.Phases[0].Spent.Trials, p.trials())
	}
	return r
}

// expectSlowFirst is for a run in which the slow library takes a second, and the budget finds it.
func (p *project) expectSlowFirst(r *result.Result) {
	p.t.Helper()
	if first := r.Phases[0].Libraries[0]; first.Name != "libslow.a" {
		p.t.Errorf("the first library is %+v, after:\n%s", first, p.trials())
	}
}

// expectNoRepeat checks the trials that a run needs only once.
func (p *project) expectNoRepeat() {
	p.t.Helper()
	seen := map[string]bool{}
	for _, r := range p.records() {
		key := fmt.Sprint(r.Purpose, r.Units)
		isAlone := r.Purpose == "partition" && len(r.Units) == 1
		isNeededOnce := r.Purpose == bisect.Survey || r.Purpose == bisect.Full || isAlone
		if seen[key] && r.Failure == "" && isNeededOnce {
			p.t.Errorf("trial %d repeats %s", r.Number, key)
		}
		seen[key] = true
	}
}

func TestRunsKilledAtRandomMomentsResume(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const jobs = 2
	p, flags := newProject(t, `case "$*" in *libslow.a*) sleep 0.2 ;; esac`), []string{
		"--budget=12x",
		fmt.Sprint("--jobs=", jobs),
	}
	before, rng := testenv.Snapshot(t, p.tree), rand.New(rand.NewPCG(1, 2))
	began := time.Now()
	p.answer(flags...)
	length := time.Since(began)
	var lost int
	for killed := 0; killed < *kills; {
		testenv.Sh(t, p.top, "rm -r run; : >finished")
		c := p.start(p.runArgs(flags...)...)
		time.Sleep(time.Duration(rng.Int64N(int64(length))))
		if c.stop(syscall.SIGKILL) == exitDone {
			continue
		}
		killed++
		p.untilIdle()
		kept := p.trials()
		p.answer(flags...)
		// A link that ended in the instant of the kill may be the only one that has no line.
		unrecorded := lines(p.read("finished")) - lines(p.trials())
		if lost += unrecorded; !strings.HasPrefix(p.trials(), kept) || unrecorded < 0 || unrecorded > jobs {
			t.Errorf("%d links were run and not recorded; the trials before the kill were:\n%s\nand after it:\n%s",
				unrecorded, kept, p.trials())
		}
		p.expectNoRepeat()
		p.expectTidy()
	}
	t.Logf("%d runs killed; %d links had ended and were not yet recorded", *kills, lost)
	if testenv.Snapshot(t, p.tree) != before {
		t.Error("the build tree changed")
	}
}

func TestCtrlCAnswersAndATornLineIsDropped(t *testing.T) {
	t.Parallel()
	p := newProject(t, hold("*stubs.o*libd.a*")+slowHook)
	c := p.start(p.runArgs()...)
	p.untilHeld(c)
	status := c.stop(syscall.SIGINT)
	partial := readResult(t, c.stdout.Bytes())
	own := slices.DeleteFunc(partial.Phases[0].Libraries, func(l result.Library) bool { return l.AddedBy != "" })
	if status != exitInterrupted || partial.Complete || len(own) != 7 {
		t.Errorf("after Ctrl-C: status %d, complete %v", status, partial.Complete)
	}
	p.expectTidy()
	kept := p.trials()
	testenv.Sh(t, p.top, `printf '{"trial": 99, "pha' >>run/trials.jsonl; touch go`)
	if p.answer("--budget=7x"); !strings.HasPrefix(p.trials(), kept) {
		t.Errorf("trials were lost:\n%s", p.trials())
	}
	p.expectNoRepeat()
}

func TestNoChildOutlivesAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t, `setsid sleep 3600 & `+hold("*"))
	c := p.start(p.runArgs()...)
	p.untilHeld(c)
	c.stop(syscall.SIGKILL)
	p.untilIdle()
}

func TestASecondRunOnOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newProject(t, hold("*stubs.o*")+slowHook)
	first := p.start(p.runArgs("--budget=7x")...)
	p.untilHeld(first)
	p.expect(exitBadInput, p.runArgs(), "another linkbisect is using this folder")
	p.write("go", "")
	p.answerOf(first)
	p.expectTidy()
}

func TestASubsetThatMisbehavesCostsOnlyItsOwnTime(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for name, c := range map[string]struct {
		does, budget string
		failure      bisect.Failure
	}{
		"hangs":   {"sleep 3600", "30x", bisect.TimedOut},
		"crashes": {"kill -SEGV $$", "10x", bisect.Failed},
		"starves": {"kill -KILL $$", "10x", bisect.OutOfMemory},
		"floods":  {"yes 'warning: again' | head -c 30000000; exit 1", "10x", bisect.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, `case "$*" in *libslow.a*) sleep 1 ;; *stubs.o*libd.a*) `+c.does+` ;; esac`)
			r := p.answer("--timeout=4s", "--budget="+c.budget, "--jobs=2")
			p.expectSlowFirst(r)
			isWarned := strings.Contains(strings.Join(r.Warnings, "\n"), "failed ("+string(c.failure)+")")
			if !isWarned || len(p.trials()) > 1<<20 {
				t.Errorf("%d bytes of trials, and the warnings %q", len(p.trials()), r.Warnings)
			}
			p.expectTidy()
		})
	}
}

func TestInputsRebuiltDuringARunNeverMixWithTheOld(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for name, rebuild := range map[string]string{
		"an archive": "ar rs liba.a b.o && ar d liba.a b.o && " +
			"echo 'int more;' | gcc -c -xc - -o more.o && ar rs liba.a more.o",
		"a version script": "echo '{ local: a; };' >exports.map",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, hold("*stubs.o*libd.a*")+slowHook)
			p.write("build/exports.map", "{ local: b; };")
			p.write("link.txt", projectLink+" -Wl,--version-script=exports.map")
			c := p.start(p.runArgs("--jobs=1")...)
			p.untilHeld(c)
			old := p.trials()
			testenv.Sh(t, p.tree, rebuild+"; touch ../go")
			p.finish(c, exitBadInput, "changed while it was being measured")
			again := p.start(p.runArgs("--budget=7x")...)
			p.answerOf(again)
			p.finish(again, exitDone, "starts afresh")
			kept := testenv.Sh(t, p.out, "cat earlier/*/trials.jsonl")
			if kept != old || strings.Contains(p.trials(), old[:strings.IndexByte(old, '\n')]) {
				t.Errorf("the earlier run has\n%s\nwant\n%s", kept, old)
			}
			p.expectTidy()
		})
	}
}

// inNamespace runs a script with mounts of its own, which nothing else sees and which go with it.
func (p *project) inNamespace(script string, args ...string) string {
	p.t.Helper()
	unshare := []string{"unshare", "--mount"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	mount := append(unshare[1:], "mount", "-t", "tmpfs", "none", p.scratch)
	out, err := exec.Command(unshare[0], mount...).CombinedOutput()
	if err != nil {
		p.t.Skipf("nothing can be mounted here: %s", out)
	}
	command := slices.Concat(unshare, []string{"env", p.grant(), "bash", "-ec", script, "bash"}, args)
	return string(testenv.Run(p.t, p.top, command...))
}

func TestAReadOnlyBuildTreeIsEnough(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newProject(t, slowHook)
	p.write("link.txt", projectLink+" -Wl,-Map=app.map -save-temps")
	const script = `mount --bind -o ro build build; if touch build/x 2>/dev/null; then exit 9; fi; "$@"`
	out := p.inNamespace(script, p.runArgs("--budget=7x")...)
	if r := readResult(t, []byte(out)); !r.Complete || len(complaints(r)) > 0 {
		t.Errorf("complete %v, warnings %q", r.Complete, r.Warnings)
	}
}

func TestARunResumesAfterAFullDisk(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for _, disk := range []string{"scratch", "run"} {
		t.Run(disk, func(t *testing.T) {
			t.Parallel()
			// Once some libraries have been linked, a link fills the disk.
			fill := `[ -e "$top/go" ] || cat /dev/zero >"$top/` + disk + `/ballast" 2>/dev/null`
			p := newProject(t, `case "$*" in *stubs.o*libd.a*) `+fill+` ;; esac; `+slowHook)
			p.inNamespace(`mkdir -p run; mount -t tmpfs -o size=4m none `+disk+`
				"$@" >/dev/null 2>said || echo $? >status
				cp run/trials.jsonl kept; rm `+disk+`/ballast; touch go
				"$@" >/dev/null; cp run/trials.jsonl all; ls -A scratch >left`, p.runArgs("--budget=7x")...)
			kept := p.read("kept")
			isAdvised := strings.Contains(p.read("said"), "Free some space")
			if p.read("status") != "3\n" || !isAdvised || p.read("left") != "" {
				t.Errorf("exit status %s, %s left, after:\n%s", p.read("status"), p.read("left"), p.read("said"))
			}
			all := p.read("all")
			if lines(kept) < 4 || !strings.HasPrefix(all, kept) || strings.Contains(all, `"failure"`) {
				t.Errorf("the trials before:\n%s\nand after:\n%s", kept, all)
			}
		})
	}
}

func TestAMembersNameLeadsNoWriteOutside(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newProject(t, slowHook)
	// With a member that is not loaded, each trial needs a new archive of the other.
	object, name := p.read("build/slow.o"), strings.Repeat("../", 12)+p.top[1:]+"/escaped.o"
	header := func(name string, size int) string {
		return fmt.Sprintf("%-16s%-12d%-6d%-6d%-8d%-10d`\n", name, 0, 0, 0, 644, size)
	}
	table := name + "/\n" + strings.Repeat("\n", len(name)%2)
	archive := "!<arch>\n" + header("//", len(table)) + table + header("/0", len(object)) + object
	err := os.WriteFile(filepath.Join(p.tree, "libslow.a"), []byte(archive), 0o644)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Sh(t, p.tree, "echo 'int spare;' | gcc -c -xc - -o spare.o; ar rsP libslow.a spare.o")
	testenv.Sh(t, p.tree, "ar t libslow.a | grep -F ../")
	p.answer("--budget=7x")
	if !strings.Contains(p.read("finished"), "/pinned/") || testenv.Sh(t, p.top, "find . -name 'escaped*'") != "" {
		t.Errorf("no archive was pinned, or its member was written out:\n%s", p.read("finished"))
	}
}

func TestALinkThatOutlastsItsTimeoutIsStillAnswered(t *testing.T) {
	t.Parallel()
	p := newProject(t, `case "$*" in *libslow.a*) sleep 3600 ;; esac`)
	c := p.expect(exitDone, p.runArgs("--timeout=1s", "--budget=1x"))
	failure := readResult(t, c.stdout.Bytes()).Phases[0].Failure
	if failure == nil || failure.Kind != bisect.TimedOut {
		t.Errorf("the failure is %+v", failure)
	}
	p.expectTidy()
}
