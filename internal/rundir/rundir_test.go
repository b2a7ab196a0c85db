package rundir_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const goodTrial = `{"trial":1,"phase":"host","units":[0],"seconds":1}` + "\n"

// newSurvey has one library with one member.
func newSurvey() *rundir.Survey {
	d := &survey.Description{Libraries: []survey.Library{{Name: "liba.a", Members: make([]survey.Member, 1)}}}
	phase := rundir.SurveyedPhase{Name: link.Host, Observation: &survey.Observation{}, Description: d}
	return &rundir.Survey{Format: rundir.Format, Created: time.Unix(1e9, 0), Phases: []rundir.SurveyedPhase{phase}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dirWith makes a folder of files, by their names.
func dirWith(t *testing.T, files map[string]string) rundir.Dir {
	t.Helper()
	dir := rundir.Dir(t.TempDir())
	for name, text := range files {
		must(t, os.WriteFile(dir.File(name), []byte(text), 0o644))
	}
	return dir
}

func wantFault(t *testing.T, err error, part string) {
	t.Helper()
	var fault *fault.Error
	if !errors.As(err, &fault) || fault.Remedy == "" || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %q and a remedy", err, part)
	}
}

func TestALockKeepsOthersOutUntilItIsReleased(t *testing.T) {
	dir := rundir.Dir(filepath.Join(t.TempDir(), "new", "run"))
	unlock, err := dir.Lock()
	must(t, err)
	_, err = dir.LockWhole()
	wantFault(t, err, "another linkbisect")
	unlock()
	unlock, err = dir.Lock()
	must(t, err)
	unlock()
}

func TestAFolderOfSomethingElseIsNotLocked(t *testing.T) {
	for _, c := range []struct {
		file string
		lock func(rundir.Dir) (func(), error)
		want string
	}{
		{rundir.ReportFile, rundir.Dir.Lock, "already has a report.html"},
		{rundir.TimingsFile, rundir.Dir.LockWhole, "already has a timings.json"},
		{rundir.ForecastFile, rundir.Dir.Lock, "Add --all"},
		{rundir.SurveyFile, rundir.Dir.LockWhole, "Leave out --all"},
	} {
		_, err := c.lock(dirWith(t, map[string]string{c.file: "{}"}))
		wantFault(t, err, c.want)
	}
}

func TestATornLastLineIsCutOff(t *testing.T) {
	dir := dirWith(t, map[string]string{rundir.TrialsFile: goodTrial + `{"trial":2,"pha`})
	log, err := dir.OpenLog(newSurvey())
	must(t, err)
	must(t, log.Append(link.Host, bisect.Trial{Measurement: bisect.Measurement{Seconds: 7}}))
	must(t, log.End(rundir.Ending{Budget: "3x"}))
	must(t, log.Close())
	records, err := dir.Records(newSurvey())
	must(t, err)
	if len(records) != 2 || records[0].Ending != nil {
		t.Fatalf("the trials are %+v", records)
	}
	if last := records[1]; last.Number != 2 || last.Seconds != 7 || last.Ending == nil || last.Ending.Budget != "3x" {
		t.Errorf("the last trial is %+v", last)
	}
}

func TestAStartWithNoTrialChangesNoLine(t *testing.T) {
	dir := dirWith(t, map[string]string{rundir.TrialsFile: goodTrial})
	log, err := dir.OpenLog(newSurvey())
	must(t, err)
	must(t, log.End(rundir.Ending{Budget: "3x"}))
	must(t, log.Close())
	if text, err := os.ReadFile(dir.File(rundir.TrialsFile)); string(text) != goodTrial {
		t.Errorf("the trials are %q: %v", text, err)
	}
}

func TestADamagedTrialIsNamedByItsLine(t *testing.T) {
	for _, line := range []string{
		`{"phase":`,
		`{"phase":"other"}`,
		`{"phase":"host","seconds":-1}`,
		`{"phase":"host","units":[1]}`,
		`{"phase":"host","within":1}`,
		`{"phase":"host","within":0,"units":[1]}`,
	} {
		t.Run(line, func(t *testing.T) {
			dir := dirWith(t, map[string]string{rundir.TrialsFile: goodTrial + "\n" + line + "\n"})
			_, err := dir.Records(newSurvey())
			wantFault(t, err, "trials.jsonl:3: it is damaged")
		})
	}
}

func TestADamagedOrNewerSurveyIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"format":1`:                 "damaged",
		`{}`:                          "it has no format",
		`{"format":1,"phases":3}`:     "damaged",
		`{"format":1,"phases":[{}]}`:  "a phase is incomplete",
		`{"format":2,"phases":"new"}`: "Upgrade linkbisect",
	} {
		_, err := dirWith(t, map[string]string{rundir.SurveyFile: text}).Survey()
		wantFault(t, err, want)
	}
}

func TestTimingsMustFitTheirForecast(t *testing.T) {
	const saved = `{"format":1,"families":[{"classes":[[]]}],"links":[{"target":"app","steps":[{}]}]}`
	load := func(fields string) error {
		files := map[string]string{rundir.ForecastFile: saved, rundir.TimingsFile: `{"format":1,` + fields + "}"}
		_, err := dirWith(t, files).LoadWhole()
		return err
	}
	must(t, load(`"links":[{"link":0}],"samples":[{"folder":"samples/1"}]`))
	for _, fields := range []string{
		`"links":[{"link":1}]`,
		`"links":[{"step":1}]`,
		`"links":[{"holds":[{"library":0}]}]`,
		`"samples":[{"folder":"../other"}]`,
	} {
		wantFault(t, load(fields), "does not fit the plan")
	}
}

func TestRetiringMovesOnlyTheRunsFiles(t *testing.T) {
	dir := dirWith(t, map[string]string{rundir.TrialsFile: goodTrial, "device-link-0.o": "", "notes.txt": ""})
	must(t, rundir.Save(dir, rundir.SurveyFile, newSurvey()))
	kept, err := dir.Retire(newSurvey())
	must(t, err)
	for folder, want := range map[string][]string{
		string(dir): {rundir.EarlierDir, "notes.txt"},
		kept:        {"device-link-0.o", rundir.SurveyFile, rundir.TrialsFile},
	} {
		entries, err := os.ReadDir(folder)
		must(t, err)
		if !slices.EqualFunc(entries, want, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
			t.Errorf("%s has %v, want %q", folder, entries, want)
		}
	}
}

func TestARunIsFoundByItsFolderOrAFile(t *testing.T) {
	dir := dirWith(t, map[string]string{rundir.ResultFile: "{}"})
	for _, path := range []string{string(dir), dir.File(rundir.ResultFile)} {
		if found, err := rundir.Find(path); err != nil || found != dir {
			t.Errorf("%s is in %s: %v", path, found, err)
		}
	}
	_, err := rundir.Find(t.TempDir())
	wantFault(t, err, "not the folder of a run")
}

func TestATargetBecomesOneFolderName(t *testing.T) {
	for target, want := range map[string]string{"bin/app": "bin_app", "@//my:app": "my_app", "..": "link"} {
		if got := rundir.NameFor(target); got != want {
			t.Errorf("%q is %q, want %q", target, got, want)
		}
	}
}
