package main

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// holdRealLink holds the user's own command, and no trial or probe.
var holdRealLink = `case "$*" in *stubs.o* | *-\#\#\#*) ;; *) ` + hold("*liba.a*libslow.a*") + `;; esac; `

func TestCtrlCDuringTheSurveyGivesARanking(t *testing.T) {
	t.Parallel()
	p := newProject(t, holdRealLink+slowHook)
	c := p.start(p.runArgs("--jobs=1")...)
	p.untilHeld(c)
	until(t, "there is a first report", func() bool { return p.read("run/report.html") != "" })
	c.stop(syscall.SIGINT)
	r := readResult(t, p.finish(c, exitInterrupted, "First answer", "modelled").stdout.Bytes())
	phase := r.Phases[0]
	own := lists.Where(phase.Used(), func(l result.Library) bool { return strings.HasSuffix(l.Name, "slow.a") })
	if r.Complete || phase.Failure == nil || phase.Failure.AtLeast <= 0 || len(phase.Culprits()) > 0 {
		t.Errorf("complete %v, failure %+v, culprits %v", r.Complete, phase.Failure, phase.Culprits())
	}
	if len(own) != 1 || own[0].Basis != result.Modelled {
		t.Errorf("the slow library is %+v, want it modelled", own)
	}
	p.expectTidy()
}

func TestTrialsBesideTheSurveyCount(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newProject(t, holdRealLink+slowHook)
	c := p.start(p.runArgs("--jobs=3")...)
	p.untilHeld(c)
	until(t, "a trial has linked the slow library", func() bool {
		return slices.ContainsFunc(strings.Split(p.read("finished"), "\n"), func(link string) bool {
			return strings.Contains(link, "stubs.o") && strings.Contains(link, "libslow.a")
		})
	})
	p.write("go", "")
	p.expectSlowFirst(p.answerOf(c))
	isDiscarded := func(r rundir.Record) bool { return r.Purpose == bisect.Survey && r.Batch > 0 }
	if slices.ContainsFunc(p.records(), isDiscarded) {
		t.Errorf("trials beside the survey were discarded:\n%s", p.trials())
	}
	p.expectTidy()
}

func TestATimeBudgetEndsTheSurveyAndALargerOneTakesItUp(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newProject(t, holdRealLink+slowHook)
	failure := p.answer("--budget=10s").Phases[0].Failure
	if failure == nil || failure.Kind != bisect.OutOfTime || failure.AtLeast <= 0 {
		t.Errorf("the failure is %+v", failure)
	}
	p.expectTidy()
	p.write("go", "")
	r := p.answer("--budget=10m")
	if p.expectSlowFirst(r); r.Phases[0].Failure != nil {
		t.Errorf("with more time, the failure is %+v", r.Phases[0].Failure)
	}
}
