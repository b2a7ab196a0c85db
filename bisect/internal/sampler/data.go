// Package sampler draws from the posterior of the cost model, by Metropolis within Gibbs.
//
// A trial takes the model's time, times the machine's speed, times heavy-tailed noise. A unit's cost is
// what its features predict, times a small factor of its own, plus, for a few units, a surprise. The
// speed drifts from batch to batch, differs between hosts, and falls with the number of links that run
// at once. prior.go has every prior, with its reason.
package sampler

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// A Timing is one link that worked.
type Timing struct {
	Units   []int
	Seconds float64
	// AtOnce is how many links ran while this one did, itself included.
	AtOnce float64
	// Spread is an error in the logarithm of Seconds, beyond any link's noise.
	Spread float64
	// At is when it ended, or 0 if that is not known.
	At float64
	// Extrapolated says that the link was never run.
	Extrapolated bool
	// Run and Host name the machine. Its links of one Batch share a speed.
	Run, Host string
	Batch     int
	// Real says that it is the user's own command, and Imported that an earlier run timed it.
	Real, Imported bool
}

// Evidence is all that a fit is given of the trials.
type Evidence struct {
	Timings []Timing
	// Uncovered is the seconds of this run's links that are not among the Timings.
	Uncovered float64
	// SurveyIsSample says that the problem's Scale counts as a timing of the real link.
	SurveyIsSample bool
	// SurveyAtOnce is the AtOnce of that link, or 0 for 1.
	SurveyAtOnce float64
}

// An observation is a timed trial in the form that the sampler needs.
type observation struct {
	model.Set
	logTime float64
	// cells lists those of Data.cells that make up its units.
	cells []int
	// aboveEmpty is roughly its time beyond an empty link's, in units of the scale.
	aboveEmpty float64
	atOnce     float64
	block      int // -1 for the survey
	// short is near 1 for the quickest links, whose noise is not the same.
	short float64
	// slack is a variance that is added to the noise, for what the model omits.
	slack float64
	// quickest and slowest bound the logarithm of what noise can make of its time.
	quickest, slowest float64
}

// A block is a time block, one batch on one host: its trials share a speed.
type block struct {
	host, batch int
	previous    int // the host's block before this one, or -1
	next        int
	weight      float64 // this run's own seconds in it
	trials      []int
	// length is its time on the clock, and memory the correlation of its speed with the previous block's.
	length, memory float64
	// middle is the mean moment of its work, or 0 if that is not known. work is the seconds of that.
	middle, work float64
}

func (b *block) add(t Timing) {
	seconds := math.Max(t.Seconds, 1e-6)
	if t.Extrapolated {
		seconds = 1e-6
	}
	b.length += seconds / t.AtOnce
	b.work += seconds
	if t.At > 0 {
		b.middle += (t.At - seconds/2 - b.middle) * seconds / b.work
	}
	if !t.Imported {
		b.weight += seconds
	}
}

// A machine is one host during one run.
type machine struct{ run, host string }

// Data is the problem and its trials, indexed for sampling. It is never written
// after Prepare returns.
type Data struct {
	*model.Shape
	obs     []observation
	of      [][]int // for each unit, the observations that hold it
	singled []bool  // for each unit, whether a small set holds it
	blocks  []block
	hosts   []machine
	// cells groups the units that lie in the same observations.
	cells [][]int
	// smallest lists the observations in which some unit has the fewest others, and lone those in which it has none.
	// roughTotal is what they suggest for the sum of all costs.
	smallest, lone []int
	roughTotal     float64
	// uncovered is the seconds of this run's links that are no samples here.
	uncovered float64
	// timedPart is the part of the link that a trace places on its units.
	timedPart float64
	// maxConcurrency is the most links that ran at once, and at least 2.
	maxConcurrency float64
	maxPower       float64
	// logScale and crowdCentre are constants of the priors that every sweep needs.
	logScale, crowdCentre float64
	centres               []float64 // prior centre of each feature's log rate, in units of the scale
	totals                []float64 // of each feature
	holders               [][]int   // for each feature, the units that have some
}

