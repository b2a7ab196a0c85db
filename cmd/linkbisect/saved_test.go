package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// leaves lists each plain value of a JSON document by its path.
func leaves(data json.RawMessage, path string, into map[string]string) map[string]string {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case json.Unmarshal(data, &fields) == nil && fields != nil:
		for name, field := range fields {
			leaves(field, path+"."+name, into)
		}
	case json.Unmarshal(data, &items) == nil && items != nil:
		for i, item := range items {
			leaves(item, fmt.Sprintf("%s[%d]", path, i), into)
		}
	default:
		into[path] = string(bytes.TrimSpace(data))
		var text string
		if number, err := strconv.ParseFloat(into[path], 64); err == nil {
			into[path] = fmt.Sprintf("%.9g", number) // processors differ in the last digits of a derived figure
		} else if json.Unmarshal(data, &text) == nil {
			into[path] = text
		}
	}
	return into
}

// expectWhole checks that every value of a stored document is still there. More may be.
func expectWhole(t *testing.T, what string, stored, got []byte) {
	t.Helper()
	now := leaves(got, "", map[string]string{})
	for path, want := range leaves(stored, "", map[string]string{}) {
		if value, ok := now[path]; !ok || value != want {
			t.Errorf("%s: %s was %q, and is %q", what, path, want, value)
			return
		}
	}
}

var estimatePart = regexp.MustCompile(`("(?:value|low|high)": ?)[-\d.e]+`)

func withoutTimes(document []byte) []byte { return estimatePart.ReplaceAll(document, []byte("${1}0")) }

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func marshal[T any](t *testing.T, value T) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// A savedSet is a folder of testdata/saved. The README there says what each holds.
type savedSet struct {
	dir string
	// keyed is the run that has a redaction key.
	keyed string
}

var savedSets = []savedSet{
	{"testdata/saved/format-1", "hip"},
	{"testdata/saved/release-da27fe9", "runs/week-2"},
}

func TestSavedFilesOfEveryFormatOpenWhole(t *testing.T) {
	t.Parallel()
	formats, _ := filepath.Glob("testdata/saved/format-*")
	if len(formats) != rundir.Format {
		t.Fatalf("there are samples of %v, and the format is %d", formats, rundir.Format)
	}
	for _, set := range savedSets {
		dir := set.dir
		commands := map[string]string{
			"whole/result.json": "report whole --format=json",
			"why.json":          "why runs/week-2 solver --format=json",
			"phases.json":       "phases build.json --format=json",
		}
		for _, name := range []string{"runs/week-1", "runs/week-2", set.keyed} {
			commands[name+"/result.json"] = "report " + name + " --format=json"
			commands[name+"/capture.json"] = "capture " + name
		}
		for stored, command := range commands {
			expectWhole(t, command, read(t, dir, stored), linkbisect(t, dir, strings.Fields(command)...))
		}
		// A history's times are fitted when it is read, so only their places are held.
		history := linkbisect(t, dir, "history", "runs", "--format=json")
		expectWhole(t, "history", withoutTimes(read(t, dir, "history.json")), withoutTimes(history))
		saved, err := rundir.Dir(dir + "/runs/week-2").Load()
		if err != nil {
			t.Fatal(err)
		}
		expectWhole(t, "the survey", read(t, dir, "runs/week-2/survey.json"), marshal(t, saved.Survey))
		trials := bytes.ReplaceAll(bytes.TrimSpace(read(t, dir, "runs/week-2/trials.jsonl")), []byte("\n"), []byte(","))
		expectWhole(t, "the trials", fmt.Appendf(nil, "[%s]", trials), marshal(t, saved.Records))
		page := linkbisect(t, dir, "report", "runs/week-1", "--format=html")
		if !bytes.Contains(page, []byte("libsolver.a")) {
			t.Error("the page lacks the culprit")
		}
		p, err := policy.Read(dir + "/linkbisect.toml")
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(p.Time.Fraction, p.Peak.Amount, p.Output.Fraction,
			p.Device.Time.Amount, p.Host.Peak.Fraction, p.Waivers)
		if got != "0.05 2e+09 0.1 60 0.2 [{libfft.a needed for now 2030-01-31}]" {
			t.Errorf("the policy reads %s", got)
		}
	}
}

// A result is only derived. The plan, the surveys and the trials must open too, and give the same kind of answer again.
func TestSavedRunsOfEveryFormatRefitAndKeepTheirAliases(t *testing.T) {
	t.Parallel()
	for _, set := range savedSets {
		format, dir := set.dir, testenv.Copy(t, set.dir)
		for _, name := range []string{set.keyed, "whole"} {
			saved := read(t, format, name, "result.json")
			refitted := linkbisect(t, dir, "report", name, "--refit", "--format=json")
			stored := leaves(saved, "", map[string]string{})
			again := leaves(refitted, "", map[string]string{})
			for _, path := range []string{
				".spent.trials",
				".phases[0].spent.trials",
				".phases[0].phase",
				".phases[1].phase",
			} {
				if stored[path] != again[path] {
					t.Errorf("%s: %s was %q, and is %q", name, path, stored[path], again[path])
				}
			}
			if name == "whole" {
				expectSameLinks(t, saved, refitted)
			}
		}
		linkbisect(t, dir, "report", set.keyed, "--redact")
		key := set.keyed + "/redaction-key.json"
		expectWhole(t, "the key", read(t, format, key), read(t, dir, key))
	}
}

// expectSameLinks matches a whole build's links by target, since those of about equal time may come in any order.
func expectSameLinks(t *testing.T, stored, refitted []byte) {
	t.Helper()
	var before, after result.Whole
	unmarshal(t, stored, &before)
	unmarshal(t, refitted, &after)
	seconds := map[string]float64{}
	for _, link := range after.Links {
		seconds[link.Target] = link.Seconds.Value
	}
	if len(before.Links) == 0 || len(after.Links) != len(before.Links) {
		t.Errorf("there were %d links, and are %d", len(before.Links), len(after.Links))
	}
	for _, link := range before.Links {
		if !link.Seconds.Holds(seconds[link.Target]) {
			t.Errorf("%s took %+v, and now takes %g s", link.Target, link.Seconds, seconds[link.Target])
		}
	}
}

// commands.txt lists each command with every flag that a release has given it.
func TestEveryReleasedFlagIsStillThere(t *testing.T) {
	t.Parallel()
	var flags []string
	parser := newParser(&cli{})
	for _, command := range append([]*kong.Node{parser.Model.Node}, parser.Model.Children...) {
		for _, flag := range command.Flags {
			if flags = append(flags, command.Name+" --"+flag.Name); flag.Short != 0 {
				flags = append(flags, command.Name+" -"+string(flag.Short))
			}
		}
	}
	now := strings.Join(flags, "\n") + "\n"
	for line := range strings.Lines(string(read(t, "testdata/saved/commands.txt"))) {
		words := strings.Fields(line)
		for _, flag := range words[1:] {
			if !strings.Contains(now, words[0]+" "+flag+"\n") {
				t.Errorf("%s has lost %s", words[0], flag)
			}
		}
	}
}
