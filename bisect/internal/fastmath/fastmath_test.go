package fastmath

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestQuickFunctionsMatchTheExactOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-200, 200).Draw(t, "x")
		if got := Exp(x); math.Abs(got/math.Exp(x)-1) > 1e-6 {
			t.Fatalf("Exp(%g) = %g, want %g", x, got, math.Exp(x))
		}
		if got := Log(math.Exp(x)); math.Abs(got-x) > 1e-6 {
			t.Fatalf("Log(e^%g) = %g", x, got)
		}
	})
}

// BenchmarkAgainstMath times the sampler's innermost step, a power and a logarithm, in both ways.
func BenchmarkAgainstMath(b *testing.B) {
	const steps = 100_000
	var tables, exact time.Duration
	var tablesSum, exactSum float64
	for b.Loop() {
		began := time.Now()
		for i := range steps {
			x := float64(i+1) / steps
			tablesSum += Log(x + Pow(x, 1.7))
		}
		tables += time.Since(began)
		began = time.Now()
		for i := range steps {
			x := float64(i+1) / steps
			exactSum += math.Log(x + math.Exp(1.7*math.Log(x)))
		}
		exact += time.Since(began)
	}
	if math.Abs(tablesSum/exactSum-1) > 1e-5 {
		b.Fatalf("the sums are %g and %g", tablesSum, exactSum)
	}
	b.ReportMetric(float64(exact)/float64(tables), "times-as-fast")
}
