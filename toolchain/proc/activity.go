package proc

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
)

// An Activity is a job that this process is running now.
type Activity struct {
	// Step names the program that has most of its memory.
	Step    string
	Seconds float64
	Bytes   int64
}

// Activities lists them, the oldest first.
func Activities() (all []Activity) {
	uptime := append(numbers(readText("/proc/uptime")), 0)[0]
	for _, pid := range descendants(os.Getpid()) {
		if readText(procFile(pid, "cmdline")) != supervisorName+"\x00" {
			continue
		}
		// A supervisor with no child is waiting for its turn.
		if tree := descendants(pid); len(tree) > 0 {
			size := func(pid int) int64 { return residentBytes([]int{pid}) }
			largest := slices.MaxFunc(tree, func(a, b int) int { return cmp.Compare(size(a), size(b)) })
			step := strings.TrimSpace(readText(procFile(largest, "comm")))
			if began := startOf(tree[0]); began > 0 && step != "" {
				all = append(all, Activity{Step: step, Seconds: uptime - began, Bytes: residentBytes(tree)})
			}
		}
	}
	slices.SortFunc(all, func(a, b Activity) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return all
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// statFields are those of a stat file that follow the program's name. The first is the state.
func statFields(path string) []string {
	text := readText(path)
	return strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
}

// startOf is in seconds since the machine started, or 0 for a process that has gone.
func startOf(pid int) float64 {
	const startField = 19
	if fields := statFields(procFile(pid, "stat")); len(fields) > startField {
		return numbers(fields[startField])[0] * tick
	}
	return 0
}

// ownRunning counts the threads of this process, and of all below it, that have a core or wait for one.
func ownRunning() (count int) {
	for _, pid := range append(descendants(os.Getpid()), os.Getpid()) {
		for _, path := range threadFiles(pid, "stat") {
			if fields := statFields(path); len(fields) > 0 && fields[0] == "R" {
				count++
			}
		}
	}
	return count
}
