package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/internal/testenv"
)

// The keys that have no letter.
const (
	Tab    = "\ue004"
	Enter  = "\ue007"
	Escape = "\ue00c"
	Right  = "\ue014"
	// Paste holds Control down for a V.
	Paste = "\ue009v\ue000"
)

// A Page is an open HTML file. The test fails if that asks for anything else, or if its script throws.
type Page struct {
	testing.TB
	session Session
	// Path is the file's.
	Path string
}

// watcher goes first in the page.
const watcher = `<script>window.trouble = [];
addEventListener("error", (e) => trouble.push(e.message));
addEventListener("securitypolicyviolation", (e) => trouble.push("request for " + e.blockedURI));</script>`

// Open shows a page on a screen of some size. That is a frame, since no window can be as narrow as a phone.
func (s Session) Open(t testing.TB, html, address string, width, height int) Page {
	t.Helper()
	const frame = `<body style="margin:0"><iframe src="page.html%s" width=%d height=%d style="border:0"></iframe>`
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"page.html":   strings.Replace(html, "<head>", "<head>"+watcher, 1),
		"screen.html": fmt.Sprintf(frame, address, width, height),
	})
	post(t, s, "/url", map[string]string{"url": "file://" + filepath.Join(dir, "screen.html")})
	post(t, s, "/frame", map[string]int{"id": 0})
	p := Page{t, s, filepath.Join(dir, "page.html")}
	t.Cleanup(func() {
		if trouble := p.Value("trouble"); trouble != "" {
			t.Errorf("the page did more than show itself: %s", trouble)
		}
	})
	return p
}

// helpers look only at the view that is shown: $ for the first element that matches, $$ for all, and named for the
// first with some text. inSight says whether all of an element is on the screen.
const helpers = `const $$ = (s) => [...document.querySelectorAll(":is(main:not([hidden])) :is(" + s + ")")];
const $ = (s) => $$(s)[0], named = (s, text) => $$(s).find((e) => e.textContent.includes(text));
const inSight = (e) => {
	const box = e.getBoundingClientRect();
	return box.height > 0 && box.top >= -1 && box.left >= -1 && box.bottom <= innerHeight + 1 &&
		box.right <= innerWidth + 1;
};`

func evaluate[Answer any](p Page, expression string) Answer {
	p.Helper()
	type script struct {
		Script string   `json:"script"`
		Args   []string `json:"args"`
	}
	request := script{helpers + "return " + expression, []string{}}
	return call[Answer](p.TB, p.session, http.MethodPost, "/execute/sync", request)
}

// Value evaluates some script, and gives its value as text with single spaces.
func (p Page) Value(expression string) string {
	p.Helper()
	return strings.Join(strings.Fields(evaluate[string](p, "String("+expression+")")), " ")
}

// Expect looks for each text in a value.
func (p Page) Expect(expression string, wanted ...string) {
	p.Helper()
	got := p.Value(expression)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			p.Errorf("%s is %.900q, want %q in it", expression, got, want)
		}
	}
}

// find gives the path of the element that some script finds.
func (p Page) find(expression string) string {
	p.Helper()
	for _, id := range evaluate[map[string]string](p, expression) {
		return "/element/" + id
	}
	p.Fatalf("%s finds nothing", expression)
	return ""
}

// Click clicks an element with the mouse.
func (p Page) Click(element string) {
	p.Helper()
	post(p.TB, p.session, p.find(element)+"/click", struct{}{})
}

// Type gives an element the focus, and presses some keys.
func (p Page) Type(element, keys string) {
	p.Helper()
	post(p.TB, p.session, p.find(element)+"/value", map[string]string{"text": keys})
}

// Move does something that changes the address, and waits until the page has seen that.
func (p Page) Move(action func()) {
	p.Helper()
	p.Value(`(window.moved = false, addEventListener("hashchange", () => window.moved = true, {once: true}))`)
	action()
	for deadline := time.Now().Add(time.Minute); p.Value("window.moved") != "true"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("that leads nowhere")
		}
	}
}

// Follow clicks an element that leads somewhere.
func (p Page) Follow(element string) {
	p.Helper()
	p.Move(func() { p.Click(element) })
}

// Back goes back in the browser's history.
func (p Page) Back() {
	p.Helper()
	p.Move(func() { p.Value("history.back()") })
}

// Print gives a PDF of the page on A4, with a browser's default of no backgrounds. It leaves the frame.
func (p Page) Print() []byte {
	p.Helper()
	post(p.TB, p.session, "/url", map[string]string{"url": "file://" + p.Path})
	a4 := json.RawMessage(`{"page": {"width": 21.0, "height": 29.7}, "background": false, "shrinkToFit": false}`)
	return call[[]byte](p.TB, p.session, http.MethodPost, "/print", a4)
}
