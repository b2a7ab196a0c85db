// Package fit draws from the posterior of the cost model.
//
// A link of the set S takes
//
//	speed · (fixed + Σ cost[i] + growth·x(S)^power + Σ term[k]·fraction[k](S))
//
// times heavy-tailed noise. A unit's cost is what its features predict, times a
// small factor of its own, plus, for a few units, a surprise. x(S) is the set's
// fraction of one driving feature, or of the cost itself. Sets of nearly all
// units also pay a gap, which is what the model cannot place, and the user's real
// command pays for its search as well. The speed drifts from batch to batch, differs
// between hosts, and falls with the number of links that run at once.
//
// Every reported quantity is a function of one draw, so all intervals come from
// one joint distribution, and choosing trials by earlier results biases none.
package fit

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

// An observation is a timed trial in the form that the sampler needs.
type observation struct {
	units   []int
	logTime float64
	// nearWhole is the part of the gap that this set pays.
	nearWhole float64
	real      bool
	// crowding is 0 for a link that ran alone, and 1 for those with the most beside them.
	crowding float64
	block    int // -1 for the rough time that stands in for an untimed real link
	// short is near 1 for the quickest links, whose noise is not the same.
	short float64
	// slack is a variance that is added to the noise, for what the model omits.
	slack   float64
	drivers []float64
	terms   []float64
}

// A block is one batch on one host: its trials share a speed.
type block struct {
	host     int
	previous int // the host's block before this one, or -1
	next     int
	weight   float64 // this run's own seconds in it
	trials   []int
	// length is its time on the clock, and memory the correlation of its speed with the previous block's.
	length, memory float64
}

// data is the problem and its trials, indexed for sampling. It is never written
// after prepare returns.
type data struct {
	problem *study.Problem
	obs     []observation
	of      [][]int // for each unit, the observations that hold it
	singled []bool  // for each unit, whether a small set holds it
	blocks  []block
	hosts   int
	// uncovered is the seconds of this run's links that are no samples here.
	uncovered float64
	// mostAbreast is the most links that ran at once, and at least 2.
	mostAbreast float64
	centres     []float64   // prior centre of each feature's log rate
	drivers     []int       // the features that may drive growth; byCost follows them
	portions    [][]float64 // for each driver, each unit's fraction of it
	holders     [][]int     // for each feature, the units that have some
}

// byCost is the driver that stands for the units' own costs.
func (d *data) byCost() int { return len(d.drivers) }

func prepare(p *study.Problem, trials []study.Trial) *data {
	d := &data{problem: p, of: make([][]int, p.Units), singled: make([]bool, p.Units), mostAbreast: 2}
	d.readFeatures(unitsPart(p, trials))
	quickest, timedReal := math.Inf(1), false
	for _, t := range trials {
		if !t.Imported && !t.Timed() {
			d.uncovered += t.Seconds
		}
		if t.Timed() {
			quickest = math.Min(quickest, t.Seconds)
			d.mostAbreast = math.Max(d.mostAbreast, t.Abreast())
			timedReal = timedReal || (len(t.Units) == p.Units && !t.Imported)
		}
	}
	blocks := blockIndex{hosts: map[[2]string]int{}, blocks: map[[2]int]int{}, last: map[int]int{}}
	// This run's own trials come first, so that host 0 is one of its own.
	for _, imported := range []bool{false, true} {
		for _, t := range trials {
			if !t.Timed() || t.Imported != imported {
				continue
			}
			o := d.describe(t.Units)
			o.logTime = math.Log(math.Max(t.Seconds, 1e-6))
			o.real = t.Purpose == study.Real
			o.crowding = (t.Abreast() - 1) / (d.mostAbreast - 1)
			o.short = quickest / math.Max(t.Seconds, 1e-6)
			o.slack = square(misfitFloor) + square(misfitWhole*math.Min(1, t.Seconds/p.Scale)) + square(misfitCrowded*math.Log2(t.Abreast()))
			o.block = blocks.find(d, t)
			d.blocks[o.block].trials = append(d.blocks[o.block].trials, len(d.obs))
			d.blocks[o.block].length += t.Seconds / t.Abreast()
			if !imported {
				d.blocks[o.block].weight += t.Seconds
			}
			d.add(o)
		}
	}
	d.hosts = len(blocks.hosts)
	d.relateBlocks()
	if !timedReal && !p.Broken {
		o := d.describe(p.All())
		o.logTime, o.real, o.block, o.slack = math.Log(p.Scale), true, -1, square(roughSpread)
		d.add(o)
	}
	return d
}

