package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A chart is a time against anything else: a line with its band, and some dots. Each at is a fraction of its width.
type chart struct {
	title, caption, class string
	line                  []point
	dots                  []dot
	ticks                 []tick
}

type point struct {
	at float64
	bisect.Estimate
}

type dot struct {
	at, seconds    float64
	class, tooltip string
}

type tick struct {
	at    float64
	label string
}

// timeAxis gives round steps that reach the highest value.
func (c chart) timeAxis() (step float64, steps int) {
	const maxSteps = 5
	highest := 5e-3
	for _, p := range c.line {
		highest = max(highest, p.High)
	}
	for _, d := range c.dots {
		highest = max(highest, d.seconds)
	}
	unit := 1.0
	if highest > 240 {
		unit = 60
	}
	step = unit * math.Pow(10, math.Floor(math.Log10(highest/unit/maxSteps)))
	for _, by := range []float64{1, 2, 5, 10} {
		if highest/(step*by) <= maxSteps {
			step *= by
			break
		}
	}
	return step, int(math.Ceil(highest / step))
}

// svg makes an element from the names and values of its attributes.
func svg(name string, content g.Node, attributes ...string) g.Node {
	var nodes g.Group
	for pair := range slices.Chunk(attributes, 2) {
		nodes = append(nodes, g.Attr(pair[0], pair[1]))
	}
	return g.El(name, nodes, content)
}

// html places everything by percentages, so that the labels keep their size on any screen.
func (c chart) html() g.Node {
	step, steps := c.timeAxis()
	top := step * float64(steps)
	y := func(seconds float64) string { return percent(top-seconds, top) }
	trimZeros := strings.NewReplacer(".00s", "s", ".0s", "s", "m00s", "m", ".50s", ".5s")
	var marks g.Group
	for i := range steps + 1 {
		seconds := step * float64(i)
		label := g.Text(trimZeros.Replace(show.Seconds(seconds)))
		marks = append(marks,
			svg("line", nil, "class", "grid", "x2", "100%", "y1", y(seconds), "y2", y(seconds)),
			svg("text", label, "x", "-7", "y", y(seconds), "dy", "4", "text-anchor", "end"))
	}
	for _, t := range c.ticks {
		label, x := g.Text(t.label), percent(t.at, 1)
		marks = append(marks, svg("text", label, "x", x, "y", "100%", "dy", "22", "text-anchor", "middle"))
	}
	marks = append(marks, c.curve(top))
	for _, d := range c.dots {
		tooltip := svg("title", g.Text(show.Text(d.tooltip)))
		circle := svg("circle", tooltip, "class", d.class, "cx", percent(d.at, 1), "cy", y(d.seconds), "r", "4")
		marks = append(marks, circle)
	}
	plot := svg("svg", marks, "role", "img", "aria-label", show.Text(c.title))
	return h.Figure(h.Class(c.class),
		h.H3(g.Text(show.Text(c.title))), h.Div(h.Class("chart"), plot), h.FigCaption(g.Text(show.Text(c.caption))))
}

// curve draws the line and its band in a square, which is stretched to fit.
func (c chart) curve(top float64) g.Node {
	var line, upper, lower []string
	for _, p := range c.line {
		xy := func(seconds float64) string { return fmt.Sprintf("%.3f,%.3f", p.at, 1-max(seconds, 0)/top) }
		line = append(line, xy(p.Value))
		upper = append(upper, xy(p.High))
		lower = append(lower, xy(p.Low))
	}
	slices.Reverse(lower)
	shapes := g.Group{
		svg("polygon", nil, "class", "band", "points", strings.Join(append(upper, lower...), " ")),
		svg("polyline", nil, "class", "line", "points", strings.Join(line, " ")),
	}
	return svg("svg", shapes, "viewBox", "0 0 1 1", "preserveAspectRatio", "none")
}
