package bisect

import (
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
)

func (v *view) wantsWall() bool {
	return v.problem.Serial && !v.problem.Broken && v.budget >= wallFrom
}

// wallAlone times the link as the build runs it, under a budget that might leave nothing for that later.
func (v *view) wallAlone() []Request {
	if !v.wantsWall() || v.budget >= confirmFrom || v.count(Wall) > 0 {
		return nil
	}
	return v.afford([]Request{v.request(Wall, v.problem.All())}, 0)
}

// wallPair times it with and without the culprit whose removal saves most. Work that is cut into equal parts saves
// less on the clock than in sum, and work that cannot be cut saves more.
func (v *view) wallPair() []Request {
	if !v.wantsWall() || v.budget < confirmFrom || v.count(Wall) > 1 {
		return nil
	}
	var batch []Request
	if v.count(Wall) == 0 {
		batch = append(batch, v.request(Wall, v.problem.All()))
	}
	culprits := slices.DeleteFunc(slices.Clone(v.shares.Culprits()), func(u int) bool { return slices.Contains(v.problem.Permanent, u) })
	if len(culprits) > 0 {
		best := slices.MinFunc(culprits, func(a, b int) int { return descending(v.shares.Saving(a).Value, v.shares.Saving(b).Value) })
		batch = append(batch, v.request(Wall, v.problem.Without([]int{best})))
	}
	return v.afford(batch, 0)
}

// wallTime is nil if the link of all units was not timed so.
func wallTime(post *posterior, trials []Trial) *WallTime {
	p := post.problem
	find := func(units int) int {
		return slices.IndexFunc(trials, func(t Trial) bool { return t.Purpose == Wall && t.Failure == "" && len(t.Units) == units })
	}
	with, without := find(p.Units), find(p.Units-1)
	if with < 0 {
		return nil
	}
	// The fit does not know the machine's speed at the moment of these links.
	spread := math.Hypot(post.Noise(), drift.MomentSpread)
	wall := &WallTime{Seconds: timeOf(trials[with:with+1], spread)}
	if without < 0 {
		return wall
	}
	ratioSpread := post.PairSpread()
	if trials[with].Batch != trials[without].Batch {
		ratioSpread = math.Sqrt2 * spread
	}
	// The saving is the whole's time by a part, and has the doubt of both.
	rest := timeOf(trials[without:without+1], ratioSpread)
	byWhole := wall.Seconds.Times(1 - rest.Value/wall.Seconds.Value)
	byPart := Estimate{Low: rest.Value - rest.High, High: rest.Value - rest.Low}
	wall.Saving = new(byWhole.Plus(byPart))
	wall.Without = p.Without(trials[without].Units)[0]
	return wall
}
