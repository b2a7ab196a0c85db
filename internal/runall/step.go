package runall

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/bisect/multilink"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// A step is one phase of one link.
type step struct {
	forecast.Step
	family *family
	// index is its place among its link's steps, and row among its family's.
	link, index, row int
	works            bool
	// sample is nil unless the link had a run of its own.
	sample *sample
}

// each gives the posterior of one of the step's quantities.
func (s *step) each(quantity func(d *multilink.Draw, row int) float64) multilink.Draws {
	return s.family.fit.Each(func(d *multilink.Draw) float64 { return quantity(d, s.row) })
}

func (s *step) seconds() multilink.Draws { return s.family.fit.Seconds(s.row) }

func (s *step) fixed() multilink.Draws { return s.each((*multilink.Draw).FixedIn) }

// searching is the time of a search that is first guessed to take some seconds.
func (s *step) searching(guess float64) multilink.Draws {
	return s.each(func(d *multilink.Draw, row int) float64 { return d.Searching(row, guess) })
}

// wall is the step's part of the build's elapsed time, or 0.
func (s *step) wall() float64 { return cmp.Or(s.Recorded, &forecast.Recorded{}).Wall }

// loaded gives the load of each library of which the step takes something.
func (s *step) loaded() map[int]*forecast.Load {
	loaded := map[int]*forecast.Load{}
	for _, number := range s.Loads {
		if load := &s.family.Loads[number]; len(load.Members) > 0 {
			loaded[load.Library] = load
		}
	}
	return loaded
}

// sampleOfClass is the first sample that has the step's flags, or nil.
func (s *step) sampleOfClass() *sample {
	if i := slices.IndexFunc(s.family.samples, func(taken *sample) bool { return taken.Class == s.Class }); i >= 0 {
		return s.family.samples[i]
	}
	return nil
}
