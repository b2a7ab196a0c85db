package slurm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAJobIsGivenUpOnlyForAReasonThatStays(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	const prose = "Job's account not permitted to use this partition (links allows a not b)"
	for _, c := range []struct {
		reasons []string
		// apart is the time between two polls.
		apart   time.Duration
		givesUp bool
	}{
		{[]string{"PartitionConfig", "PartitionConfig"}, 0, true},
		{[]string{"PartitionNodeLimit", "PartitionNodeLimit"}, 0, true},
		{[]string{prose, prose}, 0, true},
		{[]string{"PartitionConfig", "Resources", "PartitionConfig"}, 0, false},
		{[]string{"InvalidAccount", "InvalidAccount", "Priority"}, 0, false},
		{[]string{"InvalidAccount", "InvalidAccount"}, time.Minute, true},
	} {
		w := watcher{batch: &batch{dir: dir}, notify: func(string) {}, began: time.Now()}
		w.since = map[element]time.Time{}
		var err error
		for _, reason := range c.reasons {
			squeue := []byte("#!/bin/sh\necho \"1_0|PENDING|" + reason + "\"\n")
			if err := os.WriteFile(filepath.Join(dir, "squeue"), squeue, 0o755); err != nil {
				t.Fatal(err)
			}
			for e, since := range w.since {
				w.since[e] = since.Add(-c.apart)
			}
			w.polled = time.Time{}
			if err = w.poll(t.Context()); err != nil {
				break
			}
		}
		if givesUp := err != nil && strings.Contains(err.Error(), "will never start"); givesUp != c.givesUp {
			t.Errorf("%q: %v", c.reasons, err)
		}
	}
}
