package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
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

func listedChildren(pid int) (pids []int) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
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
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The program's name, in brackets, may hold anything. After it come the state and the parent.
		stat := readText("/proc/" + entry.Name() + "/stat")
		if fields := numbers(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parents[int(fields[1])] = append(parents[int(fields[1])], pid)
		}
	}
	return parents
}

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

// A watcher samples the process tree's memory and waiting, and ends the tree when told to.
type watcher struct {
	done, finished chan struct{}
	// These may be read once finished is closed.
	peak              int64
	timedOut, stopped bool
}

func watch(meter *waitMeter, tools *poller, stop <-chan struct{}, limit <-chan time.Time) *watcher {
	w := &watcher{done: make(chan struct{}), finished: make(chan struct{})}
	go func() {
		defer close(w.finished)
		tick := time.NewTicker(sampleEvery)
		defer tick.Stop()
		began, metered, polled := time.Now(), time.After(firstMetered), tools.due()
		for {
			select {
			case <-w.done:
				return
			case <-tick.C:
				w.peak = max(w.peak, residentBytes(descendants(os.Getpid())))
			case <-metered:
				meter.sample(descendants(os.Getpid()))
				metered = time.After(min(max(time.Since(began)/meterGrowth, firstMetered), sampleEvery))
			case <-polled:
				tools.poll(descendants(os.Getpid()))
				polled = tools.due()
			case <-limit:
				w.timedOut = true
			case <-stop:
				w.stopped = true
				stop = nil
			}
			if w.timedOut || w.stopped {
				killDescendants()
			}
		}
	}()
	return w
}

func (w *watcher) finish(r *Result) {
	close(w.done)
	<-w.finished
	r.PeakBytes = max(r.PeakBytes, w.peak)
	r.TimedOut, r.Stopped = w.timedOut, w.stopped
}
