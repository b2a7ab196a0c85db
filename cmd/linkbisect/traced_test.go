package main

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/cause"
)

func TestOneLinkTellsCompiledCodeFromALargerDecoy(t *testing.T) {
	for scenario, tool := range map[string]string{"decoy-device-lto": "nvcc", "decoy-full-lto": "clang"} {
		t.Run(scenario, func(t *testing.T) {
			need(t, tool)
			project, dir := generate(t, fixtures.Spec{Scenario: scenario, Archives: 8, Seed: 1}), t.TempDir()
			culprit := project.Culprits[0]
			p := readResult(t, run(t, dir, "linkbisect", "run", project.Build, "--budget=1x", "--format=json", "--out=run", "--trace=trace.json")).Phase(culprit.Phase)
			first, decoy := p.Libraries[0], p.Library(project.Decoys[0].Library)
			if first.Name != culprit.Library || first.CauseBasis != result.Traced || first.CauseKind != cause.IR || decoy.Bytes <= first.Bytes {
				t.Errorf("the first library is %+v, and the decoy %+v", first, decoy)
			}
			function := p.Traced.Functions[0]
			if function.Library != culprit.Library || function.Member != culprit.Member || *first.TracedSeconds < 5**decoy.TracedSeconds {
				t.Errorf("the costliest function is %+v; the trace gives its library %g s, and the decoy %g s", function, *first.TracedSeconds, *decoy.TracedSeconds)
			}
			var trace struct{ TraceEvents []struct{ Name string } }
			unmarshal(t, read(t, dir, "trace.json"), &trace)
			if !slices.Contains(trace.TraceEvents, struct{ Name string }{function.Name}) {
				t.Errorf("the trace for Perfetto lacks %s", function.Name)
			}
			if why := run(t, dir, "linkbisect", "why", "run", culprit.Library); !bytes.Contains(why, []byte(function.Name)) {
				t.Errorf("why lacks %s:\n%s", function.Name, why)
			}
		})
	}
}

func TestTheFirstAnswerComesBeforeTheTrials(t *testing.T) {
	t.Parallel()
	p := newProject(t, hold("*stubs.o*libd.a*")+slowHook)
	c := p.start(p.runArgs("--budget=6x")...)
	p.untilHeld(c)
	soFar := readResult(t, []byte(p.read("run/result.json")))
	if soFar.Complete || soFar.Phases[0].Library("libd.a") == nil || !strings.Contains(p.read("run/report.html"), "libd.a") {
		t.Errorf("while the trials run, the result is %+v", soFar)
	}
	p.write("go", "")
	p.answerOf(c)
	if said := c.stderr.String(); !strings.Contains(said, "First answer for the host link (a guess from sizes and counts): ") {
		t.Errorf("the progress was:\n%s", said)
	}
}
