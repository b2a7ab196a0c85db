package sim

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
)

// A machine runs links on some workers, by a clock of its own.
type machine struct {
	// Clock is the seconds since the machine began.
	Clock float64
	// Deadline, unless 0, is the Clock at which every link ends. SurveyDeadline is the same for a survey.
	Deadline, SurveyDeadline float64

	waiting, running []*job
	ended            []*batch
	node             int
	// wander is the log of the machine's slowness now. logSpeeds sums it over all work, and weights sums that work.
	wander, logSpeeds, weights float64
}

type batch struct {
	ctx    context.Context
	done   func(bisect.Trial) error
	number int
	// left counts its links that have not ended.
	left int
	err  error
}

type job struct {
	bisect.Request
	batch *batch
	node  int
	// left is its work that remains, in full links. Each takes it so many seconds, alone and at the usual speed.
	left, seconds float64
	// suffers is its part of the usual slowdown.
	suffers float64
	// limit is the Clock at which it ends in any case.
	limit float64
	// elapsed is its time so far, and together the integral of the number of links over that.
	elapsed, together float64
}

// Link runs a batch. No other may be under way.
func (l *Linker) Link(ctx context.Context, requests []bisect.Request, done func(bisect.Trial) error) error {
	l.Start(ctx, requests, done)
	_, err := l.Wait()
	return err
}

// Now implements bisect.Queue.
func (l *Linker) Now() time.Time { return At(l.Clock) }

// At is the time at which a machine's Clock shows so many seconds.
func At(clock float64) time.Time { return time.Unix(0, int64(clock*float64(time.Second))) }

// Start implements bisect.Queue. Each lane of a batch lands on a random node.
func (l *Linker) Start(ctx context.Context, requests []bisect.Request, done func(bisect.Trial) error) {
	b := &batch{ctx: ctx, done: done, number: requests[0].Batch, left: len(requests)}
	for i, r := range requests {
		if l.Nodes != nil && (i == 0 || r.Lane != requests[i-1].Lane) {
			l.node = l.rng.IntN(len(l.Nodes))
		}
		l.waiting = append(l.waiting, &job{Request: r, batch: b, node: l.node})
	}
}

// Wait implements bisect.Queue.
func (l *Linker) Wait() (int, error) {
	for len(l.ended) == 0 {
		l.dropCancelled()
		l.admit()
		if len(l.running) > 0 {
			l.advance()
		}
	}
	b := l.ended[0]
	l.ended = l.ended[1:]
	return b.number, b.err
}

func (l *Linker) dropCancelled() {
	isCancelled := func(j *job) bool {
		if j.batch.err == nil {
			j.batch.err = j.batch.ctx.Err()
		}
		if j.batch.err != nil {
			l.leave(j)
		}
		return j.batch.err != nil
	}
	l.waiting, l.running = slices.DeleteFunc(l.waiting, isCancelled), slices.DeleteFunc(l.running, isCancelled)
}

func (l *Linker) leave(j *job) {
	if j.batch.left--; j.batch.left == 0 {
		l.ended = append(l.ended, j.batch)
	}
}

// admit begins links in their order, while there is a worker. A cluster's lanes do not disturb each other.
func (l *Linker) admit() {
	for len(l.waiting) > 0 {
		j := l.waiting[0]
		if len(l.running) > 0 && (len(l.running) >= l.Workers || l.Nodes != nil || j.Alone || l.running[0].Alone) {
			return
		}
		l.waiting, l.running = l.waiting[1:], append(l.running, j)
		j.left, j.seconds, j.suffers = l.work(j.Request), fullSeconds*l.Speed*l.logNormal(l.Noise), l.logNormal(0.2)
		if l.rng.Float64() < l.Outliers {
			j.seconds *= 1.3 + l.rng.Float64()*0.7
		}
		if j.Purpose == bisect.Survey {
			j.seconds *= tracing
		}
		j.limit = l.limitOf(j)
	}
}

func (l *Linker) limitOf(j *job) float64 {
	limit := math.Inf(1)
	for clock, applies := range map[float64]bool{l.Deadline: true, l.SurveyDeadline: j.Purpose == bisect.Survey} {
		if applies && clock > 0 {
			limit = min(limit, clock)
		}
	}
	if j.Limit > 0 {
		limit = min(limit, l.Clock+j.Limit)
	}
	return limit
}

func (l *Linker) logNormal(spread float64) float64 { return math.Exp(spread * l.rng.NormFloat64()) }

func (l *Linker) logNodeSpeed(j *job) float64 {
	if l.Nodes == nil {
		return 0
	}
	return math.Log(l.Nodes[j.node])
}

// pace is the seconds that a link now needs for a full link's work, but for the machine's wandering.
func (l *Linker) pace(j *job) float64 {
	pace := j.seconds * math.Exp(l.logNodeSpeed(j))
	if others := float64(len(l.running) - 1); others > 0 {
		// The first few neighbours cost least.
		pace *= 1 + (l.Slowdown-1)*math.Pow(others/float64(l.Workers-1), 1.3)*j.suffers
	}
	return pace
}

// advance goes on until the next link ends.
func (l *Linker) advance() {
	step, limit := math.Inf(1), math.Inf(1)
	for _, j := range l.running {
		step, limit = min(step, j.left*l.pace(j)), min(limit, j.limit)
	}
	// The speed is autoregressive, with a correlation time of about three full links.
	memory := math.Exp(-min(step, max(limit-l.Clock, 0)) / (3 * fullSeconds * l.Speed))
	l.wander = memory*l.wander + math.Sqrt(1-memory*memory)*l.Drift*l.rng.NormFloat64()
	const instant = 1e-6
	seconds := max(min(step*math.Exp(l.wander), limit-l.Clock), instant)
	l.Clock += seconds
	for _, j := range l.running {
		work := min(seconds/math.Exp(l.wander)/l.pace(j), j.left)
		j.left -= work
		j.elapsed += seconds
		j.together += seconds * float64(len(l.running))
		l.logSpeeds += work * (l.wander + l.logNodeSpeed(j))
		l.weights += work
	}
	l.running = slices.DeleteFunc(l.running, func(j *job) bool {
		const nothing = 1e-12
		if j.left > nothing && l.Clock < j.limit {
			return false
		}
		if j.batch.err == nil {
			j.batch.err = j.batch.done(l.trial(j, j.left > nothing))
		}
		l.leave(j)
		return true
	})
}

func (l *Linker) trial(j *job, isCutOff bool) bisect.Trial {
	m := bisect.Measurement{Seconds: j.elapsed, CPUSeconds: j.elapsed, Host: "node" + strconv.Itoa(j.node)}
	m.AtOnce = math.Round(1e6*j.together/j.elapsed) / 1e6
	m.Crowded = m.AtOnce > 1
	// Other programs come and go every two or three full links.
	if busy := math.Mod(l.weights, 5) < 3; busy {
		m.WaitedSeconds = l.Waiting * m.Seconds
		m.Seconds += m.WaitedSeconds
	}
	m.OutputBytes, m.PeakBytes = l.bytes(j.Request)
	if isCutOff {
		m.Failure = bisect.OutOfTime
	} else if l.Fails != nil {
		m.Failure = l.Fails(j.Units)
	}
	t := bisect.Trial{Request: j.Request, Measurement: m}
	if j.Purpose == bisect.Survey {
		l.surveyed = t
	}
	return t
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
