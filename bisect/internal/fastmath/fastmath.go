// Package fastmath gives logarithms and powers from tables, to one part in a million. That is far below
// any link's noise, and the sampler spends most of its time on them. BenchmarkAgainstMath shows the gain.
package fastmath

import "math"

const tableBits = 10

var logTable, expTable = func() (logs, exps [1<<tableBits + 1]float64) {
	for i := range logs {
		x := float64(i) / (1 << tableBits)
		logs[i] = math.Log1p(x)
		exps[i] = math.Exp2(x)
	}
	return logs, exps
}()

const (
	mantissaBits = 52
	exponentBias = 1023
	restBits     = mantissaBits - tableBits
)

// Log is math.Log for a positive, finite x.
func Log(x float64) float64 {
	bits := math.Float64bits(x)
	i := bits >> restBits & (1<<tableBits - 1)
	between := float64(int64(bits&(1<<restBits-1))) * (1.0 / (1 << restBits))
	return float64(int64(bits>>mantissaBits)-exponentBias)*math.Ln2 + logTable[i] + between*(logTable[i+1]-logTable[i])
}

// Exp is math.Exp, held between e^-700 and e^700.
func Exp(x float64) float64 {
	const limit = 700
	if x < -limit {
		x = -limit
	} else if x > limit {
		x = limit
	}
	scaled := (x*math.Log2E + exponentBias) * (1 << tableBits)
	steps := int64(scaled)
	i := steps & (1<<tableBits - 1)
	return math.Float64frombits(uint64(steps>>tableBits)<<mantissaBits) *
		(expTable[i] + (scaled-float64(steps))*(expTable[i+1]-expTable[i]))
}

// Pow is math.Pow for a positive x.
func Pow(x, power float64) float64 { return Exp(power * Log(x)) }
