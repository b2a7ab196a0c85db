package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/linkbisect/linkbisect/internal/testenv"
)

func browser(t *testing.T) context.Context {
	t.Helper()
	testenv.Need(t, "chromium")
	path, _ := exec.LookPath("chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stop() })
	return ctx
}

// A tab has one page open. The test fails if that asks for anything else, or if its script complains.
type tab struct {
	*testing.T
	ctx context.Context
	url string
}

func openPage(t *testing.T, width, height int64, write func(io.Writer) error) tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := writeTo(path, write); err != nil {
		t.Fatal(err)
	}
	page := tab{t, browser(t), "file://" + path}
	page.do(chromedp.EmulateViewport(width, height))
	var mutex sync.Mutex
	var trouble []string
	err := chromedp.Listen(page.ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != page.url && !strings.HasPrefix(e.Request.URL, "data:") {
				trouble = append(trouble, "request for "+e.Request.URL)
			}
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
			trouble = append(trouble, fmt.Sprintf("%+v", e))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mutex.Lock()
		defer mutex.Unlock()
		if len(trouble) > 0 {
			t.Errorf("the page did more than show itself: %q", trouble)
		}
	})
	page.do(chromedp.Navigate(page.url))
	return page
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

// value may use $ for querySelector, and $$ for a list of all that match.
func (t tab) value(expression string) string {
	t.Helper()
	const helpers = `const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];`
	got, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("{"+helpers+"String("+expression+")}"))
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return got
}

func (t tab) expect(expression string, wanted ...string) {
	t.Helper()
	got := t.value(expression)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s is %.600q, want %q in it", expression, got, want)
		}
	}
}

// follow runs some script that changes the address, and waits until the page has seen that.
func (t tab) follow(action string) {
	t.Helper()
	const listen = `window.moved = false, addEventListener("hashchange", () => window.moved = true, {once: true})`
	t.value("(" + listen + ", " + action + ")")
	for deadline := time.Now().Add(time.Minute); t.value("window.moved") != "true"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s leads nowhere", action)
		}
	}
}
