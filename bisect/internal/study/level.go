package study

import (
	"math"
	"slices"
)

// Level returns the trials with their times as the average machine of their run would have had
// them, judged by each machine's empty links. Those of a run on one machine stay as they are.
func Level(trials []Trial) []Trial {
	type machine struct{ run, host string }
	empties := map[machine][]float64{}
	for _, t := range trials {
		if m := (machine{t.Run, t.Host}); t.Purpose == Control && t.Within == nil && t.Timed() {
			empties[m] = append(empties[m], t.Seconds)
		}
	}
	logEmpty := map[machine]float64{}
	for m, seconds := range empties {
		logEmpty[m] = math.Log(Median(seconds))
	}
	sums, weights := map[string]float64{}, map[string]float64{}
	for _, t := range trials {
		if x, ok := logEmpty[machine{t.Run, t.Host}]; ok && t.Timed() {
			sums[t.Run], weights[t.Run] = sums[t.Run]+x*t.Seconds, weights[t.Run]+t.Seconds
		}
	}
	levelled := slices.Clone(trials)
	for i, t := range trials {
		if x, ok := logEmpty[machine{t.Run, t.Host}]; ok {
			factor := math.Exp(sums[t.Run]/weights[t.Run] - x)
			levelled[i].Seconds *= factor
			levelled[i].CPUSeconds *= factor
		}
	}
	return levelled
}

// Median is that of one or more values.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
