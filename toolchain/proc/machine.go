package proc

import (
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FreeCores is the number of cores that this process may use and nothing else does.
func FreeCores() int {
	// The least of a few quick looks ignores a process that only woke for a moment.
	const looks, apart = 5, 3 * time.Millisecond
	others := make([]int, looks)
	for i := range others {
		time.Sleep(apart)
		others[i] = int(field("/proc/stat", "procs_running")) - 1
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
