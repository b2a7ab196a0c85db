// Package sim is a linker made of formulas, for testing the statistics. Its noise and
// drift are those measured on a shared two-core machine, and some of its cost laws
// are outside the family that is fitted.
package sim

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect/internal/study"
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

// A Spec describes a link to simulate. Costs are fractions of the whole link.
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
}

// Noisy is a 400-library link on a busy machine, with one culprit of each sort.
func Noisy(law Law) Spec {
	return Spec{
		Units: 400, Law: law, Seen: []float64{0.18}, Hidden: []float64{0.12},
		Fixed: 0.01, Search: 0.03, Noise: 0.12, Drift: 0.12, Outliers: 0.02,
	}
}

// wholeSeconds is the time of every simulated link.
const wholeSeconds = 100.0

// A Link is a simulated phase. It implements study.Linker.
type Link struct {
	Spec
	Problem *study.Problem
	// Culprits lists the planted units: seen, hidden, then the pair.
	Culprits []int
	// Speed multiplies every time, as another machine would.
	Speed float64
	// Fails, unless nil, says how a link of the units fails.
	Fails func(units []int) study.Failure

	rng                 *rand.Rand
	filler, planted     []float64
	pair                []int
	node                int
	wander              float64
	logSpeeds, weights  float64
	fillerSum, plantSum float64
}

// New makes a link from a seed.
func New(spec Spec, seed uint64) *Link {
	rng := rand.New(rand.NewPCG(seed, 0x51))
	l := &Link{Spec: spec, Speed: 1, rng: rng, filler: make([]float64, spec.Units), planted: make([]float64, spec.Units)}
	size, bytes, rare := make([]float64, spec.Units), make([]float64, spec.Units), make([]float64, spec.Units)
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
		l.planted[order[i]], l.plantSum = cost, l.plantSum+cost
		l.Culprits = append(l.Culprits, order[i])
		if i < len(spec.Seen) {
			rare[order[i]] = cost * float64(spec.Units) * math.Exp(0.7*rng.NormFloat64())
		}
	}
	if spec.Pair > 0 {
		l.pair = order[len(l.Culprits) : len(l.Culprits)+2]
		l.Culprits = append(l.Culprits, l.pair...)
	}
	l.fillerSum = 1 - spec.Fixed - spec.Search - spec.Pair - l.plantSum
	for u := range l.filler {
		l.filler[u] *= l.fillerSum / sum
	}
	l.wander = spec.Drift * rng.NormFloat64()
	l.Problem = &study.Problem{Units: spec.Units, Features: []study.Feature{
		{Name: "sections", Values: size, Rate: 1, Drives: true},
		{Name: "bytes", Values: bytes, Rate: 0.2, Drives: true},
		{Name: "rare", Values: rare, Rate: 1},
	}}
	if spec.Suspect {
		l.Problem.Suspects = l.pair[:1]
	}
	return l
}

// Survey runs the first link, which sets the problem's scale.
func (l *Link) Survey() study.Trial {
	t := l.run(study.Request{Purpose: study.Real, Units: l.Problem.All()})
	t.Purpose, t.Seconds = study.Survey, t.Seconds*1.05
	l.Problem.Scale, l.Problem.Broken = t.Seconds, t.Failure != ""
	return t
}

// Plant adds a cost to a unit, as a change to its source would.
func (l *Link) Plant(u int, cost float64) { l.planted[u] += cost }

// exact is the time of a pinned link at speed 1, as a fraction of the whole.
func (l *Link) exact(filler, planted float64, paired bool) float64 {
	time := l.Fixed + l.fillerSum*l.Law(filler/l.fillerSum) + planted
	if l.Compounds {
		sum := l.fillerSum + l.plantSum
		time = l.Fixed + sum*l.Law((filler+planted)/sum)
	}
	if paired {
		time += l.Pair
	}
	return time
}

func (l *Link) run(r study.Request) study.Trial {
	var filler, planted float64
	var paired int
	for _, u := range r.Units {
		filler, planted = filler+l.filler[u], planted+l.planted[u]
		if slices.Contains(l.pair, u) {
			paired++
		}
	}
	time := l.exact(filler, planted, paired == 2)
	if r.Purpose == study.Real {
		time += l.Search
	}
	// The speed forgets itself over about three full links.
	memory := math.Exp(-time / 3)
	l.wander = memory*l.wander + math.Sqrt(1-memory*memory)*l.Drift*l.rng.NormFloat64()
	logSpeed := l.wander
	if l.Nodes != nil {
		logSpeed += math.Log(l.Nodes[l.node])
	}
	l.logSpeeds, l.weights = l.logSpeeds+time*logSpeed, l.weights+time
	time *= math.Exp(logSpeed + l.Noise*l.rng.NormFloat64())
	// Stalls and crowding are spent waiting.
	cpu := time * wholeSeconds * l.Speed
	if l.rng.Float64() < l.Outliers {
		time *= 1.3 + l.rng.Float64()*0.7
	}
	crowded := !r.Alone && r.Purpose != study.Real && l.Nodes == nil
	if crowded {
		time *= 1.1
	}
	t := study.Trial{Request: r, Measurement: study.Measurement{
		Seconds: time * wholeSeconds * l.Speed, CPUSeconds: cpu, Host: "node" + strconv.Itoa(l.node), Crowded: crowded,
		OutputBytes: 1000 + int64(1e9*filler), PeakBytes: 1e6 + int64(1e9*(filler+planted)),
	}}
	if l.Fails != nil {
		t.Failure = l.Fails(r.Units)
	}
	return t
}

// Link runs a batch.
func (l *Link) Link(ctx context.Context, batch []study.Request, done func(study.Trial) error) error {
	for i, r := range batch {
		if err := ctx.Err(); err != nil {
			return err
		}
		if l.Nodes != nil && (i == 0 || r.Lane != batch[i-1].Lane) {
			l.node = l.rng.IntN(len(l.Nodes))
		}
		if err := done(l.run(r)); err != nil {
			return err
		}
	}
	return nil
}

// Share is a unit's exact Shapley value in seconds, at the average speed that the
// machine has had so far.
func (l *Link) Share(u int) float64 {
	const steps = 200
	filler, planted := l.fillerSum-l.filler[u], l.plantSum-l.planted[u]
	var share float64
	for i := range steps {
		x := (float64(i) + 0.5) / steps
		share += l.exact(x*filler+l.filler[u], x*planted+l.planted[u], false) - l.exact(x*filler, x*planted, false)
	}
	share /= steps
	if slices.Contains(l.pair, u) {
		share += l.Pair / 2
	}
	return share * l.Whole()
}

// Whole is the exact time of the link as it was made, at the same speed as Share.
func (l *Link) Whole() float64 { return wholeSeconds * l.Speed * math.Exp(l.logSpeeds/l.weights) }
