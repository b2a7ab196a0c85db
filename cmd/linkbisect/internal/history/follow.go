package history

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

const (
	// A regression firmly adds this much of its phase, and leastGrowth of the library's own cost.
	leastShare, leastGrowth = 0.02, 0.1
	// A machine is marked once its speed firmly differs by this factor from the run before.
	markedSpeed = 1.2
	// Parts of a link do not all speed up alike on another machine.
	anchorDoubt = 0.05
)

// A point is one phase of one run.
type point struct {
	run         int
	result      *result.Phase
	description *toolchain.Description
	trials      []bisect.Trial
	// logSpeed is how much slower its machine is than the first run's, and variance that figure's,
	// summed over the steps between them.
	logSpeed, variance float64
	// widened says that its run counts inputs which the run before it did not.
	widened bool
}

// scaled puts one of the point's times into the first run's seconds.
func (p *point) scaled(e bisect.Estimate) bisect.Estimate { return e.Times(math.Exp(-p.logSpeed)) }

// anchor finds how much slower now's machine is than then's, from now's small trials of
// unchanged libraries. It is not ok where there are too few.
func anchor(now, then *point) (ratio bisect.Estimate, ok bool) {
	const leastAnchors, largest = 2, 0.25
	matches := now.description.Match(then.description)
	alone := map[string]float64{}
	for _, l := range then.result.Libraries {
		alone[l.Name] = l.Alone.Value
	}
	var ratios, empties []float64
	for _, t := range now.trials {
		if now.widened && t.Within == nil {
			t = now.withSharedLibraries(t)
		}
		small := len(t.Units) <= 1 || float64(len(t.Units)) <= largest*float64(len(matches))
		// Shared libraries need the same others, so their own costs do not add up to a trial's.
		unfit := func(u int) bool { return matches[u] < 0 || now.description.Libraries[u].Kind == toolchain.KindShared }
		if !t.Timed() || t.Imported || t.Within != nil || t.Purpose == bisect.Real || !small || slices.ContainsFunc(t.Units, unfit) {
			continue
		}
		predicted := then.result.Fixed.Value
		for _, u := range t.Units {
			predicted += alone[then.description.Libraries[matches[u]].Name]
		}
		if len(t.Units) == 0 {
			empties = append(empties, t.QuietSeconds()/predicted)
		} else {
			ratios = append(ratios, t.QuietSeconds()/predicted)
		}
	}
	// Empty links help, but must not outvote the libraries.
	if ratios = append(ratios, empties[:min(len(empties), len(ratios))]...); len(ratios) < leastAnchors {
		return ratio, false
	}
	return bisect.Typical(ratios), true
}

// withSharedLibraries gives a trial the time that it would have had with every shared library
// in it, and does not list those. That is how a run that did not count them linked every trial.
func (p *point) withSharedLibraries(t bisect.Trial) bisect.Trial {
	t.Units = slices.Clone(t.Units)
	for u, lib := range p.description.Libraries[:p.description.Used()] {
		if lib.Kind != toolchain.KindShared {
			continue
		}
		if at := slices.Index(t.Units, u); at >= 0 {
			t.Units = slices.Delete(t.Units, at, at+1)
		} else if row := p.result.Library(lib.Name); row != nil {
			t.Seconds += row.Seconds.Value
		}
	}
	return t
}

// A reference is a library as it was when its cost was last accepted.
type reference struct {
	at      *point
	library toolchain.Library
	seconds bisect.Estimate
	// changed is the first run since then in which it differed, or 0.
	changed int
}

func (h *History) follow(phase string, runs []kept) {
	var points []*point
	references := map[string]*reference{}
	for i, r := range runs {
		s, found := r.Survey.Phase(phase), r.Result.Phase(phase)
		if s == nil || found == nil {
			continue
		}
		p := &point{run: i, result: found, description: s.Description, trials: bisect.Level(rundir.Trials(r.Records, phase))}
		if len(points) == 0 || !h.relate(p, points[len(points)-1]) {
			references = nil
		}
		references = h.judge(p, references)
		points = append(points, p)
	}
	if len(points) > 0 {
		h.addSeries(phase, points)
	}
}

// relate sets a point's speed, and reports whether its times can be compared with earlier ones.
func (h *History) relate(p, before *point) bool {
	p.logSpeed, p.variance = before.logSpeed, before.variance
	p.widened = p.description.EveryInput && !before.description.EveryInput
	name := p.result.Phase
	if changes := p.description.SetupChanges(before.description); len(changes) > 0 {
		h.mark(p.run, "in the "+name+" link, "+strings.Join(changes, "; "))
		return false
	}
	ratio, ok := anchor(p, before)
	if !ok {
		h.mark(p.run, "the "+name+" link has too few unchanged subsets to be compared with the run before")
		return false
	}
	p.logSpeed += math.Log(ratio.Value)
	spread := math.Log(ratio.High/ratio.Low) / 4
	p.variance += spread*spread + anchorDoubt*anchorDoubt
	if ratio.Low > markedSpeed || ratio.High < 1/markedSpeed {
		h.mark(p.run, fmt.Sprintf("unchanged parts of the %s link take %.1f times as long as in the run before", name, ratio.Value))
	}
	return true
}

