package forecast

import (
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

// unknownCrowding is taken for a step of an earlier build than the timeline's.
const unknownCrowding = 0.5

// addRecords gives each step the time that the build measured. The timeline may be nil.
func (p *Build) addRecords(t *timeline.Timeline) {
	recorded := map[string][]timeline.Weighed{}
	if t != nil {
		for _, w := range t.Links() {
			for _, key := range []string{filepath.Base(w.Output), w.Target} {
				recorded[key] = append(recorded[key], w)
			}
		}
	}
	for i := range p.Forecast.Links {
		for _, s := range p.catalogue.Entries[p.entries[i]].Steps {
			r := Recorded{Seconds: s.Seconds, Crowding: unknownCrowding}
			if w, found := find(recorded, s); found {
				r = Recorded{Seconds: w.Seconds, Wall: w.Wall, Crowding: w.Crowding}
				p.Forecast.Elapsed = t.Seconds
			}
			// The time of one command that is both links is that of neither.
			if r.Seconds > 0 && !s.Both {
				p.record(&p.Forecast.Links[i], s.Kind, r)
			}
		}
	}
}

// find goes by the end of the output's path, and then by the target, since a profile may name only that.
func find(recorded map[string][]timeline.Weighed, s link.Step) (timeline.Weighed, bool) {
	var best timeline.Weighed
	for _, w := range recorded[filepath.Base(s.Output)] {
		if (s.Output == w.Output || strings.HasSuffix(s.Output, "/"+w.Output)) && len(w.Output) >= len(best.Output) {
			best = w
		}
	}
	if best.Output != "" || s.Target == "" {
		return best, best.Output != ""
	}
	var count int
	for _, w := range recorded[s.Target] {
		if w.Target == s.Target && w.Kind == s.Kind {
			best, count = w, count+1
		}
	}
	return best, count == 1
}

// record adds the time of one command to its step, which may have several.
func (p *Build) record(l *Link, kind string, r Recorded) {
	step := &l.Steps[len(l.Steps)-1]
	if kind == link.DeviceLink {
		step = &l.Steps[0]
	}
	if step.Recorded != nil {
		r.Seconds, r.Wall = r.Seconds+step.Recorded.Seconds, r.Wall+step.Recorded.Wall
	}
	step.Recorded = &r
}
