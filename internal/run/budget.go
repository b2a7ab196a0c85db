package run

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
)

// A Budget is either a number of full links for each phase, or a time for the run. A bisect.Ledger says what is left.
type Budget struct {
	Links float64
	Wall  time.Duration
}

// UnmarshalText reads "15x" or a duration such as "2h".
func (b *Budget) UnmarshalText(text []byte) error {
	s := strings.ToLower(strings.TrimSpace(string(text)))
	if number, ok := strings.CutSuffix(strings.ReplaceAll(s, "×", "x"), "x"); ok {
		if n, err := strconv.ParseFloat(number, 64); err == nil && n > 0 && !math.IsInf(n, 0) {
			*b = Budget{Links: n}
			return nil
		}
	} else if d, err := time.ParseDuration(s); err == nil && d > 0 {
		*b = Budget{Wall: d}
		return nil
	}
	return fmt.Errorf("%q is not a budget: give full links, as in 15x; or a time, as in 45m or 2h", text)
}

// IsZero reports whether none was given.
func (b Budget) IsZero() bool { return b == Budget{} }

// OfOneLink gives an error for a budget that does not cover a survey.
func (b Budget) OfOneLink() error {
	if b.Wall == 0 && b.Links < 1 {
		return fault.Input("", fmt.Sprintf("%q is not a budget for one link", b),
			"Give full links, 1x or more, as in 15x; or a time, as in 45m or 2h. Only --all can do with less.")
	}
	return nil
}

func (b Budget) String() string {
	if b.Wall > 0 {
		return b.Wall.String()
	}
	return strconv.FormatFloat(b.Links, 'f', -1, 64) + "x"
}

// A time is a ceiling. Beyond usefulLinks the intervals hardly narrow, as drift sets their width.
const usefulLinks = 60

// FullLinks is the budget for each phase, where one link of all phases takes the given seconds.
func (b Budget) FullLinks(seconds float64) float64 {
	// The rest of a time budget is for reading inputs, writing trials and fitting.
	const linking = 0.85
	if b.Wall > 0 {
		return math.Max(1, math.Min(usefulLinks, linking*b.Wall.Seconds()/seconds))
	}
	return b.Links
}

// Deadline is when a run that began at the given time must end, or zero.
func (b Budget) Deadline(began time.Time) time.Time {
	if b.Wall == 0 {
		return time.Time{}
	}
	return began.Add(b.Wall)
}

// LastLink is when every link must have ended, or zero. The final fit and the report come after that.
func (b Budget) LastLink(began time.Time) time.Time {
	const usual, minPart, maxPart = 3 * time.Second, 0.02, 0.2
	if b.Wall == 0 {
		return time.Time{}
	}
	margin := min(max(float64(usual), minPart*float64(b.Wall)), maxPart*float64(b.Wall))
	return began.Add(b.Wall - time.Duration(margin))
}