// Prepare indexes a problem and its trials.
func Prepare(p *model.Problem, e Evidence) *Data {
	d := &Data{Shape: model.NewShape(p), of: make([][]int, p.Units), singled: make([]bool, p.Units), maxConcurrency: 2}
	d.uncovered = e.Uncovered
	d.logScale = math.Log(p.Scale)
	d.maxConcurrency = math.Max(d.maxConcurrency, e.SurveyAtOnce)
	d.maxPower = maxPower
	if p.Unfinished {
		d.maxPower = maxUnfinishedPower
	}
	d.readFeatures(unitsPart(p, e.Timings))
	quickest := math.Inf(1)
	var timedReal bool
	for _, t := range e.Timings {
		quickest = math.Min(quickest, t.Seconds)
		d.maxConcurrency = math.Max(d.maxConcurrency, t.AtOnce)
		timedReal = timedReal || (t.Real && !t.Imported)
	}
	// This run's own trials come first, so that host 0 is one of its own.
	for _, imported := range []bool{false, true} {
		for _, t := range e.Timings {
			if t.Imported != imported {
				continue
			}
			o := observation{Set: d.Set(t.Units)}
			o.logTime = math.Log(math.Max(t.Seconds, 1e-6))
			o.Real = t.Real
			o.atOnce = t.AtOnce
			o.short = quickest / math.Max(t.Seconds, 1e-6)
			o.slack = square(misfitFloor) + square(misfitFull*math.Min(1, t.Seconds/p.Scale))
			o.slack += square(model.CrowdingMisfit(t.AtOnce)) + square(t.Spread)
			o.block = d.blockOf(t)
			d.blocks[o.block].trials = append(d.blocks[o.block].trials, len(d.obs))
			d.blocks[o.block].add(t)
			d.add(o)
		}
	}
	d.crowdCentre = crowdPerDoubling * math.Log2(d.maxConcurrency)
	d.relateBlocks()
	d.findSmallest(quickest)
	if e.SurveyIsSample {
		d.addSurvey(drift.MomentSpread, e.SurveyAtOnce)
	} else if !timedReal && !p.Broken && !p.Unfinished {
		d.addSurvey(roughSpread*(1-d.timedPart), e.SurveyAtOnce)
	}
	d.findCells()
	return d
}

// addSurvey lets the survey stand in for the real link, with a spread beyond the noise of any link.
func (d *Data) addSurvey(spread, atOnce float64) {
	o := observation{Set: d.Set(model.All(d.Problem.Units)), logTime: d.logScale, block: -1, slack: square(spread)}
	o.Real, o.atOnce = true, atOnce
	d.add(o)
}

// findSmallest takes the quickest link for an empty one.
func (d *Data) findSmallest(quickest float64) {
	const minPart = 0.1
	for t, o := range d.obs {
		seconds := math.Exp(o.logTime)
		d.obs[t].aboveEmpty = math.Max(seconds-quickest, minPart*seconds) / d.Problem.Scale
	}
	for _, holders := range d.of {
		if len(holders) == 0 {
			d.roughTotal += linearPart / float64(d.Problem.Units)
			continue
		}
		t := slices.MinFunc(holders, func(a, b int) int { return len(d.obs[a].Units) - len(d.obs[b].Units) })
		d.roughTotal += d.obs[t].aboveEmpty / float64(len(d.obs[t].Units))
		if !slices.Contains(d.smallest, t) {
			d.smallest = append(d.smallest, t)
		}
		if len(d.obs[t].Units) == 1 {
			d.lone = append(d.lone, t)
		}
	}
}

func (d *Data) findCells() {
	numbers := map[string]int{}
	for u, holders := range d.of {
		key := fmt.Sprint(holders)
		cell, isKnown := numbers[key]
		if !isKnown {
			cell = len(d.cells)
			numbers[key] = cell
			d.cells = append(d.cells, nil)
			for _, t := range holders {
				d.obs[t].cells = append(d.obs[t].cells, cell)
			}
		}
		d.cells[cell] = append(d.cells[cell], u)
	}
}

