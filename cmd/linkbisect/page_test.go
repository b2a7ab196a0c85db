package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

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

func pageOf(r *result.Result) func(io.Writer) error {
	return runForms(shown(&rundir.Saved{Result: r}, "out")).html
}

func TestThePageWorksInChromium(t *testing.T) {
	t.Parallel()
	page := openPage(t, 360, 740, pageOf(largeResult()))
	const firstRow = `$("#libraries tbody td").textContent`
	page.expect(`$("h1").textContent`, hostileName+" takes 32%")
	page.expect(`document.images.length === 0 && document.documentElement.scrollWidth <= innerWidth`, "true")
	page.expect(firstRow, hostileName)

	page.do(chromedp.Focus("#filter"), chromedp.KeyEvent("lib123"))
	page.expect(`$("#shown").textContent`, "10 of 10")
	page.do(chromedp.Focus("#libraries th:nth-child(9) button"), chromedp.KeyEvent(kb.Enter))
	page.expect(firstRow, "lib1239.a")

	page.follow(`$(".bars a").click()`)
	page.expect(`$("#account h1").textContent + document.images.length`, hostileName+"0")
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
	return &result.Result{Target: "app", Phases: []result.Phase{device, host}}
}

func TestTheFirstScreenHasTheAnswer(t *testing.T) {
	t.Parallel()
	for _, screen := range [][2]int64{{1280, 800}, {390, 844}} {
		page := openPage(t, screen[0], screen[1], pageOf(twoPhases()))
		const firstScreen = `$$("h1, #try, #top tbody tr")
			.filter((e) => e.getBoundingClientRect().bottom < innerHeight)
			.map((e) => e.innerText).join("|").replace(/\s+/g, " ")`
		page.expect(firstScreen,
			"libcore.a is the one to change", "Try first, in libcore.a: Compile it without",
			"|libcore.a 45.0s", "45.0s ±8.06s", "|libgpu.a 15.0s")
		page.expect(`$$("section").map((e) => e.id)`, "host,device")
	}
}

func TestEachLibraryHasAViewWithAnAddress(t *testing.T) {
	t.Parallel()
	page := openPage(t, 1280, 800, pageOf(twoPhases()))
	for _, way := range []string{
		"#host .bars .track",
		"#host article p",
		"#libraries tbody td:nth-child(3)",
		"#top tbody td:nth-child(2)",
	} {
		page.value(`$("` + way + `").scrollIntoView()`)
		left := page.value("scrollY")
		page.follow(`$("` + way + `").click()`)
		page.expect(`location.hash + " " + $("main").innerText`,
			"#library=libcore.a", "Host link: 40.0s", "Device link: 5.00s", "many sections",
			"20.0s\t±4.00s", "part0_of_libcore.a.o", "linkbisect why out libcore.a",
			"linkbisect whatif out/capture.json --only --without=libcore.a")
		page.follow(`history.back()`)
		page.expect(`[$("#overview").hidden, $("#library").hidden, scrollY] + "."`, "false,true,"+left+".")
	}
	page.do(chromedp.Navigate("about:blank"), chromedp.Navigate(page.url+"#library=libgpu.a"))
	page.expect(`$("main").innerText`, "Device link: 15.0s")
	page.follow(`location.hash = "library=constructor"`)
	page.expect(`$("main").innerText`, "no library constructor")
}

func TestTheBarsAndTheFilterMissNothing(t *testing.T) {
	t.Parallel()
	page := openPage(t, 1280, 800, pageOf(twoPhases()))
	page.expect(`$("#host .bars .others").innerText`, "57 others", "30.0s")
	page.follow(`$("#host .bars .others").click()`)
	page.expect(`location.hash + $("#phase").value`, "#allhost")
	page.do(chromedp.Focus("#filter"), chromedp.KeyEvent("  PART11_of_libsmall56 "))
	page.expect(`$("#shown").textContent + $("#libraries tbody").innerText`, "1 of 1", "has part11_of_libsmall56.a.o")
}

