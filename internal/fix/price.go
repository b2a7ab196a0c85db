package fix

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

const (
	// logError is the relative margin of a time from a build's log. Its steps ran beside others, and perhaps on
	// another day; that alone can double them.
	logError = 0.5
	// sampleError is the margin of the ratio of all compiles' times, where it is taken from one.
	sampleError = 0.25
)

// compileAdds is the time that a change moves into building the link's inputs. It is nil where that is not known, or
// nothing is built.
//
// Two logs differ by more than most changes do. So a few compiles are timed both ways, and the log only scales that.
func (f *Fix) compileAdds(ctx context.Context, s *state) (*bisect.Estimate, error) {
	// all has the compiles as they were, and changed each as it is now. Its object may have another name.
	var all []rebuild.Compile
	changed := map[string]rebuild.Compile{}
	for _, now := range f.ofGoals(s.recompiles) {
		changed[now.Target+" "+now.Source()] = now
	}
	for _, then := range f.best.compiles.ChangedSince(s.compiles) {
		if changed[then.Target+" "+then.Source()].Args != nil {
			all = append(all, then)
		}
	}
	adds, margin := newSteps(f.best, s), 0.0
	if len(all) == 0 && adds == 0 {
		return nil, nil
	}
	if len(all) > 0 {
		sample := f.best.sample(all)
		then, now, err := f.timeBothWays(ctx, s, sample, changed)
		if rebuild.IsFailure(err) {
			return nil, nil // a compile may work only within the build
		} else if err != nil {
			return nil, err
		}
		total := cmp.Or(f.best.compileSeconds(all), then*float64(len(all))/float64(len(sample)))
		adds += total * (now/then - 1)
		margin = total * sampleError / math.Sqrt(float64(len(sample)))
	}
	margin += logError * math.Abs(adds)
	return &bisect.Estimate{Value: adds, Low: adds - margin, High: adds + margin}, nil
}

// newSteps is the logged time of what only the later state makes: a library's own link, or a further object.
func newSteps(before, after *state) (seconds float64) {
	// A library that is made shared may have the same objects in another folder.
	wasMade := map[string]bool{}
	for _, output := range slices.AppendSeq(slices.Collect(maps.Keys(before.stepSeconds)), maps.Keys(before.compiles)) {
		wasMade[filepath.Base(output)] = true
	}
	for output, took := range after.stepSeconds {
		// A library's own device link has the name of the program's.
		_, isLogged := before.stepSeconds[output]
		if !wasMade[filepath.Base(output)] || !isLogged && strings.Contains(output, "device_link") {
			seconds += took
		}
	}
	return seconds
}

// sample takes a few compiles, from the middle of the slower half.
func (s *state) sample(compiles []rebuild.Compile) []rebuild.Compile {
	const perSample, maxSize = 20, 3
	sorted := slices.Clone(compiles)
	lists.SortLargestFirst(sorted, func(c rebuild.Compile) float64 { return s.stepSeconds[c.Object] })
	return lists.First(sorted[len(sorted)/4:], min(1+len(sorted)/perSample, maxSize))
}

func (f *Fix) timeBothWays(ctx context.Context, s *state, sample []rebuild.Compile,
	changed map[string]rebuild.Compile) (then, now float64, err error) {
	for _, c := range sample {
		before, errBefore := f.best.view.TimeCompile(ctx, c)
		after, errAfter := s.view.TimeCompile(ctx, changed[c.Target+" "+c.Source()])
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return 0, 0, err
		}
		then += before.QuietSeconds()
		now += after.QuietSeconds()
	}
	return then, now, nil
}

// ofGoals leaves out the compiles that only other targets need.
func (f *Fix) ofGoals(compiles []rebuild.Compile) []rebuild.Compile {
	inputs := f.model.Inputs(f.Project.Goals...)
	return lists.Where(compiles, func(c rebuild.Compile) bool { return inputs[c.Target] })
}

func (s *state) compileSeconds(compiles []rebuild.Compile) float64 {
	return lists.Sum(compiles, func(c rebuild.Compile) float64 { return s.stepSeconds[c.Object] })
}

// rebuildTimes adds up the target's compiles and its link. It is nil where the build keeps no log.
func (f *Fix) rebuildTimes(relink BeforeAfter) *BeforeAfter {
	all := f.ofGoals(f.original.compiles.ChangedSince(nil))
	before := f.original.compileSeconds(all)
	if before == 0 {
		return nil
	}
	after := before + f.compilingAdds()
	rough := bisect.Estimate{Value: 1, Low: 1 - logError, High: 1 + logError}
	return &BeforeAfter{rough.Times(before).Plus(relink.Before), rough.Times(max(after, 0)).Plus(relink.After)}
}

// compilingAdds is what the patch adds to a full rebuild, beside its links.
func (f *Fix) compilingAdds() (seconds float64) {
	for _, c := range f.best.changes {
		if adds := f.rows[c.key].CompileAdds; adds != nil {
			seconds += adds.Value
		}
		// A full rebuild has all of a cache to fill.
		if c.FillsCache() {
			seconds += f.rows[c.key].Saves.Value
		}
	}
	return seconds
}

// bench times the user's benchmark without the patch and with it.
func (f *Fix) bench(ctx context.Context) error {
	const pairs = 5
	f.Console.Log.Info().Msg("Timing your benchmark")
	if err := f.make(ctx, f.best, lists.Where(f.best.all(), func(l *stateLink) bool { return !l.isMade })); err != nil {
		return err
	}
	p := &pairing{measure: func(arm int) (bisect.Measurement, error) {
		s := []*state{f.original, f.best}[arm]
		return s.view.Shell(ctx, withProgram(f.Bench, s.all()[0]))
	}}
	if err := p.fill(func(isFree bool) bool { return isFree || p.pairs < pairs }); err != nil {
		return err
	}
	f.findings.RunTime = new(p.beforeAfter())
	return nil
}
