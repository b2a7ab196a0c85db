package main

import (
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/browser"
	"github.com/linkbisect/linkbisect/internal/fix"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// The widths of a laptop and of a phone, and the height of either.
const laptop, phone, screenHeight = 1280, 390, 800

// TestPages starts each browser once, since that takes longer than most of these.
func TestPages(t *testing.T) {
	t.Parallel()
	for _, engine := range browser.Engines() {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			session := engine.Start(t)
			for name, test := range map[string]func(*testing.T, browser.Session){
				"first screen": testFirstScreen, "library": testLibraryView, "members": testMembers,
				"treemap": testTreemap, "thousands": testThousands, "long names": testLongNames,
				"charts": testChartsOnAPhone, "commands": testCommands, "print": testPrint,
				"whole build": testWholeBuild, "grid": testGrid, "fix": testFixPage,
			} {
				t.Run(name, func(t *testing.T) { test(t, session) })
			}
		})
	}
}

func openRun(t *testing.T, s browser.Session, r *result.Result, width int) browser.Page {
	t.Helper()
	return s.Open(t, inFormat(t, runForms(shownOf(r)), "html"), "", width, screenHeight)
}

const (
	title    = `$("h1").textContent`
	viewText = `$("h1").parentNode.innerText`
	// isPlain says that no name has become markup, and that the page needs no scrolling sideways.
	isPlain = `document.images.length === 0 && document.documentElement.scrollWidth <= innerWidth`
)

func testFirstScreen(t *testing.T, s browser.Session) {
	for _, width := range []int{laptop, phone} {
		page := openRun(t, s, twoPhases(), width)
		page.Expect(`$$("h1, .field, tbody tr").filter(inSight).map((e) => e.innerText).join("|")`,
			"app takes 1m50s", "|libcore.a 41%", "|libgpu.a 14%", "For libcore.a: Compile it without",
			"linkbisect fix /build --out /out")
		page.Expect(`$$("[data-part]").map((e) => e.dataset.part)`, "Host link,Device link")
		page.Expect(isPlain, "true")
	}
}

func testLibraryView(t *testing.T, s browser.Session) {
	page := openRun(t, s, twoPhases(), laptop)
	for _, way := range []string{`$("td.number")`, `$(".field a")`, `$("tr.host .track")`, `$(".listing td.number")`} {
		page.Value(way + `.scrollIntoView({block: "center"})`)
		left := page.Value("scrollY")
		page.Follow(way)
		page.Expect(`location.hash + " " + `+viewText,
			"#library=libcore.a", "Host link: 40.0s", "Device link: 5.00s", "many sections",
			"part0_of_libcore.a.o 22.5s",
			"linkbisect why /out libcore.a", "linkbisect whatif /build --only --without=libcore.a")
		page.Back()
		page.Expect(title+`+ scrollY + "."`, "app takes", "."+left+".")
	}
	page.Follow(`named("a", "others")`)
	page.Expect(`inSight($(".controls"))`, "true")
	page = s.Open(t, inFormat(t, runForms(shownOf(twoPhases())), "html"), "#library=libgpu.a", laptop, screenHeight)
	page.Expect(viewText, "Device link: 15.0s")
	page.Follow(`$(".back a")`)
	page.Expect(title, "app takes")
	page.Move(func() { page.Value(`location.hash = "library=constructor"`) })
	page.Expect(title, "no library constructor")
}

func testMembers(t *testing.T, s browser.Session) {
	run := shownOf(twoPhases())
	for i := range 110 {
		run.Libraries[0].Members = append(run.Libraries[0].Members, fmt.Sprintf("cheap%d.o", i))
	}
	page := s.Open(t, inFormat(t, runForms(run), "html"), "", phone, screenHeight)
	page.Type(`$(".controls input")`, "  CHEAP109 ")
	page.Expect(`$(".shown").textContent + $(".listing").innerText`, "1 of 1", "libgpu.a has cheap109.o")
	page.Follow(`$(".listing tr:not([hidden]) a")`)
	page.Expect(title+`+ inSight(named(".listing td", "cheap109.o"))`, "libgpu.a takes", "true")
	page.Back()
	page.Expect(`$(".shown").textContent`, "1 of 1")

	page = s.Open(t, inFormat(t, runForms(run), "html"), "#library=libgpu.a", laptop, screenHeight)
	page.Click(`$(".more")`)
	page.Click(`$(".more")`)
	page.Expect(`$(".shown").textContent + $(".listing").innerText`, "122 of 122", "part0_of_libgpu.a.o", "cheap109.o")
}

