package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
)

const hostileName = `</script><img src="http://127.0.0.1:1/x" onerror="document.title='run'">.a`

func largeResult() *result.Result {
	around := func(x float64) bisect.Estimate { return bisect.Estimate{Value: x, Low: 0.8 * x, High: 1.2 * x} }
	p := result.Phase{Phase: "host", Seconds: around(500), Fixed: around(20)}
	for i := range 4000 {
		l := result.Library{Name: fmt.Sprintf("lib%04d.a", i), Seconds: around(0.1 - float64(i)/1e5), Bytes: int64(i), Basis: result.Modelled}
		if i == 0 {
			l.Name, l.Seconds, l.Culprit, l.Cause = hostileName, around(160), true, hostileName
		}
		l.Members = []result.Member{{Name: "first.o", Seconds: l.Seconds.Times(0.7)}, {Name: "second.o", Seconds: l.Seconds.Times(0.3)}}
		p.Libraries = append(p.Libraries, l)
	}
	return &result.Result{Target: hostileName, Warnings: []string{hostileName}, Phases: []result.Phase{p}}
}

func browser(t *testing.T) context.Context {
	t.Helper()
	need(t, "chromium")
	path, _ := exec.LookPath("chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stop() })
	return ctx
}

func TestThePageWorksInChromium(t *testing.T) {
	ctx, path := browser(t), filepath.Join(t.TempDir(), "report.html")
	if err := writeTo(path, runForms(shown(&rundir.Saved{Result: largeResult()}, "out")).html); err != nil {
		t.Fatal(err)
	}
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, steps...); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(expression, want string) {
		t.Helper()
		if got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")")); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s is %q (%v), want %q in it", expression, got, err, want)
		}
	}
	var mutex sync.Mutex
	var trouble []string
	do(chromedp.EmulateViewport(360, 740))
	err := chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != "file://"+path && !strings.HasPrefix(e.Request.URL, "data:") {
				trouble = append(trouble, "request for "+e.Request.URL)
			}
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
			trouble = append(trouble, fmt.Sprintf("%+v", e))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	do(chromedp.Navigate("file://" + path))

	const firstRow = `document.querySelector("#libraries tbody td").textContent`
	expect(`document.querySelector("h1").textContent`, hostileName+" takes 32%")
	expect(`document.images.length === 0 && document.documentElement.scrollWidth <= innerWidth`, "true")
	expect(firstRow, hostileName)

	do(chromedp.Focus("#filter"), chromedp.KeyEvent("lib123"))
	expect(`document.getElementById("shown").textContent`, "10 of 10")
	do(chromedp.Focus("#libraries th:nth-child(9) button"), chromedp.KeyEvent(kb.Enter))
	expect(firstRow, "lib1239.a")

	do(chromedp.Focus("#tiles .culprit"), chromedp.KeyEvent(kb.Enter))
	expect(`document.getElementById("tiles").textContent`, "first.o")
	do(chromedp.KeyEvent(kb.Escape))
	expect(`document.getElementById("tiles").textContent`, "others")

	mutex.Lock()
	defer mutex.Unlock()
	if len(trouble) > 0 {
		t.Errorf("the page did more than show itself: %q", trouble)
	}
}

func TestAWholeBuildsPageSetsLibrariesAgainstLinks(t *testing.T) {
	seconds := bisect.Estimate{Value: 2, Low: 1, High: 3}
	w := &result.Whole{Seconds: seconds, LeftOut: []result.LeftOut{{Target: hostileName, Reason: hostileName + "\n" + hostileName}}}
	for i := range 30 {
		name := fmt.Sprint(hostileName, i)
		w.Libraries = append(w.Libraries, result.WholeLibrary{Name: name, Seconds: seconds, Fraction: seconds, Basis: result.Measured})
		w.Links = append(w.Links, result.WholeLink{Target: name, Seconds: seconds, Libraries: map[string]float64{name: 1.5}})
	}
	ctx, path := browser(t), filepath.Join(t.TempDir(), "report.html")
	if err := writeTo(path, wholeForms(w, "").html); err != nil {
		t.Fatal(err)
	}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(360, 740), chromedp.Navigate("file://"+path)); err != nil {
		t.Fatal(err)
	}
	// The second link's row follows that of the sums and the first link's, and has its share under the second library.
	const row = `document.querySelector("#matrix tbody tr:nth-child(3)")`
	for expression, want := range map[string]string{
		`document.images.length === 0 && document.documentElement.scrollWidth <= innerWidth`: "true",
		`document.querySelector("#matrix thead th:nth-child(4)").textContent`:                hostileName + "1",
		`[...` + row + `.cells].slice(0, 5).map(cell => cell.textContent).join("|")`:         hostileName + "1|2.00s||1.50s|",
	} {
		if got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")")); err != nil || got != want {
			t.Errorf("%s is %q (%v), want %q", expression, got, err, want)
		}
	}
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
	} {
		r.Phases[0].Libraries[0].Name = c.name
		var out strings.Builder
		if err := runForms(shown(&rundir.Saved{Result: r}, "")).write(&out, c.format); err != nil || !strings.Contains(out.String(), c.want) {
			t.Errorf("%q in %s (%v): want %s in\n%s", c.name, c.format, err, c.want, &out)
		}
	}
	var page strings.Builder
	d := &report.Document{}
	d.Table("l", "name").Row(hostileName)
	if err := d.Page(&page); err != nil || !strings.Contains(page.String(), "&lt;img") || strings.Contains(page.String(), "<img") {
		t.Errorf("a name is markup in a page (%v)", err)
	}
}
