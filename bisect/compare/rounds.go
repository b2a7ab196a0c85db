// Package compare has the statistics of links that are timed against each other.
//
//   - Paired times changes in rounds with the unchanged link, and gives their ratios.
//   - Series is a sequential test of a sum of links' times.
//   - Evidence joins what small links and full links show of a change.
//   - Speeds relates the speeds of different runs' machines.
package compare

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/linkbisect/linkbisect/bisect"
)

const (
	// assumedNoise is the prior standard deviation of a link's log time, and counts as assumedFreedom degrees of
	// freedom. It keeps two lucky links from looking exact.
	assumedNoise, assumedFreedom = 0.10, 2.0
	// borrowedFreedom is the weight with which an arm's variance is shrunk towards the pooled one.
	borrowedFreedom = 4.0
)

// Control is the arm of the unchanged link.
const Control = 0

// A Round holds the times of the arms that ran in one time block. An arm may be missing, or have several times.
type Round map[int][]float64

// logRatio is the log of an arm's time over the control's. pairs is 0 if the round lacks either.
func (r Round) logRatio(arm int) (log float64, pairs int) {
	if pairs = min(len(r[Control]), len(r[arm])); pairs == 0 {
		return 0, 0
	}
	return meanLog(r[arm]) - meanLog(r[Control]), pairs
}

// Paired collects the times of some changes to a link, each an arm, and of the control. The zero value is empty.
type Paired struct {
	rounds []Round
	byKey  map[roundKey]Round
}

type roundKey struct {
	batch int
	host  string
}

// Add records a link that worked. The links of one batch are a round, or several where they ran on several machines.
func (p *Paired) Add(batch, arm int, m bisect.Measurement) {
	if p.byKey == nil {
		p.byKey = map[roundKey]Round{}
	}
	key := roundKey{batch, m.Host}
	if p.byKey[key] == nil {
		p.byKey[key] = Round{}
		p.rounds = append(p.rounds, p.byKey[key])
	}
	p.byKey[key][arm] = append(p.byKey[key][arm], m.QuietSeconds())
}

// Times lists all times of an arm.
func (p *Paired) Times(arm int) (seconds []float64) {
	for _, round := range p.rounds {
		seconds = append(seconds, round[arm]...)
	}
	return seconds
}

// NextRound orders a round of many arms, as a randomised block. It takes those with the fewest times first, and the
// control with every few, while their likely seconds fit into what is left. It is nil if none does.
func (p *Paired) NextRound(arms []int, likely func(arm int) float64, left bisect.Allowance, rng *rand.Rand) []int {
	const armsPerControl = 5
	fewestFirst := func(a, b int) int { return len(p.Times(a)) - len(p.Times(b)) }
	var order []int
	for n, arm := range slices.SortedStableFunc(slices.Values(arms), fewestFirst) {
		links, cost := []int{arm}, likely(arm)
		if n%armsPerControl == 0 {
			links = append(links, Control)
			cost += likely(Control)
		}
		if !left.Take(cost) {
			break
		}
		order = append(order, links...)
	}
	rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

// Counterbalance orders one of several pairs of a single change: BA, AB, BA and so on, so that a steady drift cancels.
func Counterbalance[T any](pair int, control, changed T) []T {
	if pair%2 == 0 {
		return []T{changed, control}
	}
	return []T{control, changed}
}

// Ratios is the function Ratios of the rounds so far.
func (p *Paired) Ratios(arms int) []bisect.Estimate { return Ratios(p.rounds, arms) }

// RatioAt is an arm's time over the control's, with its standard error, where the noise of one link's log time is
// known from elsewhere. Both are 0 for an arm that never ran beside the control.
func (p *Paired) RatioAt(arm int, noise float64) (ratio, standardError float64) {
	var sum, pairs float64
	for _, round := range p.rounds {
		log, n := round.logRatio(arm)
		sum += float64(n) * log
		pairs += float64(n)
	}
	if pairs == 0 {
		return 0, 0
	}
	ratio = math.Exp(sum / pairs)
	return ratio, ratio * noise * math.Sqrt(2/pairs)
}

// Ratios estimates each arm's time over the control's, by a t interval on paired log ratios. Only times within a
// round are compared, so drift between rounds cancels. Each arm's variance is shrunk towards that of all, as in a
// moderated t test. The estimate of an arm that never ran beside the control is zero.
func Ratios(rounds []Round, arms int) []bisect.Estimate {
	differences := make([][]float64, arms)
	for _, round := range rounds {
		for arm := 1; arm < arms; arm++ {
			if log, pairs := round.logRatio(arm); pairs > 0 {
				differences[arm] = append(differences[arm], log)
			}
		}
	}
	squares := make([]float64, arms)
	pooledSquares, pooledFreedom := assumedFreedom*2*assumedNoise*assumedNoise, assumedFreedom
	for arm, d := range differences {
		if len(d) > 1 {
			squares[arm] = stat.Variance(d, nil) * float64(len(d)-1)
			pooledSquares += squares[arm]
			pooledFreedom += float64(len(d) - 1)
		}
	}
	ratios := make([]bisect.Estimate, arms)
	ratios[Control] = bisect.Estimate{Value: 1, Low: 1, High: 1}
	for arm, d := range differences {
		if n := float64(len(d)); n > 0 {
			freedom := math.Min(n-1+borrowedFreedom, pooledFreedom)
			variance := (squares[arm] + borrowedFreedom*pooledSquares/pooledFreedom) / (n - 1 + borrowedFreedom)
			ratios[arm] = aroundLog(stat.Mean(d, nil), quantile(bisect.Tail, freedom)*math.Sqrt(variance/n))
		}
	}
	return ratios
}

// Typical estimates the time of a link from repeats of it: their geometric mean.
func Typical(seconds []float64) bisect.Estimate {
	centre, n := meanLog(seconds), float64(len(seconds))
	squares, freedom := assumedFreedom*assumedNoise*assumedNoise, assumedFreedom+n-1
	for _, t := range seconds {
		squares += square(math.Log(t) - centre)
	}
	return aroundLog(centre, quantile(bisect.Tail, freedom)*math.Sqrt(squares/freedom/n))
}

func aroundLog(centre, margin float64) bisect.Estimate {
	return bisect.Estimate{Value: math.Exp(centre), Low: math.Exp(centre - margin), High: math.Exp(centre + margin)}
}

func meanLog(seconds []float64) float64 { return math.Log(stat.GeometricMean(seconds, nil)) }

// quantile is the point of Student's t with the given tail above it.
func quantile(tail, freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - tail)
}
