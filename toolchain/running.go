package toolchain

import (
	"sync"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A runningSurvey is what can be told of a traced link before it has been observed.
type runningSurvey struct {
	sync.Mutex
	began time.Time
	// peek is nil where the linker writes no trace as it goes, and once the link's files are gone.
	peek func(seconds float64) *survey.Timing
	// ended is nil while it runs. timing is then the last of peek.
	ended  *bisect.Measurement
	timing *survey.Timing
}

func (r *runningSurvey) start(linker stage.Linker, staged stage.Staged) {
	r.Lock()
	defer r.Unlock()
	r.began, r.ended, r.peek = time.Now(), nil, nil
	if tracer, traces := linker.(stage.LiveTracer); traces {
		r.peek = func(seconds float64) *survey.Timing { return tracer.TimingSoFar(staged, seconds) }
	}
}

func (r *runningSurvey) end(m bisect.Measurement) {
	r.Lock()
	defer r.Unlock()
	if r.peek != nil {
		r.timing = r.peek(m.Seconds)
	}
	r.ended, r.peek = &m, nil
}

// soFar takes the link for one that has run out of time.
func (r *runningSurvey) soFar() (bisect.Measurement, *survey.Timing) {
	r.Lock()
	defer r.Unlock()
	// A fit needs a scale above zero.
	const minSeconds = 0.001
	m := bisect.Measurement{Seconds: minSeconds}
	if r.ended != nil {
		m = *r.ended
		m.Seconds = max(m.Seconds, m.WaitedSeconds+minSeconds)
	} else if !r.began.IsZero() {
		m.Seconds = time.Since(r.began).Seconds()
	}
	m.Failure, m.Output = bisect.OutOfTime, ""
	if r.peek != nil {
		return m, r.peek(m.Seconds)
	}
	return m, r.timing
}

// Surveying tells how long a phase's survey has been linking, and what its trace holds so far. That may be nil.
// The seconds are 0 unless the link is running.
func (w *Workbench) Surveying(name string) (seconds float64, _ *survey.Timing) {
	s, err := w.stage(name)
	if err != nil {
		return 0, nil
	}
	s.running.Lock()
	isRunning := !s.running.began.IsZero() && s.running.ended == nil
	s.running.Unlock()
	if !isRunning {
		return 0, nil
	}
	m, timing := s.running.soFar()
	return m.Seconds, timing
}
