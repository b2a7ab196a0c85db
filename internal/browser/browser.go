// Package browser drives Chromium and Firefox for tests, through WebDriver.
package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
)

// An Engine is a browser, with the program that drives it.
type Engine struct {
	Name, driver string
	// options is the key of the browser's settings, and args its flags.
	options          string
	args, driverArgs []string
}

// Engines lists the browsers in which pages are tested.
func Engines() []Engine {
	chromium := []string{
		"--headless", "--disable-gpu", "--disable-quic",
		"--disable-background-networking", "--disable-component-update",
	}
	if os.Geteuid() == 0 {
		chromium = append(chromium, "--no-sandbox")
	}
	return []Engine{
		{"chromium", "chromedriver", "goog:chromeOptions", chromium, nil},
		{"firefox", "geckodriver", "moz:firefoxOptions", []string{"-headless"}, []string{"--websocket-port=0"}},
	}
}

// A Session is one window of a browser.
type Session struct{ url string }

// Start opens a browser, which ends with the test.
func (e Engine) Start(t testing.TB) Session {
	t.Helper()
	testenv.Need(t, e.Name, e.driver)
	type settings struct {
		Args []string `json:"args"`
	}
	always := map[string]settings{e.options: {e.args}}
	request := map[string]map[string]map[string]settings{"capabilities": {"alwaysMatch": always}}
	driver := Session{"http://127.0.0.1:" + e.startDriver(t)}
	started := call[struct{ SessionID string }](t, driver, http.MethodPost, "/session", request)
	s := Session{driver.url + "/session/" + started.SessionID}
	t.Cleanup(func() { call[json.RawMessage](t, s, http.MethodDelete, "", struct{}{}) })
	post(t, s, "/window/rect", map[string]int{"width": 1400, "height": 1100})
	return s
}

// startDriver returns the port, which the driver chooses and tells. Either listens on loopback only.
func (e Engine) startDriver(t testing.TB) string {
	t.Helper()
	driver := exec.Command(e.driver, append(e.driverArgs, "--port=0")...)
	out, err := driver.StdoutPipe()
	if err == nil {
		err = driver.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = driver.Process.Kill()
		_ = driver.Wait()
	})
	listening := regexp.MustCompile(`(?:successfully on port |Listening on 127\.0\.0\.1:)(\d+)`)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return found[1]
		}
	}
	t.Fatalf("%s has told no port", e.driver)
	return ""
}

func call[Answer, Request any](t testing.TB, s Session, method, path string, request Request) Answer {
	t.Helper()
	var answer struct{ Value Answer }
	data, err := exchange(method, s.url+path, request)
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	if err != nil {
		t.Fatalf("%s %.300v: %v", path, request, err)
	}
	return answer.Value
}

func exchange[Request any](method, url string, request Request) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	asked, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(asked)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%.400s", data)
	}
	return data, err
}

func post[Request any](t testing.TB, s Session, path string, request Request) {
	t.Helper()
	call[json.RawMessage](t, s, http.MethodPost, path, request)
}
