package bisect

import (
	"math"
	"slices"
)

// An anchor is off when its ratio to the earlier run differs from the other anchors' by this factor:
// three standard errors of a noisy pair of links.
const anchorTolerance = 1.7

// An anchorSet is a set that both this run and an earlier one timed.
type anchorSet struct {
	Units []int
	// Times counts this run's trials of it, and Off those that contradict the earlier run.
	Times, Off int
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

func compareAnchor(anchor int, t Trial, earlier []Trial) comparison {
	var wall, cpu []float64
	for _, old := range earlier {
		wall = append(wall, old.Seconds)
		cpu = append(cpu, old.CPUSeconds)
	}
	c := comparison{anchor: anchor, wall: math.Log(t.Seconds / median(wall)), once: len(earlier) == 1}
	c.cpu = c.wall
	if t.CPUSeconds > 0 && slices.Min(cpu) > 0 {
		c.cpu = math.Log(t.CPUSeconds / median(cpu))
	}
	return c
}

// departure is how far a comparison lies from its peers: the lesser of the two clocks' distances,
// or zero if they point apart. A link that only waited for a core did the same work as before.
func (c comparison) departure(peers []comparison) float64 {
	var walls, cpus []float64
	for _, p := range peers {
		walls = append(walls, p.wall)
		cpus = append(cpus, p.cpu)
	}
	return median([]float64{c.wall - median(walls), c.cpu - median(cpus), 0})
}

// readAnchors compares each anchor with the earlier trials of the same set. Those may come
// from several runs, each with a speed of its own, so ratios are compared run by run.
func readAnchors(trials []Trial) []anchorSet {
	if !slices.ContainsFunc(trials, func(t Trial) bool { return t.Purpose == Anchor }) {
		return nil
	}
	trials = Level(trials)
	var anchors []anchorSet
	byRun := map[string][]comparison{}
	for _, t := range trials {
		if t.Purpose != Anchor || t.Imported {
			continue
		}
		i := slices.IndexFunc(anchors, func(a anchorSet) bool { return slices.Equal(a.Units, t.Asked()) })
		if i < 0 {
			i = len(anchors)
			anchors = append(anchors, anchorSet{Units: t.Asked()})
		}
		anchors[i].Times++
		if earlier := timedEarlier(trials, t.Units); t.Timed() && len(earlier) > 0 {
			run := earlier[0].Run
			byRun[run] = append(byRun[run], compareAnchor(i, t, earlier))
		}
	}
	for _, comparisons := range byRun {
		// Each anchor is one peer, or one that is off would draw the median to itself by its repeats.
		var peers []comparison
		for _, c := range comparisons {
			if !slices.ContainsFunc(peers, func(p comparison) bool { return p.anchor == c.anchor }) {
				peers = append(peers, c)
			}
		}
		for _, c := range comparisons {
			departure := c.departure(peers)
			if math.Abs(departure) > math.Log(anchorTolerance) {
				anchors[c.anchor].Off++
				anchors[c.anchor].stalled = c.once && departure < 0
			}
		}
	}
	return anchors
}

// timedEarlier lists the trials of a set by the first earlier run that has any.
func timedEarlier(trials []Trial, units []int) (earlier []Trial) {
	for _, t := range trials {
		sameRun := earlier == nil || t.Run == earlier[0].Run
		if t.Imported && t.Timed() && sameRun && slices.Equal(t.Units, units) {
			earlier = append(earlier, t)
		}
	}
	return earlier
}

// trusted drops the earlier runs' trials once an anchor has contradicted them twice. Where that anchor's earlier link
// may just have stalled, it takes a second such anchor.
func trusted(trials []Trial) []Trial {
	against := slices.DeleteFunc(readAnchors(trials), func(a anchorSet) bool { return a.Off < 2 })
	if len(against) > 1 || (len(against) == 1 && !against[0].stalled) {
		return slices.DeleteFunc(slices.Clone(trials), isImported)
	}
	return trials
}
