// Package bisect finds which of many units make a link slow, by timing links of
// subsets of them.
//
// Describe the units in a Problem, supply a Linker that can link any subset, and run
// an Experiment. It partitions the units, follows the groups that cost more than
// their features predict, fits how the time grows, looks for units that are slow only
// together, and confirms the result with fresh trials. It knows no linker.
package bisect

import (
	"github.com/linkbisect/linkbisect/bisect/internal/pair"
	"github.com/linkbisect/linkbisect/bisect/internal/plan"
	"github.com/linkbisect/linkbisect/bisect/internal/speed"
	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

// What is asked.
type (
	// A Problem is a set of units, and what is known of them beforehand.
	Problem = study.Problem
	// A Feature is a quantity, known for each unit, that may cost time.
	Feature = study.Feature
	// A Term is a cost that belongs to groups of units.
	Term = study.Term
	// A Group is a set of units with a weight in a Term.
	Group = study.Group
	// A Part is a fraction of a unit.
	Part = study.Part
	// A CauseTest is a link that lacks one thing which may be why a unit is slow.
	CauseTest = study.CauseTest
)

// How it is measured.
type (
	// An Experiment is a Problem with a Linker and a budget.
	Experiment = plan.Experiment
	// A Linker runs trials.
	Linker = study.Linker
	// A Request asks for one link.
	Request = study.Request
	// A Measurement is what one link cost.
	Measurement = study.Measurement
	// A Trial is a Request with its Measurement.
	Trial = study.Trial
	// A Purpose says why a trial was run.
	Purpose = study.Purpose
	// A Failure is the way in which a link failed.
	Failure = study.Failure
	// A FailureError says that too many subsets did not link.
	FailureError = plan.FailureError
)

// What is found.
type (
	// An Answer is what the trials say of a Problem.
	Answer = study.Answer
	// An Estimate is a value with its 95% interval.
	Estimate = study.Estimate
	// A Share is what one unit costs.
	Share = study.Share
	// An Interaction is time that units cost only together.
	Interaction = study.Interaction
	// A GrowthLaw says how the time grows with a feature.
	GrowthLaw = study.GrowthLaw
	// A Curve is the fitted growth with the trials around it.
	Curve = study.Curve
	// A TrialPoint is one trial on the axes of a Curve.
	TrialPoint = study.TrialPoint
	// A Confirmation holds a prediction against fresh trials.
	Confirmation = study.Confirmation
	// A SmallPair is the part of a Confirmation that links only a few units.
	SmallPair = study.SmallPair
	// A WallTime is the time on the clock of a link that works side by side.
	WallTime = study.WallTime
	// A TestedCause is the outcome of a CauseTest.
	TestedCause = study.TestedCause
	// A Sampling says how well the chains of a fit agree.
	Sampling = study.Sampling
	// Spent counts the links that were started.
	Spent = study.Spent
)

// The purposes that a Linker must tell from the rest, or may report by itself.
const (
	Survey  = study.Survey
	Real    = study.Real
	Whole   = study.Whole
	Control = study.Control
	Confirm = study.Confirm
	Hunt    = study.Hunt
	Cause   = study.Cause
	Wall    = study.Wall
)

// The ways in which a link fails.
const (
	Failed      = study.Failed
	Overflow    = study.Overflow
	OutOfMemory = study.OutOfMemory
	TimedOut    = study.TimedOut
)

// The verdicts of a Confirmation.
const (
	Agrees       = study.Agrees
	Disagrees    = study.Disagrees
	Inconclusive = study.Inconclusive
)

// Keys of Share.Sources that name no feature or term of the Problem.
const (
	Unexplained      = study.Unexplained
	FoundInteraction = plan.FoundTerm
)

// Summarize turns draws from a posterior into an estimate.
func Summarize(draws []float64) Estimate { return study.Summarize(draws) }

// Total estimates the sum of some shares of one Answer, which may be those of members.
func Total(shares []Share) Estimate { return study.Total(shares) }

// Comparing links that ran side by side.
type (
	// A Round holds the times of variants of a link that ran in one stretch.
	Round = pair.Round
	// A Series holds repeated times of a few named links.
	Series = pair.Series
	// A Sum is a weighted sum of the links of a Series.
	Sum = pair.Sum
	// An Addend is one part of a Sum.
	Addend = pair.Addend
)

// Ratios estimates each variant's time over that of variant 0.
func Ratios(rounds []Round, variants int) []Estimate { return pair.Ratios(rounds, variants) }

// Typical estimates the time of a link from one or more repeats of it.
func Typical(seconds []float64) Estimate { return pair.Typical(seconds) }

// Level takes the differences between the machines of a run, and all waiting for a core, out of its trials' times.
func Level(trials []Trial) []Trial { return speed.Level(trials) }

// Relating runs that were made on other machines or days.
type (
	// An EarlierRun is what a run has left by which to tell its speed from this machine's.
	EarlierRun = speed.EarlierRun
	// A Yardstick is something whose cost stays the same over some runs.
	Yardstick = speed.Yardstick
	// Speeds holds how slow each of some runs' machines was.
	Speeds = speed.Runs
)

// FitSpeeds relates the first few of some runs. Each must share a yardstick with the one before it.
func FitSpeeds(yardsticks []*Yardstick, runs int) Speeds { return speed.FitRuns(yardsticks, runs) }

// Keeping a budget.
type (
	// A Ledger counts what links have cost, and holds that against a budget.
	Ledger = plan.Ledger
	// An Allowance is what further links may cost.
	Allowance = plan.Allowance
)
