package proc

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheMemoryLimitIsThatOfTheProcesssOwnGroup(t *testing.T) {
	const v1, unlimited = "sys/fs/cgroup/memory/", "9223372036854771712"
	for name, files := range map[string]map[string]string{
		"version 1, in a job's group": {
			"proc/self/cgroup":                          "5:cpu,cpuacct:/other\n4:memory:/slurm/job/step\n0::/\n",
			v1 + "memory.limit_in_bytes":                unlimited,
			v1 + "slurm/job/step/memory.limit_in_bytes": unlimited, v1 + "other/memory.limit_in_bytes": "1",
			v1 + "slurm/job/memory.limit_in_bytes": "900", v1 + "slurm/job/memory.stat": "rss 1\ntotal_rss 200",
		},
		"version 1, in a container": {
			"proc/self/cgroup": "4:memory:/docker/abc\n", v1 + "memory.limit_in_bytes": "700",
		},
		"version 2": {
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max",
			"sys/fs/cgroup/a/memory.max": "800", "sys/fs/cgroup/a/memory.stat": "anon 100",
		},
	} {
		root := t.TempDir()
		for path, content := range files {
			path = filepath.Join(root, path)
			err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
			if err != nil {
				t.Fatal(err)
			}
		}
		if free := withinLimits(root, 5000); free != 700 {
			t.Errorf("%s: %d bytes are free, want 700", name, free)
		}
	}
}
