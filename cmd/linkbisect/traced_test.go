package main

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

func TestOneLinkTellsCompiledCodeFromALargerDecoy(t *testing.T) {
	for scenario, tool := range map[string]string{"decoy-device-lto": "nvcc", "decoy-full-lto": "clang"} {
		t.Run(scenario, func(t *testing.T) {
			testenv.Need(t, tool)
			project, dir := generate(t, fixtures.Spec{Scenario: scenario, Archives: 8, Seed: 1}), t.TempDir()
			culprit := project.Culprits[0]
			flags := []string{"--budget=1x", "--format=json", "--out=run", "--trace=trace.json"}
			out := linkbisect(t, dir, append([]string{"run", project.Build}, flags...)...)
			p := readResult(t, out).Phase(culprit.Phase)
			first, decoy := p.Libraries[0], p.Library(project.Decoys[0].Library)
			isTraced := first.CauseBasis == result.Traced && first.CauseKind == cause.IR
			if first.Name != culprit.Library || !isTraced || decoy.Bytes <= first.Bytes {
				t.Errorf("the first library is %+v, and the decoy %+v", first, decoy)
			}
			// What is planted is a member of many functions, each of which takes only milliseconds.
			byMember := map[[2]string]float64{}
			for _, f := range p.Traced.Functions {
				byMember[[2]string{f.Library, f.Member}] += f.Seconds
			}
			planted := byMember[[2]string{culprit.Library, culprit.Member}]
			costliest := slices.Max(slices.Collect(maps.Values(byMember)))
			if planted < costliest || *first.TracedSeconds < 5**decoy.TracedSeconds {
				t.Fatalf("the members' functions take %v; the trace gives the culprit %g s, and the decoy %g s",
					byMember, *first.TracedSeconds, *decoy.TracedSeconds)
			}
			isCulprits := func(f result.Function) bool { return f.Library == culprit.Library }
			function := p.Traced.Functions[slices.IndexFunc(p.Traced.Functions, isCulprits)]
			var trace struct{ TraceEvents []struct{ Name string } }
			unmarshal(t, read(t, dir, "trace.json"), &trace)
			if !slices.Contains(trace.TraceEvents, struct{ Name string }{function.Name}) {
				t.Errorf("the trace for Perfetto lacks %s", function.Name)
			}
			why := linkbisect(t, dir, "why", "run", culprit.Library)
			if !bytes.Contains(why, []byte(function.Name)) {
				t.Errorf("why lacks %s:\n%s", function.Name, why)
			}
		})
	}
}

func TestTheFirstAnswerComesBeforeTheTrials(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := newProject(t, hold("*stubs.o*libd.a*")+slowHook)
	c := p.start(p.runArgs("--budget=6x")...)
	p.untilHeld(c)
	soFar := readResult(t, []byte(p.read("run/result.json")))
	isOnPage := strings.Contains(p.read("run/report.html"), "libd.a")
	if soFar.Complete || soFar.Phases[0].Library("libd.a") == nil || !isOnPage {
		t.Errorf("while the trials run, the result is %+v", soFar)
	}
	p.write("go", "")
	p.answerOf(c)
	said := c.stderr.String()
	if !strings.Contains(said, "First answer for the host link (modelled from sizes and counts): ") {
		t.Errorf("the progress was:\n%s", said)
	}
}
