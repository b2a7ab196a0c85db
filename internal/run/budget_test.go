package run_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/internal/run"
)

func TestABudgetIsReadAndWritten(t *testing.T) {
	for text, want := range map[string]run.Budget{
		"15x": {Links: 15}, " 0.5X ": {Links: 0.5}, "3×": {Links: 3}, "1h30m": {Wall: 90 * time.Minute},
	} {
		for _, spelling := range []string{text, want.String()} {
			var got run.Budget
			if err := got.UnmarshalText([]byte(spelling)); err != nil || got != want {
				t.Errorf("%q is %v, want %v: %v", spelling, got, want, err)
			}
		}
	}
}

func TestWhatIsNoBudget(t *testing.T) {
	for _, text := range []string{"", "15", "x", "0x", "-1x", "infx", "nanx", "0s", "-2h", "2d"} {
		var b run.Budget
		if err := b.UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), "as in 15x") {
			t.Errorf("%q is %v: %v", text, b, err)
		}
	}
}

func TestWhatABudgetAllows(t *testing.T) {
	const linkSeconds = 60
	began := time.Unix(1e9, 0)
	for _, c := range []struct {
		budget        run.Budget
		links         float64
		deadline      time.Time
		coversOneLink bool
	}{
		{run.Budget{Links: 0.5}, 0.5, time.Time{}, false},
		{run.Budget{Links: 1}, 1, time.Time{}, true},
		{run.Budget{Links: 100}, 100, time.Time{}, true},
		{run.Budget{Wall: time.Second}, 1, began.Add(time.Second), true},
		{run.Budget{Wall: 10 * time.Minute}, 8.5, began.Add(10 * time.Minute), true},
		{run.Budget{Wall: 10 * time.Hour}, 60, began.Add(10 * time.Hour), true},
	} {
		if got := c.budget.FullLinks(linkSeconds); math.Abs(got-c.links) > 1e-9 {
			t.Errorf("%v is %v full links, want %v", c.budget, got, c.links)
		}
		if got := c.budget.Deadline(began); !got.Equal(c.deadline) {
			t.Errorf("%v ends at %v, want %v", c.budget, got, c.deadline)
		}
		if err := c.budget.OfOneLink(); (err == nil) != c.coversOneLink {
			t.Errorf("%v, for one link: %v", c.budget, err)
		}
	}
}
