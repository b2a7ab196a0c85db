package main

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

// TestSlurm uses only the cluster of scripts/with-slurm, never one that the machine belongs to.
// Its parts take turns, since they watch the queue and break nodes.
func TestSlurm(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	if os.Getenv("LINKBISECT_TEST_CLUSTER") == "" {
		testenv.Lacking(t, "the cluster of scripts/with-slurm")
	}
	t.Run("a run", slurmRun)
	t.Run("Ctrl-C", slurmInterrupted)
	t.Run("a suspension", slurmSuspended)
	t.Run("a restart", slurmRestarted)
	t.Run("too little asked for", slurmRaised)
	t.Run("whatif and check", slurmComparisons)
	t.Run("a whole build", slurmWhole)
	t.Run("refusals", slurmRefused)
	t.Run("a credential", slurmCredential)
	t.Run("a dead node", slurmNodeDies)
}

var onSlurm = []string{"--executor=slurm", "--budget=6x"}

// queued lists a field of the jobs that have not ended.
func queued(t *testing.T, field string) []string {
	t.Helper()
	return strings.Fields(testenv.Sh(t, ".", "squeue --noheader --array --states=pending,running --format="+field))
}

func slurmRun(t *testing.T) {
	// One node is much the slower.
	p := newProject(t, `[ "$SLURMD_NODENAME" = n2 ] && sleep 0.03
		echo "$SLURM_JOB_PARTITION $SLURM_JOB_ACCOUNT $SLURM_MEM_PER_NODE $PASSED" >>"$top/asked"
		case "$*" in *libslow.a*) sleep 1 ;; esac`)
	asking := []string{"--partition=links", "--account=team", "--sbatch", "--export=ALL,PASSED=on"}
	p.expectSlowFirst(p.answer(append(asking, "--executor=slurm", "--budget=10x", "--jobs=2")...))
	records := p.records()
	// The survey and its rehearsal come first.
	for _, r := range records[2:] {
		beside := func(purpose bisect.Purpose) int {
			isOther := func(o rundir.Record) bool { return o.Purpose != purpose || o.Job != r.Job }
			return len(slices.DeleteFunc(slices.Clone(records), isOther))
		}
		isOnNode := r.Host == "n1" || r.Host == "n2"
		if !isOnNode || beside(bisect.Control) == 0 || (r.Purpose == bisect.Confirm && beside(bisect.Confirm) != 2) {
			t.Errorf("the %s trial %d, on %q, has no control or no other half in job %q",
				r.Purpose, r.Number, r.Host, r.Job)
		}
	}
	asked := strings.Split(strings.TrimSpace(p.read("asked")), "\n")
	last := strings.Fields(asked[len(asked)-1])
	if len(last) != 4 || last[0] != "links" || last[1] != "team" || len(last[2]) != len("256") || last[3] != "on" {
		t.Errorf("the last job had partition, account, MiB and variable %q", last)
	}
	p.expectTidy()
}

func slurmInterrupted(t *testing.T) {
	p := newProject(t, hold("*stubs.o*libd.a*")+slowHook)
	c := p.start(p.runArgs(onSlurm...)...)
	p.untilHeld(c)
	status := c.stop(syscall.SIGINT)
	if status != exitInterrupted || len(queued(t, "%i")) > 0 || strings.Contains(p.trials(), `"failure"`) {
		t.Errorf("exit status %d, jobs %v, trials:\n%s", status, queued(t, "%i"), p.trials())
	}
	p.expectTidy()
}

func slurmSuspended(t *testing.T) {
	p := newProject(t, `echo "$SLURM_TASK_PID" >"$top/worker"; `+hold("*"))
	c := p.start(p.runArgs("--executor=slurm", "--budget=1x")...)
	p.untilHeld(c)
	for _, action := range []string{"suspend", "resume"} {
		testenv.Sh(t, p.top, "scontrol "+action+" $(squeue --noheader --format=%i)")
		until(t, "Slurm has done it", func() bool {
			status := read(t, "/proc", strings.TrimSpace(p.read("worker")), "status")
			return bytes.Contains(status, []byte("(stopped)")) == (action == "suspend")
		})
	}
	p.write("go", "")
	// The survey ran twice, and then its rehearsal.
	if p.finish(c, exitDone); lines(p.read("finished")) != 3 || lines(p.trials()) != 2 {
		t.Errorf("these links were run:\n%s\nfor the trials:\n%s", p.read("finished"), p.trials())
	}
}

func slurmRestarted(t *testing.T) {
	p := newProject(t, "")
	// The first kill meets the survey, and the second a batch of trials. Each time the job goes on.
	for _, pattern := range []string{"*--trace*", "*stubs.o*libd.a*"} {
		testenv.Sh(t, p.top, "rm -f held go")
		p.write("hook", hold(pattern)+slowHook)
		c := p.start(p.runArgs(onSlurm...)...)
		p.untilHeld(c)
		c.stop(syscall.SIGKILL)
		p.write("go", "")
		until(t, "the jobs have ended", func() bool { return len(queued(t, "%i")) == 0 })
	}
	if lines(p.read("finished")) <= lines(p.trials()) {
		t.Fatal("the jobs left nothing to pick up")
	}
	if p.answer(onSlurm...); lines(p.read("finished")) != lines(p.trials()) {
		t.Errorf("%d links were run for %d trials", lines(p.read("finished")), lines(p.trials()))
	}
	p.expectNoRepeat()
	p.expectTidy()
}

