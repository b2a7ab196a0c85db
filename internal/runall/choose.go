package runall

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// With fewer full links than minSampleBudget, a run ranks by features alone.
const minSampleBudget = 3

// A coverage gives each member's seconds over all links, and counts the samples that have linked it.
type coverage struct {
	seconds [][]float64
	samples [][]int
	// doubts holds the relative error of each unit's fraction.
	doubts []float64
}

func (v *View) coverageOf(f *family) coverage {
	var c coverage
	for _, lib := range f.Libraries {
		c.seconds, c.samples = append(c.seconds, make([]float64, len(lib.Members))), append(c.samples, make([]int, len(lib.Members)))
	}
	// A unit's seconds are divided among its members by their weights and their links.
	weights := make([]float64, len(f.units))
	for number, load := range f.Loads {
		for i := range load.Each() {
			weight := float64(f.uses[number]) * f.weights[load.Library][i]
			c.seconds[load.Library][i] += weight
			weights[f.unitOf(member{load.Library, i})] += weight
		}
	}
	total := v.Total("")
	for u, share := range f.shares() {
		if weights[u] > 0 {
			weights[u] = share.Mean() / weights[u]
		}
		c.doubts = append(c.doubts, share.Over(total).Estimate().RelativeError())
	}
	for library := range c.seconds {
		for i := range c.seconds[library] {
			c.seconds[library][i] *= weights[f.unitOf(member{library, i})]
		}
	}
	for _, s := range f.samples {
		for _, row := range s.rows {
			for i := 0; i < len(row.members) && v.Timings.Samples[s.number].Budget >= minSampleBudget; i++ {
				c.samples[row.members[i].library][row.members[i].index]++
			}
		}
	}
	return c
}

// sampledPart is the part of the libraries' time that lies in members which a trial has linked.
func (v *View) sampledPart() float64 {
	var sampled, all float64
	for _, f := range v.families {
		c := v.coverageOf(f)
		for u := range c.seconds {
			for i, seconds := range c.seconds[u] {
				if all += seconds; c.samples[u][i] > 0 {
					sampled += seconds
				}
			}
		}
	}
	if all == 0 {
		return 1
	}
	return sampled / all
}

// hiddenInFixed divides the fixed cost of the classes that have no sample among their libraries. Only a sample has
// an empty link: without one, a library that costs much in every link passes for the cost of starting the linker.
func (v *View) hiddenInFixed(f *family) []float64 {
	seconds := make([]float64, len(f.Libraries))
	for row, s := range f.steps {
		isOfClass := func(taken *sample) bool { return taken.class == v.planned(s).Class }
		if !v.works(s.link) || slices.ContainsFunc(f.samples, isOfClass) {
			continue
		}
		fixed, loaded := f.fixedIn(row).Mean(), v.loadedIn(s)
		for library := range loaded {
			seconds[library] += fixed / float64(len(loaded))
		}
	}
	return seconds
}

// gains gives, for each link, the seconds of the whole build that taking it apart would tell of.
func (v *View) gains() []float64 {
	gains := make([]float64, len(v.Forecast.Links))
	for _, f := range v.families {
		c, hidden := v.coverageOf(f), v.hiddenInFixed(f)
		ofLoads := make([]float64, len(f.Loads))
		for number, load := range f.Loads {
			if len(load.Members) > 0 {
				ofLoads[number] = hidden[load.Library]
			}
			for i := range load.Each() {
				gain := c.seconds[load.Library][i]
				// A member that a sample has had can only have its interval narrowed.
				if c.samples[load.Library][i] > 0 {
					gain *= min(c.doubts[f.unitOf(member{load.Library, i})], 1)
				}
				ofLoads[number] += gain
			}
		}
		for row, s := range f.steps {
			for _, load := range v.planned(s).Loads {
				gains[s.link] += ofLoads[load]
			}
			gains[s.link] += f.unexplained(row)
		}
	}
	return gains
}

// unexplained is the seconds by which a step is far slower than any of its libraries accounts for.
func (f *family) unexplained(row int) float64 {
	const usual = 1.3
	misfit := f.fit.Each(func(d *multilink.Draw) float64 { return d.Misfit(row) }).Mean()
	if misfit < usual {
		return 0
	}
	return f.fit.Seconds(row).Mean() * (1 - 1/misfit)
}

// bestSample finds the link that tells most for its cost, among those that cost no more than most and tell
// of at least least seconds. A favoured one wins over others that are a little better. It is -1 if there is none.
func (v *View) bestSample(least, most float64, favoured func(link int) bool) (best int) {
	const favour = 1.5
	best, bestWorth := -1, 0.0
	for l, gain := range v.gains() {
		taken := slices.ContainsFunc(v.Timings.Samples, func(s rundir.Sample) bool { return s.Link == l })
		if taken || !v.works(l) || v.wasTest(l) || gain < least || v.means[l] > most {
			continue
		}
		// Each sample also costs a survey and some fits, so a small link is not as cheap as its time.
		worth := gain / math.Sqrt(v.means[l])
		if favoured(l) {
			worth *= favour
		}
		if worth > bestWorth {
			best, bestWorth = l, worth
		}
	}
	return best
}

