package report

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/show"
)

// isVague holds for an estimate whose margin is as large as itself, and so says nothing.
func isVague(e bisect.Estimate) bool { return e.HalfWidth() > 0 && e.HalfWidth() >= math.Abs(e.Value) }

// timeOf writes a time with its margin, where that says something.
func timeOf(e bisect.Estimate) string {
	switch {
	case isVague(e):
		return "about " + show.Seconds(max(e.Value, 0))
	case show.Margin(e) == "±0ms":
		return show.Seconds(e.Value)
	}
	return show.Estimate(e)
}

// partOf is timeOf for a fraction.
func partOf(e bisect.Estimate) string {
	if isVague(e) {
		return "about " + show.Percent(e.Value, 1)
	}
	return show.Fraction(e)
}

// exactly is the bar of a figure that has no interval.
func exactly(value float64) *bisect.Estimate {
	return &bisect.Estimate{Value: value, Low: value, High: value}
}
