package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// keepBusy keeps a core busy until stop is called.
func (b *bench) keepBusy() (stop func()) {
	ctx, stop := context.WithCancel(b.ctx)
	go func() {
		for ctx.Err() == nil {
			continue
		}
	}()
	return stop
}

// addLoad keeps a core busy and idle by turns, for up to two seconds each, until stop is called.
func (b *bench) addLoad() (stop func()) {
	ctx, stop := context.WithCancel(b.ctx)
	go func() {
		for ctx.Err() == nil {
			for end := time.Now().Add(rand.N(2 * time.Second)); time.Now().Before(end) && ctx.Err() == nil; {
				continue
			}
			time.Sleep(rand.N(2 * time.Second))
		}
	}()
	return stop
}

// A gateChange is a line of the list that scripts/gate-links writes.
type gateChange struct{ kind, project, name string }

// A way is one of the four in which a change can be checked.
type way struct{ links, base string }

// A gateOutcome is one check.
type gateOutcome struct {
	Verdict        string
	Status         int
	Links, Seconds float64
}

// gate checks every change in each way. The harmless ones are checked again beside a busy core.
func (b *bench) gate() error {
	dir, err := filepath.Abs(projectDir("gate"))
	if err != nil {
		return err
	}
	if _, err := b.shell(`[ -f "$1/changes.txt" ] || scripts/gate-links "$1"`, dir); err != nil {
		return err
	}
	list, err := os.ReadFile(filepath.Join(dir, "changes.txt"))
	if err != nil {
		return err
	}
	var changes []gateChange
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		changes = append(changes, gateChange{words[0], words[1], words[2]})
	}
	for _, row := range []string{"costly", "harmless", "harmless, busy"} {
		chosen := lists.Where(changes, func(c gateChange) bool { return strings.HasPrefix(row, c.kind) })
		for _, w := range []way{{"one", "live"}, {"one", "saved"}, {"all", "live"}, {"all", "saved"}} {
			name := strings.ReplaceAll(row, ", ", "-") + "-" + w.links + "-" + w.base
			if err := b.step(name, func() error { return b.gateRow(dir, row, w, chosen) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) gateRow(dir, row string, w way, changes []gateChange) error {
	counts := map[string]int{}
	var links, seconds []float64
	var wrong []string
	for _, c := range changes {
		name := strings.Join([]string{strings.ReplaceAll(row, ", ", "-"), w.links, w.base, c.project, c.name}, "-")
		o, err := cached(filepath.Join(work, "checks", name+".json"), func() (gateOutcome, error) {
			return b.checkChange(dir, c, w, strings.HasSuffix(row, "busy"))
		})
		if err != nil {
			return err
		}
		counts[fmt.Sprint(o.Verdict, o.Status)]++
		links, seconds = append(links, o.Links), append(seconds, o.Seconds)
		if (o.Status == 0) != (c.kind == "harmless") {
			wrong = append(wrong, fmt.Sprintf("%s/%s (%d)", c.project, c.name, o.Status))
		}
	}
	b.addRow("%s | %s | %s | %d | %d | %d | %d | %d | %.1f | %.0f | %.1f | %s", row, w.links, w.base, len(changes),
		counts["pass0"], counts["undecided0"], counts["undecided4"], counts["fail1"],
		highMedian(links), slices.Max(links), highMedian(seconds), strings.Join(wrong, ", "))
	return nil
}

func (b *bench) checkChange(dir string, c gateChange, w way, isBusy bool) (gateOutcome, error) {
	base, head := filepath.Join(dir, c.project, "base"), filepath.Join(dir, c.project, c.name)
	scope := map[string]string{"one": "--target=t1", "all": "--all"}[w.links]
	args := []string{"check", head + "/links.txt", "-C", head, scope, "--policy", head + "/policy.toml", "--base"}
	if w.base == "live" {
		args = append(args, base+"/links.txt", "--base-directory", base)
	} else {
		name := "gate-" + c.project + "-" + w.links
		const save = `bin/linkbisect run -q --out "$1" "$2/links.txt" -C "$2" "$3"`
		if _, err := b.shell(save, runDir(name), base, scope); err != nil {
			return gateOutcome{}, err
		}
		args = append(args, runDir(name))
	}
	if isBusy {
		defer b.keepBusy()()
	}
	found, used, err := linkbisect[check.Findings](b, args...)
	return gateOutcome{found.Verdict, used.status, found.Spent.FullLinks, used.wall.Seconds()}, err
}