// judge records a point's events, and returns the references for the next. With none, it only
// begins them.
func (h *History) judge(p *point, references map[string]*reference) map[string]*reference {
	next := map[string]*reference{}
	shares := map[string]bisect.Estimate{}
	for _, l := range p.result.Libraries {
		shares[l.Name] = p.scaled(l.Seconds)
	}
	least := leastShare * p.scaled(p.result.Seconds).Value
	event := func(kind, library string, run int, seconds bisect.Estimate, what string) {
		h.Events = append(h.Events, Event{Kind: kind, Phase: p.result.Phase, Library: library, Run: run, Found: p.run, Seconds: seconds, What: what})
	}
	alike := map[*point]*toolchain.Description{}
	for u, lib := range p.description.Libraries[:p.description.Used()] {
		now, old := &reference{at: p, library: lib, seconds: shares[lib.Name]}, references[lib.Name]
		if old != nil {
			if alike[old.at] == nil {
				alike[old.at] = p.description.Like(old.at.description)
			}
			lib = alike[old.at].Libraries[u]
		}
		switch next[lib.Name] = now; {
		case references == nil, old == nil && p.widened && lib.Discovered:
		case old == nil:
			if event(New, lib.Name, p.run, now.seconds, show.Count(len(lib.Members), "member")); now.seconds.Low > least {
				event(Regression, lib.Name, p.run, now.seconds, "it is new")
			}
		case len(lib.Members[0].Values) != len(old.library.Members[0].Values):
			// The earlier run is of a later release.
		case !lib.Same(old.library):
			doubt := 2 * math.Sqrt(p.variance-old.at.variance) * old.seconds.Value
			added := now.seconds.Plus(old.seconds.Times(-1)).Plus(bisect.Estimate{Low: -doubt, High: doubt})
			if old.changed == 0 {
				old.changed = p.run
			}
			switch {
			case added.Low > math.Max(least, leastGrowth*old.seconds.Value):
				event(Regression, lib.Name, old.changed, added, whatChanged(alike[old.at], lib, old.library))
			case added.High < 0:
				// It became cheaper, which is the new level to hold it to.
			default:
				// Small steps add up against the old reference. One that added nothing is no beginning.
				if next[lib.Name] = old; added.Value < least/2 {
					old.changed = 0
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(references)) {
		if next[name] == nil && (p.description.EveryInput || !references[name].library.Discovered) {
			event(Departed, name, p.run, references[name].seconds.Times(-1), "")
		}
	}
	return next
}

// whatChanged names the members that differ, and the features that grew most.
func whatChanged(d *toolchain.Description, now, then toolchain.Library) string {
	var members []string
	for _, m := range now.MembersNotIn(then) {
		members = append(members, now.Members[m].Name)
	}
	features := slices.Clone(d.Features)
	grew := func(feature string) float64 { return (d.Total(now, feature) + 1) / (d.Total(then, feature) + 1) }
	slices.SortStableFunc(features, func(a, b string) int { return cmp.Compare(grew(b), grew(a)) })
	parts := []string{"new or changed: " + cmp.Or(show.List(members), "no member")}
	for _, feature := range features[:min(len(features), 2)] {
		if grew(feature) > 1+leastGrowth {
			parts = append(parts, fmt.Sprintf("%s went from %.0f to %.0f", feature, d.Total(then, feature), d.Total(now, feature)))
		}
	}
	return strings.Join(parts, "; ")
}

func (h *History) addSeries(phase string, points []*point) {
	series := []Series{{Phase: phase, Seconds: make([]*bisect.Estimate, len(h.Runs))}}
	index := map[string]int{}
	// The newest run comes first, so that the series are in its order of cost.
	for _, p := range slices.Backward(points) {
		series[0].Seconds[p.run] = new(p.scaled(p.result.Seconds))
		for _, l := range p.result.Libraries {
			if l.Basis == result.Unused {
				continue
			}
			if index[l.Name] == 0 {
				index[l.Name], series = len(series), append(series, Series{Phase: phase, Library: l.Name, Seconds: make([]*bisect.Estimate, len(h.Runs))})
			}
			series[index[l.Name]].Seconds[p.run] = new(p.scaled(l.Seconds))
		}
	}
	h.Series = append(h.Series, series...)
}
