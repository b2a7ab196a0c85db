package sampler

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
)

// A logProduct sums logarithms by multiplying, which spares the sampler most of
// its calls to math.Log.
type logProduct struct {
	// The whole product is product × productShift^shifts.
	product, shifts float64
}

const productShift, logShift = 1e100, 100 * math.Ln10

func newLogProduct() logProduct { return logProduct{product: 1} }

// times calls nothing, so that the compiler inlines it.
func (p logProduct) times(x float64) logProduct {
	p.product *= x
	if p.product > productShift {
		return logProduct{p.product * (1 / productShift), p.shifts + 1}
	} else if p.product < 1/productShift {
		return logProduct{p.product * productShift, p.shifts - 1}
	}
	return p
}

func (p logProduct) log() float64 {
	// A time that is impossible has an infinite penalty.
	if p.product > 0 && p.product <= math.MaxFloat64 {
		return p.shifts*logShift + fastmath.Log(p.product)
	}
	return math.Log(p.product)
}
