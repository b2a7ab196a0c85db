package runall

import (
	"math"

	"github.com/linkbisect/linkbisect/internal/jobpool"
	"github.com/linkbisect/linkbisect/internal/result"
)

// A peak is the most memory that a step needs. Its basis is measured or modelled.
type peak struct {
	bytes int64
	basis string
}

// peaks has one for each step that works. One that has not run is scaled from the most alike that has, by their sizes
// and counts. It has none if no step of its family has run.
func (v *View) peaks() map[*step]peak {
	peaks := map[*step]peak{}
	for _, f := range v.families {
		guesses := f.guessMemory()
		var measured []*step
		for _, s := range f.working {
			if bytes := v.Measured(s.link, s.index).PeakBytes; bytes > 0 {
				peaks[s], measured = peak{bytes, result.Measured}, append(measured, s)
			}
		}
		for _, s := range f.working {
			if nearest := mostAlike(s, measured, guesses); nearest != nil && nearest != s {
				scaled := float64(peaks[nearest].bytes) * guesses[s] / guesses[nearest]
				peaks[s] = peak{int64(scaled), result.Modelled}
			}
		}
	}
	return peaks
}

// mostAlike is the step itself if that is among the others. Those with other flags count as twice as far off.
func mostAlike(s *step, others []*step, guesses map[*step]float64) (nearest *step) {
	least := math.Inf(1)
	for _, other := range others {
		distance := math.Abs(math.Log(guesses[s] / guesses[other]))
		if other.Class != s.Class {
			distance += math.Ln2
		}
		if other == s {
			return s
		} else if distance < least {
			nearest, least = other, distance
		}
	}
	return nearest
}

// guessMemory gives each step's from its members, and from what a linker needs to start.
func (f *family) guessMemory() map[*step]float64 {
	const toStart = 12 << 20
	d := f.Describe()
	loads := make([]float64, len(f.Loads))
	for number, load := range f.Loads {
		for m := range load.Each() {
			loads[number] += d.MemoryOf(f.Libraries[load.Library].Members[m])
		}
	}
	guesses := map[*step]float64{}
	for _, s := range f.working {
		guesses[s] = toStart
		for _, number := range s.Loads {
			guesses[s] += loads[number]
		}
	}
	return guesses
}

// memory is nil where no link has a peak.
func (v *View) memory(peaks map[*step]peak) *jobpool.Memory {
	var links []jobpool.Link
	for _, s := range v.working(AllPhases) {
		l := jobpool.Link{PeakBytes: peaks[s].bytes}
		if r := s.Recorded; r != nil && r.Start != nil {
			l.Start, l.Seconds = *r.Start, r.Seconds
		}
		links = append(links, l)
	}
	if m := jobpool.Of(links, v.Timings.FreeBytes); m.LargestBytes > 0 {
		return &m
	}
	return nil
}
