// Package console writes progress to standard error: log lines, and on a terminal a bar.
package console

import (
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A Console is the program's standard error.
type Console struct {
	Log      zerolog.Logger
	out      *os.File
	terminal bool

	// The mutex guards the rest, and out.
	mutex sync.Mutex
	bar   *progressbar.ProgressBar
	// work is what Progress has last said, and activity what Watch has.
	work, activity string
	fraction       float64
	// detail may be nil.
	detail func() string
	// lastLine is when one was written.
	lastLine time.Time
	// reported is the tenth of the work that the last log line told of.
	reported int
}

// New makes a console. Quiet keeps only warnings, and verbose adds a line for each trial.
func New(out *os.File, quiet, verbose bool) *Console {
	c := &Console{out: out, terminal: term.IsTerminal(int(out.Fd())) && !quiet, lastLine: time.Now()}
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
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lastLine = time.Now()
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
	c.mutex.Lock()
	c.work, c.fraction = what+", "+left, fraction
	tenth := int(10 * fraction)
	isNew := tenth > c.reported && tenth < 10
	if isNew {
		c.reported = tenth
	}
	c.draw()
	c.mutex.Unlock()
	if isNew && !c.terminal {
		c.Log.Info().Msgf("%s: %d%% of the budget spent, %s", what, 10*tenth, left)
	}
}

// draw needs the mutex. It cuts the line, since one that wrapped could not be cleared.
func (c *Console) draw() {
	const barWidth, aroundBar = 16, 12
	if !c.terminal {
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions(barSteps,
			progressbar.OptionSetWriter(c.out), progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	}
	line := []rune(show.Lines(join(c.activity, c.work)))
	if width, _, err := term.GetSize(int(c.out.Fd())); err == nil && width > barWidth+aroundBar {
		line = lists.First(line, width-barWidth-aroundBar)
	}
	c.bar.Describe(string(line))
	_ = c.bar.Set(min(int(barSteps*c.fraction), barSteps-1))
}

func join(parts ...string) string {
	return strings.Join(lists.Where(parts, func(part string) bool { return part != "" }), "; ")
}

// Done removes the bar.
func (c *Console) Done() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.removeBar()
	c.work, c.fraction, c.detail, c.reported = "", 0, nil, 0
}

func (c *Console) removeBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	c.bar, c.activity = nil, ""
}
