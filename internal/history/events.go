package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A regression firmly adds this much of its phase, and minGrowth of the library's own cost.
const minShare, minGrowth = 0.02, 0.1

// A reference is a library as it was when its cost was last accepted.
type reference struct {
	at   *point
	unit int
	// changed is the first run since then in which it differed, or 0.
	changed int
}

func (r *reference) library() survey.Library { return r.at.description.Libraries[r.unit] }

// A judgement is of one point. It knows no later run, so that a finding stays as it was first reported.
type judgement struct {
	*History
	*point
	scale  float64
	fitted func() compare.Speeds
	// pairs caches the point's description and an earlier one's, in the forms in which they compare.
	pairs map[*point][2]*survey.Description
}

// judge records a time block's events.
func (h *History) judge(s *timeBlock) {
	var references map[string]*reference
	for _, p := range s.points {
		fitted := sync.OnceValue(func() compare.Speeds { return compare.FitSpeeds(s.costs, p.step+1) })
		j := judgement{History: h, point: p, scale: s.scale, fitted: fitted}
		j.pairs = map[*point][2]*survey.Description{}
		references = j.libraries(references)
	}
}

// event takes seconds at the speed of the judged run.
func (j judgement) event(kind, library string, run int, seconds bisect.Estimate, what string) {
	seconds = seconds.Times(j.scale * j.fitted().Ratio(0, j.step).Value)
	j.Events = append(j.Events, Event{
		Kind: kind, Phase: j.result.Phase, Library: library, Run: run, Found: j.run, Seconds: seconds, What: what,
	})
}

// then is a reference's share at the speed of the judged run.
func (j judgement) then(r *reference) bisect.Estimate {
	return j.fitted().Rescale(r.at.rows[r.library().Name].Seconds, r.at.step, j.step)
}

// threshold is the seconds that a regression must add.
func (j judgement) threshold() float64 { return minShare * j.result.Seconds.Value }

// libraries returns the references for the next point. With none, it only begins them.
func (j judgement) libraries(references map[string]*reference) map[string]*reference {
	next := map[string]*reference{}
	for u, lib := range j.description.Libraries[:j.description.Used()] {
		old, share := references[lib.Name], j.rows[lib.Name].Seconds
		next[lib.Name] = &reference{at: j.point, unit: u}
		switch {
		case references == nil, old == nil && j.widened && lib.Discovered:
		case old == nil:
			j.event(New, lib.Name, j.run, share, show.Count(len(lib.Members), "member"))
			if share.Low > j.threshold() && j.versions[u].origin == j.point {
				j.event(Regression, lib.Name, j.run, share, "it is new")
			}
		case j.versions[u] != old.at.versions[old.unit] && j.stillHolds(old, u):
			next[lib.Name] = old
		}
	}
	for _, name := range slices.Sorted(maps.Keys(references)) {
		if old := references[name]; next[name] == nil && (!j.description.Gaps.Inputs || !old.library().Discovered) {
			j.event(Departed, name, j.run, j.then(old).Times(-1), "")
		}
	}
	return next
}

// stillHolds judges a library that differs from its reference, and reports whether that remains its
// reference. Small steps then add up against it.
func (j judgement) stillHolds(old *reference, unit int) bool {
	pair, known := j.pairs[old.at]
	if !known {
		pair = [2]*survey.Description{j.description.Like(old.at.description), old.at.description.Like(j.description)}
		j.pairs[old.at] = pair
	}
	now, earlier := pair[0].Libraries[unit], pair[1].Libraries[old.unit]
	isSame := now.Same(earlier)
	if isSame && !j.isUnexplained {
		return false
	}
	then := j.then(old)
	added := j.rows[now.Name].Seconds.Plus(then.Times(-1))
	old.changed = cmp.Or(old.changed, j.run)
	if added.Low > max(j.threshold(), minGrowth*then.Value) {
		what := "it takes longer, though its content is the same and an empty link does not"
		if !isSame {
			what = whatChanged(pair[0], now, earlier)
		}
		j.event(Regression, now.Name, old.changed, added, what)
		return false
	}
	// A step that added nothing is not where a later regression began.
	if added.Value < j.threshold()/2 {
		old.changed = 0
	}
	// A library that has become cheaper is held to its new level.
	return added.High >= 0
}

// whatChanged names the members that differ, and the features that grew most.
func whatChanged(d *survey.Description, now, then survey.Library) string {
	members := lists.Map(now.MembersNotIn(then), func(m int) string { return now.Members[m].Name })
	features := slices.Clone(d.Features)
	grew := func(feature string) float64 { return (d.Total(now, feature) + 1) / (d.Total(then, feature) + 1) }
	lists.SortLargestFirst(features, grew)
	parts := []string{"new or changed: " + cmp.Or(show.List(members), "no member")}
	for _, feature := range lists.First(features, 2) {
		if grew(feature) > 1+minGrowth {
			from, to := d.Total(then, feature), d.Total(now, feature)
			parts = append(parts, fmt.Sprintf("%s went from %.0f to %.0f", feature, from, to))
		}
	}
	return strings.Join(parts, "; ")
}
