package cmdline

import (
	"regexp"
	"slices"
	"strconv"
)

// threadOptions give a number of threads. Without one, or with 0 or a word such as "auto", they take every core.
var threadOptions = []string{
	"-threads", "-thread-count", "-split-compile", "-split-compile-extended", "-thinlto-jobs", "-flto-jobs",
	"-plugin-opt=jobs", "-offload-jobs", "-parallel-jobs",
}

var threadedLinker = regexp.MustCompile(`(?:lld|mold)(?:-[\d.]+)?$`)

// Threads is the most that a link starts on a machine with some cores. linker names the one that it runs, or is empty.
func (l *Line) Threads(linker string, cores int) int {
	counts := l.Values(threadOptions...)
	isDevice := l.Program == Nvcc || l.Program == Nvlink
	if isDevice {
		counts = append(counts, l.Values("-t")...)
	}
	linkers := append(l.Values("-fuse-ld", "-ld-path"), linker, l.Command.Args[0])
	isLimited := l.Has("-threads", "-thread-count", "-no-threads")
	if !isDevice && !isLimited && slices.ContainsFunc(linkers, threadedLinker.MatchString) {
		counts = append(counts, "")
	}
	// To GCC, -flto without a value is serial.
	counts = append(
		counts,
		slices.DeleteFunc(l.Values("-flto"), func(v string) bool { return v == "" || v == "full" })...)
	threads := 1
	for _, count := range counts {
		n, err := strconv.Atoi(count)
		if err != nil || n <= 0 {
			n = cores
		}
		threads = max(threads, n)
	}
	return threads
}
