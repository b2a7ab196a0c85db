package whatif

import (
	"context"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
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
		p.offerForMemory(f)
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

// offerForMemory puts last the remedies that give up debugging. Before those come the recompiles that keep it.
func (p *phaseStudy) offerForMemory(f *Findings) {
	remedies := p.phase.Remedies()
	// There may be time for only the first.
	if p.phase.Observation.Failure == bisect.OutOfTime {
		lists.SortLargestFirst(remedies, stage.Remedy.Gain)
	}
	endsDebugging := func(r stage.Remedy) bool { return r.Price() == change.Debugging }
	p.offer(slices.DeleteFunc(slices.Clone(remedies), endsDebugging))
	p.offer(lists.Where(remedies, endsDebugging))
	d, adviser := p.description, diagnose.NewAdviser(f.Target, p.Link.Facts, p.phase.Name)
	for _, c := range recompiles {
		if total, largest := most(d, c.feature); total >= min(c.minTotal, 1<<20) {
			advice, _ := adviser.AdviseAll(largest.Name, c.kind)
			advice.Next = "'linkbisect run' names the fewest libraries with which it fails"
			f.Advice = append(f.Advice, Advice{p.phase.Name, c.cause, advice})
		}
	}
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
	r.EndsDebugging = remedy.Price() == change.Debugging
	r.PeakBytes, r.OutputBytes = last.PeakBytes, last.OutputBytes
	return nil
}

// Rescue returns the first remedy under which a failing link works, or nil.
func (f *Findings) Rescue() *Remedy {
	return lists.Find(f.Remedies, func(r Remedy) bool { return r.Verdict == Links && r.Verify != Failed })
}

// Failing returns the phase that does not finish as it is, or nil.
func (f *Findings) Failing() *Baseline {
	if n := len(f.Phases); n > 0 && f.Phases[n-1].Failure != "" {
		return &f.Phases[n-1]
	}
	return nil
}
