package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// What a run does while a survey's link is still running.

const (
	// A link that ends within longSurvey is simply waited for.
	longSurvey = time.Second
	// Trials beside the survey cannot know what a full link costs, so they need a budget of minLinksForEarly.
	minLinksForEarly = 7
)

// beginEarly tells a first ranking, if the survey proves long. Where trials can run beside that, it readies the
// experiment for them. What cannot be foreseen is left to the survey, which gives the error if there is one.
func (r *Run) beginEarly(ctx context.Context, p *phase, f *fit, prior *prior, current *interim) error {
	if !r.provesLong(ctx, p) {
		return nil
	}
	guess, _ := r.Linker.Guess(p.name)
	if guess == nil || p.isReady() {
		return nil
	}
	f.takeUpForecast(guess)
	hasBudget := r.Budget.Wall > 0 || r.Budget.Links >= minLinksForEarly
	if err := current.refresh(f); err != nil || guess.Workers() < 2 || !hasBudget || prior != nil || p.isReady() {
		return err
	}
	foreseen, _ := r.Linker.Foresee(ctx, p.name)
	if foreseen == nil || p.isReady() {
		return nil
	}
	f.takeUpForecast(foreseen)
	// The real link may yet end.
	f.Problem.Broken = false
	f.Linker, f.Workers = &earlyLinker{p, foreseen, proc.FreeMemory()}, max(foreseen.Workers(), 1)
	f.Correct = func() (bisect.Correction, error) {
		trials := r.trialsOf(p)
		f.Began, f.forecast, f.Workers = len(trials), nil, max(p.linker.Workers(), 1)
		return bisect.Correction{Problem: p.surveyed.Problem(), Trials: trials, Carry: foreseen.CarryTo(p.linker)}, nil
	}
	return nil
}

func (f *fit) takeUpForecast(forecast Forecast) {
	soFar := forecast.SoFar()
	f.forecast, f.Problem = forecast, soFar.Problem()
}

// provesLong waits until a phase's survey has ended, or has linked for longSurvey.
func (r *Run) provesLong(ctx context.Context, p *phase) bool {
	const pause = 50 * time.Millisecond
	for began := time.Now(); ; {
		select {
		case <-p.ready:
			return false
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
		// A cluster does not say when its job begins.
		isQueued := r.Options.Executor.Lanes() > 0 && time.Since(began) > 10*longSurvey
		if seconds, _ := r.Linker.Surveying(p.name); seconds > longSurvey.Seconds() || isQueued {
			return true
		}
	}
}

// interrupted gives what is known of a phase whose survey Ctrl-C has ended. It is nil if that never began.
func (r *Run) interrupted(ctx context.Context, p *phase, f *fit) *fit {
	if ctx.Err() == nil || p.err == nil {
		return nil
	}
	if f.forecast == nil {
		f.forecast, _ = r.Linker.Guess(p.name)
	}
	if f.forecast == nil {
		return nil
	}
	f.takeUpForecast(f.forecast)
	if f.answer, _ = f.QuickFit(); f.answer == nil {
		return nil
	}
	return f
}

// traceSoFar says what the trace of a running survey holds, if anything.
func (r *Run) traceSoFar() string {
	const maxPasses = 3
	for _, p := range r.phases {
		_, timing := r.Linker.Surveying(p.name)
		if timing == nil {
			continue
		}
		passes := slices.Clone(timing.Passes)
		lists.SortLargestFirst(passes, func(p survey.Pass) float64 { return p.Seconds })
		parts := lists.Map(lists.First(passes, maxPasses), func(p survey.Pass) string {
			return p.Name + " " + show.Seconds(p.Seconds)
		})
		if n := len(timing.Functions); n > 0 {
			parts = append(parts, show.Count(n, "function")+" compiled")
		}
		return fmt.Sprintf("the %s link's trace so far: %s", p.name, strings.Join(parts, ", "))
	}
	return ""
}

// An earlyLinker gives a forecast its batches, and the surveyed phase the later ones.
type earlyLinker struct {
	*phase
	foreseen Forecast
	// freeAtFirst is the machine's free memory before any of them.
	freeAtFirst int64
}

func (l *earlyLinker) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	switch {
	case batch[0].Purpose == bisect.Survey:
		<-l.ready
		return l.err
	case !batch[0].OfForecast:
		return l.linker.Link(ctx, batch, done)
	}
	guarded, stop := context.WithCancel(ctx)
	defer stop()
	go l.guard(guarded, stop)
	var notRecorded error
	err := l.foreseen.Link(guarded, batch, func(t bisect.Trial) error {
		notRecorded = done(t)
		return notRecorded
	})
	if err == nil || notRecorded != nil {
		return notRecorded
	}
	// The run can do without a forecast. If the cause lasts, a trial of the surveyed phase meets it again.
	<-l.ready
	return ctx.Err()
}

// guard stops a batch if memory runs short beside the survey, whose need was not known. Once that has ended, it stops
// one that hangs.
func (l *earlyLinker) guard(ctx context.Context, stop func()) {
	const pause, minPart = 250 * time.Millisecond, 0.1
	for !l.isReady() && float64(proc.FreeMemory()) > minPart*float64(l.freeAtFirst) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
	if l.isReady() && l.linker != nil {
		select {
		case <-ctx.Done():
		case <-time.After(toolchain.HungAfter(l.surveyed.Observation.Seconds)):
		}
	}
	stop()
}
