package history

import (
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A machine is marked once its speed firmly differs by this factor from the run before.
const markedSpeed = 1.2

// A point is one phase of one run.
type point struct {
	// run is its place in the history, and step in its time block.
	run, step   int
	result      *result.Phase
	description *survey.Description
	rows        map[string]result.Library
	// forecast is nil but for a whole build.
	forecast *forecast.Forecast
	// versions has that of each used library, and empty is the reference cost of the empty link.
	versions []*version
	empty    *compare.ReferenceCost
	// widened says that its run counts inputs which the run before it did not.
	widened bool
	// isUnexplained says that its libraries take another time than before, though they and the machine are the same.
	isUnexplained bool
}

// A version is a library for as long as it is unchanged.
type version struct {
	compare.ReferenceCost
	// origin says where it first appeared.
	origin *point
}

// A timeBlock is runs in a row whose times can be compared.
type timeBlock struct {
	points []*point
	costs  []*compare.ReferenceCost
	// scale puts the first point's times into those of the history's first run. No trial shows it, so
	// a machine is assumed to stay as it was over a break.
	scale float64
}

func (h *History) follow(phase string, runs []keptRun) {
	var blocks []*timeBlock
	var last *point
	for i, r := range runs {
		s, found := r.Survey.Phase(phase), r.Result.Phase(phase)
		if s == nil || found == nil {
			continue
		}
		p := &point{run: i, result: found, description: s.Description, forecast: r.forecast}
		p.rows = map[string]result.Library{}
		for _, l := range found.Libraries {
			p.rows[l.Name] = l
		}
		if last == nil || !h.relate(p, last) {
			blocks = append(blocks, &timeBlock{})
		}
		blocks[len(blocks)-1].add(p)
		last = p
	}
	if last == nil {
		return
	}
	series := &seriesBuilder{phase: phase, runs: len(h.Runs), index: map[string]int{}}
	scale := 1.0
	for _, s := range blocks {
		s.scale = scale
		fitted := compare.FitSpeeds(s.costs, len(s.points))
		h.markSpeeds(s, fitted)
		h.judge(s)
		for _, p := range s.points {
			series.add(p, fitted, s.scale)
		}
		scale *= fitted.Ratio(0, len(s.points)-1).Value
	}
	h.Series = append(h.Series, series.sorted(last.run)...)
}

// relate carries over the versions that are unchanged, and reports whether the point's times can be
// compared with earlier ones.
func (h *History) relate(p, before *point) bool {
	name := p.result.Phase
	if h.markSetup(p, before) {
		return false
	}
	p.widened = before.description.Gaps.Inputs && !p.description.Gaps.Inputs
	// A version is held against its origin, or small steps would pass for a slower machine.
	atOrigin := map[*point][]int{}
	versions := make([]*version, p.description.Used())
	var unchanged float64
	var now, then bisect.Estimate
	for u, match := range p.description.Match(before.description) {
		if match < 0 {
			continue
		}
		v := before.versions[match]
		if atOrigin[v.origin] == nil {
			atOrigin[v.origin] = p.description.Match(v.origin.description)
		}
		if atOrigin[v.origin][u] >= 0 {
			versions[u] = v
			unchanged += min(p.alone(u).Value, before.alone(match).Value)
			now, then = now.Plus(p.alone(u)), then.Plus(before.alone(match))
		}
	}
	// An empty link that holds the shared libraries is another thing than one that does not.
	if p.description.Gaps.Inputs == before.description.Gaps.Inputs {
		p.empty = before.empty
		unchanged += min(p.result.Fixed.Value, before.result.Fixed.Value)
	}
	if unchanged <= 0 {
		p.empty = nil
		h.mark(p.run, "the "+name+" link has nothing unchanged by which to compare it with the run before")
		return false
	}
	p.versions = versions
	h.crossCheck(p, before, now, then)
	return true
}

// alone is what a library adds to an empty link. Unlike its share, that does not move when others grow.
func (p *point) alone(unit int) bisect.Estimate {
	row := p.rows[p.description.Libraries[unit].Name]
	// A result from before there were fractions knows that only vaguely. Without growth, the share is the same thing.
	if growth := p.result.Growth; row.Fraction == nil && (growth == nil || growth.Exponent.Holds(1)) {
		return row.Seconds
	}
	return row.Alone
}

// add begins a reference cost for all that the point has not carried over, and records its costs.
func (s *timeBlock) add(p *point) {
	p.step = len(s.points)
	s.points = append(s.points, p)
	if p.versions == nil {
		p.versions = make([]*version, p.description.Used())
	}
	for u := range p.versions {
		if p.versions[u] == nil {
			p.versions[u] = &version{ReferenceCost: compare.ReferenceCost{First: p.step}, origin: p}
			s.costs = append(s.costs, &p.versions[u].ReferenceCost)
		}
		p.versions[u].Costs = append(p.versions[u].Costs, p.alone(u))
	}
	if p.empty == nil {
		p.empty = &compare.ReferenceCost{First: p.step}
		s.costs = append(s.costs, p.empty)
	}
	p.empty.Costs = append(p.empty.Costs, p.result.Fixed)
}

func (h *History) markSpeeds(s *timeBlock, fitted compare.Speeds) {
	for _, p := range s.points[1:] {
		if ratio := fitted.Ratio(p.step, p.step-1); ratio.Low > markedSpeed || ratio.High < 1/markedSpeed {
			h.mark(p.run, fmt.Sprintf("unchanged parts of the %s link take %.1f times as long as in the run before",
				p.result.Phase, ratio.Value))
		}
	}
}

// A seriesBuilder gathers the series of one phase.
type seriesBuilder struct {
	phase  string
	runs   int
	series []Series
	// index is by library, and "" for the phase itself.
	index map[string]int
}

// add records a point's times at the speed of the history's first run.
func (b *seriesBuilder) add(p *point, fitted compare.Speeds, scale float64) {
	set := func(library string, time bisect.Estimate) {
		if _, known := b.index[library]; !known {
			b.index[library] = len(b.series)
			seconds := make([]*bisect.Estimate, b.runs)
			b.series = append(b.series, Series{Phase: b.phase, Library: library, Seconds: seconds})
		}
		b.series[b.index[library]].Seconds[p.run] = new(fitted.Rescale(time, p.step, 0).Times(scale))
	}
	set("", p.result.Seconds)
	for _, l := range p.result.Libraries {
		if l.Basis != result.Unused {
			set(l.Name, l.Seconds)
		}
	}
}

// sorted has the phase itself first, and then the libraries in one run's order of cost.
func (b *seriesBuilder) sorted(run int) []Series {
	cost := func(s Series) float64 {
		if time := s.Seconds[run]; time != nil {
			return time.Value
		}
		return -1
	}
	lists.SortLargestFirst(b.series[1:], cost)
	return b.series
}