func testTreemap(t *testing.T, s browser.Session) {
	for _, width := range []int{laptop, phone} {
		page := openRun(t, s, twoPhases(), width)
		page.Follow(`named(".treemap a", "libgpu.a")`)
		page.Expect(`$$(".treemap div a").filter(inSight).map((e) => e.title)`, "part0_of_libgpu", "part11_of_libgpu")
		page.Follow(`named(".treemap a", "part0")`)
		page.Expect(title+`+ $(".shown").textContent`, "libgpu.a takes", "1 of 1")
		page.Back()
		page.Expect(`$(".trail").textContent`, "libgpu.a: open its view")
		page.Back()
		page.Expect(`$(".trail").textContent + "." + inSight(named(".treemap a", "libgpu.a"))`, "whole link.true")
	}
}

func testThousands(t *testing.T, s browser.Session) {
	page := openRun(t, s, largeResult(), laptop)
	const firstRow = `$(".listing tr:not([hidden]) td").textContent`
	page.Expect(title, hostileName+" takes")
	page.Expect(firstRow, hostileName)
	page.Type(`$(".controls input")`, "lib123")
	page.Expect(`$(".shown").textContent`, "10 of 10")
	page.Type(`named(".listing th button", "on disk")`, browser.Enter)
	page.Expect(firstRow, "lib1239.a")

	page.Type(`$(".tiles a")`, browser.Tab)
	page.Expect(`$(".tiles").contains(document.activeElement)`, "false")
	page.Move(func() { page.Type(`$(".tiles .culprit")`, browser.Enter) })
	page.Type(`document.activeElement`, browser.Right)
	page.Expect(`document.activeElement.title`, "second.o")
	page.Move(func() { page.Type(`document.activeElement`, browser.Escape) })
	page.Follow(`named(".tiles a", "3,988 others")`)
	page.Expect(`$$(".tiles a").length`, "3988")

	page.Follow(`$("tbody a")`)
	page.Expect(title, hostileName+" takes 32%")
	page.Expect(isPlain, "true")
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

func testLongNames(t *testing.T, s browser.Session) {
	for _, width := range []int{laptop, phone} {
		page := openRun(t, s, twoPhases(), width)
		page.Expect(`$$("tr.host td:first-child").map(`+shownText+`)`, fp16Name, int8Name)
		page.Expect(`$$(".treemap div a").map(`+shownText+`)`, "fp16", "int8")
		page.Value(`$(".listing").scrollLeft = 9999`)
		page.Expect(shownText+`($(".listing td"))`, "libcore.a")
	}
}

func testChartsOnAPhone(t *testing.T, s browser.Session) {
	// A label is whole if it lies within its figure, has its size, and touches no other.
	const unreadable = `$$(".chart text, figcaption").filter((e) => {
		const box = e.getBoundingClientRect(), figure = e.closest("figure"), edge = figure.getBoundingClientRect();
		const touches = [...figure.querySelectorAll("text")].some((other) => {
			const b = other.getBoundingClientRect();
			return other !== e && b.left < box.right && box.left < b.right &&
				b.top < box.bottom - 2 && box.top < b.bottom - 2;
		});
		return box.left < edge.left || box.right > Math.min(edge.right, innerWidth) || box.height < 12 || touches;
	}).map((e) => e.textContent)`
	for command, labels := range map[string][]string{
		"report " + lastRelease + "/runs/week-1": {"600ms", "100%"},
		"history " + lastRelease + "/runs":       {"600ms", "2026-12-31", "Red is a regression"},
	} {
		page := s.Open(t, printed(t, append(strings.Fields(command), "--format=html")...), "", phone, screenHeight)
		page.Expect(`$$("figure").map((e) => e.textContent)`, labels...)
		if cut := page.Value(unreadable); cut != "" {
			t.Errorf("%s: these labels cannot be read: %s", command, cut)
		}
		page.Expect(isPlain, "true")
	}
}

func testCommands(t *testing.T, s browser.Session) {
	page := openRun(t, s, twoPhases(), laptop)
	page.Type(`$(".field a")`, browser.Tab)
	page.Expect(`document.activeElement.textContent`, "linkbisect fix /build")
	page.Type(`document.activeElement`, browser.Tab)
	page.Type(`document.activeElement`, browser.Enter)
	page.Expect(`$(".copy").textContent`, "Copied")
	page.Type(`$(".controls input")`, browser.Paste)
	page.Expect(`$(".controls input").value`, "linkbisect fix /build --out /out")
}

func testPrint(t *testing.T, s browser.Session) {
	testenv.Need(t, "pdftotext", "pdftoppm")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"page.pdf": string(openRun(t, s, twoPhases(), laptop).Print())})
	pages := strings.Split(testenv.Sh(t, dir, "pdftotext page.pdf -"), "\f")
	text := strings.Join(strings.Fields(strings.Join(pages, " ")), " ")
	for _, want := range []string{"libsmall0.a", "libsmall56.a", "For libcore.a, not tried: Compile it without"} {
		if !strings.Contains(text, want) {
			t.Errorf("the print lacks %q", want)
		}
	}
	if causes := strings.Count(text, "guess: many sections"); causes < 68 {
		t.Errorf("the print has the last column of %d libraries of 68", causes)
	}
	for i, page := range pages {
		// A culprit's bar is on the first page, and its tile is far larger.
		least := 0
		if strings.Contains(page, "host link: 1m30s") {
			least = 5000
		} else if i == 0 {
			least = 100
		}
		if least > 0 && culpritPixels(t, dir, i+1) < least {
			t.Errorf("page %d has no bars or tiles", i+1)
		}
	}
	if !strings.Contains(text, "host link: 1m30s") {
		t.Error("the print lacks the treemap")
	}
}

