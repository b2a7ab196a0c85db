package runall

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// The parts of the budget that the samples, the remedies and the test of the fit may have. Timings get the rest.
const forSamples, forRemedies, forTest = 0.5, 0.15, 0.12

// Allowed is a budget in seconds of linking. Its unit, 1x, is the fit's total, and so moves with each refit.
func (v *View) Allowed(b run.Budget) float64 {
	// With no budget given, a small build gets what two runs on its slowest link would.
	const ofSlowest = 30
	// The rest of a time is for reading inputs and fitting.
	const linking = 0.8
	switch {
	case b.IsZero():
		return max(v.Mean(), ofSlowest*slices.Max(v.means))
	case b.Wall > 0:
		return linking * b.Wall.Seconds()
	}
	return b.Links * v.Mean()
}

func (r *Run) allowed() float64 { return r.view.Allowed(r.Budget) }

// left keeps a part of the budget back for later steps.
func (r *Run) left(keptBack float64) float64 {
	return Spending(r.Record).Left(r.allowed(), r.Budget.Deadline(r.Began), 1).Seconds() - keptBack*r.allowed()
}

// Spending counts every link that a run has started.
func Spending(record *rundir.WholeRecord) bisect.Ledger {
	spent := spentOnTimings(record, func(rundir.Timing) bool { return true })
	spent.Merge(spentOnSamples(record))
	return spent
}

// spentOnTimings counts those that were paid for here, and for which counts holds.
func spentOnTimings(record *rundir.WholeRecord, counts func(rundir.Timing) bool) (spent bisect.Ledger) {
	for _, t := range record.Timings.Links {
		if !t.Imported && counts(t) {
			spent.Add(t.Measurement)
		}
	}
	return spent
}

func spentOnSamples(record *rundir.WholeRecord) (spent bisect.Ledger) {
	for _, saved := range record.Samples {
		for i := 0; saved != nil && i < len(saved.Records); i++ {
			if !saved.Records[i].Imported {
				spent.Add(saved.Records[i].Measurement)
			}
		}
	}
	return spent
}
