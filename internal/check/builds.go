package check

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Record is a base that can no longer be linked.
type Record struct {
	Survey *rundir.Survey
	Costs  map[string]Costs
	// Commands has those of each phase, where they were saved.
	Commands map[string][]link.Command
}

// RecordOf is that of a saved run of one link.
func RecordOf(saved *rundir.Saved) *Record {
	r := &Record{Survey: saved.Survey, Costs: CostsOf(saved.Result), Commands: map[string][]link.Command{}}
	if saved.Link != nil {
		for _, s := range saved.Link.Stages() {
			r.Commands[s.Phase] = s.Commands
		}
	}
	return r
}

// Links are the two links of a check, and how to run them.
type Links struct {
	// Base is nil where the base is saved. Recall then gives its record, from a survey of today's inputs.
	Head, Base *link.Link
	Recall     func(today *rundir.Survey) *Record
	Options    toolchain.Options
}

// surveyedLinks is the real Linker.
type surveyedLinks map[Version]*run.Surveyed

func (s surveyedLinks) Link(ctx context.Context, orders []Order, done func(order int, t bisect.Trial) error) error {
	batch := make([]toolchain.Order, len(orders))
	for i, o := range orders {
		batch[i] = toolchain.Order{Phase: s[o.Of].Phase(o.Phase), Request: o.Request, MayShare: o.MayShare}
	}
	return toolchain.Interleave(ctx, batch, done)
}

// SurveyAndDo carries out the check with the real tools. It fills in the check's surveys and its Linker.
func (c *Check) SurveyAndDo(ctx context.Context, l Links) (*Findings, error) {
	links := surveyedLinks{}
	head, err := c.survey(ctx, l.Head, "change", l.Options)
	broken, isBroken := errors.AsType[*toolchain.LinkFailure](err)
	if err != nil && !isBroken {
		return nil, err
	}
	if l.Base != nil {
		if links[Base], err = c.survey(ctx, l.Base, "base", l.Options); err != nil {
			return nil, fmt.Errorf("surveying the base: %w", err)
		}
		c.Base = links[Base].Facts
	}
	if isBroken {
		return c.broken(l.Head.Target, broken), nil
	}
	links[Head], c.Head, c.Linker = head, head.Facts, links
	if l.Base == nil {
		record := l.Recall(c.Head)
		if err := c.restore(ctx, l, record, links); err != nil {
			return nil, err
		}
		if c.Restored != nil {
			record = l.Recall(c.Restored)
		}
		c.Base, c.Saved = record.Survey, record.Costs
	}
	return c.Do(ctx)
}

// broken gives the findings for a change that does not link at all.
func (c *Check) broken(target string, failure *toolchain.LinkFailure) *Findings {
	c.begin(target, nil)
	f := c.findings
	f.Verdict, f.Reason, f.Output = Fail, "the "+failure.Phase+" link fails", failure.Output
	f.conclude([]Limit{{Scope: allPhases, Quantity: ofTime, Verdict: Undecided, Unmeasured: true}}, nil)
	return f
}

// survey gives each version a scratch folder of its own.
func (c *Check) survey(
	ctx context.Context,
	l *link.Link,
	what string,
	o toolchain.Options,
) (_ *run.Surveyed, err error) {
	if o.Scratch, err = os.MkdirTemp(o.Scratch, "side-"); err != nil {
		return nil, err
	}
	return run.Survey(ctx, l, o, "the "+what, c.Console)
}
