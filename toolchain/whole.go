package toolchain

import (
	"context"

	"github.com/linkbisect/linkbisect/toolchain/internal/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/forecast"
	"github.com/linkbisect/linkbisect/toolchain/internal/runner"
	"github.com/linkbisect/linkbisect/toolchain/internal/timeline"
)

type (
	// A Planner is a whole build whose inputs have been read.
	Planner = forecast.Planner
	// A Plan says what each link of a build will load, in terms that need none of its files.
	Plan = forecast.Plan
	// A Family is the steps of a Plan in which a member costs about the same.
	Family = forecast.Family
	// A PlannedLink is one target of a Plan.
	PlannedLink = forecast.Link
	// A PlannedStep is one phase of a PlannedLink.
	PlannedStep = forecast.Step
	// A Load is what a PlannedStep takes from one library.
	Load = forecast.Load
	// A LeftOut is a link that cannot be measured.
	LeftOut = capture.LeftOut
	// A Plain is some link commands to time as they are.
	Plain = runner.Plain
)

// PlanOptions say which links of a build to plan.
type PlanOptions struct {
	// Patterns choose links by their targets or outputs. With none, all are taken.
	Patterns []string
	// Timeline names what ReadTimeline should read. If it is empty, the source's own is taken, where it has one.
	Timeline string
	// Scratch is an existing folder for the questions to the tools.
	Scratch string
}

// PlanAll finds every link in a source, and works out what each will load. It runs none of them.
func PlanAll(ctx context.Context, s Source, o PlanOptions) (*Planner, error) {
	catalogue, err := capture.All(ctx, s, o.Patterns)
	if err != nil {
		return nil, err
	}
	var t *timeline.Timeline
	if o.Timeline != "" {
		if t, err = timeline.Read(o.Timeline, s.Config); err != nil {
			return nil, err
		}
	} else if catalogue.MayHaveTimes {
		t, _ = timeline.Read(s.Name, s.Config) // most sources have none
	}
	return forecast.New(ctx, catalogue, t, o.Scratch)
}
