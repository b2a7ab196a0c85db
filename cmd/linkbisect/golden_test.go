package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/golden"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

const (
	firstFormat = "testdata/saved/format-1"
	lastRelease = "testdata/saved/release-da27fe9"
)

// goldenExtensions gives each format that has golden files their extension.
var goldenExtensions = map[string]string{"text": ".txt", "markdown": ".md", "csv": ".csv", "json": ".json"}

// printed runs a command in this process, and returns its standard output.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if status := execute(append(args, "--quiet"), &out); status != exitDone {
		t.Fatalf("%v: exit status %d", args, status)
	}
	return out.String()
}

func expectGolden(t *testing.T, name, format, got string) {
	t.Helper()
	// Commands hold the checkout's path, on which it depends where they are folded.
	got = regexp.MustCompile(` \\\n +`).ReplaceAllString(got, " ")
	got = regexp.MustCompile(`/\S*/testdata/saved/`).ReplaceAllString(got, "/saved/")
	golden.Check(t, filepath.Join("testdata/golden", name+goldenExtensions[format]), got)
}

func TestGoldenReportsOfSavedRuns(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"run":           "report " + lastRelease + "/runs/week-1",
		"run-prior":     "report " + lastRelease + "/runs/week-2",
		"run-redacted":  "report " + lastRelease + "/runs/week-1 --redact --key " + t.TempDir() + "/key.json",
		"run-hip":       "report " + firstFormat + "/hip",
		"run-first":     "report " + firstFormat + "/runs/week-2",
		"all":           "report " + lastRelease + "/whole",
		"why-device":    "why " + lastRelease + "/runs/week-1 solver",
		"why-host":      "why " + lastRelease + "/runs/week-1 tables",
		"why-hip":       "why " + firstFormat + "/hip solver",
		"why-first":     "why " + firstFormat + "/runs/week-2 solver",
		"history":       "history " + lastRelease + "/runs",
		"history-first": "history " + firstFormat + "/runs",
		"phases":        "phases " + lastRelease + "/build.json",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, format := range []string{"text", "markdown", "csv"} {
				expectGolden(t, name, format, printed(t, append(strings.Fields(command), "--format", format)...))
			}
		})
	}
}

// A refit takes the saved trials through the sampler, the diagnosis and the advice.
func TestGoldenRefitsOfSavedRuns(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]string{
		"refit-run":   lastRelease + "/runs/week-1",
		"refit-prior": lastRelease + "/runs/week-2",
		"refit-hip":   firstFormat + "/hip",
		"refit-all":   lastRelease + "/whole",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectGolden(t, name, "text", printed(t, "report", dir, "--refit", "--details"))
		})
	}
}

func savedDocument[T any](t *testing.T, name string) *T {
	t.Helper()
	var document T
	unmarshal(t, read(t, lastRelease, name+".json"), &document)
	return &document
}

// These commands keep no run, so their forms are printed from the documents that they saved.
func TestGoldenReportsOfSavedDocuments(t *testing.T) {
	t.Parallel()
	for name, document := range map[string]forms{
		"whatif":    whatifForms(savedDocument[whatif.Findings](t, "whatif"), "linkbisect fix /src/app/build"),
		"size":      sizeForms(savedDocument[result.Size](t, "size")),
		"check":     checkForms(savedDocument[check.Findings](t, "check"), false),
		"check-all": checkForms(savedDocument[check.Findings](t, "check-all"), false),
	} {
		for format := range goldenExtensions {
			var out strings.Builder
			if err := document.write(&out, detailsFlag{Details: name == "size"}.form(format)); err != nil {
				t.Fatal(err)
			}
			if format == "json" {
				expectWhole(t, name, read(t, lastRelease, name+".json"), []byte(out.String()))
				continue
			}
			expectGolden(t, name, format, out.String())
		}
	}
}
