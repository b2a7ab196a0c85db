package fix

import (
	"cmp"
	"math"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// diskSaves gives each link that a change has altered its likely size, and adds up what all have lost.
func diskSaves(s *state) (bytes int64) {
	var then, now int64
	for _, l := range s.touched() {
		if before, size := s.before.links[l.Target], l.phases[final].latest.OutputBytes; before != nil && size > 0 {
			then, now = then+before.Bytes, now+size
		}
	}
	for _, l := range s.touched() {
		before := cmp.Or(s.before.links[l.Target], &stateLink{})
		if l.Bytes = l.phases[final].latest.OutputBytes; l.Bytes == 0 && then > 0 {
			l.Bytes = int64(float64(before.Bytes) * float64(now) / float64(then))
		}
		bytes += before.Bytes - l.Bytes
	}
	return bytes
}

// onTheClock gives the part of the build's elapsed time that goes with each second of linking, and of compiling. Both
// are 0 where the build has no timeline.
func (f *Fix) onTheClock() (linking, compiling float64) {
	ofLinks := lists.Sum(f.original.all(), func(l *stateLink) float64 { return l.Wall })
	if seconds := f.original.compileSeconds(f.original.compiles.ChangedSince(nil)); seconds > 0 {
		compiling = min(max(f.elapsed-ofLinks, 0)/seconds, 1)
	}
	return ofLinks / f.original.total(), compiling
}

// slowsTheBuild holds for a change that surely adds more to the recorded build's compiles than it takes off its links.
func (f *Fix) slowsTheBuild(row *Change) bool {
	linking, compiling := f.onTheClock()
	return linking > 0 && row.CompileAdds != nil && row.CompileAdds.Low*compiling > row.Saves.High*linking
}

// wallTimes scales each link's part of the build's elapsed time. It is nil where the build has no timeline.
func (f *Fix) wallTimes() *BeforeAfter {
	if f.elapsed == 0 {
		return nil
	}
	_, compiling := f.onTheClock()
	saves := -f.compilingAdds() * compiling
	for _, l := range f.original.all() {
		saves += l.Wall * (1 - f.best.links[l.Target].total()/l.total())
	}
	after, margin := f.elapsed-saves, logError*math.Abs(saves)
	return &BeforeAfter{
		bisect.Estimate{Value: f.elapsed, Low: f.elapsed, High: f.elapsed},
		bisect.Estimate{Value: after, Low: max(after-margin, 0), High: after + margin},
	}
}