// wasTest marks the links that the fit must not see again.
func (v *View) wasTest(link int) bool {
	return slices.ContainsFunc(v.Timings.Links, func(t rundir.Timing) bool { return t.Link == link && t.Purpose == rundir.ForTest })
}

// unmade lists the links without an output that have not been run.
func (v *View) unmade() (links []int) {
	for l, link := range v.Forecast.Links {
		if link.Unmade && !v.wasRun(l) {
			links = append(links, l)
		}
	}
	return links
}

// shuffled lists the links that work in an order that only the seed and the salt decide.
func (v *View) shuffled(salt uint64) []int {
	order := rand.New(rand.NewPCG(v.Forecast.Identity.Seed, salt)).Perm(len(v.Forecast.Links))
	return slices.DeleteFunc(order, func(l int) bool { return !v.works(l) || v.wasTest(l) })
}

// surprises lists the links whose times so far, the build's and at most one of ours, lie far above the fit. Either the
// link stalled then, or it has a cost that no feature predicts; another timing tells which.
func (v *View) surprises() (links []int) {
	const timesFit, minPartOfBuild = 1.8, 0.005
	excess, total := make([]float64, len(v.Forecast.Links)), v.Mean()
	for _, f := range v.families {
		times, timed := make([][]float64, len(f.steps)), make([]int, len(f.steps))
		for _, r := range f.evidence.Records {
			times[r.Link] = append(times[r.Link], f.fit.FromRecord(r))
		}
		for _, t := range f.evidence.Timings {
			times[t.Link] = append(times[t.Link], t.Seconds)
			timed[t.Link]++
		}
		for row, seen := range times {
			if len(seen) == 0 || timed[row] > 1 {
				continue
			}
			// The fit may have taken the time for true, and then only a low end of its interval shows the doubt.
			if fitted := f.fit.Seconds(row).Estimate(); slices.Min(seen) > timesFit*fitted.Low {
				excess[f.steps[row].link] += slices.Min(seen) - fitted.Low
			}
		}
	}
	links = slices.DeleteFunc(v.shuffled(0), func(l int) bool { return excess[l] < minPartOfBuild*total })
	slices.SortStableFunc(links, func(a, b int) int { return cmp.Compare(excess[b], excess[a]) })
	return links
}

// strangers has one link of each class of which none has been run, the largest classes first.
func (v *View) strangers() (links []int) {
	type class struct{ family, number int }
	seconds, known, first := map[class]float64{}, map[class]bool{}, map[class]int{}
	var classes []class
	for _, l := range v.shuffled(1) {
		for _, s := range v.Forecast.Links[l].Steps {
			c := class{s.Family, s.Class}
			if _, met := first[c]; !met {
				first[c], classes = l, append(classes, c)
			}
			seconds[c], known[c] = seconds[c]+v.means[l], known[c] || v.wasRun(l)
		}
	}
	slices.SortStableFunc(classes, func(a, b class) int { return cmp.Compare(seconds[b], seconds[a]) })
	for _, c := range classes {
		if !known[c] {
			links = append(links, first[c])
		}
	}
	return links
}

// toTime lists the links in the order in which they are worth timing. The first urgent are so whatever the fit's width.
func (v *View) toTime() (links []int, urgent int) {
	// Where few links lack their outputs, those are the ones that fail.
	if unmade := v.unmade(); 2*len(unmade) < len(v.Forecast.Links) {
		links = unmade
	}
	links = distinct(slices.Concat(links, v.surprises(), v.strangers()))
	rest := slices.DeleteFunc(v.shuffled(2), v.wasRun)
	return distinct(append(links, rest...)), len(links)
}

// WorthTiming takes some given links and then those that are most worth it, up to a count and within some seconds.
func (v *View) WorthTiming(first []int, most int, seconds float64) []int {
	links, _ := v.toTime()
	return v.within(distinct(slices.Concat(first, links)), most, seconds)
}

func distinct(links []int) []int {
	met := map[int]bool{}
	return slices.DeleteFunc(slices.Clone(links), func(l int) bool {
		again := met[l]
		met[l] = true
		return again
	})
}

// within takes links in order, up to a count, as far as they fit into some seconds.
func (v *View) within(links []int, most int, seconds float64) (chosen []int) {
	for _, l := range links {
		if len(chosen) < most && v.means[l] <= seconds {
			chosen, seconds = append(chosen, l), seconds-v.means[l]
		}
	}
	return chosen
}
