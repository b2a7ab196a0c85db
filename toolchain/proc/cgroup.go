package proc

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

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
		if most, err := strconv.ParseInt(strings.TrimSpace(readText(filepath.Join(dir, h.limit))), 10, 64); err == nil {
			free = min(free, most-field(filepath.Join(dir, "memory.stat"), h.used))
		}
		if group == "/" {
			return free
		}
	}
}
