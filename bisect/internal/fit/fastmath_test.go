package fit

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestQuickFunctionsMatchTheExactOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-200, 200).Draw(t, "x")
		if got := quickExp(x); math.Abs(got/math.Exp(x)-1) > 1e-6 {
			t.Fatalf("quickExp(%g) = %g, want %g", x, got, math.Exp(x))
		}
		if got := quickLog(math.Exp(x)); math.Abs(got-x) > 1e-6 {
			t.Fatalf("quickLog(e^%g) = %g", x, got)
		}
	})
}
