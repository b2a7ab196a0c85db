package whatif

import (
	"context"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
)

func (p *phaseStudy) fails() bool { return p.phase.Observation.Failure != "" }

// rescue tries each remedy once on a link whose last phase fails, and says whether it then links.
func (s *Study) rescue(ctx context.Context, phases []*phaseStudy, f *Findings) (*Findings, error) {
	failing := phases[len(phases)-1]
	if err := failing.offerRescues(ctx, f); err != nil {
		return nil, err
	}
	// A link that fails says nothing of how long one takes, so this budget counts attempts, and not seconds.
	left := s.fullLinks() - 1
	deadline := s.Budget.Deadline(s.Began)
	var err error
	for _, p := range phases {
		for _, a := range p.arms[1:] {
			r := p.remedy(a, NotTried)
			if left < 1 || (!deadline.IsZero() && time.Now().After(deadline)) {
				r.Output = "the budget is spent"
			} else if err == nil {
				s.Console.Log.Info().Msgf("Trying: %s", a.name)
				err = p.attempt(ctx, a.variant[0], failing, &r)
				left -= float64(r.Links)
			}
			f.Remedies = append(f.Remedies, r)
		}
		o := p.phase.Observation
		phase := p.baseline(o.Measurement)
		phase.Spent = p.ledger.Spent(o.Seconds)
		if !p.fails() {
			phase.Seconds = compare.Typical([]float64{o.QuietSeconds()})
		}
		f.Phases = append(f.Phases, phase)
	}
	return s.conclude(f, err)
}

// offerRescues adds the remedies for an overflow, or the usual ones for a link that runs out of time or memory.
func (p *phaseStudy) offerRescues(ctx context.Context, f *Findings) error {
	if p.phase.Observation.Failure != bisect.Overflow {
		p.offer(p.phase.Remedies())
		return nil
	}
	remedies, footprint, err := p.phase.SizeRemedies(ctx)
	if footprint == nil {
		return err
	}
	p.offer(remedies)
	for _, fix := range footprint.Fixes {
		if fix.Fits && fix.Recompiles() {
			advice := result.Advice{Change: fix.Change, Next: "'linkbisect size' shows what fills the image"}
			f.Advice = append(f.Advice, Advice{p.phase.Name, fix.Name, advice})
		}
	}
	return err
}

// attempt links under a remedy, as far as the failing phase.
func (p *phaseStudy) attempt(ctx context.Context, remedy stage.Remedy, failing *phaseStudy, r *Remedy) error {
	links, unready, err := p.phase.Attempt(ctx, remedy, failing.phase, func(program string) error {
		if p.Verify == "" || failing.phase != p.Link.Final() {
			return nil
		}
		v, err := p.runVerify(ctx, program)
		r.Verify, r.Output = v.outcome(nil)
		return err
	})
	p.ledger.Add(links...)
	if err != nil || unready != "" {
		r.Output = unready
		return err
	}
	last := links[len(links)-1]
	r.Links = 1
	if last.Failure != "" {
		r.Verdict, r.Output = Fails, failureOutput(last)
		return nil
	}
	r.Verdict, r.Seconds = Links, last.QuietSeconds()
	r.PeakBytes, r.OutputBytes = last.PeakBytes, last.OutputBytes
	return nil
}

// Failing returns the phase that does not finish as it is, or nil.
func (f *Findings) Failing() *Baseline {
	if n := len(f.Phases); n > 0 && f.Phases[n-1].Failure != "" {
		return &f.Phases[n-1]
	}
	return nil
}
