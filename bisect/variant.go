package bisect

import (
	"cmp"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/internal/drift"
	"github.com/linkbisect/linkbisect/bisect/internal/model"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// Variants names the changes that the Linker can make to the real link as a whole. They test the causes that are no one
// unit's. All names differ.
type Variants struct {
	// Alternatives are other ways to make the same output, the likeliest to be quickest first.
	Alternatives []string
	// Flags are those that the link can do without.
	Flags []string
	// Ablations are things that many units have, and that may be why all of them are slow.
	Ablations []string
	// Shortcuts give something up, and may end an Unfinished link. No other link is timed under them.
	Shortcuts []string
}

// AllFlags is what a subset's Request has as Ablated, to be linked without any of the problem's Flags.
const AllFlags = "optional flags"

// A VariantTime is the real link under some changes.
type VariantTime struct {
	Changes         []string
	Seconds, Saving Estimate
	// Saves says that the saving is firm, and large enough to name.
	Saves bool
	// Differs and Breaks are those of its Measurement.
	Differs string
	Breaks  bool
	// Failure, unless empty, is what the linker said instead of linking. There are then no times, but for how
	// long one ran that was OutOfTime.
	Failure string
}

// A saving is named from minSaving of the link, if its interval lies above firmSaving.
const minSaving, firmSaving = 0.15, 0.03

// variantTries lists the links under exactly these changes, failed ones too.
func variantTries(trials []Trial, changes []string) []Trial {
	isUnder := func(t Trial) bool { return t.Purpose == Variant && slices.Equal(t.Changes, changes) }
	return lists.Where(Level(trials), isUnder)
}

// readVariant compares the links under some changes with the fitted real link. It is nil if none of them worked.
func readVariant(post *posterior, trials []Trial, changes []string) *VariantTime {
	tries := lists.Where(variantTries(trials, changes), func(t Trial) bool { return t.Failure == "" })
	if len(tries) == 0 {
		return nil
	}
	full := post.Estimate((*model.Draw).Seconds)
	found := &VariantTime{Changes: changes, Seconds: timeOutsideFit(post, tries)}
	found.Differs, found.Breaks = tries[0].Differs, tries[0].Breaks
	found.Saving = full.Plus(found.Seconds.Times(-1))
	// The two times err by factors, and independently.
	unchanged := unchangedTime(post, trials, full)
	ratio := found.Seconds.Value / unchanged.Value
	margin := math.Hypot(math.Log(found.Seconds.High/found.Seconds.Value), math.Log(unchanged.Value/unchanged.Low))
	found.Saves = found.Saving.Value > minSaving*full.Value && ratio*math.Exp(margin) < 1-firmSaving
	return found
}

// unchangedTime is the fitted one, unless the real link's own trials are more precise. Where the units explain little
// of them, the fit allows that they were all outliers.
func unchangedTime(post *posterior, trials []Trial, fitted Estimate) Estimate {
	direct := lists.Where(Level(trials), func(t Trial) bool { return t.Purpose == Real && t.Timed() })
	if len(direct) == 0 {
		direct = lists.Where(Level(trials), post.problem.isFullLink)
	}
	if len(direct) == 0 {
		return fitted
	}
	if own := timeOutsideFit(post, direct); own.Low/own.Value > fitted.Low/fitted.Value {
		return own
	}
	return fitted
}

// timeOutsideFit is the time of repeats of a link that is no sample. The fit does not know the machine's speed at their
// moment.
func timeOutsideFit(post *posterior, tries []Trial) Estimate {
	spread := math.Hypot(post.Noise()/math.Sqrt(float64(len(tries))), drift.MomentSpread)
	return geometricMean(post.Uncrowded(tries), math.Hypot(spread, post.CrowdingSpread(tries[0].concurrency(), 1)))
}

// readEach gives the time of each change that was tried by itself.
func readEach(post *posterior, trials []Trial, changes []string) (times []VariantTime) {
	for _, name := range changes {
		if found := readVariant(post, trials, []string{name}); found != nil {
			times = append(times, *found)
		} else if tries := variantTries(trials, []string{name}); len(tries) > 0 {
			failure := cmp.Or(tries[0].Output, string(tries[0].Failure))
			if tries[0].Failure == OutOfTime && !post.problem.Unfinished {
				continue
			}
			found := VariantTime{Changes: []string{name}, Failure: failure}
			if ran := tries[0].Seconds; tries[0].Failure == OutOfTime {
				found.Seconds = Estimate{ran, ran, ran}
			}
			times = append(times, found)
		}
	}
	return times
}

func halves(flags []string) (first, second []string) {
	middle := (len(flags) + 1) / 2
	return flags[:middle], flags[middle:]
}

// readFlags is readVariant for some flags, which may be half of a parent's. A half saves too if it has most of a firm
// saving.
func readFlags(post *posterior, trials []Trial, flags []string, parent *VariantTime) *VariantTime {
	half := readVariant(post, trials, flags)
	if half != nil && parent != nil && parent.Saves && flagsExplain([]VariantTime{*half}, parent.Saving.Value) {
		half.Saves = true
	}
	return half
}

// costlyFlags gives the smallest sets, among some flags and their halves, without which the link was firmly quicker.
func costlyFlags(post *posterior, trials []Trial, flags []string, parent *VariantTime) (found []VariantTime) {
	all := readFlags(post, trials, flags, parent)
	if len(flags) > 1 {
		first, second := halves(flags)
		found = append(costlyFlags(post, trials, first, all), costlyFlags(post, trials, second, all)...)
	}
	if found != nil || all == nil || !all.Saves {
		return found
	}
	// Flags that cost only together are rarer than a lucky link, so they must cost much.
	if len(flags) > 1 && all.Saving.Value < all.Seconds.Value/2 {
		return nil
	}
	return []VariantTime{*all}
}

// flagsExplain reports whether some flags' savings cover most of a cost.
func flagsExplain(found []VariantTime, seconds float64) bool {
	const most = 0.7
	return lists.Sum(found, func(t VariantTime) float64 { return t.Saving.Value }) > most*seconds
}
