package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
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

// A point is an estimate at a fraction of the chart's width.
type point struct {
	at float64
	bisect.Estimate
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
	trimZeros := strings.NewReplacer(".00s", "s", ".0s", "s", "m00s", "m", ".50s", ".5s")
	c.YTicks = []tick{{c.y(0), "0"}}
	for i := 1; i <= steps; i++ {
		seconds := step * float64(i)
		c.YTicks = append(c.YTicks, tick{c.y(seconds), trimZeros.Replace(show.Seconds(seconds))})
	}
}

// plot draws the line and its band, on a time axis that reaches both the band and highest.
func (c *chart) plot(points []point, highest float64) {
	for _, p := range points {
		highest = max(highest, p.High)
	}
	c.scale(highest)
	var line, upper, lower []string
	for _, p := range points {
		xy := func(seconds float64) string { return fmt.Sprintf("%g,%g", c.x(p.at), c.y(seconds)) }
		line = append(line, xy(p.Value))
		upper = append(upper, xy(p.High))
		lower = append(lower, xy(p.Low))
	}
	slices.Reverse(lower)
	c.Line = strings.Join(line, " ")
	c.Band = strings.Join(append(upper, lower...), " ")
}

func growthChart(p *result.Phase) chart {
	c := chart{Title: "Time of a subset against its size", XLabel: "part of the link's " + p.Curve.In, Class: p.Phase}
	points := lists.Map(p.Curve.Band, func(b bisect.CurvePoint) point { return point{b.Fraction, b.Seconds} })
	var slowest float64
	for _, t := range p.Curve.Trials {
		slowest = max(slowest, t.Seconds)
	}
	c.plot(points, slowest)
	for quarter := range 5 {
		c.XTicks = append(c.XTicks, tick{c.x(float64(quarter) / 4), fmt.Sprintf("%d%%", 25*quarter)})
	}
	for _, t := range p.Curve.Trials {
		class := "trial"
		if t.Purpose == bisect.Real {
			class = "real"
		}
		tooltip := fmt.Sprintf("%s trial: %s", t.Purpose, show.Seconds(t.Seconds))
		c.Dots = append(c.Dots, dot{c.x(t.Fraction), c.y(t.Seconds), class, tooltip})
	}
	return c
}
