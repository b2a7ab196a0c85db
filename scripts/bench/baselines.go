package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain"
)

// A rival is what people do today, on one phase. It gets linkbisect's stubs for nothing:
// without them its subsets would not link at all.
type rival struct {
	*bench
	phase     *toolchain.Phase
	link      *toolchain.Link
	libraries []toolchain.Library
	culprits  []string
	// full is the time of a full link, and spent the linker time so far.
	full, spent float64
}

func (b *bench) baselines() error {
	p, own, err := b.headlineRun(1, "10x")
	if err != nil {
		return err
	}
	_, frugal, err := b.headlineRun(1, "4x")
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "linkbisect-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	l, err := toolchain.Capture(b.ctx, toolchain.Source{Name: p.Build})
	if err != nil {
		return err
	}
	workbench, err := toolchain.Open(b.ctx, l, toolchain.Options{Scratch: scratch, Keep: scratch, Executor: toolchain.Pool{}})
	if err != nil {
		return err
	}
	for i, name := range workbench.Phases() {
		err := b.step(name, func() ([]string, error) {
			r := &rival{bench: b, link: l, culprits: planted(p.Culprits, name), full: own.Phases[i].Seconds.Value}
			o, err := workbench.Survey(b.ctx, name)
			if err == nil {
				r.phase, err = workbench.Pin(name, o)
			}
			if err != nil {
				return nil, err
			}
			r.libraries = r.phase.Describe().Libraries
			rows := []string{
				r.row("linkbisect, 10x", own.Phases[i].order(), own.Phases[i].Spent.FullLinks),
				r.row("linkbisect, 4x", frugal.Phases[i].order(), frugal.Phases[i].Spent.Seconds/r.full),
				r.row("archive size", r.ordered(func(u int) float64 { return float64(r.libraries[u].Bytes) }), 0),
			}
			for _, method := range []func(string) (string, error){r.byMap, r.halving, r.leaveOneOut} {
				r.spent = 0
				row, err := method(scratch)
				if rows = append(rows, row); err != nil {
					return nil, err
				}
			}
			return rows, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rival) row(method string, order []string, links float64) string {
	text, first := ranks(order, r.culprits)
	if slices.ContainsFunc(r.culprits, func(name string) bool { return !slices.Contains(order, name) }) {
		text = "–"
	}
	return fmt.Sprintf("%s | %s | %d of %d | %s | %.1f", r.phase.Name, method, first, len(r.culprits), text, links)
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
	if !toolchain.BackendOf(r.phase.Describe().Tool).Can().MakesProgram {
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
func (r *rival) halving(string) (string, error) {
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

// leaveOneOut samples 20 libraries, the culprits among them, and scales its cost to all.
func (r *rival) leaveOneOut(string) (string, error) {
	const sampled = 20
	problem, rng := r.phase.Problem(), rand.New(rand.NewPCG(1, 1))
	var units []int
	others := sampled - len(r.culprits)
	for _, u := range rng.Perm(problem.Units) {
		if slices.Contains(r.culprits, r.libraries[u].Name) {
			units = append(units, u)
		} else if others > 0 {
			units, others = append(units, u), others-1
		}
	}
	rng.Shuffle(len(units), func(i, j int) { units[i], units[j] = units[j], units[i] })
	times := map[int]float64{}
	for _, u := range units {
		var err error
		if times[u], err = r.time(problem.Without([]int{u})); err != nil {
			return "", err
		}
	}
	slices.SortFunc(units, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	return r.row("leave-one-out, among 20", r.names(units), r.spent/r.full*float64(problem.Units)/sampled), nil
}
