package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/fixtures"
)

func unmarshal[T any](t *testing.T, data []byte, into *T) {
	t.Helper()
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
}

func TestAStoppedRunResumes(t *testing.T) {
	project := generate(t, fixtures.Spec{Scenario: "shared", Archives: 12, Seed: 1})
	out, scratch := t.TempDir(), t.TempDir()
	args := []string{"linkbisect", "run", project.Build, "--out", out, "--scratch", scratch, "--format=json"}
	trials := func() []byte {
		data, _ := os.ReadFile(filepath.Join(out, "trials.jsonl")) // absent until the survey ends
		return data
	}
	stopAfter := func(lines int, signal syscall.Signal) (stdout []byte, status int) {
		var printed bytes.Buffer
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdout = &printed
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for patience := time.Now().Add(2 * time.Minute); bytes.Count(trials(), []byte("\n")) < lines && time.Now().Before(patience); {
			time.Sleep(2 * time.Millisecond)
		}
		_ = cmd.Process.Signal(signal)
		status = exitStatus(cmd.Wait())
		return printed.Bytes(), status
	}

	var partial, finished result.Result
	stdout, status := stopAfter(6, syscall.SIGINT)
	if unmarshal(t, stdout, &partial); status != exitInterrupted || partial.Complete || len(partial.Phases[0].Libraries) < 12 {
		t.Errorf("after Ctrl-C: status %d, complete %v", status, partial.Complete)
	}
	stopAfter(bytes.Count(trials(), []byte("\n"))+3, syscall.SIGKILL)
	kept := trials()
	sh(t, out, `printf '{"trial": 99, "pha' >>trials.jsonl`)

	unmarshal(t, run(t, ".", args...), &finished)
	expectPlanted(t, project, &finished)
	if all := trials(); !bytes.HasPrefix(all, kept) || finished.Phases[0].Spent.Trials != bytes.Count(all, []byte("\n")) || bytes.Count(all, []byte(`"survey"`)) != 1 {
		t.Errorf("finished trials were lost, repeated or miscounted:\n%s", all)
	}
	if left := sh(t, scratch, "ls -A"); left != "" {
		t.Errorf("scratch files were left: %s", left)
	}
}

func TestAPriorSparesWhatIsUnchanged(t *testing.T) {
	project := generate(t, fixtures.Spec{Scenario: "shared", Seed: 1})
	first := t.TempDir()
	run(t, ".", "linkbisect", "run", project.Build, "--out", first)
	// In another folder, one more library gets the culprit's member.
	moved := generate(t, fixtures.Spec{Scenario: "shared", Seed: 1})
	changed := strings.TrimSpace(sh(t, moved.Build, "ls lib*.a | grep -v "+project.Culprits[0].Library+" | head -n 1"))
	sh(t, moved.Build, "member=$(ar t "+changed+" | head -n 1) && ar x "+changed+" $member && gcc -fPIC -c "+
		sh(t, ".", "realpath -z ../../fixtures/samples/src/tables.c | tr -d '\\0'")+" && ld -r $member tables.o -o both.o && mv both.o $member && ar rs "+changed+" $member")
	p := measured(t, ".", moved.Build, "--prior", first).Phases[0]
	var named []string
	for _, l := range p.Culprits() {
		named = append(named, l.Name)
	}
	if !slices.Contains(named, changed) || !slices.Contains(named, project.Culprits[0].Library) || p.Reused == 0 {
		t.Errorf("named %v with %d trials reused, want %s and %s", named, p.Reused, changed, project.Culprits[0].Library)
	}
}
