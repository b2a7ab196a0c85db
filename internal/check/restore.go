package check

import (
	"context"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/recipe"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// restore surveys the head's inputs under a saved base's command and scripts, where those differ. If that does not
// link, the check goes without.
func (c *Check) restore(ctx context.Context, l Links, record *Record, links surveyedLinks) error {
	for _, order := range []recipe.Order{recipe.EarlierOrder, recipe.TodaysOrder} {
		// The earlier command may load nothing of a new input. The second pass then drops that input.
		const passes = 2
		from, facts := l.Head, c.Head
		for range passes {
			restored, differs, err := restoredLink(from, facts, record, order, l.Options.Scratch)
			if err != nil || !differs {
				return err
			}
			surveyed, err := c.survey(ctx, restored, "change, with the saved run's command and scripts", l.Options)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil || slices.ContainsFunc(surveyed.Facts.Phases, hasFailed) {
				break
			}
			links[Restored], c.Restored = surveyed, surveyed.Facts
			from, facts = restored, surveyed.Facts
			if !namesUnusedInput(facts, record.Survey) {
				break
			}
		}
		if c.Restored != nil {
			return nil
		}
	}
	return nil
}

func hasFailed(p rundir.SurveyedPhase) bool { return p.Observation.Failure != "" }

// namesUnusedInput reports whether a link names an input that an earlier one did not, and loads nothing of it.
func namesUnusedInput(now, earlier *rundir.Survey) bool {
	return slices.ContainsFunc(now.Phases, func(p rundir.SurveyedPhase) bool {
		d, then := p.Description, earlier.Phase(p.Name)
		return then != nil && slices.ContainsFunc(d.Libraries[d.Used():], func(lib survey.Library) bool {
			return slices.ContainsFunc(d.Command.InputsNotIn(then.Description.Command), lib.IsNamedBy)
		})
	})
}

// restoredLink is a surveyed link by a saved base's recipe. differs is false where that is the link's own.
func restoredLink(
	from *link.Link, facts *rundir.Survey, record *Record, order recipe.Order, scratch string,
) (_ *link.Link, differs bool, err error) {
	restored := from
	for _, s := range from.Stages() {
		now, then := facts.Phase(s.Phase), record.Survey.Phase(s.Phase)
		if now == nil || then == nil || record.Commands[s.Phase] == nil || now.Observation.Failure != "" {
			continue
		}
		dir, err := os.MkdirTemp(scratch, "scripts-")
		if err != nil {
			return nil, false, err
		}
		today := recipe.Phase{Commands: s.Commands, Description: now.Description}
		earlier := recipe.Phase{Commands: record.Commands[s.Phase], Description: then.Description}
		if s.Commands, err = recipe.Restore(today, earlier, order, dir); err != nil {
			return nil, false, err
		}
		isRearranged := order == recipe.EarlierOrder &&
			!slices.Equal(recipe.Command(s.Commands).Words, now.Description.Command.Words)
		if isRearranged || len(now.Description.SetupChanges(then.Description)) > 0 {
			restored, differs = restored.WithStage(s), true
		}
	}
	return restored, differs, nil
}
