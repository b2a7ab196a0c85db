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

// An Observation is what a Watch saw.
type Observation struct {
	Seconds float64 `json:"seconds"`
	// Tools names the programs, in the order in which they began.
	Tools []string `json:"tools"`
}

// The process tree is polled after 1/pollGrowth of the time so far, but no sooner than after minPollInterval.
const minPollInterval, pollGrowth = 4 * time.Millisecond, 200

// A poller carries out a Watch. One that is nil sees nothing.
type poller struct {
	Observation
	pattern *regexp.Regexp
	// wanted remembers each process by its number and its name, which changes when it starts another program.
	wanted      map[string]bool
	began, last time.Time
}

func newPoller(w *Watch) (*poller, error) {
	if w == nil {
		return nil, nil
	}
	pattern, err := regexp.Compile(w.Commands)
	return &poller{pattern: pattern, wanted: map[string]bool{}, began: time.Now(), last: time.Now()}, err
}

// due fires when it is time for the next poll.
func (p *poller) due() <-chan time.Time {
	if p == nil {
		return nil
	}
	return time.After(min(max(time.Since(p.began)/pollGrowth, minPollInterval), sampleEvery))
}

// poll counts the time since the last poll if a wanted tool is among some processes.
func (p *poller) poll(pids []int) {
	now := time.Now()
	if slices.ContainsFunc(pids, p.isWanted) {
		p.Seconds += now.Sub(p.last).Seconds()
	}
	p.last = now
}

func (p *poller) isWanted(pid int) bool {
	folder := "/proc/" + strconv.Itoa(pid)
	key := folder + readText(folder+"/comm")
	if _, known := p.wanted[key]; !known {
		command := readText(folder + "/cmdline")
		if command == "" {
			return false // it is just starting a program, or has ended
		}
		program, _, _ := strings.Cut(command, "\x00")
		p.wanted[key] = p.pattern.MatchString(command)
		if name := filepath.Base(program); p.wanted[key] && !slices.Contains(p.Tools, name) {
			p.Tools = append(p.Tools, name)
		}
	}
	return p.wanted[key]
}

// report adds what was seen to a job's result.
func (p *poller) report(w *Watch, r *Result) {
	if p == nil {
		return
	}
	if len(p.Tools) > 0 {
		r.Seen = &p.Observation
	}
	if w.Only && r.Seconds > 0 {
		part := min(max(p.Seconds, minPollInterval.Seconds())/r.Seconds, 1)
		r.UnwatchedSeconds = (1 - part) * r.Seconds
		r.Seconds *= part
		r.CPUSeconds *= part
		r.WaitedSeconds *= part
	}
}
