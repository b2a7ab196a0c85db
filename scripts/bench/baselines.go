package main

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A rival is what people do today, on one phase. It is given linkbisect's stubs at no cost:
// without them its subsets would not link at all.
type rival struct {
	*bench
	workbench
	name      string
	phase     *toolchain.Phase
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
	own, frugal run
	// sought gives the libraries that a method should find in a phase.
	sought func(phase int) []string
}

func (b *bench) baselines() error {
	if err := b.step("generated", b.compareGenerated); err != nil {
		return err
	}
	return eachStep(b, clangLinks, b.comparePackaged)
}

func (b *bench) compareGenerated() error {
	own, err := b.headlineRun(1, defaultBudget)
	if err != nil {
		return err
	}
	frugal, err := b.headlineRun(1, "3x")
	if err != nil {
		return err
	}
	sought := func(phase int) []string { return planted(own.Culprits, own.Phases[phase].Phase) }
	return b.compare(contest{"generated", toolchain.Source{Name: own.Build}, own.run, frugal.run, sought})
}

// comparePackaged has nothing planted to look for. It takes the first two of a thorough run with another seed.
func (b *bench) comparePackaged(l packagedLink) error {
	args, err := b.write(l)
	if err != nil {
		return err
	}
	c := contest{name: l.name, source: toolchain.Source{Name: filepath.Join(l.dir(), l.file), Dir: l.dir()}}
	if c.own, err = b.resume("real-"+l.name, args...); err != nil {
		return err
	}
	if c.frugal, err = b.resume("real-"+l.name+"-3x", append(args, "--budget", "3x")...); err != nil {
		return err
	}
	reference, err := b.resume("real-"+l.name+"-reference", append(args, "--thorough", "--seed", "2")...)
	if err != nil {
		return err
	}
	c.sought = func(phase int) []string { return namesOf(reference.Phases[phase].Libraries[:2]) }
	return b.compare(c)
}

func (b *bench) compare(c contest) error {
	return b.withWorkbench(c.source, func(w workbench) error {
		for i, name := range w.Phases() {
			own, frugal := c.own.Phases[i], c.frugal.Phases[i]
			r := &rival{bench: b, workbench: w, name: c.name, culprits: c.sought(i), full: own.Seconds.Value}
			observed, err := w.Survey(b.ctx, name)
			if err != nil {
				return err
			}
			if r.phase, err = w.Pin(name, observed); err != nil {
				return err
			}
			r.libraries = r.phase.Describe().Libraries
			r.row("linkbisect", namesOf(own.Libraries), own.Spent.FullLinks)
			r.row("linkbisect, 3x", namesOf(frugal.Libraries), frugal.Spent.Seconds/r.full)
			r.row("archive size", r.ordered(func(u int) float64 { return float64(r.libraries[u].Bytes) }), 0)
			if err := r.byMap(); err != nil {
				return err
			}
			if err := r.halving(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *rival) row(method string, order []string, links float64) {
	text, first := ranks(order, r.culprits)
	if slices.ContainsFunc(r.culprits, func(name string) bool { return !slices.Contains(order, name) }) {
		text = "–"
	}
	r.addRow("%s | %s | %s | %d of %d | %s | %.1f", r.name, r.phase.Name, method, first, len(r.culprits), text, links)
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
func (r *rival) byMap() error {
	sizes := map[string]float64{}
	if !backend.Of(r.phase.Describe().Tool).Can().MakesProgram {
		for _, lib := range r.libraries {
			for _, size := range lib.DeviceBytes {
				sizes[lib.Name] += float64(size)
			}
		}
	} else {
		c := r.link.Host
		args := append(c.Args[1:], "-Wl,--print-map", "-o", filepath.Join(r.scratch, "mapped"))
		cmd := exec.CommandContext(r.ctx, c.Args[0], args...)
		cmd.Dir = c.Dir
		text, err := cmd.Output()
		if err != nil {
			return err
		}
		for _, m := range mapLine.FindAllSubmatch(text, -1) {
			size, _ := strconv.ParseInt(string(m[1]), 16, 64)
			sizes[filepath.Base(string(m[2]))] += float64(size)
		}
	}
	r.row("bytes in the link map", r.ordered(func(u int) float64 { return sizes[r.libraries[u].Name] }), 1)
	return nil
}

func (r *rival) time(units []int) (seconds float64, err error) {
	requests := []bisect.Request{{Purpose: "rival", Units: units, Alone: true}}
	err = r.phase.Link(r.ctx, requests, func(t bisect.Trial) error {
		seconds = t.Seconds
		r.spent += t.Seconds
		return nil
	})
	return seconds, err
}

// halving links both halves and follows the slower, once for each culprit. It is told how many there are.
func (r *rival) halving() error {
	var found []int
	for range r.culprits {
		units := r.phase.Problem().Without(found)
		for len(units) > 1 {
			first, second := units[:len(units)/2], units[len(units)/2:]
			firstSeconds, firstErr := r.time(first)
			secondSeconds, secondErr := r.time(second)
			if err := cmp.Or(firstErr, secondErr); err != nil {
				return err
			}
			units = first
			if secondSeconds > firstSeconds {
				units = second
			}
		}
		found = append(found, units[0])
	}
	r.row("plain halving", r.names(found), r.spent/r.full)
	return nil
}
