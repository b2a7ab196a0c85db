package proc

import (
	"os"
	"strconv"
	"syscall"
	"time"
)

// descendants lists every process below one.
func descendants(root int) []int {
	children := listedChildren
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		parents := childrenByParent()
		children = func(pid int) []int { return parents[pid] }
	}
	found := children(root)
	for i := 0; i < len(found); i++ {
		found = append(found, children(found[i])...)
	}
	return found
}

// threadFiles names one file of each thread. A glob would also list each thread's folder, at many times the cost.
func threadFiles(pid int, name string) (paths []string) {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(dir) // a process that has ended has none
	for _, thread := range threads {
		paths = append(paths, dir+thread.Name()+"/"+name)
	}
	return paths
}

func listedChildren(pid int) (pids []int) {
	for _, list := range threadFiles(pid, "children") {
		// A process may end at any moment, and then has no children to list.
		for _, child := range numbers(readText(list)) {
			pids = append(pids, int(child))
		}
	}
	return pids
}

// childrenByParent serves kernels that were built without lists of children.
func childrenByParent() map[int][]int {
	parents := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := ParentOf(pid)
			parents[parent] = append(parents[parent], pid)
		}
	}
	return parents
}

// ParentOf is 0 for a process that has gone.
func ParentOf(pid int) int { return int(field("/proc/"+strconv.Itoa(pid)+"/status", "PPid:")) }

func residentBytes(pids []int) int64 {
	var pages int64
	for _, pid := range pids {
		if sizes := numbers(readText("/proc/" + strconv.Itoa(pid) + "/statm")); len(sizes) > 1 {
			pages += int64(sizes[1])
		}
	}
	return pages * int64(os.Getpagesize())
}

func killDescendants() {
	for _, pid := range descendants(os.Getpid()) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended already
	}
}

const (
	// The tree's memory is sampled this often, for linkers that run several processes.
	sampleEvery = 200 * time.Millisecond
	// Its waiting is sampled more often at first, so that a short link is seen too: after
	// 1/meterGrowth of its time so far.
	firstMetered, meterGrowth = 2 * time.Millisecond, 4
)

// watch samples the process tree's memory and waiting until a command has ended, and kills the tree when the job
// is stopped or out of time. Meanwhile nothing else may touch PeakBytes, TimedOut or Stopped.
func (s *supervisor) watch(ended <-chan struct{}) {
	tick := time.NewTicker(sampleEvery)
	defer tick.Stop()
	began, metered, polled := time.Now(), time.After(firstMetered), s.tools.due()
	for {
		select {
		case <-ended:
			return
		case <-tick.C:
			s.PeakBytes = max(s.PeakBytes, residentBytes(descendants(os.Getpid())))
		case <-metered:
			s.meter.sample(descendants(os.Getpid()))
			metered = time.After(min(max(time.Since(began)/meterGrowth, firstMetered), sampleEvery))
		case <-polled:
			s.tools.poll(descendants(os.Getpid()))
			polled = s.tools.due()
		case <-s.limit:
			s.TimedOut = true
		case <-s.deadline:
			s.TimedOut, s.OutOfTime = true, true
		case <-s.allowed:
			s.TimedOut, s.OutOfTime = true, true
		case <-s.stop:
			s.Stopped = true
			s.stop = nil
		}
		if s.TimedOut || s.Stopped {
			killDescendants()
		}
	}
}
