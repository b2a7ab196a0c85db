package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/fixtures"
)

// A result is the part of linkbisect's JSON that is judged, with what the process used.
type result struct {
	Phases   []phase `json:"phases"`
	Remedies []struct {
		Phase string          `json:"phase"`
		Ratio bisect.Estimate `json:"ratio"`
	} `json:"remedies"`
	Verdict  string          `json:"verdict"`
	Spent    bisect.Spent    `json:"spent"`
	Base     float64         `json:"base_seconds"`
	Increase bisect.Estimate `json:"increase"`
	Setup    []string        `json:"setup_changes"`
	Changes  []struct {
		Library string `json:"library"`
	} `json:"changes"`

	// document is all that was printed.
	document []byte

	wall   time.Duration
	ownCPU time.Duration
	memory int64
}

type phase struct {
	Phase        string              `json:"phase"`
	Seconds      bisect.Estimate     `json:"seconds"`
	Fixed        bisect.Estimate     `json:"fixed"`
	Search       bisect.Estimate     `json:"search"`
	Unattributed bisect.Estimate     `json:"unattributed"`
	Confirmation bisect.Confirmation `json:"confirmation"`
	Spent        bisect.Spent        `json:"spent"`
	OutputBytes  float64             `json:"output_bytes"`
	PinnedBytes  float64             `json:"pinned_output_bytes"`
	Waited       float64             `json:"waited"`
	Reused       int                 `json:"reused"`
	Libraries    []library           `json:"libraries"`
}

type library struct {
	Name      string          `json:"name"`
	Seconds   bisect.Estimate `json:"seconds"`
	Saving    bisect.Estimate `json:"saving"`
	Culprit   bool            `json:"culprit"`
	Chance    float64         `json:"culprit_chance"`
	Fraction  bisect.Estimate `json:"fraction"`
	Target    string          `json:"target"`
	Bytes     int64           `json:"bytes"`
	Permanent bool            `json:"permanent"`
}

const regressionFound = 1

var ownPeak = regexp.MustCompile(`VmHWM:\s*(\d+)`)

func (b *bench) linkbisect(args ...string) (*result, error) {
	return b.drive(append(args, "--format=json")...)
}

// drive runs the binary. Its own memory and time are read while it lives: what wait reports would
// be the linkers'.
func (b *bench) drive(args ...string) (*result, error) {
	var out bytes.Buffer
	cmd := exec.CommandContext(b.ctx, "bin/linkbisect", append(args, "--quiet")...)
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	r, began := &result{}, time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case <-time.After(50 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may just have ended
			if m := ownPeak.FindSubmatch(status); m != nil {
				r.memory, _ = strconv.ParseInt(string(m[1]), 10, 64)
			}
			if used, alive := ownCPU(cmd.Process.Pid); alive {
				r.ownCPU = used
			}
		case err := <-done:
			if r.wall = time.Since(began); err != nil && cmd.ProcessState.ExitCode() != regressionFound {
				return nil, fmt.Errorf("linkbisect %s: %w", strings.Join(args, " "), err)
			}
			r.document = out.Bytes()
			return r, json.Unmarshal(r.document, r)
		}
	}
}

func runDir(name string) string { return filepath.Join(work, "runs", name) }

// measure runs on a build. A run that has finished is only printed again.
func (b *bench) measure(p *fixtures.Project, name string, args ...string) (*result, error) {
	return b.resume(name, append(args, p.Build)...)
}

func (b *bench) resume(name string, args ...string) (*result, error) {
	return b.linkbisect(append([]string{"run", "--out", runDir(name)}, args...)...)
}

// afresh is for runs whose own time counts.
func (b *bench) afresh(name string, args ...string) (*result, error) {
	if err := os.RemoveAll(runDir(name)); err != nil {
		return nil, err
	}
	return b.resume(name, args...)
}

func (b *bench) project(name string, spec fixtures.Spec) (*fixtures.Project, error) {
	dir := filepath.Join(work, "projects", name)
	p := &fixtures.Project{}
	if data, err := os.ReadFile(dir + ".json"); err == nil && json.Unmarshal(data, p) == nil {
		return p, nil
	}
	if spec.Cache == "" {
		spec.Cache = ".tools/cache"
	}
	p, err := fixtures.Generate(b.ctx, dir, spec)
	if err != nil {
		return nil, err
	}
	return p, save(dir+".json", p)
}

func planted(plants []fixtures.Plant, phase string) (names []string) {
	for _, plant := range plants {
		if plant.Phase == phase {
			names = append(names, plant.Library)
		}
	}
	return names
}

func (p *phase) order() (names []string) {
	for _, l := range p.Libraries {
		names = append(names, l.Name)
	}
	return names
}

func (p *phase) library(name string) library { return p.Libraries[slices.Index(p.order(), name)] }

// named counts the culprits among the names, and those outside them.
func (p *phase) named(names []string) (among, others int) {
	for _, l := range p.Libraries {
		if l.Culprit && slices.Contains(names, l.Name) {
			among++
		} else if l.Culprit {
			others++
		}
	}
	return among, others
}

// culprits gives the part of the phase that each planted library has, and counts any other culprits.
func (p *phase) culprits(names []string) string {
	var parts []string
	for _, name := range names {
		l := p.library(name)
		parts = append(parts, fmt.Sprintf("%.0f%%", 100*l.Seconds.Value/p.Seconds.Value))
	}
	among, others := p.named(names)
	return fmt.Sprintf("%d of %d | %d | %s", among, len(names), others, strings.Join(parts, ", "))
}

// ranks says where the names stand in an order, and how many fill its first places.
func ranks(order, names []string) (text string, first int) {
	var at []int
	for _, name := range names {
		if at = append(at, slices.Index(order, name)+1); at[len(at)-1] > 0 && at[len(at)-1] <= len(names) {
			first++
		}
	}
	slices.Sort(at)
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(at), "[]"), " ", ", "), first
}
