package console_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// logged returns the lines that a console writes to a file, without their times.
func logged(t *testing.T, quiet, verbose bool, use func(*console.Console)) (lines []string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	use(console.New(file, quiet, verbose))
	data, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		_, message, _ := strings.Cut(strings.TrimSpace(line), " ")
		lines = append(lines, message)
	}
	return lines
}

func TestEachModeKeepsItsLevels(t *testing.T) {
	const trial, step, warning = "DBG trial", "INF step", "WRN warning"
	const progress = "INF host: 50% of the budget spent, at most 5.00s left"
	for name, mode := range map[string]struct {
		quiet, verbose, inner bool
		want                  []string
	}{
		"default":        {want: []string{step, warning, progress}},
		"quiet":          {quiet: true, want: []string{warning}},
		"verbose":        {verbose: true, want: []string{trial, step, warning, progress}},
		"inner":          {inner: true, want: []string{warning}},
		"inner, verbose": {inner: true, verbose: true, want: []string{trial, step, warning}},
	} {
		got := logged(t, mode.quiet, mode.verbose, func(c *console.Console) {
			if mode.inner {
				c = c.Inner()
			}
			c.Log.Debug().Msg("trial")
			c.Log.Info().Msg("step")
			c.Log.Warn().Msg("warning")
			c.Progress("host", 5, 10)
		})
		if !slices.Equal(got, mode.want) {
			t.Errorf("%s: got %q, want %q", name, got, mode.want)
		}
	}
}

func TestProgressInAFileIsALineForEachNewTenth(t *testing.T) {
	got := logged(t, false, false, func(c *console.Console) {
		for _, done := range []float64{5, 12, 19, 55, 100, 130} {
			c.Progress("device", done, 100)
		}
		c.Done()
		c.Progress("host", 25, 100)
	})
	want := []string{"INF device: 10%", "INF device: 50%", "INF host: 20%"}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %q, want lines that begin %q", got, want)
	}
}

func TestControlCodesDoNotReachTheTerminal(t *testing.T) {
	got := logged(t, false, false, func(c *console.Console) { c.Log.Warn().Msg("lib\x1b[2J.a") })
	if want := []string{`WRN lib\x1b[2J.a`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStatusTellsOfTheOldestLink(t *testing.T) {
	running := []proc.Activity{{Step: "nvlink", Seconds: 95, Bytes: 4.8e9}, {Step: "ld", Seconds: 2}}
	got := logged(t, false, false, func(c *console.Console) {
		c.ShowStatus(nil)
		c.Describe(func() string { return "optimiser 28s" })
		c.ShowStatus(running)
	})
	want := []string{"INF nvlink has run for 1m35s, with 4.8 GB (and 1 more beside it); optimiser 28s"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
