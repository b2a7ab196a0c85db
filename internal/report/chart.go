package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A chart is a line with its band and some points, in the coordinates of chart.html.
type chart struct {
	Title, XLabel, Class string
	Line, Band           string
	Dots                 []dot
	XTicks, YTicks       []tick
	top                  float64
}

type dot struct {
	X, Y         float64
	Class, Title string
}

type tick struct {
	At    float64
	Label string
}

const chartLeft, chartRight, chartTop, chartBottom = 56.0, 468.0, 12.0, 228.0

func (c *chart) x(fraction float64) float64 {
	return math.Round(10*(chartLeft+fraction*(chartRight-chartLeft))) / 10
}

func (c *chart) y(seconds float64) float64 {
	return math.Round(10*(chartBottom-math.Max(seconds, 0)/c.top*(chartBottom-chartTop))) / 10
}

// scale sets the time axis to round steps that reach the highest value.
func (c *chart) scale(highest float64) {
	highest = math.Max(highest, 1e-3)
	unit := 1.0
	if highest > 240 {
		unit = 60
	}
	step := unit * math.Pow(10, math.Floor(math.Log10(highest/unit/5)))
	for _, by := range []float64{1, 2, 5, 10} {
		if highest/(step*by) <= 5 {
			step *= by
			break
		}
	}
	steps := int(math.Ceil(highest / step))
	c.top = step * float64(steps)
	for i := range steps + 1 {
		label := strings.NewReplacer(".00s", "s", ".0s", "s", "m00s", "m", ".50s", ".5s").Replace(show.Seconds(step * float64(i)))
		if i == 0 {
			label = "0"
		}
		c.YTicks = append(c.YTicks, tick{c.y(step * float64(i)), label})
	}
}

// trace draws estimates at the given fractions of the width.
func (c *chart) trace(at []float64, values []bisect.Estimate) {
	var line, upper, lower []string
	for i, e := range values {
		point := func(seconds float64) string { return fmt.Sprintf("%g,%g", c.x(at[i]), c.y(seconds)) }
		line, upper, lower = append(line, point(e.Value)), append(upper, point(e.High)), append(lower, point(e.Low))
	}
	slices.Reverse(lower)
	c.Line, c.Band = strings.Join(line, " "), strings.Join(append(upper, lower...), " ")
}

func growthChart(p *result.Phase) chart {
	c := chart{Title: "Time of a subset against its size", XLabel: "part of the link's " + p.Curve.In, Class: p.Phase}
	var highest float64
	var at []float64
	var values []bisect.Estimate
	for _, point := range p.Curve.Band {
		at, values, highest = append(at, point.Fraction), append(values, point.Seconds), math.Max(highest, point.Seconds.High)
	}
	for _, t := range p.Curve.Trials {
		highest = math.Max(highest, t.Seconds)
	}
	c.scale(highest)
	c.trace(at, values)
	for quarter := range 5 {
		c.XTicks = append(c.XTicks, tick{c.x(float64(quarter) / 4), fmt.Sprintf("%d%%", 25*quarter)})
	}
	for _, t := range p.Curve.Trials {
		class := "trial"
		if t.Purpose == bisect.Real {
			class = "real"
		}
		c.Dots = append(c.Dots, dot{c.x(t.Fraction), c.y(t.Seconds), class, fmt.Sprintf("%s trial: %s", t.Purpose, show.Seconds(t.Seconds))})
	}
	return c
}
