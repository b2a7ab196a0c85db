package runall

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// With fewer full links than minSampleBudget, a run ranks by features alone.
const minSampleBudget = 3

// sampledPart is the part of the libraries' time that lies in members which a trial has linked.
func (v *View) sampledPart() float64 {
	var sampled, all float64
	for _, f := range v.families {
		for _, m := range slices.Concat(f.members...) {
			all += f.secondsOf(m)
			if m.sampled {
				sampled += f.secondsOf(m)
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
func (f *family) hiddenInFixed() []float64 {
	seconds := make([]float64, len(f.Libraries))
	for _, s := range f.working {
		if s.sampleOfClass() != nil {
			continue
		}
		fixed, loaded := s.fixed().Mean(), s.loaded()
		for library := range loaded {
			seconds[library] += fixed / float64(len(loaded))
		}
	}
	return seconds
}

// gains gives, for each link, the seconds of the whole build that sampling it would tell of.
func (v *View) gains() []float64 {
	gains := make([]float64, len(v.Forecast.Links))
	total := v.Total(AllPhases)
	for _, f := range v.families {
		hidden := f.hiddenInFixed()
		var relativeErrors []float64
		for _, share := range f.shares() {
			relativeErrors = append(relativeErrors, share.Over(total).Estimate().RelativeError())
		}
		ofLoads := make([]float64, len(f.Loads))
		for number, load := range f.Loads {
			if len(load.Members) > 0 {
				ofLoads[number] = hidden[load.Library]
			}
			for _, m := range f.membersOf(load) {
				gain := f.secondsOf(m)
				// A member that a sample has had can only have its interval narrowed.
				if m.sampled {
					gain *= min(relativeErrors[m.unit], 1)
				}
				ofLoads[number] += gain
			}
		}
		for _, s := range f.working {
			for _, load := range s.Loads {
				gains[s.link] += ofLoads[load]
			}
			gains[s.link] += s.unexplained()
		}
	}
	return gains
}

// unexplained is the seconds by which a step is far slower than any of its libraries accounts for.
func (s *step) unexplained() float64 {
	const usual = 1.3
	misfit := s.each((*multilink.Draw).Misfit).Mean()
	if misfit < usual {
		return 0
	}
	return s.seconds().Mean() * (1 - 1/misfit)
}

// bestSample finds the link that tells most for its cost, among those that cost up to maxSeconds and tell of
// minGain seconds or more. A favoured one wins over others that are a little better. It is -1 if there is none.
func (v *View) bestSample(minGain, maxSeconds float64, favoured func(link int) bool) (best int) {
	const favour = 1.5
	best, bestWorth := -1, 0.0
	for l, gain := range v.gains() {
		if v.isSample(l) || !v.works(l) || v.wasTest(l) || gain < minGain || v.means[l] > maxSeconds {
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

// wasTest marks the held-out links, which the fit must not see again.
func (v *View) wasTest(link int) bool {
	return slices.ContainsFunc(v.Timings.Links, func(t rundir.Timing) bool { return t.Link == link && isTest(t) })
}

func isTest(t rundir.Timing) bool { return t.Purpose == rundir.ForTest }

// unmade lists the links without an output that have not been run.
func (v *View) unmade() (links []int) {
	for l, link := range v.Forecast.Links {
		if link.Unmade && !v.WasRun(l) {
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

// Outliers lists the links whose times so far, the build's and at most one of ours, lie far above the fit. Either the
// link stalled then, or it has a cost that no feature predicts; another timing tells which.
func (v *View) Outliers() (links []int) {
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
			// The fit may have been drawn towards the outlier, so it is held against the low end of the interval.
			if fitted := f.fit.Seconds(row).Estimate(); slices.Min(seen) > timesFit*fitted.Low {
				excess[f.steps[row].link] += slices.Min(seen) - fitted.Low
			}
		}
	}
	links = slices.DeleteFunc(v.shuffled(0), func(l int) bool { return excess[l] < minPartOfBuild*total })
	lists.SortLargestFirst(links, func(i int) float64 { return excess[i] })
	return links
}

// ofUntimedClasses has one link of each class of which none has been run, the largest classes first.
func (v *View) ofUntimedClasses() (links []int) {
	type class struct {
		firstLink int
		seconds   float64
		wasRun    bool
	}
	var classes []*class
	byNumber := map[[2]int]*class{}
	for _, l := range v.shuffled(1) {
		for _, s := range v.Forecast.Links[l].Steps {
			key := [2]int{s.Family, s.Class}
			if byNumber[key] == nil {
				byNumber[key] = &class{firstLink: l}
				classes = append(classes, byNumber[key])
			}
			c := byNumber[key]
			c.seconds += v.means[l]
			c.wasRun = c.wasRun || v.WasRun(l)
		}
	}
	lists.SortLargestFirst(classes, func(c *class) float64 { return c.seconds })
	for _, c := range classes {
		if !c.wasRun {
			links = append(links, c.firstLink)
		}
	}
	return links
}

// toTime lists the links in the order in which they are worth timing. It begins with the urgent ones, which are worth
// it however narrow the fit is.
func (v *View) toTime() (links []int, urgent int) {
	// Where few links lack their outputs, those are the ones that fail.
	if unmade := v.unmade(); 2*len(unmade) < len(v.Forecast.Links) {
		links = unmade
	}
	links = distinct(slices.Concat(links, v.Outliers(), v.ofUntimedClasses()))
	rest := slices.DeleteFunc(v.shuffled(2), v.WasRun)
	return distinct(append(links, rest...)), len(links)
}

// WorthTiming takes the first links and then those most worth timing, up to a count and within some seconds.
func (v *View) WorthTiming(first []int, maxLinks int, seconds float64) []int {
	links, _ := v.toTime()
	return v.within(distinct(slices.Concat(first, links)), maxLinks, seconds)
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
func (v *View) within(links []int, maxLinks int, seconds float64) (chosen []int) {
	for _, l := range links {
		if len(chosen) < maxLinks && v.means[l] <= seconds {
			chosen = append(chosen, l)
			seconds -= v.means[l]
		}
	}
	return chosen
}
