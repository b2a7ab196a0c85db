package proc

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Watch has the supervisor time the part of a job in which some tools run.
type Watch struct {
	// Commands is a regular expression for their command lines, with a NUL after each word.
	Commands string `json:"commands"`
	// Only makes that part the job's time.
	Only bool `json:"only,omitempty"`
}

// A Observation is what a Watch saw.
type Observation struct {
	Seconds float64 `json:"seconds"`
	// Tools names the programs, in the order in which they began.
	Tools []string `json:"tools"`
}

// The process tree is looked at after 1/lookGrowth of the time so far, but no more often than firstLook.
const firstLook, lookGrowth = 4 * time.Millisecond, 200

// A lookout keeps a Watch. One that is nil sees nothing.
type lookout struct {
	Observation
	pattern *regexp.Regexp
	// wanted remembers each process by its number and its name, which changes when it starts another program.
	wanted      map[string]bool
	began, last time.Time
}

func newLookout(w *Watch) (*lookout, error) {
	if w == nil {
		return nil, nil
	}
	pattern, err := regexp.Compile(w.Commands)
	return &lookout{pattern: pattern, wanted: map[string]bool{}, began: time.Now(), last: time.Now()}, err
}

// due fires when the next look should be taken.
func (l *lookout) due() <-chan time.Time {
	if l == nil {
		return nil
	}
	return time.After(min(max(time.Since(l.began)/lookGrowth, firstLook), sampleEvery))
}

// look counts the time since the last look if a wanted tool is among some processes.
func (l *lookout) look(pids []int) {
	now := time.Now()
	if slices.ContainsFunc(pids, l.isWanted) {
		l.Seconds += now.Sub(l.last).Seconds()
	}
	l.last = now
}

func (l *lookout) isWanted(pid int) bool {
	folder := "/proc/" + strconv.Itoa(pid)
	key := folder + readText(folder+"/comm")
	if _, known := l.wanted[key]; !known {
		command := readText(folder + "/cmdline")
		if command == "" {
			return false // it is just starting a program, or has ended
		}
		program, _, _ := strings.Cut(command, "\x00")
		l.wanted[key] = l.pattern.MatchString(command)
		if name := filepath.Base(program); l.wanted[key] && !slices.Contains(l.Tools, name) {
			l.Tools = append(l.Tools, name)
		}
	}
	return l.wanted[key]
}

// report adds what was seen to a job's result.
func (l *lookout) report(w *Watch, r *Result) {
	if l == nil {
		return
	}
	if len(l.Tools) > 0 {
		r.Seen = &l.Observation
	}
	if w.Only && r.Seconds > 0 {
		part := min(max(l.Seconds, firstLook.Seconds())/r.Seconds, 1)
		r.UnwatchedSeconds = (1 - part) * r.Seconds
		r.Seconds, r.CPUSeconds, r.WaitedSeconds = part*r.Seconds, part*r.CPUSeconds, part*r.WaitedSeconds
	}
}