// culpritPixels counts those of one page of the PDF that lie inside an area of the host link's colour.
func culpritPixels(t *testing.T, dir string, page int) (count int) {
	t.Helper()
	testenv.Sh(t, dir, fmt.Sprintf("pdftoppm -png -r 60 -f %d -singlefile page.pdf image", page))
	file, err := os.Open(filepath.Join(dir, "image.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	image, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	for y := range image.Bounds().Dy() {
		for x := range image.Bounds().Dx() {
			if r, g, b, _ := image.At(x, y).RGBA(); r>>12 == 0x2 && g>>12 == 0x5 && b>>12 == 0xc {
				count++
			}
		}
	}
	return count
}

func testWholeBuild(t *testing.T, s browser.Session) {
	page := s.Open(t, printed(t, "report", lastRelease+"/whole", "--format=html"), "", laptop, screenHeight)
	page.Expect(`$$(".field").filter(inSight).map((e) => e.innerText)`, "Make libtables.a shared", "linkbisect fix")
	page.Follow(`named("td a", "tool")`)
	page.Expect(viewText, "tool takes 1.28s", "libtables.a", "It loads nothing of")
	page.Follow(`named("a", "its own run")`)
	page.Expect(viewText, "tool takes", "Treemap", "Host link")
	page.Follow(`named("td a", "libsolver.a")`)
	page.Expect(viewText, "libsolver.a takes", "relax<")
	page.Follow(`named(".back a", "the run of tool")`)
	page.Follow(`named(".back a", "the whole build")`)
	page.Expect(title, "The build's 5 links")
	for range 5 {
		page.Back()
	}
	page.Expect(title+`+ "." + location.hash + "."`, "The build's 5 links", "...")

	page.Follow(`named("td a", "open it")`)
	page.Expect(viewText, "tool takes", "Treemap")
	page.Back()

	page.Type(`$$(".controls input")[1]`, "legacy")
	page.Follow(`named(".listing tr:not([hidden]) a", "liblegacy.a")`)
	page.Expect(viewText, "No link loads anything of liblegacy.a", "test_c")
	page.Back()
	page.Follow(`named(".matrix th a", "libtables.a")`)
	page.Follow(`named("a", "Open it in the run of")`)
	page.Expect(viewText, "libtables.a takes", "90,007 sections")
}

func testGrid(t *testing.T, s browser.Session) {
	seconds := around(200)
	w := &result.Whole{Seconds: seconds, LeftOut: []result.LeftOut{{Target: hostileName, Reason: "a\n" + hostileName}}}
	shares := map[string]float64{}
	for i := range 30 {
		name := fmt.Sprint(hostileName, i)
		shares[name] = float64(i + 1)
		w.Libraries = append(w.Libraries, result.WholeLibrary{Name: name, Seconds: seconds, Fraction: around(0.03)})
		w.Links = append(w.Links, result.WholeLink{Target: name, Seconds: seconds, Libraries: shares})
	}
	for _, width := range []int{laptop, phone} {
		page := s.Open(t, inFormat(t, wholeForms(report.ShownWhole{Whole: w}), "html"), "", width, screenHeight)
		page.Expect(isPlain, "true")
		page.Value(`$(".matrix").scrollIntoView()`)
		page.Expect(`inSight(named(".matrix th", "all else"))`, "true")
		page.Expect(`$$(".matrix th")[3].textContent + "|" + $$(".matrix td")[3].textContent`, hostileName+"1|2.00s")
		page.Expect(`$(".matrix td:last-child").textContent`, "2m02s")
	}
}

func testFixPage(t *testing.T, s browser.Session) {
	found := &fix.Findings{
		Target: "app", Complete: true, Patch: new("fix.patch"), Sources: "/src",
		Diff:   "+link_with(" + hostileName + ")\n",
		Relink: fix.BeforeAfter{Before: around(40), After: around(10)},
		Changes: []fix.Change{
			{Text: "link with lld", Price: "none", Outcome: fix.Kept, Saves: new(around(30))},
			{Text: "split DWARF", Price: "packaging", Outcome: fix.Offered, Saves: new(around(3))},
			{Text: "link with mold", Outcome: fix.Rejected, Reason: "constructors run in another order"},
		},
		Checks: []fix.Check{{Name: "exports", Passed: true, Detail: "14 exports"}},
	}
	document := report.Fix(found, report.FixPlaces{Patch: "/fix.patch"})
	page := s.Open(t, inFormat(t, forms{html: document.Page}, "html"), "", phone, screenHeight)
	page.Expect(viewText,
		"before 40.0s ±8.00s after 10.0s", "link with lld 30.0s ±6.00s none", "3.00s ±600ms packaging",
		"exports passed 14 exports", "another order", "patch -p1 -d /src -i /fix.patch", "+link_with("+hostileName)
	page.Expect(`Math.round($(".pair .rest .fill").offsetWidth / $(".pair .culprit .fill").offsetWidth)`, "4")
	page.Expect(isPlain, "true")
}

// BenchmarkPages times, inside each browser, opening a page and each letter that is typed into its filter, until the
// next frame is laid out.
func BenchmarkPages(b *testing.B) {
	const opening = `performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd`
	const slowestLetter = `Math.max(...["l", "li", "lib", "lib1", "lib12", "second", "nothing", ""].map((text) => {
		const began = performance.now(), filter = $(".controls input");
		filter.value = text, filter.dispatchEvent(new Event("input")), document.body.offsetHeight;
		return performance.now() - began;
	}))`
	for _, engine := range browser.Engines() {
		session := engine.Start(b)
		for _, libraries := range []int{40, 4000} {
			r := largeResult()
			r.Phases[0].Libraries = r.Phases[0].Libraries[:libraries]
			b.Run(fmt.Sprint(engine.Name, "/", libraries), func(b *testing.B) {
				page := session.Open(b, inFormat(b, runForms(shownOf(r)), "html"), "", laptop, screenHeight)
				for unit, script := range map[string]string{"ms-to-open": opening, "ms-a-letter": slowestLetter} {
					took, err := strconv.ParseFloat(page.Value(script), 64)
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(took, unit)
				}
			})
		}
	}
}
