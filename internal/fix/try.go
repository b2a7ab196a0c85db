package fix

import (
	"cmp"
	"context"
	"errors"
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
		f.announce(s)
		err = f.judge(ctx, s, row, earlier)
		var whole *state
		if errors.Is(err, errLostMembers) {
			whole, err = f.judgeLoadedWhole(ctx, s, row, earlier, err)
		}
		if s != f.best && whole != f.best {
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

// judgeLoadedWhole tries a change again that has lost members, with its libraries loaded whole. Nothing is compiled
// again.
func (f *Fix) judgeLoadedWhole(ctx context.Context, s *state, row, earlier *Change, rejection error) (*state, error) {
	c := s.last()
	libraries := lists.Where(c.targets, func(name string) bool { return f.model.Named(name).Type == "STATIC_LIBRARY" })
	programs := lists.AppendNew([]string{f.target}, f.model.Users(libraries)...)
	if c.form = c.form.LoadingWhole(libraries, programs); c.form == nil {
		return nil, rejection
	}
	f.Console.Log.Info().Msgf("That loses constructors, so trying it with %s loaded whole", briefly(libraries))
	whole, err := f.withForm(ctx, s, c)
	if err == nil {
		err = f.judge(ctx, whole, row, earlier)
	}
	if whole != nil && whole != f.best {
		whole.view.Discard()
	}
	if second, isFailure := errors.AsType[*rebuild.Failure](err); isFailure {
		first, _ := errors.AsType[*rebuild.Failure](rejection)
		return nil, &rebuild.Failure{Step: first.Error() + "; and loaded whole, " + second.Step, Output: second.Output}
	}
	return whole, err
}

// judge builds, checks and times a state. earlier, unless nil, has its times already.
func (f *Fix) judge(ctx context.Context, s *state, row, earlier *Change) (err error) {
	if err := f.build(ctx, s); err != nil {
		return err
	}
	row.Text = s.last().text
	if earlier != nil {
		row.Saves, row.CompileAdds = earlier.Saves, earlier.CompileAdds
		err = f.checkKnown(ctx, s)
	} else {
		err = f.checkAndTime(ctx, s, row)
	}
	if err != nil {
		return err
	}
	if earlier == nil && !isWorthwhile(*row.Saves, f.best.total()) {
		row.Outcome, row.Reason = NoGain, f.noGain(*row.Saves)
		return nil
	}
	if s.slower != "" && row.Price == change.None {
		row.Price = change.Speed
	}
	offer := f.offer(s)
	if err := f.checkBuild(ctx, s, offer == ""); err != nil {
		return err
	}
	if earlier == nil && s.hasNewInputs() {
		if row.CompileAdds, err = f.compileAdds(ctx, s); err != nil {
			return err
		}
	}
	if row.Option, err = f.ownOption(ctx, s.last().candidate); err != nil {
		return err
	}
	if offer != "" {
		row.Outcome, row.Reason = Offered, offer
		return nil
	}
	return f.keep(ctx, s, row, earlier == nil)
}

// offer says what a state's last change gives up, and how to allow that. It is empty if all of that is allowed.
func (f *Fix) offer(s *state) string {
	c := s.last()
	var losses, prices []string
	if !f.allows(c.price) {
		losses = append(losses, cmp.Or(c.Caveat(), "other projects can no longer call the library's device code"))
		prices = append(prices, string(c.price))
	}
	if s.slower != "" && c.price != change.Speed && !f.allows(change.Speed) {
		losses, prices = append(losses, s.slower), append(prices, string(change.Speed))
	}
	if len(prices) == 0 {
		return ""
	}
	return strings.Join(losses, "; ") + ": --allow " + strings.Join(prices, ",")
}

func (f *Fix) checkAndTime(ctx context.Context, s *state, row *Change) error {
	t := trial{best: &f.best.stopwatch, changed: &s.stopwatch, phases: f.touchedPhases(s)}
	t.warmsUp, t.reserve = rebuild.HasCache(s.link), f.reserve(s.last().candidate)
	if !s.hasNewInputs() {
		t.inspect = func() error { return f.checkOutput(ctx, s) }
	} else {
		// The build has linked it once.
		defer func() { f.timer.ledger.Add(bisect.Measurement{Seconds: s.seconds(t.phases...)}) }()
		if err := f.checkOutput(ctx, s); err != nil {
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
func (f *Fix) checkKnown(ctx context.Context, s *state) error {
	if _, err := f.timer.link(ctx, &s.stopwatch, f.touchedPhases(s), 0, !s.hasNewInputs()); err != nil {
		return err
	}
	if rebuild.HasCache(s.link) {
		s.phases[final].samples = nil
	}
	return f.checkOutput(ctx, s)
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
	if s.last().FillsCache() {
		row.Reason = "the cache was timed with every module in it; one that has changed is still compiled"
	}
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
	// Its other users have been built since the log was read.
	s.stepSeconds = s.view.StepSeconds(ctx, f.target, s.link)
	f.best = s
	if !s.hasNewInputs() {
		return nil
	}
	// Another linker may be the fastest on these inputs, or now able to read them.
	maps.DeleteFunc(f.rows, func(_ string, c *Change) bool {
		mayGain := c.Outcome == NoGain && s.last().phase == final
		return c.ID == change.UseLinker && (mayGain || c.Outcome == Rejected && s.last().ID == change.NoLTO)
	})
	return f.diagnoseAgain(ctx, s)
}
