// Package runall carries out 'linkbisect run --all': what each library costs over every link of a build.
//
// A run goes through these steps. Each reads how much it has spent from the saved record, so a run resumes,
// and a larger budget extends it.
//
//  1. Forecast what each link loads, and run none.
//  2. Time a few links as they are, for the scale.
//  3. Sample a few links, each in an ordinary run: those that hold most of what is not yet measured.
//     After each, time a few more links; first any whose recorded time the fit cannot explain.
//  4. Try the remedies, each on a few links.
//  5. Time more links while the total is vague.
//  6. Time a few held-out links, which the fit has not seen, to show how well it predicts.
//
// Package multilink has the fit, which is made for each family of links. A View is a record with those fits.
package runall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A Run is one command's measuring of a build.
type Run struct {
	// Timer's Record is filled in by Do.
	Timer
	// Forecast and Digest are those of the forecast.Build.
	Forecast *forecast.Forecast
	Digest   string
	// Dir must be locked by the caller.
	Dir rundir.Dir
	// Budget is in the time of linking every target once. If it is zero, the build's size decides.
	Budget   run.Budget
	Thorough bool
	Seed     uint64
	// Prior, unless empty, is an earlier run to reuse.
	Prior rundir.Dir
	// Sample is an ordinary run on one link. It need not lock the folder.
	Sample func(l *link.Link, dir, prior rundir.Dir, budget run.Budget) error
	// Interim is given each answer so far, once that has been saved.
	Interim func(*result.Whole) error
	// Began is when the command did, before its forecast. It may be zero.
	Began time.Time

	prior *rundir.WholeRecord
	view  *View
}

// Do measures, or goes on measuring. With an error it may still return the answer so far.
func (r *Run) Do(ctx context.Context) (*result.Whole, error) {
	if r.Began.IsZero() {
		r.Began = time.Now()
	}
	defer r.Console.Done()
	if err := r.resumeOrStart(); err != nil {
		return nil, err
	}
	r.Options.Leftovers.Discard(ctx)
	if finished := r.finished(); finished != nil {
		r.Console.Log.Info().Msgf("The run in %s is finished and its inputs are unchanged; "+
			"a larger --budget or --thorough extends it", r.Dir)
		return finished, nil
	}
	timings := r.Record.Timings
	timings.Budget, timings.Thorough = r.budgetText(), r.Thorough
	timings.Machine = run.Machine(r.Options.Executor)
	timings.FreeBytes = proc.FreeMemory()
	timings.Complete = false
	r.Saved = r.save
	r.refit()
	var err error
	// The further timings may show a link with a hidden cost, which is then sampled too.
	steps := []func(context.Context) error{r.open, r.sampleLinks, r.tryRemedies, r.narrow, r.sampleLinks, r.test}
	for _, step := range steps {
		if err = step(ctx); err != nil {
			break
		}
	}
	if Spending(r.Record) == (bisect.Ledger{}) {
		return nil, err
	}
	r.view = Fit(r.Record)
	if links := r.Record.Forecast.Links; len(r.view.failed) == len(links) {
		return nil, fault.Tool("no link works. Of "+links[0].Target+": "+r.view.failed[0], "", "")
	}
	timings.Complete = err == nil
	timings.ElapsedSeconds += time.Since(r.Began).Seconds()
	answer := r.view.Result(nil)
	return answer, errors.Join(err, r.save(), rundir.Save(r.Dir, rundir.ResultFile, answer))
}

func (r *Run) save() error { return rundir.Save(r.Dir, rundir.TimingsFile, r.Record.Timings) }

func (r *Run) refit() { r.view = QuickFit(r.Record) }

func (r *Run) budgetText() string {
	if r.Budget.IsZero() {
		return "default"
	}
	return r.Budget.String()
}

// timeAndRefit does nothing for no links.
func (r *Run) timeAndRefit(ctx context.Context, links []int) error {
	if len(links) == 0 {
		return nil
	}
	if err := r.Time(ctx, r.view, rundir.ForFit, links); err != nil {
		return err
	}
	r.refit()
	r.Console.Progress("all links", Spending(r.Record).QuietSeconds(), r.allowed())
	return nil
}

// timeSome times the few links that are most worth it.
func (r *Run) timeSome(ctx context.Context, keptBack float64) error {
	const few, partOfBudget = 4, 0.07
	links, urgent := r.view.toTime()
	seconds := r.left(keptBack)
	if urgent == 0 {
		seconds = min(seconds, partOfBudget*r.allowed())
	}
	return r.timeAndRefit(ctx, r.view.within(links, few, seconds))
}

// open times one link whatever the budget, since nothing else gives the scale, and then a few more.
func (r *Run) open(ctx context.Context) error {
	isTimed := func(t rundir.Timing) bool { return !t.Imported && r.view.works(t.Link) }
	if slices.ContainsFunc(r.Record.Timings.Links, isTimed) {
		return nil
	}
	r.Console.Log.Info().Msg("Timing a few links, which tells how long the run will take")
	for !slices.ContainsFunc(r.Record.Timings.Links, isTimed) {
		links := r.view.shuffled(0)
		if len(links) == 0 {
			return nil
		}
		slices.SortStableFunc(links, func(a, b int) int { return cmp.Compare(r.view.means[a], r.view.means[b]) })
		median := links[(len(links)-1)/2]
		if err := r.timeAndRefit(ctx, []int{median}); err != nil {
			return err
		}
	}
	if err := r.timeSome(ctx, forSamples+forRemedies+forTest); err != nil {
		return err
	}
	r.Console.Log.Info().Msgf("All links together take about %s. "+
		"The run will link for up to %s, and less if the answer is firm sooner; Ctrl-C gives the answer so far",
		show.Seconds(r.view.Mean()), show.Seconds(r.allowed()))
	return r.tellSoFar()
}

