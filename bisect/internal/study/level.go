package study

import (
	"math"
	"slices"
)

// Quieten returns the trials with their times as they would have been with a core always free.
func Quieten(trials []Trial) []Trial {
	quiet := slices.Clone(trials)
	for i, t := range trials {
		quiet[i].Seconds, quiet[i].WaitedSeconds = t.QuietSeconds(), 0
	}
	return quiet
}

// Level returns the trials with their quiet times as the average machine of their run would have
// had them, judged by each machine's empty links.
func Level(trials []Trial) []Trial {
	trials = Quieten(trials)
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
	for i, t := range trials {
		if x, ok := logEmpty[machine{t.Run, t.Host}]; ok {
			factor := math.Exp(sums[t.Run]/weights[t.Run] - x)
			trials[i].Seconds *= factor
			trials[i].CPUSeconds *= factor
		}
	}
	return trials
}

// Median is that of one or more values.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
