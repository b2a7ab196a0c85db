package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A rival is what people do today, on one phase. It gets linkbisect's stubs for nothing:
// without them its subsets would not link at all.
type rival struct {
	*bench
	name      string
	phase     *toolchain.Phase
	link      *link.Link
	libraries []survey.Library
	culprits  []string
	// full is the time of a full link, and spent the linker time so far.
	full, spent float64
}

// A contest is one link on which the methods are compared.
type contest struct {
	name   string
	source toolchain.Source
	// own is a run with no flags, and frugal one at 3x.
	own, frugal *result
	// sought gives the libraries that a method should find in a phase.
	sought func(phase int) []string
}

func (b *bench) baselines() error {
	err := b.step("generated", func() ([]string, error) {
		p, own, err := b.headlineRun(1, defaultBudget)
		if err != nil {
			return nil, err
		}
		_, frugal, err := b.headlineRun(1, "3x")
		if err != nil {
			return nil, err
		}
		sought := func(phase int) []string { return planted(p.Culprits, own.Phases[phase].Phase) }
		return b.compare(contest{"generated", toolchain.Source{Name: p.Build}, own, frugal, sought})
	})
	if err != nil {
		return err
	}
	for _, l := range clangLinks {
		if err := b.step(l.name, func() ([]string, error) { return b.comparePackaged(l) }); err != nil {
			return err
		}
	}
	return nil
}

// comparePackaged has nothing planted to look for. It takes the first two of a thorough run with another seed.
func (b *bench) comparePackaged(l packagedLink) ([]string, error) {
	source, err := b.write(l)
	if err != nil {
		return nil, err
	}
	own, err := b.resume("real-"+l.name, source...)
	if err != nil {
		return nil, err
	}
	frugal, err := b.resume("real-"+l.name+"-3x", append(source, "--budget", "3x")...)
	if err != nil {
		return nil, err
	}
	reference, err := b.resume("real-"+l.name+"-reference", append(source, "--thorough", "--seed", "2")...)
	if err != nil {
		return nil, err
	}
	sought := func(phase int) []string { return reference.Phases[phase].order()[:2] }
	return b.compare(contest{l.name, toolchain.Source{Name: filepath.Join(l.dir(), l.file), Dir: l.dir()}, own, frugal, sought})
}

func (b *bench) compare(c contest) (rows []string, err error) {
	scratch, err := os.MkdirTemp("", "linkbisect-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	l, err := toolchain.Capture(b.ctx, c.source)
	if err != nil {
		return nil, err
	}
	workbench, err := toolchain.Open(b.ctx, l, toolchain.Options{Scratch: scratch, Keep: scratch, Executor: toolchain.Pool{}})
	if err != nil {
		return nil, err
	}
	for i, name := range workbench.Phases() {
		own, frugal := c.own.Phases[i], c.frugal.Phases[i]
		r := &rival{bench: b, name: c.name, link: l, culprits: c.sought(i), full: own.Seconds.Value}
		o, err := workbench.Survey(b.ctx, name)
		if err != nil {
			return nil, err
		}
		if r.phase, err = workbench.Pin(name, o); err != nil {
			return nil, err
		}
		r.libraries = r.phase.Describe().Libraries
		byMap, err := r.byMap(scratch)
		if err != nil {
			return nil, err
		}
		halving, err := r.halving()
		if err != nil {
			return nil, err
		}
		rows = append(rows,
			r.row("linkbisect", own.order(), own.Spent.FullLinks),
			r.row("linkbisect, 3x", frugal.order(), frugal.Spent.Seconds/r.full),
			r.row("archive size", r.ordered(func(u int) float64 { return float64(r.libraries[u].Bytes) }), 0),
			byMap, halving)
	}
	return rows, nil
}

func (r *rival) row(method string, order []string, links float64) string {
	text, first := ranks(order, r.culprits)
	if slices.ContainsFunc(r.culprits, func(name string) bool { return !slices.Contains(order, name) }) {
		text = "–"
	}
	return fmt.Sprintf("%s | %s | %s | %d of %d | %s | %.1f", r.name, r.phase.Name, method, first, len(r.culprits), text, links)
}

func (r *rival) names(units []int) (names []string) {
	for _, u := range units {
		names = append(names, r.libraries[u].Name)
	}
	return names
}

func (r *rival) ordered(by func(u int) float64) []string {
	units := (&bisect.Problem{Units: len(r.libraries)}).All()
	slices.SortStableFunc(units, func(a, b int) int { return cmp.Compare(by(b), by(a)) })
	return r.names(units)
}

var mapLine = regexp.MustCompile(`(?m)0x[0-9a-f]+\s+0x([0-9a-f]+) (\S+\.a)\(`)

// byMap ranks by bytes in GNU ld's map. nvlink writes none; each library's device code stands in.
func (r *rival) byMap(scratch string) (string, error) {
	sizes := map[string]float64{}
	if !backend.Of(r.phase.Describe().Tool).Can().MakesProgram {
		for _, lib := range r.libraries {
			for _, size := range lib.DeviceBytes {
				sizes[lib.Name] += float64(size)
			}
		}
	} else {
		c := r.link.Host
		cmd := exec.CommandContext(r.ctx, c.Args[0], append(c.Args[1:], "-Wl,--print-map", "-o", filepath.Join(scratch, "mapped"))...)
		cmd.Dir = c.Dir
		text, err := cmd.Output()
		if err != nil {
			return "", err
		}
		for _, m := range mapLine.FindAllSubmatch(text, -1) {
			size, _ := strconv.ParseInt(string(m[1]), 16, 64)
			sizes[filepath.Base(string(m[2]))] += float64(size)
		}
	}
	return r.row("bytes in the link map", r.ordered(func(u int) float64 { return sizes[r.libraries[u].Name] }), 1), nil
}

func (r *rival) time(units []int) (seconds float64, err error) {
	err = r.phase.Link(r.ctx, []bisect.Request{{Purpose: "rival", Units: units, Alone: true}}, func(t bisect.Trial) error {
		seconds, r.spent = t.Seconds, r.spent+t.Seconds
		return nil
	})
	return seconds, err
}

// halving links both halves and follows the slower, once for each culprit. It is told how many there are.
func (r *rival) halving() (string, error) {
	var found []int
	for range r.culprits {
		units := r.phase.Problem().Without(found)
		for len(units) > 1 {
			first, second := units[:len(units)/2], units[len(units)/2:]
			a, err := r.time(first)
			if err != nil {
				return "", err
			}
			b, err := r.time(second)
			if units = first; err != nil {
				return "", err
			} else if b > a {
				units = second
			}
		}
		found = append(found, units[0])
	}
	return r.row("plain halving", r.names(found), r.spent/r.full), nil
}