// relateBlocks ties each block to its host's one before. Its memory follows from the time between their middles. Where
// those are not known, the blocks ran one after another.
func (d *Data) relateBlocks() {
	for host := range d.hosts {
		order := lists.Where(model.All(len(d.blocks)), func(b int) bool { return d.blocks[b].host == host })
		isTimed := !slices.ContainsFunc(order, func(b int) bool { return d.blocks[b].middle == 0 })
		if isTimed {
			lists.SortLargestFirst(order, func(b int) float64 { return -d.blocks[b].middle })
		}
		for i := 1; i < len(order); i++ {
			before, b := &d.blocks[order[i-1]], &d.blocks[order[i]]
			before.next, b.previous = order[i], order[i-1]
			b.memory = drift.Memory((before.length + b.length) / 2 / d.Problem.Scale)
			if isTimed {
				b.memory = drift.MemoryOfOverlapping((b.middle - before.middle) / d.Problem.Scale)
			}
		}
	}
}

// unitsPart is roughly the time that the features have to explain. That is the real link's, unless a trial of
// all units has shown that most of it is search.
func unitsPart(p *model.Problem, timings []Timing) float64 {
	var slowest float64
	for _, t := range timings {
		if !t.Imported && !t.Real && len(t.Units) == p.Units {
			slowest = math.Max(slowest, t.Seconds)
		}
	}
	if slowest > 0 && slowest < p.Scale/3 {
		return slowest
	}
	return p.Scale
}

func (d *Data) readFeatures(seconds float64) {
	p := d.Problem
	var guess, timed float64
	d.holders = make([][]int, len(p.Features))
	for k, f := range p.Features {
		for u, v := range f.Values {
			if v > 0 {
				d.holders[k] = append(d.holders[k], u)
			}
		}
		d.totals = append(d.totals, floats.Sum(f.Values))
		if f.Timed {
			timed += d.totals[k] * f.Rate
		} else {
			guess += d.totals[k] * f.Rate
		}
	}
	// A trace bills an interaction to one of its sides, unless it has timed that apart.
	alone := 1.0
	for _, term := range p.Terms {
		if term.Timed {
			timed += term.Expect * p.Scale
		} else if term.Joint {
			alone = max(alone-term.Expect, minAlone)
		}
	}
	explained := min(timed, maxTimed*seconds)
	d.timedPart = explained / p.Scale
	linear := linearPart * (seconds - explained)
	if p.Apart > 0 {
		// Even the smallest links pay for some of the growth.
		linear = min(linear, p.Apart/4)
	}
	for _, f := range p.Features {
		rate := f.Rate * linear / math.Max(guess, 1e-12)
		if f.Timed {
			rate = f.Rate * alone * explained / math.Max(timed, 1e-12)
		}
		d.centres = append(d.centres, math.Log(rate)-d.logScale)
	}
}

func (d *Data) add(o observation) {
	const small = 32
	o.quickest, o.slowest = d.boundsOfNoise(o)
	for _, u := range o.Units {
		d.of[u] = append(d.of[u], len(d.obs))
		d.singled[u] = d.singled[u] || len(o.Units) <= small
	}
	d.obs = append(d.obs, o)
}

// boundsOfNoise allows any stall, but in a full link that took as long as the survey did. Nothing makes a link several
// times as quick, but one of nearly all units may lack the one that the gap depends on, which the model cannot express.
func (d *Data) boundsOfNoise(o observation) (quickest, slowest float64) {
	const few, alike = 0.2, 0.3
	p := d.Problem
	quickest, slowest = -tooQuick, math.Inf(1)
	lacking := p.Units - len(o.Units)
	if lacking > 0 && float64(lacking) < few*float64(p.Units) {
		quickest = math.Inf(-1)
	}
	isSurvey := o.block < 0
	if lacking == 0 && !isSurvey && !p.Broken && !p.Unfinished && math.Abs(o.logTime-d.logScale) < alike {
		slowest = tooSlowTwice
	}
	return quickest, slowest
}

// blockOf returns the number of a timing's block, and adds the block if it is new.
func (d *Data) blockOf(t Timing) int {
	host := slices.Index(d.hosts, machine{t.Run, t.Host})
	if host < 0 {
		host = len(d.hosts)
		d.hosts = append(d.hosts, machine{t.Run, t.Host})
	}
	b := slices.IndexFunc(d.blocks, func(b block) bool { return b.host == host && b.batch == t.Batch })
	if b < 0 {
		b = len(d.blocks)
		d.blocks = append(d.blocks, block{host: host, batch: t.Batch, previous: -1, next: -1})
	}
	return b
}

func square(x float64) float64 { return x * x }
