package plan

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/study"
)

const (
	// An anchor is off when its ratio to the earlier run differs from the other
	// anchors' by this factor: three standard errors of a noisy pair of links.
	anchorTolerance = 1.7
	mostAnchors     = 8
	// anchorCost is the part of a full link that the anchors may take.
	anchorCost = 0.5
	// A run with a prior sharpens its answer up to reuseLinks full links, and beyond that only in
	// proportion, where more than usualChange of the link has changed.
	reuseLinks, usualChange = 3.9, 0.4
)

// reuseBudget is the budget, in full links, of a run with a prior.
func (v *view) reuseBudget() float64 {
	known := make([]bool, v.problem.Units)
	for _, t := range v.trials {
		for _, u := range t.Units {
			known[u] = known[u] || t.Imported
		}
	}
	var changed float64
	for u, share := range v.shares.Mean {
		if !known[u] {
			changed += share / v.full
		}
	}
	return math.Min(v.budget, reuseLinks+(referenceBudget-reuseLinks)*math.Max(0, changed-usualChange)/(1-usualChange))
}

// imported reports whether an earlier run timed the unit alone.
func (v *view) imported(u int) bool {
	return slices.ContainsFunc(v.trials, func(t study.Trial) bool { return t.Imported && slices.Equal(t.Units, []int{u}) })
}

// anchors times again some sets that the earlier run timed: its costliest lone units,
// on which the answer rests, and a few groups. One that is off gets a second try.
func (v *view) anchors() []study.Request {
	if !v.reused {
		return nil
	}
	var batch []study.Request
	if v.ownAnchors() > 0 {
		for _, a := range readAnchors(v.trials) {
			if a.off > 0 && a.times == 1 {
				batch = append(batch, v.request(study.Anchor, a.units))
			}
		}
		return v.mix(v.afford(batch, 0))
	}
	var sets [][]int
	for _, u := range v.notables() {
		if v.imported(u) && len(sets) < mostAnchors/2 {
			sets = append(sets, []int{u})
		}
	}
	for _, i := range v.rng.Perm(len(v.trials)) {
		t := v.trials[i]
		if t.Imported && t.Purpose == study.Partition && !slices.ContainsFunc(sets, func(s []int) bool { return slices.Equal(s, t.Units) }) {
			sets = append(sets, t.Units)
		}
	}
	var cost float64
	for _, units := range sets[:min(len(sets), mostAnchors)] {
		r := v.request(study.Anchor, units)
		if cost += r.Expect; cost < anchorCost*v.full || len(batch) < 3 {
			batch = append(batch, r)
		}
	}
	return v.mix(v.afford(batch, 0))
}

func (v *view) ownAnchors() int { return len(readAnchors(v.trials)) }

// An anchor is a set that both runs timed.
type anchor struct {
	units []int
	// times counts this run's trials of it, and off those that contradict the earlier run.
	times, off int
	// stalled says that the earlier run timed it once, and slower: that link may just have stalled.
	stalled bool
}

// A comparison is one trial of an anchor against an earlier run's trials of it.
type comparison struct {
	anchor int
	// wall and cpu are the logarithms of the ratios of the times.
	wall, cpu float64
	once      bool
}

func compare(anchor int, t study.Trial, earlier []study.Trial) comparison {
	var wall, cpu []float64
	for _, old := range earlier {
		wall, cpu = append(wall, old.Seconds), append(cpu, old.CPUSeconds)
	}
	c := comparison{anchor: anchor, wall: math.Log(t.Seconds / study.Median(wall)), once: len(earlier) == 1}
	if c.cpu = c.wall; t.CPUSeconds > 0 && slices.Min(cpu) > 0 {
		c.cpu = math.Log(t.CPUSeconds / study.Median(cpu))
	}
	return c
}

// departure is how far a comparison lies from its peers: the lesser of the two clocks' distances,
// or zero if they point apart. A link that only waited for a core did the same work as before.
func (c comparison) departure(peers []comparison) float64 {
	var walls, cpus []float64
	for _, p := range peers {
		walls, cpus = append(walls, p.wall), append(cpus, p.cpu)
	}
	return study.Median([]float64{c.wall - study.Median(walls), c.cpu - study.Median(cpus), 0})
}

// readAnchors compares each anchor with the earlier trials of the same set. Those may come
// from several runs, each with a speed of its own, so ratios are compared run by run.
func readAnchors(trials []study.Trial) []anchor {
	if !slices.ContainsFunc(trials, func(t study.Trial) bool { return t.Purpose == study.Anchor }) {
		return nil
	}
	trials = study.Level(trials)
	var anchors []anchor
	byRun := map[string][]comparison{}
	for _, t := range trials {
		if t.Purpose != study.Anchor || t.Imported {
			continue
		}
		i := slices.IndexFunc(anchors, func(a anchor) bool { return slices.Equal(a.units, t.Asked()) })
		if i < 0 {
			i, anchors = len(anchors), append(anchors, anchor{units: t.Asked()})
		}
		anchors[i].times++
		var run string
		var earlier []study.Trial
		for _, old := range trials {
			if old.Imported && old.Timed() && slices.Equal(old.Units, t.Units) && (earlier == nil || old.Run == run) {
				run, earlier = old.Run, append(earlier, old)
			}
		}
		if t.Timed() && len(earlier) > 0 {
			byRun[run] = append(byRun[run], compare(i, t, earlier))
		}
	}
	for _, comparisons := range byRun {
		for _, c := range comparisons {
			if departure := c.departure(comparisons); math.Abs(departure) > math.Log(anchorTolerance) {
				anchors[c.anchor].off++
				anchors[c.anchor].stalled = c.once && departure < 0
			}
		}
	}
	return anchors
}

// trusted drops the earlier run's trials once an anchor has contradicted them twice, or two
// anchors that may have stalled then.
func trusted(trials []study.Trial) []study.Trial {
	against := slices.DeleteFunc(readAnchors(trials), func(a anchor) bool { return a.off < 2 })
	if len(against) > 1 || (len(against) == 1 && !against[0].stalled) {
		return slices.DeleteFunc(slices.Clone(trials), func(t study.Trial) bool { return t.Imported })
	}
	return trials
}