func (r *Run) tellSoFar() error {
	soFar := r.view.Result(nil)
	return errors.Join(rundir.Save(r.Dir, rundir.ResultFile, soFar), r.Interim(soFar))
}

// sampleLinks finishes the samples that an earlier start began, and then takes new ones while they tell enough.
func (r *Run) sampleLinks(ctx context.Context) error {
	for number := 0; number < len(r.Record.Samples) || r.addSample(); number++ {
		saved := r.Record.Samples[number]
		if r.Record.Timings.Samples[number].Abandoned != "" || (saved != nil && saved.Result.Complete) {
			continue
		}
		if err := r.runSample(ctx, number); err != nil {
			return err
		}
		r.refit()
		if err := r.timeSome(ctx, forRemedies+forTest); err != nil {
			return err
		}
		if err := r.tellSoFar(); err != nil {
			return err
		}
	}
	return nil
}

// addSample chooses one, and reports whether any is worth its cost.
func (r *Run) addSample() bool {
	// A run on one link seldom needs more than usualLinks, and has no use for more than maxLinks.
	const usualLinks, maxLinks = 9, 15
	maxSamples, minPart, links := 6, 0.04, float64(usualLinks)
	if r.Thorough {
		maxSamples, minPart, links = 12, 0.01, maxLinks
	}
	seconds := min(forSamples*r.allowed()-spentOnSamples(r.Record).QuietSeconds(), r.left(forTest))
	minGain := minPart * r.view.Mean()
	isSampleOfPrior := func(link int) bool { return r.priorOf(link) != "" }
	link := r.view.bestSample(minGain, seconds/minSampleBudget, isSampleOfPrior)
	// A survey alone still checks the forecast, and may trace the link.
	if link < 0 && len(r.Record.Samples) == 0 {
		link = r.view.bestSample(minGain, seconds, isSampleOfPrior)
	}
	if link < 0 || len(r.Record.Samples) >= maxSamples {
		return false
	}
	name := fmt.Sprintf("%d-%s", len(r.Record.Samples)+1, rundir.NameFor(r.Record.Forecast.Links[link].Target))
	budget := min(links, math.Floor(10*seconds/r.view.means[link])/10)
	chosen := rundir.Sample{Link: link, Folder: filepath.Join(rundir.SamplesDir, name), Budget: budget}
	r.Record.Timings.Samples = append(r.Record.Timings.Samples, chosen)
	r.Record.Samples = append(r.Record.Samples, nil)
	return true
}

func (r *Run) runSample(ctx context.Context, number int) error {
	s := &r.Record.Timings.Samples[number]
	if err := r.save(); err != nil {
		return err
	}
	target := r.Record.Forecast.Links[s.Link].Target
	r.Console.Log.Info().Msgf("Taking %s apart, in up to %.0f of its links", target, math.Ceil(s.Budget))
	dir := r.Dir.Sample(*s)
	failure := r.Sample(r.Linker.Link(s.Link), dir, r.priorOf(s.Link), run.Budget{Links: s.Budget})
	saved, err := dir.Load()
	if failure == nil || ctx.Err() != nil {
		r.Record.Samples[number] = saved
		return cmp.Or(ctx.Err(), err)
	}
	// The link may fail by itself, and is then left out. A fault of the machine ends this timing too, and so the run.
	if err := r.Time(ctx, r.view, rundir.ForFit, []int{s.Link}); err != nil {
		return errors.Join(failure, err)
	}
	s.Abandoned = failure.Error()
	return r.save()
}

// narrow times links while some are urgent, or the total is vague.
func (r *Run) narrow(ctx context.Context) error {
	const firmError, maxRounds, minBatch = 0.05, 4, 4
	for round := range maxRounds {
		links, urgent := r.view.toTime()
		// Some must stay unseen, for the test.
		links = links[:max(urgent, len(links)-testLinks)]
		if !r.Thorough && r.view.Total(AllPhases).Estimate().RelativeError() < firmError {
			links = links[:urgent]
		}
		// Several time blocks tell the machine's usual speed better than one does.
		seconds := r.left(forTest) / float64(maxRounds-round)
		chosen := r.view.within(links, max(len(links)/(maxRounds-round), urgent, minBatch), seconds)
		if err := r.timeAndRefit(ctx, chosen); err != nil {
			return err
		}
	}
	return nil
}

const testLinks = 6

// test times some links that the fit has not seen.
func (r *Run) test(ctx context.Context) error {
	if slices.ContainsFunc(r.Record.Timings.Links, isTest) {
		return nil
	}
	unseen := slices.DeleteFunc(r.view.shuffled(3), r.view.WasRun)
	return r.Time(ctx, r.view, rundir.ForTest, r.view.within(unseen, testLinks, r.left(0)))
}
