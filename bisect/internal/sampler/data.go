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
)

// A Timing is one link that worked.
type Timing struct {
	Units   []int
	Seconds float64
	// AtOnce is how many links ran while this one did, itself included.
	AtOnce float64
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
}

// An observation is a timed trial in the form that the sampler needs.
type observation struct {
	model.Set
	logTime float64
	// cells lists those of Data.cells that make up its units.
	cells []int
	// aboveEmpty is roughly its time beyond an empty link's, in units of the scale.
	aboveEmpty float64
	// crowding is 0 for a link that ran alone, and 1 for those with the most beside them.
	crowding float64
	block    int // -1 for the survey
	// short is near 1 for the quickest links, whose noise is not the same.
	short float64
	// slack is a variance that is added to the noise, for what the model omits.
	slack float64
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
			o.crowding = (t.AtOnce - 1) / (d.maxConcurrency - 1)
			o.short = quickest / math.Max(t.Seconds, 1e-6)
			o.slack = square(misfitFloor) + square(misfitFull*math.Min(1, t.Seconds/p.Scale))
			o.slack += square(misfitCrowded * math.Log2(t.AtOnce))
			o.block = d.blockOf(t)
			d.blocks[o.block].trials = append(d.blocks[o.block].trials, len(d.obs))
			d.blocks[o.block].length += t.Seconds / t.AtOnce
			if !imported {
				d.blocks[o.block].weight += t.Seconds
			}
			d.add(o)
		}
	}
	d.crowdCentre = crowdPerDoubling * math.Log2(d.maxConcurrency)
	d.relateBlocks()
	d.findSmallest(quickest)
	if e.SurveyIsSample {
		d.addSurvey(drift.MomentSpread)
	} else if !timedReal && !p.Broken {
		d.addSurvey(roughSpread * (1 - d.timedPart))
	}
	d.findCells()
	return d
}

// addSurvey lets the survey stand in for the real link, with a spread beyond the noise of any link.
func (d *Data) addSurvey(spread float64) {
	o := observation{Set: d.Set(model.All(d.Problem.Units)), logTime: d.logScale, block: -1, slack: square(spread)}
	o.Real = true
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

// relateBlocks ties each block to the one before. Its memory follows from the time between their middles.
func (d *Data) relateBlocks() {
	for b, block := range d.blocks {
		if block.previous >= 0 {
			d.blocks[block.previous].next = b
			apart := (d.blocks[block.previous].length + block.length) / 2
			d.blocks[b].memory = drift.Memory(apart / d.Problem.Scale)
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
	for _, f := range p.Features {
		rate := f.Rate * linearPart * (seconds - explained) / math.Max(guess, 1e-12)
		if f.Timed {
			rate = f.Rate * alone * explained / math.Max(timed, 1e-12)
		}
		d.centres = append(d.centres, math.Log(rate)-d.logScale)
	}
}

func (d *Data) add(o observation) {
	const small = 32
	for _, u := range o.Units {
		d.of[u] = append(d.of[u], len(d.obs))
		d.singled[u] = d.singled[u] || len(o.Units) <= small
	}
	d.obs = append(d.obs, o)
}

// blockOf returns the number of a timing's block, and adds the block if it is new.
func (d *Data) blockOf(t Timing) int {
	host := slices.Index(d.hosts, machine{t.Run, t.Host})
	if host < 0 {
		host = len(d.hosts)
		d.hosts = append(d.hosts, machine{t.Run, t.Host})
	}
	previous := -1
	for b, block := range d.blocks {
		if block.host != host {
			continue
		}
		if block.batch == t.Batch {
			return b
		}
		previous = b
	}
	d.blocks = append(d.blocks, block{host: host, batch: t.Batch, previous: previous, next: -1})
	return len(d.blocks) - 1
}

func square(x float64) float64 { return x * x }
