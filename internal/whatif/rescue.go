package whatif

import (
	"context"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
)

func (t *trialRun) fails() bool { return t.phase.Observation.Failure != "" }

// rescue tries each remedy once on a link whose last phase fails, and says whether it then links.
func (s *Study) rescue(ctx context.Context, runs []*trialRun, f *Findings) (*Findings, error) {
	failing := runs[len(runs)-1]
	if err := failing.offerRescues(ctx, f); err != nil {
		return nil, err
	}
	left := s.Budget.FullLinks(s.Link.Facts.Seconds()) - 1
	deadline := s.Budget.Deadline(s.Began)
	var err error
	for _, t := range runs {
		for _, a := range t.arms[1:] {
			r := Remedy{Name: a.name, Phase: t.phase.Name, How: a.how(), Changes: a.caveat(), Verdict: NotTried}
			if left < 1 || (!deadline.IsZero() && time.Now().After(deadline)) {
				r.Output = "the budget is spent"
			} else if err == nil {
				s.Console.Log.Info().Msgf("Trying: %s", a.name)
				err = t.attempt(ctx, a.variant[0], failing, &r)
				left -= float64(r.Links)
			}
			f.Remedies = append(f.Remedies, r)
		}
		o := t.phase.Observation
		phase := Baseline{Phase: t.phase.Name, Tool: t.description.Tool, PeakBytes: o.PeakBytes, OutputBytes: o.OutputBytes, Failure: o.Failure}
		if phase.Spent = t.ledger.Spent(o.Seconds); !t.fails() {
			phase.Seconds = compare.Typical([]float64{o.QuietSeconds()})
		}
		f.Phases = append(f.Phases, phase)
	}
	rank(f.Remedies)
	f.Warnings, f.Complete = append(f.Warnings, s.Link.Bench.Writes()...), err == nil
	return f, err
}

// offerRescues adds the remedies for an overflow, or the usual ones for a link that runs out of time or memory.
func (t *trialRun) offerRescues(ctx context.Context, f *Findings) error {
	if t.phase.Observation.Failure != bisect.Overflow {
		t.offer(t.phase.Remedies())
		return nil
	}
	remedies, footprint, err := t.phase.SizeRemedies(ctx)
	if footprint == nil {
		return err
	}
	t.offer(remedies)
	for _, fix := range footprint.Fixes {
		if fix.Fits && fix.Recompiles() {
			f.Advice = append(f.Advice, Advice{t.phase.Name, fix.Name, result.Advice{Change: fix.Change, Next: "'linkbisect size' shows what fills the image"}})
		}
	}
	return err
}

// attempt links under a remedy, as far as the failing phase.
func (t *trialRun) attempt(ctx context.Context, remedy stage.Remedy, failing *trialRun, r *Remedy) error {
	links, unready, err := t.phase.Attempt(ctx, remedy, failing.phase, func(program string) error {
		if t.Verify == "" || failing.phase != t.Link.Final() {
			return nil
		}
		_, words, ok, err := t.runCheck(ctx, program)
		if r.Verify = Passed; !ok {
			r.Verify, r.Output = Failed, lastWords(words)
		}
		return err
	})
	t.ledger.Add(links...)
	if err != nil || unready != "" {
		r.Output = unready
		return err
	}
	last := links[len(links)-1]
	if r.Links = 1; last.Failure != "" {
		r.Verdict, r.Output = Fails, failureWords(last)
		return nil
	}
	r.Verdict, r.Seconds, r.PeakBytes, r.OutputBytes = Links, last.QuietSeconds(), last.PeakBytes, last.OutputBytes
	return nil
}

// Failing returns the phase that does not finish as it is, or nil.
func (f *Findings) Failing() *Baseline {
	if n := len(f.Phases); n > 0 && f.Phases[n-1].Failure != "" {
		return &f.Phases[n-1]
	}
	return nil
}
