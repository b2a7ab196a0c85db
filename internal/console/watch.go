package console

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// Describe adds what a function says to each status, until Done. It may say nothing.
func (c *Console) Describe(detail func() string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.detail = detail
}

// Watch shows what is running until the context ends: on a terminal every second, and otherwise after each half minute
// without a line.
func (c *Console) Watch(ctx context.Context) {
	const maxSilence = 30 * time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		c.mutex.Lock()
		isDue := c.terminal || time.Since(c.lastLine) > maxSilence
		c.mutex.Unlock()
		if isDue {
			c.ShowStatus(proc.Activities())
		}
	}
}

// ShowStatus tells of the oldest of some jobs, and counts the others.
func (c *Console) ShowStatus(running []proc.Activity) {
	// A younger job would only make the line flicker.
	const minSeconds = 1
	c.mutex.Lock()
	detail, work := c.detail, c.work
	c.mutex.Unlock()
	var activity string
	if len(running) > 0 && (running[0].Seconds >= minSeconds || !c.terminal) {
		a := running[0]
		activity = fmt.Sprintf("%s has run for %s, with %s", a.Step, show.Seconds(a.Seconds), show.Bytes(a.Bytes))
		if len(running) > 1 {
			activity += fmt.Sprintf(" (and %d more beside it)", len(running)-1)
		}
	}
	if detail != nil {
		activity = join(activity, detail())
	}
	if !c.terminal {
		if line := cmp.Or(activity, work); line != "" {
			c.Log.Info().Msg(line)
		}
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.activity = activity; activity == "" && c.work == "" {
		c.removeBar()
	} else {
		c.draw()
	}
}
