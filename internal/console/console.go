// Package console writes progress to standard error: log lines, and on a terminal a bar.
package console

import (
	"io"
	"math"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/linkbisect/linkbisect/internal/show"
)

// A Console is the program's standard error.
type Console struct {
	Log      zerolog.Logger
	out      io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	// reported is the tenth of the work that the last log line told of.
	reported int
}

// New makes a console. Quiet keeps only warnings, and verbose adds a line for each trial.
func New(out *os.File, quiet, verbose bool) *Console {
	c := &Console{out: out, terminal: term.IsTerminal(int(out.Fd())) && !quiet}
	level := zerolog.InfoLevel
	if verbose {
		level = zerolog.DebugLevel
	} else if quiet {
		level = zerolog.WarnLevel
	}
	writer := zerolog.ConsoleWriter{Out: c, NoColor: true, TimeFormat: time.TimeOnly}
	c.Log = zerolog.New(writer).Level(level).With().Timestamp().Logger()
	return c
}

// Inner is the console of a run within another. It shows no progress, but keeps warnings and each trial's line.
func (c *Console) Inner() *Console {
	inner := &Console{Log: c.Log, out: c.out, reported: math.MaxInt}
	if c.Log.GetLevel() == zerolog.InfoLevel {
		inner.Log = c.Log.Level(zerolog.WarnLevel)
	}
	return inner
}

// Write prints a log line above the bar.
func (c *Console) Write(line []byte) (int, error) {
	if c.bar != nil {
		_ = c.bar.Clear() // progress is not worth failing for
	}
	_, err := io.WriteString(c.out, show.Lines(string(line)))
	return len(line), err
}

const barSteps = 1000

// Progress shows that done of at most total seconds of linking have been spent.
func (c *Console) Progress(what string, done, total float64) {
	fraction := min(done/total, 1)
	left := "at most " + show.Seconds(max(total-done, 1)) + " left"
	if !c.terminal {
		if tenth := int(10 * fraction); tenth > c.reported && tenth < 10 {
			c.reported = tenth
			c.Log.Info().Msgf("%s: %d%% of the budget spent, %s", what, 10*tenth, left)
		}
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(c.out), progressbar.OptionSetWidth(24),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	}
	c.bar.Describe(what + ", " + left)
	_ = c.bar.Set(min(int(barSteps*fraction), barSteps-1))
}

// Done removes the bar.
func (c *Console) Done() {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	c.bar, c.reported = nil, 0
}
