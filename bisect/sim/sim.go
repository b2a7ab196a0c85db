// Package sim is a linker made of formulas, for testing the statistics. Its noise and
// drift are those measured on a shared two-core machine, and some of its cost laws
// are outside the family that is fitted.
package sim

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
)

// A Law gives the time of a fraction x of the filler, relative to all of it.
type Law func(x float64) float64

// Laws of growth. NLogN and Cliff are outside the fitted family.
var (
	Linear    Law = func(x float64) float64 { return x }
	Quadratic Law = func(x float64) float64 { return x * x }
	Mixed     Law = func(x float64) float64 { return 0.5*x + 0.5*x*x }
	NLogN     Law = func(x float64) float64 { return x * math.Log1p(4000*x) / math.Log1p(4000) }
	// Cliff is linear until a cache is full, and twice as steep from there.
	Cliff Law = func(x float64) float64 { return (x + math.Max(0, x-0.5)) / 1.5 }
)

// A Spec describes a link to simulate. Costs are fractions of the full link.
type Spec struct {
	Units int
	Law   Law
	// Seen culprits have a feature that gives them away; Hidden ones have none.
	Seen, Hidden []float64
	// Pair is the cost of two units that are slow only together.
	Pair float64
	// Suspect tells the experiment one of the pair.
	Suspect bool
	// Fixed and Search are the cost of the empty link and of the real link's search.
	Fixed, Search float64
	// Noise is the spread of one link, and Drift of the machine's speed.
	Noise, Drift float64
	// Outliers is the chance that a link stalls for up to twice its time.
	Outliers float64
	// Compounds makes the law apply to the culprits' cost too, not only the filler's.
	Compounds bool
	// Nodes, unless nil, multiplies the times of each machine of a cluster. Each lane of a batch
	// lands on a random one.
	Nodes []float64
	// Workers is how many links may run at once, and Slowdown how many times longer they then take.
	Workers  int
	Slowdown float64
	// Templates is the cost of what several units hold a copy of, and Calls that of pairs of units
	// which are known to interact.
	Templates, Calls float64
	// ExclusiveDeps makes the first culprit pull in parts of other units.
	ExclusiveDeps bool
	// Members, unless 0, is how many members a unit can be taken apart into.
	Members int
	// Removable gives, for each thing that can be ablated, the part of a culprit's cost that goes with it.
	Removable map[string]float64
	// Saves gives, for each of the problem's Variants, the part of any link's time that goes with it.
	Saves map[string]float64
	// Waiting is how long a link waits for a core, for each second of work, while the machine is busy.
	Waiting float64
}

// Noisy is a 400-library link on a busy machine, with one culprit of each sort.
func Noisy(law Law) Spec {
	return Spec{
		Units: 400, Law: law, Seen: []float64{0.18}, Hidden: []float64{0.12},
		Fixed: 0.01, Search: 0.03, Noise: 0.12, Drift: 0.12, Outliers: 0.02, Workers: 2, Slowdown: 1.1,
	}
}

// fullSeconds is the time of every simulated link.
const fullSeconds = 100.0

// tracing is how many times longer a survey takes than the real link.
const tracing = 1.05

// A Linker is a simulated phase. It implements bisect.Linker and bisect.Queue.
type Linker struct {
	Spec
	machine
	Problem *bisect.Problem
	// Culprits lists the planted units: seen, hidden, then the pair.
	Culprits []int
	// Speed multiplies every time, as another machine would.
	Speed float64
	// Fails, unless nil, says how a link of the units fails.
	Fails func(units []int) bisect.Failure

	rng                 *rand.Rand
	filler, planted     []float64
	pair                []int
	surveyed            bisect.Trial
	fillerSum, plantSum float64
	terms               []term
}

// A term is one of the problem's, with its true cost.
type term struct {
	bisect.Term
	cost float64
}

// New makes a link from a seed.
func New(spec Spec, seed uint64) *Linker {
	rng := rand.New(rand.NewPCG(seed, 0x51))
	l := &Linker{Spec: spec, Speed: 1, rng: rng}
	perUnit := func() []float64 { return make([]float64, spec.Units) }
	l.filler, l.planted = perUnit(), perUnit()
	size, bytes, rare := perUnit(), perUnit(), perUnit()
	var sum float64
	for u := range size {
		size[u] = math.Exp(0.4 * rng.NormFloat64())
		bytes[u] = size[u] * math.Exp(0.5*rng.NormFloat64())
		l.filler[u] = size[u] * math.Exp(0.15*rng.NormFloat64())
		sum += l.filler[u]
	}
	order := rng.Perm(spec.Units)
	bytes[order[spec.Units-1]] *= float64(spec.Units) / 4 // a decoy: huge but cheap
	for i, cost := range slices.Concat(spec.Seen, spec.Hidden) {
		l.planted[order[i]] = cost
		l.plantSum += cost
		l.Culprits = append(l.Culprits, order[i])
		if i < len(spec.Seen) {
			rare[order[i]] = cost * float64(spec.Units) * math.Exp(0.7*rng.NormFloat64())
		}
	}
	if spec.Pair > 0 {
		l.pair = order[len(l.Culprits) : len(l.Culprits)+2]
		l.Culprits = append(l.Culprits, l.pair...)
	}
	l.fillerSum = 1 - spec.Fixed - spec.Search - spec.Pair - spec.Templates - spec.Calls - l.plantSum
	for u := range l.filler {
		l.filler[u] *= l.fillerSum / sum
	}
	l.wander = spec.Drift * rng.NormFloat64()
	l.Problem = &bisect.Problem{Units: spec.Units, Features: []bisect.Feature{
		{Name: "sections", Values: size, Rate: 1, Drives: true},
		{Name: "bytes", Values: bytes, Rate: 0.2, Drives: true},
		{Name: "rare", Values: rare, Rate: 1},
	}}
	if spec.Suspect {
		l.Problem.Suspects = l.pair[:1]
	}
	l.addTerms()
	l.addExclusiveDeps()
	l.addMembers()
	l.addTests()
	return l
}

// Survey runs the first link, which sets the problem's scale.
func (l *Linker) Survey() bisect.Trial {
	survey := []bisect.Request{{Purpose: bisect.Survey, Units: l.Problem.All()}}
	_ = l.Link(context.Background(), survey, func(bisect.Trial) error { return nil }) // neither can fail
	return l.correction().Trials[0]
}

// Forecast readies an experiment that begins beside the survey. isRight says whether its early trials will hold.
func (l *Linker) Forecast(e *bisect.Experiment, isRight bool) {
	forecast := *l.Problem
	forecast.Scale, forecast.Unfinished = fullSeconds/100, true
	e.Problem, e.Linker, e.Workers = &forecast, l, l.Workers
	e.Correct = func() (bisect.Correction, error) {
		c := l.correction()
		c.Carry = func(t bisect.Trial) (bisect.Trial, bool) { return t, isRight }
		return c, nil
	}
}

func (l *Linker) correction() bisect.Correction {
	t := l.surveyed
	l.Problem.Scale = t.QuietSeconds()
	l.Problem.Broken, l.Problem.Unfinished = t.Failure != "", t.Failure == bisect.OutOfTime
	return bisect.Correction{Problem: l.Problem, Trials: []bisect.Trial{t}}
}

// Plant adds a cost to a unit, as a change to its source would.
func (l *Linker) Plant(u int, cost float64) { l.planted[u] += cost }
