package chains

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestChainsThatDisagreeOrCrawlDoNotSettle(t *testing.T) {
	const chains, length = 4, 1000
	for name, c := range map[string]struct {
		memory, apart, trend float64
		settled              bool
	}{
		"independent draws":       {settled: true},
		"one chain elsewhere":     {apart: 1.5},
		"all drifting alike":      {trend: 3},
		"too slow for its length": {memory: 0.98},
	} {
		rng := rand.New(rand.NewPCG(1, 1))
		var values []float64
		for chain := range chains {
			x := rng.NormFloat64()
			for step := range length {
				x = c.memory*x + math.Sqrt(1-c.memory*c.memory)*rng.NormFloat64()
				values = append(values, x+c.apart*float64(chain/(chains-1))+c.trend*float64(step)/length)
			}
		}
		got := diagnose(values, chains)
		if got.Settled() != c.settled || (c.settled && (got.RHat > 1.01 || got.Effective < 0.8*chains*length)) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
