package bisect

import (
	"math"
	"slices"
)

// subtractWait returns the trials with their times as they would have been with a core always free.
func subtractWait(trials []Trial) []Trial {
	quiet := slices.Clone(trials)
	for i, t := range trials {
		quiet[i].Seconds, quiet[i].WaitedSeconds = t.QuietSeconds(), 0
		quiet[i].waited += t.WaitedSeconds
	}
	return quiet
}

// A machine is one host during one run.
type machine struct{ run, host string }

func machineOf(t Trial) machine { return machine{t.Run, t.Host} }

// Level returns the trials with their quiet times as the average machine of their run would have
// had them, judged by each machine's empty links.
func Level(trials []Trial) []Trial {
	trials = subtractWait(trials)
	slowness := logEmptyLinks(trials)
	sums, weights := map[string]float64{}, map[string]float64{}
	for _, t := range trials {
		if x, known := slowness[machineOf(t)]; known && t.Timed() {
			sums[t.Run] += x * t.Seconds
			weights[t.Run] += t.Seconds
		}
	}
	for i, t := range trials {
		if x, known := slowness[machineOf(t)]; known {
			factor := math.Exp(sums[t.Run]/weights[t.Run] - x)
			trials[i].Seconds *= factor
			trials[i].CPUSeconds *= factor
		}
	}
	return trials
}

// logEmptyLinks gives the logarithm of each machine's median empty link.
func logEmptyLinks(trials []Trial) map[machine]float64 {
	empties := map[machine][]float64{}
	for _, t := range trials {
		if t.Purpose == Control && t.Within == nil && t.Timed() {
			empties[machineOf(t)] = append(empties[machineOf(t)], t.Seconds)
		}
	}
	logs := map[machine]float64{}
	for m, seconds := range empties {
		logs[m] = math.Log(median(seconds))
	}
	return logs
}

// median is that of one or more values.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
