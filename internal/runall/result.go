package runall

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// Result derives the document from the record. It reads no file. The grouping may be nil.
func (v *View) Result(groups *grouping.Grouping) *result.Whole {
	total := v.Total(AllPhases)
	w := &result.Whole{
		Format: result.Format, Created: v.Forecast.Created, Seed: v.Forecast.Identity.Seed,
		Machine: v.Timings.Machine, Budget: v.Timings.Budget,
		Thorough: v.Timings.Thorough, Complete: v.Timings.Complete, ElapsedSeconds: v.Timings.ElapsedSeconds,
		Seconds: total.Estimate(), Classes: v.classes(), Samples: v.samples(), LeftOut: v.leftOut(),
		Remedies: v.remedies(), Predictions: v.predictions(),
	}
	w.Spent = Spending(v.WholeRecord).Spent(cmp.Or(w.Seconds.Value, 1))
	set := v.sumLibraries()
	w.Libraries = set.rows(total)
	w.Phases = v.phases(set)
	peaks := v.peaks()
	w.Links, w.Memory = v.links(w.Libraries, peaks), v.memory(peaks)
	w.Timeline = v.timeline(w.Links)
	w.Warnings = v.warnings(w)
	if groups != nil {
		w.GroupedBy, w.Groups = groups.By, set.groups(groups, w.Libraries)
		w.Warnings = append(w.Warnings, groups.Warnings...)
	}
	return w
}

func (v *View) phases(set *librarySet) (phases []result.WholePhase) {
	for _, name := range link.Phases() {
		phase := result.WholePhase{Phase: name, Seconds: v.Total(name).Estimate(), Fixed: set.fixed[name].Estimate()}
		var search multilink.Draws
		for _, s := range v.working(name) {
			phase.Links++
			phase.Wall += s.wall()
			search.Add(1, s.searching(s.family.problem.Links[s.row].Search))
		}
		if phase.Links > 0 {
			phase.Search = search.Estimate()
			phases = append(phases, phase)
		}
	}
	return phases
}

// A link lists its shares of the largestOfBuild costliest libraries of the build, and of its own largestOfLink.
const largestOfBuild, largestOfLink = 20, 3

func (v *View) links(libraries []result.WholeLibrary, peaks map[*step]peak) []result.WholeLink {
	leading := map[string]bool{}
	for _, lib := range lists.First(libraries, largestOfBuild) {
		leading[lib.Name] = true
	}
	links := []result.WholeLink{}
	for l, predicted := range v.Forecast.Links {
		if !v.works(l) {
			continue
		}
		link := result.WholeLink{
			Target: predicted.Target, Kind: predicted.Kind, Seconds: v.linkSeconds(l).Estimate(), Basis: v.basis(l),
			Phases: map[string]float64{}, Libraries: map[string]float64{},
		}
		for _, s := range v.steps[l] {
			link.Phases[s.family.Phase] = s.seconds().Mean()
			link.Wall += s.wall()
			if p := peaks[s]; p.bytes > link.PeakBytes {
				link.PeakBytes, link.PeakBasis = p.bytes, p.basis
			}
			for name, seconds := range s.shares() {
				link.Libraries[name] += seconds
			}
		}
		keepLargest(link.Libraries, leading)
		links = append(links, link)
	}
	lists.SortLargestFirst(links, func(l result.WholeLink) float64 { return l.Seconds.Value })
	return links
}

func keepLargest(shares map[string]float64, leading map[string]bool) {
	all := slices.AppendSeq([]float64{0}, maps.Values(shares))
	slices.Sort(all)
	threshold := all[max(len(all)-largestOfLink, 0)]
	maps.DeleteFunc(shares, func(name string, seconds float64) bool { return !leading[name] && seconds < threshold })
}

func (v *View) basis(link int) string {
	switch {
	case v.WasRun(link):
		return result.Measured
	case slices.ContainsFunc(v.steps[link], func(s *step) bool { return s.Recorded != nil }):
		return result.Recorded
	}
	return result.Modelled
}

func (v *View) timeline(links []result.WholeLink) *result.Timeline {
	recorded := lists.Where(links, func(l result.WholeLink) bool { return l.Wall > 0 })
	if len(recorded) == 0 {
		return nil
	}
	wall := lists.Sum(recorded, func(l result.WholeLink) float64 { return l.Wall })
	return &result.Timeline{Elapsed: v.Forecast.Elapsed, Wall: wall, Links: len(recorded)}
}

