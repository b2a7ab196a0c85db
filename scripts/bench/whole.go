package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/result"
)

// shell times a script, which gets its arguments as $1 and so on.
func (b *bench) shell(script string, args ...string) (seconds float64, err error) {
	began := time.Now()
	cmd := exec.CommandContext(b.ctx, "sh", append([]string{"-ec", script, "sh"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return time.Since(began).Seconds(), nil
}

func plusMinus(e bisect.Estimate) string { return fmt.Sprintf("%.1fs ±%.1f", e.Value, e.HalfWidth()) }

// programs compares runs on 100 programs over LLVM with linking each of them once.
func (b *bench) programs() error {
	return b.step("llvm", func() error {
		dir := projectDir("programs")
		if _, err := b.shell(`scripts/llvm-programs "$1"`, dir); err != nil {
			return err
		}
		direct, err := b.linkEach(dir)
		if err != nil {
			return err
		}
		for _, budget := range []string{"0.5x", "5x"} {
			w, _, err := b.all("programs-"+budget, filepath.Join(dir, "links.txt"), "-C", dir, "--budget", budget)
			if err != nil {
				return err
			}
			b.programsRow(budget, w, direct)
		}
		return nil
	})
}

// linkEach times each command of links.txt, by its output.
func (b *bench) linkEach(dir string) (map[string]float64, error) {
	commands, err := os.ReadFile(filepath.Join(dir, "links.txt"))
	if err != nil {
		return nil, err
	}
	direct := map[string]float64{}
	for command := range strings.Lines(string(commands)) {
		words := strings.Fields(command)
		output := words[slices.Index(words, "-o")+1]
		if direct[output], err = b.shell(`cd "$1"; `+command, dir); err != nil {
			return nil, err
		}
		if err := os.Remove(filepath.Join(dir, output)); err != nil {
			return nil, err
		}
	}
	return direct, nil
}

func (b *bench) programsRow(budget string, w result.Whole, direct map[string]float64) {
	var total float64
	var errs []float64
	for _, l := range w.Links {
		total += direct[l.Target]
		errs = append(errs, math.Abs(l.Seconds.Value/direct[l.Target]-1))
	}
	var first []string
	for _, l := range w.Libraries[:6] {
		first = append(first, l.Name+" "+plusMinus(l.Seconds))
	}
	notRun := count(w.Links, func(l result.WholeLink) bool { return l.Basis != "measured" })
	b.addRow("%s | %.2fx | %s | %+.0f%% | %.0f%% | %d | %s", budget, w.Spent.Seconds/total, plusMinus(w.Seconds),
		100*(w.Seconds.Value/total-1), 100*highMedian(errs), notRun, strings.Join(first, ", "))
}

// A rebuild is the project of 50 CUDA tests, built as it is and with a change.
type rebuild struct {
	base, head string
	// baseSeconds and headSeconds are the median times of making every link again, one at a time.
	baseSeconds, headSeconds float64
}

// rebuildTests builds the change, which is an option of CMake's, in a folder of the given name.
func (b *bench) rebuildTests(name, option string) (r rebuild, err error) {
	const build = `[ -d "$1" ] || scripts/cuda-tests "$1"; cmake -G Ninja -S "$1" -B "$2" $3; ninja -C "$2"`
	const relink = `find "$1" -name cmake_device_link.o -delete; ninja -j1 -C "$1"`
	const rounds = 3
	dir := projectDir("tests")
	r = rebuild{base: filepath.Join(dir, "base"), head: filepath.Join(dir, name)}
	if _, err := b.shell(build, dir, r.base, ""); err != nil {
		return r, err
	}
	if _, err := b.shell(build, dir, r.head, option); err != nil {
		return r, err
	}
	// The builds take turns, so that a drift in the machine's speed hits both.
	times := map[string][]float64{}
	for _, folder := range slices.Repeat([]string{r.base, r.head}, rounds) {
		seconds, err := b.shell(relink, folder)
		if err != nil {
			return r, err
		}
		times[folder] = append(times[folder], seconds)
	}
	r.baseSeconds, r.headSeconds = highMedian(times[r.base]), highMedian(times[r.head])
	return r, nil
}

// tests compares the predicted saving of device-linking a library once with the real change.
func (b *bench) tests() error {
	return b.step("cuda", func() error {
		once, err := b.rebuildTests("once", "-DONCE=ON")
		if err != nil {
			return err
		}
		w, _, err := b.all("tests", once.base)
		saved := once.baseSeconds - once.headSeconds
		for rank, l := range w.Libraries {
			cells := fmt.Sprintf("%s | %d | %s | %d", l.Name, rank+1, plusMinus(l.Seconds), l.Links)
			for _, r := range w.Remedies {
				if r.Name == "device-link "+l.Name+" once" {
					b.addRow("%s | %s | %.1fs of %.1fs", cells, plusMinus(r.Saving), saved, once.baseSeconds)
				}
			}
			if l.Name == "libworst.a" {
				b.addRow("%s | |", cells)
			}
		}
		return err
	})
}

// gateAll checks two changes to the project of 50 tests.
func (b *bench) gateAll() error {
	options := map[string]string{"dependency": "-DEXTRA=2"}
	return eachStep(b, []string{"rebuild", "dependency"}, func(change string) error {
		r, err := b.rebuildTests(change, options[change])
		if err != nil {
			return err
		}
		for _, seed := range []string{"1", "2", "3"} {
			found, _, err := linkbisect[check.Findings](b, "check", "--all", r.head, "--base", r.base, "--seed", seed)
			if err != nil {
				return err
			}
			var named string
			if len(found.Changes) > 0 {
				named = found.Changes[0].Library
			}
			b.addRow("%s | %+.0f%% | %s | %s of %.1fs | %s | %.2fx", change, 100*(r.headSeconds/r.baseSeconds-1),
				found.Verdict, plusMinus(found.Increase), found.Base, named, found.Spent.FullLinks)
		}
		return nil
	})
}

// planning is the time until the plan is saved, on a build of very many links.
func (b *bench) planning() error {
	return b.step("many", func() error {
		dir := projectDir("many-links")
		if _, err := b.shell(`[ -f "$1/libl999.a" ] || scripts/many-links "$1"`, dir); err != nil {
			return err
		}
		began := time.Now()
		w, used, err := b.all("planning", dir, "--budget=0.02x")
		planned := w.Created.Sub(began).Seconds()
		b.addRow("%d | %d | %.0fs | %d MB", len(w.Links), len(w.Libraries), planned, used.peakKiB>>10)
		return err
	})
}
