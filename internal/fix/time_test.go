package fix

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
)

// A machine plays links of known times, with noise of a tenth.
type machine struct {
	timer
	rng   *rand.Rand
	clock time.Time
}

func newMachine(seed uint64, budget float64) *machine {
	m := &machine{rng: rand.New(rand.NewPCG(seed, 1)), clock: time.Unix(1e9, 0)}
	m.now = func() time.Time { return m.clock }
	m.hasRoom = func(seconds float64) bool { return m.ledger.QuietSeconds()+seconds <= budget }
	return m
}

func (m *machine) stopwatch(device, host float64) *stopwatch {
	seconds := map[string]float64{prelink: device, final: host}
	return &stopwatch{
		phases: map[string]*phaseTimes{prelink: {guess: device}, final: {guess: host}},
		relink: func(_ context.Context, phase string, _ time.Duration, _ bool) (bisect.Measurement, error) {
			took := seconds[phase] * math.Exp(0.1*m.rng.NormFloat64())
			m.clock = m.clock.Add(time.Duration(took * float64(time.Second)))
			return bisect.Measurement{Seconds: took}, nil
		},
	}
}

func ofOneLink(best, changed *stopwatch, phases []string, reserve float64) trial {
	return trial{links: []twins{{best: best, changed: changed, phases: phases}}, total: best.total, reserve: reserve}
}

// patches reports whether a change ends in the patch.
func (m *machine) patches(t *testing.T, full, ratio float64) bool {
	t.Helper()
	best, changed := m.stopwatch(1e-6, full), m.stopwatch(1e-6, full*ratio)
	saving, err := m.saving(t.Context(), ofOneLink(best, changed, bothSteps, 3*full))
	if err != nil || !isWorthwhile(saving, best.total()) {
		return false
	}
	_, holds, err := m.confirm(t.Context(), best, changed)
	return holds && err == nil
}

func TestOnlyARealSavingEndsInThePatch(t *testing.T) {
	const seeds = 1000
	for _, c := range []struct {
		full, ratio, budget float64
		least, most         int
	}{
		{full: 60, ratio: 1, budget: 10, most: 10},
		{full: 60, ratio: 1, budget: 40, most: 10},
		{full: 0.05, ratio: 1, budget: 600, most: 10},
		{full: 60, ratio: 0.5, budget: 10, least: 990, most: seeds},
		{full: 60, ratio: 0.7, budget: 10, least: 850, most: seeds},
		{full: 0.06, ratio: 0.85, budget: 600, least: 950, most: seeds},
	} {
		var patched int
		for seed := range uint64(seeds) {
			if newMachine(seed, c.budget*c.full).patches(t, c.full, c.ratio) {
				patched++
			}
		}
		if patched < c.least || patched > c.most {
			t.Errorf("%+v: patched %d times of %d", c, patched, seeds)
		}
	}
}

func TestChangesShareAControlAndSkipAnUntouchedPhase(t *testing.T) {
	m := newMachine(1, math.Inf(1))
	best := m.stopwatch(100, 20)
	for range 3 {
		quick := m.stopwatch(100, 2)
		saving, err := m.saving(t.Context(), ofOneLink(best, quick, []string{final}, 0))
		if err != nil || !isWorthwhile(saving, best.total()) {
			t.Fatalf("it saves %+v: %v", saving, err)
		}
	}
	host, device := best.phases[final].samples, best.phases[prelink].samples
	if len(host) != 1 || device != nil {
		t.Errorf("the control's host link ran %d times, and its device link %d", len(host), len(device))
	}
	// A rebuild has given the machine time to change.
	m.clock = m.clock.Add(time.Hour)
	_, err := m.control(t.Context(), best, []string{final})
	if err != nil || len(best.phases[final].samples) != 2 {
		t.Errorf("an old control served again: %v", err)
	}
}

func TestTheStatedTimesHoldTheTrueOnes(t *testing.T) {
	const seeds = 500
	var held int
	for seed := range uint64(seeds) {
		m := newMachine(seed, 600)
		times, _, _ := m.confirm(t.Context(), m.stopwatch(50, 10), m.stopwatch(0.1, 0.2))
		if times.Before.Holds(60) && times.After.Holds(0.3) {
			held++
		}
	}
	if held < seeds*93/100 {
		t.Errorf("both intervals held %d times of %d", held, seeds)
	}
}