// relateBlocks sets each block's memory by the time from the middle of the one before to its own.
func (d *data) relateBlocks() {
	for b, block := range d.blocks {
		if block.previous >= 0 {
			apart := (d.blocks[block.previous].length + block.length) / 2
			d.blocks[b].memory = min(math.Pow(driftMemory, apart/d.problem.Scale), mostMemory)
		}
	}
}

// unitsPart is roughly the time that the features have to explain. That is the real link's, unless a trial of
// all units has shown that most of it is search.
func unitsPart(p *study.Problem, trials []study.Trial) float64 {
	var slowest float64
	for _, t := range trials {
		if t.Timed() && !t.Imported && t.Purpose != study.Real && len(t.Units) == p.Units {
			slowest = math.Max(slowest, t.Seconds)
		}
	}
	if slowest > 0 && slowest < p.Scale/3 {
		return slowest
	}
	return p.Scale
}

func (d *data) readFeatures(seconds float64) {
	p := d.problem
	var guess float64
	totals := make([]float64, len(p.Features))
	d.holders = make([][]int, len(p.Features))
	for k, f := range p.Features {
		for u, v := range f.Values {
			if v > 0 {
				totals[k] += v
				d.holders[k] = append(d.holders[k], u)
			}
		}
		guess += totals[k] * f.Rate
	}
	for k, f := range p.Features {
		d.centres = append(d.centres, math.Log(f.Rate*linearPart*seconds/math.Max(guess, 1e-12)))
		if f.Drives && totals[k] > 0 {
			portions := make([]float64, p.Units)
			for u, v := range f.Values {
				portions[u] = v / totals[k]
			}
			d.drivers, d.portions = append(d.drivers, k), append(d.portions, portions)
		}
	}
}

// describe fills in what depends only on the set that is linked.
func (d *data) describe(units []int) observation {
	o := observation{units: units, nearWhole: d.gapPaidBy(len(units))}
	for _, portions := range d.portions {
		var x float64
		for _, u := range units {
			x += portions[u]
		}
		o.drivers = append(o.drivers, x)
	}
	if len(d.problem.Terms) > 0 {
		linked := d.problem.Mark(units)
		for _, term := range d.problem.Terms {
			o.terms = append(o.terms, term.Fraction(linked))
		}
	}
	return o
}

// gapPaidBy is the part of the gap that so many units pay. A link of one unit has no gap, which
// could not be told from that unit's cost.
func (d *data) gapPaidBy(units int) float64 {
	if d.problem.Units == 1 {
		return 0
	}
	return math.Pow(float64(units)/float64(d.problem.Units), gapSteepness)
}

func (d *data) add(o observation) {
	const small = 32
	for _, u := range o.units {
		d.of[u], d.singled[u] = append(d.of[u], len(d.obs)), d.singled[u] || len(o.units) <= small
	}
	d.obs = append(d.obs, o)
}

type blockIndex struct {
	hosts  map[[2]string]int
	blocks map[[2]int]int
	last   map[int]int
}

func (x *blockIndex) find(d *data, t study.Trial) int {
	host, ok := x.hosts[[2]string{t.Run, t.Host}]
	if !ok {
		host = len(x.hosts)
		x.hosts[[2]string{t.Run, t.Host}] = host
		x.last[host] = -1
	}
	key := [2]int{host, t.Batch}
	b, ok := x.blocks[key]
	if !ok {
		b = len(d.blocks)
		x.blocks[key] = b
		d.blocks = append(d.blocks, block{host: host, previous: x.last[host], next: -1})
		if x.last[host] >= 0 {
			d.blocks[x.last[host]].next = b
		}
		x.last[host] = b
	}
	return b
}

func square(x float64) float64 { return x * x }