func slurmRaised(t *testing.T) {
	// This cluster enforces no memory, so one library's link does. Another is cancelled under way,
	// as pre-emption would.
	p := newProject(t, `once() { mkdir "$top/$1" 2>/dev/null; }
		case "$*" in *stubs.o*libd.a*)
			once cancelled && scancel "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" && sleep 3600 ;; esac
		case "$*" in *liba.a*)
			[ "${SLURM_MEM_PER_NODE:-0}" = 0 ] || [ "$SLURM_MEM_PER_NODE" -gt 2000 ] || kill -KILL $$
		;; esac; `+slowHook)
	c := p.start(p.runArgs(onSlurm...)...)
	p.answerOf(c)
	p.finish(c, exitDone, "OUT_OF_MEMORY", "submitting those again")
	if _, err := os.Stat(p.top + "/cancelled"); err != nil || strings.Contains(p.trials(), `"failure"`) {
		t.Errorf("no job was cancelled, or the cluster's doing was taken for a link's failure:\n%s", p.trials())
	}
	p.expectTidy()
}

func slurmComparisons(t *testing.T) {
	p := newProject(t, `echo "$SLURMD_NODENAME" >>"$top/nodes"; `+slowHook)
	common := []string{"link.txt", "-C", p.tree, "--executor=slurm", "--format=json"}
	var f whatif.Findings
	command := []string{"linkbisect", "whatif", "--only", "--without=libslow.a", "--budget=5x"}
	c := p.expect(exitDone, slices.Concat(command, common))
	unmarshal(t, c.stdout.Bytes(), &f)
	if got := remedy(t, &f, "without libslow.a"); got.Ratio.Value == 0 || got.Ratio.Value > 0.7 {
		t.Errorf("%+v", got)
	}
	p.write("base.txt", strings.Replace(projectLink, "libslow.a", "-Wl,--defsym=slow=a", 1))
	p.write("link.txt", projectLink+" -Wl,--defsym=spare=a")
	testenv.Sh(t, p.top, "rm nodes")
	var verdict check.Findings
	checked := p.expect(exitRegression, append([]string{"linkbisect", "check", "--base=base.txt"}, common...))
	unmarshal(t, checked.stdout.Bytes(), &verdict)
	nodes := slices.Compact(strings.Fields(p.read("nodes")))
	if len(nodes) != 1 || verdict.Changes[0].Library != "libslow.a" {
		t.Errorf("the check ran on %v, and found %+v", nodes, verdict.Changes)
	}
	p.expectTidy()
}

func slurmWhole(t *testing.T) {
	p := newWholeProject(t, `[ -n "$SLURMD_NODENAME" ] || echo "$*" >>"$top/outside"; `+slowHook)
	p.expectSlowFirstOfAll(p.expect(exitDone, p.runArgs("--all", "--executor=slurm", "--budget=2x")))
	// Only a sample's rehearsal, which is an empty link, may run here.
	if links := p.read("outside"); strings.Contains(links, "libslow.a") {
		t.Errorf("these ran outside the cluster:\n%s", links)
	}
	p.expectTidy()
}

func slurmRefused(t *testing.T) {
	p := newProject(t, "")
	p.expect(exitBadInput, p.runArgs("--executor=slurm", "--partition=none"), "nvalid partition", "Check --partition")
	p.expect(exitBadInput, p.runArgs("--executor=slurm", "--partition=brief", "--timeout=1h"),
		"will never start the jobs: PartitionTimeLimit")
	p.expect(exitBadInput, p.runArgs("--executor=slurm", "--partition=pairs"),
		"will never start the jobs: PartitionNodeLimit")
	p.expect(exitBadInput, p.runArgs("--executor=slurm", "--partition=small", "--sbatch=--cpus-per-task=2"),
		"will never start the jobs: PartitionConfig")
	if jobs := queued(t, "%i"); len(jobs) > 0 {
		t.Errorf("the jobs %v are left", jobs)
	}
	p.expectTidy()
}

func slurmCredential(t *testing.T) {
	p := newProject(t, hold("*-DKEY="+credential+"*"))
	// A command this long goes into a response file.
	p.write("link.txt", projectLink+" -DKEY=$MY_TOKEN"+strings.Repeat(" -DFILL="+strings.Repeat("x", 1000), 100))
	c := p.start(append([]string{"env", "MY_TOKEN=" + credential}, p.runArgs("--executor=slurm", "--budget=1x")...)...)
	p.untilHeld(c)
	// The worker is this test's own program, which has the constant.
	found := testenv.Sh(t, p.top, "grep -rl --exclude=linkbisect-worker "+credential+" run scratch || true")
	if found != "" {
		t.Errorf("the credential is in %s", found)
	}
	p.write("go", "")
	p.finish(c, exitDone)
}

func slurmNodeDies(t *testing.T) {
	// The link takes its node down with it: the daemon, and the job's own processes.
	p := newProject(t, `case "$*" in *stubs.o*libd.a*) if mkdir "$top/died" 2>/dev/null; then
			echo "$SLURMD_NODENAME" >"$top/held"
			step=$(cut -d' ' -f4 "/proc/$SLURM_TASK_PID/stat")
			kill -KILL "$(cat "$LINKBISECT_TEST_CLUSTER/$SLURMD_NODENAME.pid")" "$step" "$SLURM_TASK_PID"
			sleep 3600
		fi ;; esac; `+slowHook)
	c := p.start(p.runArgs(onSlurm...)...)
	dead := p.untilHeld(c)
	defer testenv.Sh(t, "/", "slurmd -N "+dead+" >/dev/null 2>&1")
	p.answerOf(c)
	p.finish(c, exitDone, "submitting those again")
	if records := p.records(); records[len(records)-1].Host == dead {
		t.Errorf("the last trial ran on %s, which had died", dead)
	}
	p.expectNoRepeat()
	p.expectTidy()
}
