package proc

import (
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A waitMeter tells how long a job waited for a core because other work had it.
//
// The kernel counts each thread's time on a core and in the queue for one, but forgets both when
// the thread ends. So the meter samples their ratio, and applies it to the job's exact CPU time.
// A link that sleeps, or reads a slow disk, is in no queue: that time stays its own.
type waitMeter struct {
	cores   unix.CPUSet
	threads map[string]threadTimes
	// first and last are the machine's times at the job's start and at the last window's end.
	first, last machineTimes
	// ran and queued are the sampled sums. unsettled was queued in the window that is still open.
	ran, queued, unsettled float64
}

type threadTimes struct{ ran, queued float64 }

// machineTimes are sums over the cores that the job may use, in seconds.
type machineTimes struct {
	at                 time.Time
	busy, idle, stolen float64
}

const (
	// /proc/stat counts in hundredths of a second, so it says little of a shorter window.
	tick, minWindow = 0.01, 50 * time.Millisecond
	// With idleCores to spare, a thread in the queue is held by its container's limit, as it would be in the build.
	idleCores = 0.5
)

func newWaitMeter() *waitMeter {
	m := &waitMeter{threads: map[string]threadTimes{}}
	_ = unix.SchedGetaffinity(0, &m.cores) // with no cores listed, nothing counts as waiting
	m.first = m.readMachine()
	m.last = m.first
	return m
}

func (m *waitMeter) sample(pids []int) {
	for _, pid := range pids {
		for _, path := range threadFiles(pid, "schedstat") {
			// The list is empty if the thread has just ended.
			if nanoseconds := numbers(readText(path)); len(nanoseconds) >= 2 {
				now, before := threadTimes{nanoseconds[0] / 1e9, nanoseconds[1] / 1e9}, m.threads[path]
				m.ran += max(now.ran-before.ran, 0)
				m.unsettled += max(now.queued-before.queued, 0)
				m.threads[path] = now
			}
		}
	}
	if time.Since(m.last.at) >= minWindow {
		m.closeWindow()
	}
}

func (m *waitMeter) closeWindow() {
	now := m.readMachine()
	if now.idle-m.last.idle < idleCores*now.at.Sub(m.last.at).Seconds() {
		m.queued += m.unsettled
	}
	m.last, m.unsettled = now, 0
}

// waited ends the metering of a job that took these wall and CPU seconds.
func (m *waitMeter) waited(wall, cpu float64) float64 {
	m.closeWindow()
	busy, stolen := m.last.busy-m.first.busy, m.last.stolen-m.first.stolen
	if m.ran == 0 || busy == 0 {
		return 0
	}
	// A hypervisor takes its share from whatever runs.
	ratio := m.queued/m.ran + stolen/busy
	// Threads wait side by side, so their waiting is a part of the wall time, not a sum.
	waited := min(wall, cpu*(1+ratio)) * ratio / (1 + ratio)
	// A link with more threads than cores waits for itself. Only others' work can have delayed it.
	return min(waited, max(busy-cpu, 0)/float64(m.cores.Count())+stolen)
}

func (m *waitMeter) readMachine() machineTimes {
	const user, nice, system, idle, ioWait, interrupts, softInterrupts, steal = 0, 1, 2, 3, 4, 5, 6, 7
	times := machineTimes{at: time.Now()}
	for line := range strings.Lines(readText("/proc/stat")) {
		name, rest, _ := strings.Cut(line, " ")
		core, err := strconv.Atoi(strings.TrimPrefix(name, "cpu"))
		if err != nil || !m.cores.IsSet(core) {
			continue
		}
		if ticks := numbers(rest); len(ticks) > steal {
			times.busy += tick * (ticks[user] + ticks[nice] + ticks[system] + ticks[interrupts] + ticks[softInterrupts])
			times.idle += tick * (ticks[idle] + ticks[ioWait])
			times.stolen += tick * ticks[steal]
		}
	}
	return times
}

// numbers reads the fields of a file in /proc.
func numbers(text string) (values []float64) {
	for field := range strings.FieldsSeq(text) {
		value, _ := strconv.ParseFloat(field, 64) // a field that is no number counts as 0
		values = append(values, value)
	}
	return values
}
