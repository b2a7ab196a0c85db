package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// Results that no link has made, for the tests of what is shown.

const hostileName = `</script><img src="http://127.0.0.1:1/x" onerror="document.title='run'">.a`

func around(x float64) bisect.Estimate { return bisect.Estimate{Value: x, Low: 0.8 * x, High: 1.2 * x} }

func largeResult() *result.Result {
	p := result.Phase{Phase: "host", Seconds: around(500), Fixed: around(20)}
	for i := range 4000 {
		l := result.Library{
			Name:    fmt.Sprintf("lib%04d.a", i),
			Seconds: around(0.1 - float64(i)/1e5),
			Bytes:   int64(i),
			Basis:   result.Modelled,
		}
		if i == 0 {
			l.Name, l.Seconds, l.Culprit, l.Cause = hostileName, around(160), true, hostileName
		}
		l.Members = []result.Member{
			{Name: "first.o", Seconds: l.Seconds.Times(0.7)}, {Name: "second.o", Seconds: l.Seconds.Times(0.3)},
		}
		p.Libraries = append(p.Libraries, l)
	}
	return &result.Result{Target: hostileName, Warnings: []string{hostileName}, Phases: []result.Phase{p}}
}

const (
	longName = "libacme_perception_inference_engine_runtime_kernels_"
	fp16Name = longName + "fp16.a"
	int8Name = longName + "int8.a"
)

// twoPhases has a quick device link before a slow host link, a third of which is in 57 small libraries.
func twoPhases() *result.Result {
	library := func(name string, seconds float64) result.Library {
		l := result.Library{
			Name:    name,
			Seconds: around(seconds),
			Saving:  around(seconds),
			Basis:   result.Measured,
			Cause:   "many sections",
		}
		for i := range 12 {
			l.Members = append(l.Members, result.Member{
				Name: fmt.Sprintf("part%d_of_%s.o", i, name), Seconds: around(seconds / float64(int(2)<<i)),
			})
		}
		return l
	}
	device := result.Phase{
		Phase:     "device",
		Seconds:   around(20),
		Libraries: []result.Library{library("libgpu.a", 15), library("libcore.a", 5)},
	}
	host := result.Phase{
		Phase:     "host",
		Seconds:   around(90),
		Others:    around(50),
		Libraries: []result.Library{library("libcore.a", 40)},
	}
	host.Libraries[0].Culprit, host.Libraries[0].Advice = true, &result.Advice{
		Change: "Compile it without -ffunction-sections.",
	}
	for i, name := range []string{fp16Name, int8Name, "a", "b", "c", "d", "e", "f", "g"} {
		host.Libraries = append(host.Libraries, library(name, []float64{3, 3, 2}[min(i, 2)]))
	}
	for i := range 57 {
		host.Libraries = append(host.Libraries, library(fmt.Sprintf("libsmall%d.a", i), 30.0/57))
	}
	return &result.Result{Target: "app", Complete: true, Phases: []result.Phase{device, host}}
}

var somewhere = report.Place{Dir: "/out", Source: rundir.Source{Flags: []string{"/build"}}}

func shownOf(r *result.Result) report.Shown { return shown(&rundir.Saved{Result: r}, somewhere) }

func inFormat(t testing.TB, findings forms, format string) string {
	t.Helper()
	var out strings.Builder
	if err := findings.write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	r := largeResult()
	r.Target, r.Warnings, r.Phases[0].Libraries = "app", nil, r.Phases[0].Libraries[:1]
	for _, c := range []struct{ format, name, want string }{
		{"text", "a\x1b[2Jb\nc\u202e", `a\x1b[2Jb\nc\u202e`},
		{"markdown", "a|<b>*c*[d](e)", `| a\|\<b\>\*c\*\[d\](e) \* |`},
		{"markdown", "@team//x:y", "| ` @team//x:y ` "},
		{"csv", "=cmd|'/c calc'!A1", `host,'=cmd|'/c calc'!A1,`},
		{"csv", "a,\"b\"", `host,"a,""b""",`},
		{firstScreen, "a\x1b[2Jb\nc\u202e", `a\x1b[2Jb\nc\u202e`},
		{"html", "<img>", "&lt;img&gt;"},
	} {
		r.Phases[0].Libraries[0].Name = c.name
		out := inFormat(t, runForms(shownOf(r)), c.format)
		if !strings.Contains(out, c.want) || (c.format == "html" && strings.Contains(out, "<img")) {
			t.Errorf("%q in %s: want %s in\n%s", c.name, c.format, c.want, out)
		}
	}
}