// shownText is the part of an element's text that no edge cuts off.
const shownText = `((e) => {
	const text = document.createTreeWalker(e, NodeFilter.SHOW_TEXT).nextNode();
	const box = e.getBoundingClientRect(), range = new Range();
	return !text ? "" : [...text.data].filter((_, i) => {
		range.setStart(text, i), range.setEnd(text, i + 1);
		const letter = range.getBoundingClientRect();
		return letter.right <= Math.min(box.right, innerWidth) + 1 && letter.left >= -1 && letter.top < box.bottom;
	}).join("");
})`

func TestLongNamesCanBeToldApartOnAnyScreen(t *testing.T) {
	t.Parallel()
	for _, width := range []int64{1280, 390} {
		page := openPage(t, width, 800, pageOf(twoPhases()))
		page.expect(`$$("#host .bars .name").map(`+shownText+`)`, fp16Name, int8Name)
		page.expect(`$$("#tiles button").map(`+shownText+`)`, "fp16", "int8")
		if width > 600 {
			continue
		}
		page.value(`$("#tiles .culprit").click()`)
		page.expect(`$$("#tiles button").map(`+shownText+`)`, "part0_of_libcore.a.o", "part11_of_libcore.a.o")
		page.expect(`parseFloat(getComputedStyle($(".chart text")).fontSize) * $(".chart text").getScreenCTM().a >= 12`,
			"true")
		page.expect(`($("#libraries").parentNode.scrollLeft = 9999, $("#libraries").parentNode.scrollLeft > 100)`,
			"true")
		page.expect(shownText+`($("#libraries tbody td"))`, "libcore.a")
	}
}

func TestATreemapOfThousandsCanBeCrossed(t *testing.T) {
	t.Parallel()
	page := openPage(t, 1280, 800, pageOf(largeResult()))
	page.do(chromedp.Focus("#tiles button"), chromedp.KeyEvent(kb.Tab))
	page.expect(`$("#map").contains(document.activeElement)`, "false")

	page.do(chromedp.Focus("#tiles .culprit"), chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.ArrowRight))
	page.expect(`document.activeElement.title + $("#trail a").hash`, "second.o", "#library=")
	page.do(chromedp.KeyEvent(kb.Escape))
	page.expect(`$("#tiles").textContent`, "3,988 others")
	page.value(`$$("#tiles button").find((e) => e.title.includes("others")).click()`)
	page.expect(`$$("#tiles button").length`, "3988")
}

func TestAWholeBuildsPageSetsLibrariesAgainstLinks(t *testing.T) {
	t.Parallel()
	seconds := bisect.Estimate{Value: 2, Low: 1, High: 3}
	w := &result.Whole{
		Seconds: seconds, LeftOut: []result.LeftOut{{Target: hostileName, Reason: hostileName + "\n" + hostileName}},
	}
	for i := range 30 {
		name := fmt.Sprint(hostileName, i)
		w.Libraries = append(w.Libraries, result.WholeLibrary{
			Name:     name,
			Seconds:  seconds,
			Fraction: seconds,
			Basis:    result.Measured,
		})
		w.Links = append(w.Links, result.WholeLink{
			Target: name, Seconds: seconds, Libraries: map[string]float64{name: 1.5},
		})
	}
	page := openPage(t, 360, 740, wholeForms(w, "").html)
	page.expect(`document.images.length === 0 && document.documentElement.scrollWidth <= innerWidth`, "true")
	page.expect(`$("#matrix thead th:nth-child(4)").textContent + "."`, hostileName+"1.")
	// The second link's row follows that of the sums and the first link's, and has its share under the second library.
	page.expect(`$$("#matrix tbody tr:nth-child(3) > *").slice(0, 5).map((cell) => cell.textContent).join("|") + "."`,
		hostileName+"1|2.00s||1.50s|.")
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
		err := runForms(shown(&rundir.Saved{Result: r}, "")).write(&out, c.format)
		if err != nil || !strings.Contains(out.String(), c.want) {
			t.Errorf("%q in %s (%v): want %s in\n%s", c.name, c.format, err, c.want, &out)
		}
	}
	var page strings.Builder
	d := &report.Document{}
	d.Table("l", "name").Row(hostileName)
	err := d.Page(&page)
	if err != nil || !strings.Contains(page.String(), "&lt;img") || strings.Contains(page.String(), "<img") {
		t.Errorf("a name is markup in a page (%v)", err)
	}
}
