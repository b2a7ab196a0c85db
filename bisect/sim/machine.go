package sim

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
)

// Link runs a batch.
func (l *Linker) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	atOnce := l.schedule(batch)
	for i, r := range batch {
		if err := ctx.Err(); err != nil {
			return err
		}
		if l.Nodes != nil && (i == 0 || r.Lane != batch[i-1].Lane) {
			l.node = l.rng.IntN(len(l.Nodes))
		}
		if err := done(l.run(r, atOnce[i])); err != nil {
			return err
		}
	}
	return nil
}

// schedule gives each link in turn to the worker that is free first, and returns how many ran at
// once during each. A cluster's lanes do not disturb each other.
func (l *Linker) schedule(batch []bisect.Request) []float64 {
	free := make([]float64, max(l.Workers, 1))
	if l.Nodes != nil {
		free = free[:1]
	}
	starts, ends := make([]float64, len(batch)), make([]float64, len(batch))
	for i, r := range batch {
		worker := slices.Index(free, slices.Min(free))
		starts[i] = free[worker]
		if r.Alone {
			starts[i] = slices.Max(free)
		}
		ends[i] = starts[i] + l.work(r)
		for w := range free {
			if r.Alone || w == worker {
				free[w] = ends[i]
			}
		}
	}
	atOnce := make([]float64, len(batch))
	for i := range batch {
		for j := range batch {
			atOnce[i] += math.Max(math.Min(ends[i], ends[j])-math.Max(starts[i], starts[j]), 0) / (ends[i] - starts[i])
		}
	}
	return atOnce
}

func (l *Linker) logNormal(spread float64) float64 { return math.Exp(spread * l.rng.NormFloat64()) }

func (l *Linker) run(r bisect.Request, atOnce float64) bisect.Trial {
	time := l.work(r)
	// The speed is autoregressive, with a correlation time of about three full links.
	memory := math.Exp(-time / 3)
	l.wander = memory*l.wander + math.Sqrt(1-memory*memory)*l.Drift*l.rng.NormFloat64()
	logSpeed := l.wander
	if l.Nodes != nil {
		logSpeed += math.Log(l.Nodes[l.node])
	}
	l.logSpeeds += time * logSpeed
	l.weights += time
	time *= math.Exp(logSpeed) * l.logNormal(l.Noise) * fullSeconds * l.Speed
	m := bisect.Measurement{Seconds: time, CPUSeconds: time, AtOnce: atOnce, Crowded: atOnce > 1}
	m.Host = "node" + strconv.Itoa(l.node)
	if l.rng.Float64() < l.Outliers {
		m.Seconds *= 1.3 + l.rng.Float64()*0.7
	}
	if m.Crowded {
		// The first few neighbours cost least, and links differ by a fifth in what they suffer.
		m.Seconds *= 1 + (l.Slowdown-1)*math.Pow((atOnce-1)/float64(l.Workers-1), 1.3)*l.logNormal(0.2)
	}
	// Other programs come and go every two or three full links.
	if busy := math.Mod(l.weights, 5) < 3; busy {
		m.WaitedSeconds = l.Waiting * m.Seconds
		m.Seconds += m.WaitedSeconds
	}
	m.OutputBytes, m.PeakBytes = l.bytes(r)
	if l.Fails != nil {
		m.Failure = l.Fails(r.Units)
	}
	return bisect.Trial{Request: r, Measurement: m}
}

func (l *Linker) bytes(r bisect.Request) (output, peak int64) {
	output, peak = 1000, 1e6
	if r.Within != nil {
		return output, peak
	}
	for _, u := range r.Units {
		output += int64(1e9 * l.filler[u])
		peak += int64(1e9 * (l.filler[u] + l.planted[u]))
	}
	return output, peak
}
