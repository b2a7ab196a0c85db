package bisect

import (
	"cmp"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
)

func (v *view) wantsWall() bool {
	return v.problem.Serial && !v.problem.Broken
}

// wallOnce times the link as the build runs it, under a budget that might leave nothing for that later.
func (v *view) wallOnce() []Request {
	if !v.wantsWall() || v.budget >= confirmFrom || v.count(Wall) > 0 {
		return nil
	}
	return v.afford([]Request{v.request(Wall, v.problem.All())}, 0)
}

// wallPair times it with and without the culprit whose removal saves most. Work that is cut into equal parts saves
// less on the clock than in sum, and work that cannot be cut saves more.
func (v *view) wallPair() []Request {
	if !v.wantsWall() || v.count(Wall) > 1 {
		return nil
	}
	var batch []Request
	if v.count(Wall) == 0 {
		batch = append(batch, v.request(Wall, v.problem.All()))
	}
	culprits := difference(v.shares.Culprits(), v.problem.Permanent)
	if len(culprits) > 0 {
		saving := func(u int) float64 { return Summarize(v.post.Savings(u)).Value }
		best := slices.MaxFunc(culprits, func(a, b int) int { return cmp.Compare(saving(a), saving(b)) })
		batch = append(batch, v.request(Wall, v.problem.Without([]int{best})))
	}
	return v.afford(batch, 0)
}

// wallTime reads the Wall trials. It is nil if none of them linked all units.
func wallTime(post *posterior, trials []Trial) *WallTime {
	p := post.problem
	find := func(units int) int {
		matches := func(t Trial) bool { return t.Purpose == Wall && t.Failure == "" && len(t.Units) == units }
		return slices.IndexFunc(trials, matches)
	}
	with, without := find(p.Units), find(p.Units-1)
	if with < 0 {
		return nil
	}
	// The fit does not know the machine's speed at the moment of these links.
	spread := math.Hypot(post.Noise(), drift.MomentSpread)
	wall := &WallTime{Seconds: geometricMean(trials[with:with+1], spread)}
	if without < 0 {
		return wall
	}
	ratioSpread := post.PairSpread()
	if trials[with].Batch != trials[without].Batch {
		ratioSpread = math.Sqrt2 * spread
	}
	// The saving is the full time × the part that is saved. The errors of the two factors add in quadrature.
	rest := geometricMean(trials[without:without+1], ratioSpread)
	byFull := wall.Seconds.Times(1 - rest.Value/wall.Seconds.Value)
	byPart := Estimate{Low: rest.Value - rest.High, High: rest.Value - rest.Low}
	wall.Saving = new(byFull.Plus(byPart))
	wall.Without = p.Without(trials[without].Units)[0]
	return wall
}
