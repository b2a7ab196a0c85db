package runall_test

import (
	"reflect"
	"testing"

	"github.com/linkbisect/linkbisect/internal/runall"
	"github.com/linkbisect/linkbisect/internal/simulated"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// smallPlan has lib0.a, lib1.a and lib2.a, guessed at 1, 2 and 3 seconds. Each link has the loads that are given.
func smallPlan(loads ...[]int32) *forecast.Forecast {
	f := &forecast.Family{Phase: simulated.Phase, Tool: "simulator 1", Classes: [][]string{{"-O1"}}}
	f.Features = []survey.Feature{{Name: survey.Sections, Rate: 1}}
	for u := range 3 {
		name := simulated.Name(u)
		member := survey.Member{Key: name, Name: "only.o", Fingerprint: name, Values: []float64{float64(u + 1)}}
		f.Libraries = append(f.Libraries, survey.Library{Name: name, Members: []survey.Member{member}})
		f.Loads = append(f.Loads, forecast.Load{Library: u, Members: []byte{1}})
	}
	p := &forecast.Forecast{Families: []*forecast.Family{f}}
	for l, loaded := range loads {
		steps := []forecast.Step{{Loads: loaded}}
		p.Links = append(p.Links, forecast.Link{Target: simulated.Target(l), Steps: steps})
	}
	return p
}

func TestCompare(t *testing.T) {
	usual := []int32{0, 1}
	grown, flagged, renamed := smallPlan(usual), smallPlan(usual), smallPlan(usual)
	grown.Families[0].Libraries[1].Members[0].Fingerprint = "grown"
	grown.Families[0].Libraries[1].Members[0].Values[0] = 5
	flagged.Families[0].Classes[0] = []string{"-O2"}
	renamed.Links[0].Target = "other"
	change := func(head, base int, d runall.Difference) runall.LinkChange {
		d.Phase = simulated.Phase
		return runall.LinkChange{Head: head, Base: base, Differences: []runall.Difference{d}}
	}
	inPlace := func(d runall.Difference) []runall.LinkChange { return []runall.LinkChange{change(0, 0, d)} }
	for name, c := range map[string]struct {
		head *forecast.Forecast
		want []runall.LinkChange
	}{
		"the same": {smallPlan(usual), []runall.LinkChange{{}}},
		"a new library": {
			smallPlan([]int32{0, 1, 2}), inPlace(runall.Difference{Library: "lib2.a", Added: 3, IsNew: true}),
		},
		"a library less": {
			smallPlan([]int32{0}), inPlace(runall.Difference{Library: "lib1.a", Removed: 2, IsGone: true}),
		},
		"a grown library": {grown, inPlace(runall.Difference{Library: "lib1.a", Added: 5, Removed: 2})},
		"other flags":     {flagged, inPlace(runall.Difference{Library: runall.Setup, Added: 3, Removed: 3})},
		"another target": {renamed, []runall.LinkChange{
			change(0, -1, runall.Difference{Added: 3, IsNew: true}),
			change(-1, 0, runall.Difference{Family: -1, Removed: 3, IsGone: true}),
		}},
	} {
		if got := runall.Compare(c.head, smallPlan(usual)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
