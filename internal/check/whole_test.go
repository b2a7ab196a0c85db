package check

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Each of the base's links takes a second, nearly all of it for one library.
const links, added = 200, "libadded.a"

// An addition adds a library to the first few links. It implements WholeLinker.
type addition struct {
	reach int
	// seconds is what the library truly adds to a link, and guessed what its size says.
	seconds, guessed float64
	// noBase says that no link can be checked.
	noBase bool
	// waited is the seconds for which a check of one link waits for a core.
	waited float64
	// stopsAtLimit says that a check's interval is a little wider than the limit that it is given.
	stopsAtLimit bool

	rng *rand.Rand
}

func (c *addition) forecast(reach int) *forecast.Forecast {
	f := &forecast.Family{Phase: link.Host, Tool: "GNU ld 2.40", Classes: [][]string{{"gcc"}}}
	f.Features = []survey.Feature{{Name: survey.Bytes, Rate: 1e-8}}
	for i, name := range []string{"libcore.a", added} {
		bytes := 1e8 * []float64{0.95, c.guessed}[i]
		member := survey.Member{Key: name + "(a.o)", Name: "a.o", Fingerprint: name, Values: []float64{bytes}}
		f.Libraries = append(f.Libraries, survey.Library{Name: name, Path: name, Members: []survey.Member{member}})
		f.Loads = append(f.Loads, forecast.Load{Library: i, Members: []byte{1}})
	}
	p := &forecast.Forecast{Families: []*forecast.Family{f}}
	for l := range links {
		step := forecast.Step{Loads: []int32{0}}
		if l < reach {
			step.Loads = append(step.Loads, 1)
		}
		p.Links = append(
			p.Links,
			forecast.Link{Target: fmt.Sprint("test", l), Steps: []forecast.Step{step}, OutputBytes: 1},
		)
	}
	return p
}

func (c *addition) noisy(seconds float64) float64 { return seconds * math.Exp(0.1*c.rng.NormFloat64()) }

func (c *addition) Time(_ context.Context, v *runall.View, purpose string, chosen []int) error {
	for _, l := range chosen {
		seconds := 1.0
		if l < c.reach {
			seconds += c.seconds
		}
		m := bisect.Measurement{Seconds: c.noisy(seconds)}
		v.Timings.Links = append(v.Timings.Links, rundir.Timing{Purpose: purpose, Link: l, Measurement: m})
	}
	return nil
}

func (c *addition) Check(_ context.Context, one *Check, _ diff.Link) (*Findings, error) {
	if c.noBase {
		return nil, errors.New("the base is gone")
	}
	one.ledger.Add(bisect.Measurement{Seconds: 4 + c.waited, WaitedSeconds: c.waited})
	increase := bisect.Estimate{Value: 1, Low: 0.8, High: 1.25}.Times(c.noisy(c.seconds))
	if margin := 1.2 * one.Policy.Time.Amount; c.stopsAtLimit {
		increase = bisect.Estimate{Low: -margin, High: margin}
	}
	return &Findings{
		Verdict: Undecided, Increase: increase, Limits: []Limit{{Quantity: ofTime, Increase: increase}},
		Changes: []Change{{Phase: link.Host, Library: added, Kind: diff.New, Seconds: increase}},
	}, nil
}

func (c *addition) check(t *testing.T, seed uint64) *Findings {
	t.Helper()
	c.rng = rand.New(rand.NewPCG(seed, 1))
	head := runall.NewRecord(&rundir.Forecast{Identity: rundir.Identity{Seed: seed}, Forecast: *c.forecast(c.reach)})
	whole := WholeCheck{Gate: usualGate(), Head: head, Base: c.forecast(0), Relinks: true, Linker: c}
	f, err := whole.Do(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestWaitingForACoreIsNotSpent(t *testing.T) {
	c := addition{reach: 4, seconds: 0.5, guessed: 0.5, waited: 10 * links}
	if f := c.check(t, 0); len(f.Checked) == 0 || f.Spent.Seconds < c.waited || f.Spent.FullLinks > 0.5 {
		t.Errorf("it spent %+v, and checked %q", f.Spent, f.Checked)
	}
}

func TestLinksAreCheckedMoreCloselyWhileTheSumIsOpenAndBudgetIsLeft(t *testing.T) {
	c := addition{reach: 1, guessed: 0.5, stopsAtLimit: true}
	if f := c.check(t, 0); f.Verdict != Pass || len(f.Checked) != 1 {
		t.Errorf("%s with %v, after checks of %q", f.Verdict, f.Increase, f.Checked)
	}
}

func TestStatisticsTheLimitHoldsForTheSum(t *testing.T) {
	runs := uint64(5)
	if testing.Short() {
		runs = 1
	}
	for name, c := range map[string]struct {
		addition
		want string
	}{
		"a rebuild":                     {addition{}, Pass},
		"a tenth more in every link":    {addition{reach: links, seconds: 0.1, guessed: 0.1}, Fail},
		"the same, hidden from sizes":   {addition{reach: links, seconds: 0.1, guessed: 0.0001}, Fail},
		"large, but cheap":              {addition{reach: links, seconds: 0.005, guessed: 0.3}, Pass},
		"half as much again in 4 links": {addition{reach: 4, seconds: 0.5, guessed: 0.5}, Pass},
		"one link 30 times as slow":     {addition{reach: 1, seconds: 30, guessed: 0.01}, Fail},
		"hidden, and never linked": {
			addition{reach: links, seconds: 0.1, guessed: 0.0001, noBase: true}, Undecided,
		},
	} {
		for seed := range runs {
			f := c.check(t, seed)
			if f.Verdict != c.want || f.Spent.FullLinks > 0.5 {
				t.Errorf("%s, seed %d: %s with %v of %.0fs, after %.2fx",
					name, seed, f.Verdict, f.Increase, f.Base, f.Spent.FullLinks)
			}
			isNamed := slices.ContainsFunc(f.Changes, func(found Change) bool {
				return found.Library == added && found.Links == c.reach
			})
			if isNamed != (c.reach > 0) {
				t.Errorf("%s, seed %d: the changes are %+v", name, seed, f.Changes)
			}
		}
	}
}
