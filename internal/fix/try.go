package fix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// try gives a change its row, and keeps it if it has earned that.
func (f *Fix) try(ctx context.Context, c candidate) error {
	row, earlier := newRow(c), f.earlier(c)
	f.rows[c.key], f.order = row, lists.AppendNew(f.order, c.key)
	if earlier != nil && earlier.Outcome != Kept {
		f.Console.Log.Info().Msgf("Known from the earlier start: %s (%s)", c.text, earlier.Outcome)
		*row = *earlier
		return nil
	}
	f.Console.Log.Info().Msg("Trying to " + c.text)
	s, err := f.generate(ctx, c)
	if err == nil {
		err = f.judge(ctx, s, row, earlier)
		if s != f.best {
			s.view.Discard()
		}
	}
	failure, isRejected := errors.AsType[*rebuild.Failure](err)
	switch {
	case errors.Is(err, errNoEffect), errors.Is(err, rebuild.ErrTooSlow):
		row.Outcome, row.Reason = NoGain, err.Error()
	case isRejected:
		row.Outcome, row.Reason = Rejected, failure.Error()
	default:
		return err
	}
	return nil
}

// judge builds, checks and times a state. earlier, unless nil, has its times already.
func (f *Fix) judge(ctx context.Context, s *state, row, earlier *Change) (err error) {
	if err := f.build(ctx, s); err != nil {
		return err
	}
	row.Reason = s.last().Caveat()
	if earlier != nil {
		row.Saves, row.CompileAdds = earlier.Saves, earlier.CompileAdds
		err = f.checkKnown(ctx, s, row)
	} else {
		err = f.checkAndTime(ctx, s, row)
	}
	price := row.Reason
	row.Reason = stopped
	if err != nil {
		return err
	}
	if earlier == nil && !isWorthwhile(*row.Saves, f.best.total()) {
		row.Outcome, row.Reason = NoGain, f.noGain(*row.Saves)
		return nil
	}
	if err := f.checkBuild(ctx, s, f.allows(row.Price)); err != nil {
		return err
	}
	if earlier == nil {
		if row.CompileAdds, err = f.compileAdds(ctx, s); err != nil {
			return err
		}
	}
	if row.Option, err = f.ownOption(ctx, s.last().candidate); err != nil {
		return err
	}
	if !f.allows(row.Price) {
		row.Outcome, row.Reason = Offered, strings.TrimPrefix(fmt.Sprint(price, ": --allow ", row.Price), ": ")
		return nil
	}
	return f.keep(ctx, s, row, earlier == nil)
}

func (f *Fix) checkAndTime(ctx context.Context, s *state, row *Change) error {
	t := trial{best: &f.best.stopwatch, changed: &s.stopwatch, phases: f.touchedPhases(s)}
	t.warmsUp, t.reserve = s.last().FillsCache(), f.reserve(s.last().candidate)
	if !s.hasNewInputs() {
		t.inspect = func() error { return f.checkOutput(ctx, s, row) }
	} else {
		// The build has linked it once.
		defer func() { f.timer.ledger.Add(bisect.Measurement{Seconds: s.seconds(t.phases...)}) }()
		if err := f.checkOutput(ctx, s, row); err != nil {
			return err
		}
	}
	saves, err := f.timer.saving(ctx, t)
	if err == nil {
		row.Saves = &saves
	}
	return err
}

// checkKnown links a state once, whose saving an earlier start has timed.
func (f *Fix) checkKnown(ctx context.Context, s *state, row *Change) error {
	if _, err := f.timer.link(ctx, &s.stopwatch, f.touchedPhases(s), 0, !s.hasNewInputs()); err != nil {
		return err
	}
	return f.checkOutput(ctx, s, row)
}

func (f *Fix) noGain(saves bisect.Estimate) string {
	switch {
	case saves.Value > promising*f.best.total():
		return "it may save " + show.Seconds(saves.Value) + ", which too few links were timed to tell from noise"
	case f.best != f.original:
		return "the link is not clearly faster than with the changes kept before it"
	}
	return "the link is not clearly faster"
}

// keep makes a state the best. isTimedNow is false where its saving holds those of the changes that it replaces.
func (f *Fix) keep(ctx context.Context, s *state, row *Change, isTimedNow bool) error {
	row.Outcome, row.Reason = Kept, ""
	for _, c := range f.best.changes {
		if !s.last().Replaces(c.Change) {
			continue
		}
		// It was timed against a change that it replaces, and so saves that one's time too.
		replaced := f.rows[c.key]
		replaced.Outcome, replaced.Reason = NoGain, "another saves more: "+row.Text
		if isTimedNow {
			row.Saves = new(row.Saves.Plus(*replaced.Saves))
		}
	}
	f.best = s
	if !s.hasNewInputs() {
		return nil
	}
	// A linker that LTO had slowed, or that could not read its code, has another chance.
	if s.last().ID == change.NoLTO {
		maps.DeleteFunc(f.rows, func(_ string, c *Change) bool { return c.ID == change.UseLinker && c.Outcome != Kept })
	}
	return f.diagnoseAgain(ctx, s)
}