func (v *View) classes() []result.Class {
	all := []result.Class{}
	for _, f := range v.families {
		classes, seconds := make([]result.Class, len(f.Classes)), make([]multilink.Draws, len(f.Classes))
		for _, s := range f.working {
			seconds[s.Class].Add(1, s.seconds())
			classes[s.Class].Links++
			if v.WasRun(s.link) {
				classes[s.Class].Timed++
			}
		}
		for c, class := range classes {
			class.Phase, class.Tool, class.Flags, class.Seconds = f.Phase, f.Tool, f.Classes[c], seconds[c].Estimate()
			if class.Links > 0 {
				all = append(all, class)
			}
		}
	}
	lists.SortLargestFirst(all, func(c result.Class) float64 { return c.Seconds.Value })
	return all
}

func (v *View) samples() []result.Sample {
	samples := []result.Sample{}
	for _, saved := range v.Timings.Samples {
		var agreed, either float64
		for _, s := range v.steps[saved.Link] {
			if s.sample != nil {
				agreed += s.sample.agreed
				either += s.sample.either
			}
		}
		if either > 0 {
			samples = append(samples, result.Sample{
				Target: v.Forecast.Links[saved.Link].Target, Folder: saved.Folder, Predicted: min(agreed/either, 1),
			})
		}
	}
	return samples
}

func (v *View) leftOut() []result.LeftOut {
	left := []result.LeftOut{}
	for _, l := range v.Forecast.LeftOut {
		left = append(left, result.LeftOut(l))
	}
	return append(left, v.Failed()...)
}

// predictions holds the links that were timed as a test against a fit without them.
func (v *View) predictions() []result.Prediction {
	measured := map[int][]float64{}
	for _, t := range v.Timings.Links {
		if isTest(t) && v.works(t.Link) {
			measured[t.Link] = append(measured[t.Link], t.QuietSeconds())
		}
	}
	predictions := []result.Prediction{}
	if len(measured) == 0 {
		return predictions
	}
	blind := fitTo(v.WholeRecord, v.solve, func(t rundir.Timing) bool { return !isTest(t) })
	for l, link := range v.Forecast.Links {
		if len(measured[l]) == len(link.Steps) {
			predictions = append(predictions, result.Prediction{
				Target: link.Target, Predicted: blind.linkSeconds(l).Estimate(), Measured: floats.Sum(measured[l]),
			})
		}
	}
	return predictions
}

func (v *View) warnings(w *result.Whole) []string {
	warnings := slices.Concat([]string{}, v.Forecast.Notes, v.Timings.Warnings)
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	for _, f := range v.Forecast.Families {
		warnings = slices.Compact(append(warnings, diagnose.OfWork(f.Phase, f.Parallel)...))
	}
	var sampling bisect.Sampling
	for _, f := range v.families {
		if len(f.working) > 0 {
			sampling = sampling.Worst(f.fit.Sampling)
		}
	}
	if !sampling.Settled() {
		warn("The fit did not settle (R-hat %.2f, %.0f effective draws): the links that were timed allow "+
			"explanations that lie far apart, and its intervals may be too narrow.", sampling.RHat, sampling.Effective)
	}
	const minPredicted, minSampled, maxError, minUntimed = 0.9, 0.7, 0.25, 0.1
	for _, s := range w.Samples {
		if s.Predicted < minPredicted {
			warn("The linker and the plan agree on only %s of what %s loads, "+
				"so links that were not run may be further off than their intervals say.",
				show.Percent(s.Predicted, 1), s.Target)
		}
	}
	for _, s := range v.Timings.Samples {
		if s.Abandoned != "" && v.works(s.Link) {
			warn("%s links, but could not be taken apart: %s", v.Forecast.Links[s.Link].Target, s.Abandoned)
		}
	}
	if sampled := v.sampledPart(); sampled < minSampled {
		warn("Only %s of the libraries' time is in members that a trial has linked. "+
			"The rest is divided by sizes and counts, which miss a cost that they do not predict. "+
			"A larger --budget takes more links apart.", show.Percent(sampled, 1))
	}
	if len(w.Predictions) > 0 && w.MedianError() > maxError {
		warn("The links that the fit had not seen were predicted badly. Trust only the times of the measured ones.")
	}
	var untimed float64
	for _, c := range w.Classes {
		if c.Timed == 0 {
			untimed += c.Seconds.Value
		}
	}
	if untimed > minUntimed*w.Seconds.Value {
		warn("%s of the time is in classes of which no link was run.", show.Percent(untimed, w.Seconds.Value))
	}
	if unmade := v.unmade(); len(unmade) > 0 && 2*len(unmade) < len(w.Links) {
		warn("%s no output and may fail. The budget did not reach them, and they are counted as working.",
			show.Count(len(unmade), "link has|links have"))
	}
	if !w.Complete {
		warnings = append(warnings, run.Unfinished)
	}
	return append([]string{}, warnings...)
}
