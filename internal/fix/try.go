package fix

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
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
	switch {
	case errors.Is(err, errNoEffect), errors.Is(err, rebuild.ErrTooSlow):
		row.Outcome, row.Reason = NoGain, err.Error()
	case rebuild.IsFailure(err):
		row.Outcome, row.Reason = Rejected, firstLine(err)
	default:
		return err
	}
	return nil
}

// firstLine leaves out the marks that an error has been joined with.
func firstLine(err error) string {
	if failure, isFailure := errors.AsType[*rebuild.Failure](err); isFailure {
		return failure.Error()
	}
	return err.Error()
}

// judgeLoadedWhole tries a change again that has lost members, with its libraries loaded whole. Nothing is compiled
// again.
func (f *Fix) judgeLoadedWhole(ctx context.Context, s *state, row, earlier *Change, rejection error) (*state, error) {
	c := s.last()
	libraries := lists.Where(c.targets, func(name string) bool { return f.model.Named(name).Kind == rebuild.Archive })
	programs := f.model.Users(libraries)
	var exists bool
	if c.form, exists = c.form.LoadingWhole(libraries, programs); !exists {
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
	row.Text, row.Libraries = s.last().text, append([]string{}, s.last().Libraries...)
	if earlier != nil {
		row.Saves, row.CompileAdds = earlier.Saves, earlier.CompileAdds
		err = f.checkLink(ctx, s, f.sampled(s.touched())[0])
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
	if err := f.checkBuild(ctx, s, f.offer(s) == ""); err != nil {
		return err
	}
	if s.slower != "" && row.Price == change.None {
		row.Price = change.Speed
	}
	if saves := diskSaves(s); f.Project.IsWhole && s.hasNewInputs() && !s.last().Recompiles() {
		row.DiskSaves = saves
	}
	if earlier == nil && s.hasNewInputs() {
		if row.CompileAdds, err = f.compileAdds(ctx, s); err != nil {
			return err
		}
	}
	if f.slowsTheBuild(row) {
		row.Outcome, row.Reason = NoGain, "by the clock, it adds more to compiling the build than it saves in linking"
		return nil
	}
	if row.Option, err = f.ownOption(ctx, s.last().candidate); err != nil {
		return err
	}
	if offer := f.offer(s); offer != "" {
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
	return strings.Join(losses, "; ") + beforePrices + strings.Join(prices, ",")
}

func (f *Fix) checkAndTime(ctx context.Context, s *state, row *Change) error {
	t := trial{total: f.best.total, reserve: f.reserve(s.last().candidate)}
	if f.Project.IsWhole {
		const partOfBudget = 0.2
		t.limit = partOfBudget * f.budgetSeconds()
	}
	for _, l := range f.sampled(s.touched()) {
		if f.best.links[l.Target] != nil {
			t.links = append(t.links, f.twinsOf(ctx, s, l))
			continue
		}
		// The sample's links read it, so it has been built.
		l.isReady, l.isMade = true, true
		if _, err := f.timer.link(ctx, &l.stopwatch, bothSteps, 0, false); err != nil {
			return err
		}
		t.adds = t.adds.Plus(sumOf(l.steps(bothSteps)))
	}
	saves, err := f.timer.saving(ctx, t)
	if err == nil {
		row.Saves = &saves
	}
	return err
}

// twinsOf checks a link's output as soon as there is one, so that a wrong one is not timed.
func (f *Fix) twinsOf(ctx context.Context, s *state, l *stateLink) twins {
	best := f.best.links[l.Target]
	check := func() error { return f.checkOutput(ctx, s, l) }
	return twins{
		best: &best.stopwatch, changed: &l.stopwatch, phases: l.touched,
		warmsUp: rebuild.HasCache(l.final()), inspect: check,
		prepare: func() (keeps bool, err error) {
			if err := f.ready(ctx, f.best, best); err != nil {
				return false, err
			}
			if err := f.ready(ctx, s, l); err != nil || !l.isMade {
				return true, err
			}
			return false, check()
		},
	}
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

// reservations says what a change that is kept needs, and what of it has not been shown.
func (f *Fix) reservations(c made) string {
	var all []string
	if c.ID == change.UseLinker && f.Project.System == change.Bazel {
		all = append(all, "every machine that builds this then needs "+c.Value)
	}
	if c.FillsCache() {
		all = append(all, "the cache was timed with every module in it; one that has changed is still compiled")
	}
	if c.form.IsWide && c.IsLinkFlag() {
		others := lists.Where(slices.Sorted(maps.Keys(f.model)), func(name string) bool {
			return f.model[name].Kind == rebuild.Linked && !f.isGoal(name)
		})
		if len(others) > 0 {
			all = append(all, "that also reaches "+briefly(others)+", which was not linked with it")
		} else if f.Project.System == change.Bazel {
			all = append(all, "that also reaches all links outside "+f.Project.Source.Name+", which were not tried")
		}
	}
	return strings.Join(all, "; ")
}

// keep makes a state the best. isTimedNow is false where its saving holds those of the changes that it replaces.
func (f *Fix) keep(ctx context.Context, s *state, row *Change, isTimedNow bool) error {
	s.rows = map[string]Change{}
	for key, row := range f.rows {
		s.rows[key] = *row
	}
	row.Outcome, row.Reason = Kept, f.reservations(s.last())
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
	s.readSteps(ctx)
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
