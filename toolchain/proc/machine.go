package proc

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FreeCores is the number of cores that this process may use and no other program does.
func FreeCores() int {
	// The minimum of a few quick samples ignores a process that only woke for a moment.
	const samples, interval = 5, 3 * time.Millisecond
	others := make([]int, samples)
	for i := range others {
		time.Sleep(interval)
		others[i] = int(field("/proc/stat", "procs_running")) - max(ownRunning(), 1)
	}
	// GOMAXPROCS follows both the affinity mask and a container's CPU limit.
	online := strings.Count(readText("/proc/stat"), "\ncpu")
	return min(runtime.GOMAXPROCS(0), max(online, 1)-max(slices.Min(others), 0))
}

// FreeMemory is what can be used without swapping or passing a container's limit.
func FreeMemory() int64 {
	free := field("/proc/meminfo", "MemAvailable:") << 10
	if free == 0 {
		free = math.MaxInt64 / 8
	}
	return withinLimits("/", free)
}

// readText is empty for a file that this kernel does not have.
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// field is the number that follows a name at the start of a line, or 0.
func field(path, name string) int64 {
	for line := range strings.Lines(readText(path)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == name {
			n, _ := strconv.ParseInt(fields[1], 10, 64)
			return n
		}
	}
	return 0
}

// A hierarchy is the names under which one version of control groups keeps its figures on memory.
type hierarchy struct{ mount, limit, used string }

var (
	version1 = hierarchy{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"}
	version2 = hierarchy{"sys/fs/cgroup", "memory.max", "anon"}
)

// withinLimits lowers some free bytes to what this process's control group, and each one above it, has
// left. root is where the file system begins.
func withinLimits(root string, free int64) int64 {
	for line := range strings.Lines(readText(filepath.Join(root, "proc/self/cgroup"))) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		if controllers == "" {
			free = version2.lower(root, group, free)
		} else if slices.Contains(strings.Split(controllers, ","), "memory") {
			free = version1.lower(root, group, free)
		}
	}
	return free
}

// lower goes up to the mount itself, which is all that a container may see of its group.
func (h hierarchy) lower(root, group string, free int64) int64 {
	for group = filepath.Join("/", group); ; group = filepath.Dir(group) {
		dir := filepath.Join(root, h.mount, group)
		text := strings.TrimSpace(readText(filepath.Join(dir, h.limit)))
		if limit, err := strconv.ParseInt(text, 10, 64); err == nil {
			free = min(free, limit-field(filepath.Join(dir, "memory.stat"), h.used))
		}
		if group == "/" {
			return free
		}
	}
}
