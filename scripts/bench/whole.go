package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
)

// A whole is the part of a whole build's result that is judged.
type whole struct {
	Created time.Time       `json:"created"`
	Seconds bisect.Estimate `json:"seconds"`
	Spent   bisect.Spent    `json:"spent"`
	Links   []struct {
		Target  string          `json:"target"`
		Seconds bisect.Estimate `json:"seconds"`
		Basis   string          `json:"basis"`
	} `json:"links"`
	Libraries []struct {
		Name    string          `json:"name"`
		Seconds bisect.Estimate `json:"seconds"`
		Links   int             `json:"links"`
	} `json:"libraries"`
	Remedies []struct {
		Name   string          `json:"name"`
		Saving bisect.Estimate `json:"saving"`
	} `json:"remedies"`

	memory int64
}

func (b *bench) all(name string, args ...string) (*whole, error) {
	r, err := b.afresh(name, append(args, "--all")...)
	if err != nil {
		return nil, err
	}
	w := &whole{memory: r.memory}
	return w, json.Unmarshal(r.document, w)
}

// shell times a script, which gets its arguments as $1 and so on.
func (b *bench) shell(script string, args ...string) (seconds float64, err error) {
	began := time.Now()
	if out, err := exec.CommandContext(b.ctx, "sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return time.Since(began).Seconds(), nil
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func plusMinus(e bisect.Estimate) string { return fmt.Sprintf("%.1fs ±%.1f", e.Value, e.HalfWidth()) }

// programs holds runs on 100 programs over LLVM against linking each of them once.
func (b *bench) programs() error {
	return b.step("llvm", func() (rows []string, err error) {
		dir := filepath.Join(work, "projects", "programs")
		if _, err := b.shell(`scripts/llvm-programs "$1"`, dir); err != nil {
			return nil, err
		}
		plain, err := b.linkEach(dir)
		if err != nil {
			return nil, err
		}
		for _, budget := range []string{"0.5x", "5x"} {
			w, err := b.all("programs-"+budget, filepath.Join(dir, "links.txt"), "-C", dir, "--budget", budget)
			if err != nil {
				return nil, err
			}
			rows = append(rows, budget+" | "+w.against(plain))
		}
		return rows, nil
	})
}

// linkEach times each command of links.txt, by its output.
func (b *bench) linkEach(dir string) (map[string]float64, error) {
	commands, err := os.ReadFile(filepath.Join(dir, "links.txt"))
	if err != nil {
		return nil, err
	}
	plain := map[string]float64{}
	for command := range strings.Lines(string(commands)) {
		words := strings.Fields(command)
		output := words[slices.Index(words, "-o")+1]
		if plain[output], err = b.shell(`cd "$1"; `+command, dir); err != nil {
			return nil, err
		}
		if err := os.Remove(filepath.Join(dir, output)); err != nil {
			return nil, err
		}
	}
	return plain, nil
}

func (w *whole) against(plain map[string]float64) string {
	var total float64
	var errs []float64
	var unseen int
	for _, l := range w.Links {
		total += plain[l.Target]
		errs = append(errs, math.Abs(l.Seconds.Value/plain[l.Target]-1))
		if l.Basis != "measured" {
			unseen++
		}
	}
	var first []string
	for _, l := range w.Libraries[:6] {
		first = append(first, l.Name+" "+plusMinus(l.Seconds))
	}
	return fmt.Sprintf("%.2fx | %s | %+.0f%% | %.0f%% | %d | %s",
		w.Spent.Seconds/total, plusMinus(w.Seconds), 100*(w.Seconds.Value/total-1), 100*middle(errs), unseen, strings.Join(first, ", "))
}

// cudaTests builds the project of 50 tests, in a folder for each name.
func (b *bench) cudaTests(name, option string) (build string, err error) {
	dir := filepath.Join(work, "projects", "tests")
	build = filepath.Join(dir, name)
	_, err = b.shell(`[ -d "$1" ] || scripts/cuda-tests "$1"; cmake -G Ninja -S "$1" -B "$2" $3; ninja -C "$2"`, dir, build, option)
	return build, err
}

// relink gives the median time of making every link of each build again, one at a time. The builds take turns.
func (b *bench) relink(builds ...string) ([]float64, error) {
	const rounds = 3
	times := make([][]float64, len(builds))
	for range rounds {
		for i, build := range builds {
			seconds, err := b.shell(`find "$1" -name cmake_device_link.o -delete; ninja -j1 -C "$1"`, build)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], seconds)
		}
	}
	var medians []float64
	for _, of := range times {
		medians = append(medians, middle(of))
	}
	return medians, nil
}

// tests holds the saving of device-linking a library once against the real change.
func (b *bench) tests() error {
	return b.step("cuda", func() (rows []string, err error) {
		base, err := b.cudaTests("base", "")
		if err != nil {
			return nil, err
		}
		once, err := b.cudaTests("once", "-DONCE=ON")
		if err != nil {
			return nil, err
		}
		w, err := b.all("tests", base)
		if err != nil {
			return nil, err
		}
		relinked, err := b.relink(base, once)
		if err != nil {
			return nil, err
		}
		for rank, l := range w.Libraries {
			row := fmt.Sprintf("%s | %d | %s | %d", l.Name, rank+1, plusMinus(l.Seconds), l.Links)
			for _, r := range w.Remedies {
				if r.Name == "device-link "+l.Name+" once" {
					rows = append(rows, fmt.Sprintf("%s | %s | %.1fs of %.1fs", row, plusMinus(r.Saving), relinked[0]-relinked[1], relinked[0]))
				}
			}
			if l.Name == "libworst.a" {
				rows = append(rows, row+" | |")
			}
		}
		return rows, nil
	})
}

// gateAll checks two changes to the project of 50 tests.
func (b *bench) gateAll() error {
	for _, change := range []struct{ name, option string }{{"rebuild", ""}, {"dependency", "-DEXTRA=2"}} {
		err := b.step(change.name, func() (rows []string, err error) {
			base, err := b.cudaTests("base", "")
			if err != nil {
				return nil, err
			}
			head, err := b.cudaTests(change.name, change.option)
			if err != nil {
				return nil, err
			}
			relinked, err := b.relink(base, head)
			if err != nil {
				return nil, err
			}
			for seed := range 3 {
				r, err := b.linkbisect("check", "--all", head, "--base", base, "--seed", fmt.Sprint(seed+1))
				if err != nil {
					return nil, err
				}
				var named string
				if len(r.Changes) > 0 {
					named = r.Changes[0].Library
				}
				rows = append(rows, fmt.Sprintf("%s | %+.0f%% | %s | %s of %.1fs | %s | %.2fx",
					change.name, 100*(relinked[1]/relinked[0]-1), r.Verdict, plusMinus(r.Increase), r.Base, named, r.Spent.FullLinks))
			}
			return rows, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// planning is the time until the plan is saved, on a build of very many links.
func (b *bench) planning() error {
	return b.step("many", func() ([]string, error) {
		dir := filepath.Join(work, "projects", "many-links")
		if _, err := b.shell(`[ -f "$1/libl999.a" ] || scripts/many-links "$1"`, dir); err != nil {
			return nil, err
		}
		began := time.Now()
		w, err := b.all("planning", dir, "--budget=0.02x")
		if err != nil {
			return nil, err
		}
		return []string{fmt.Sprintf("%d | %d | %.0fs | %d MB", len(w.Links), len(w.Libraries), w.Created.Sub(began).Seconds(), w.memory>>10)}, nil
	})
}
