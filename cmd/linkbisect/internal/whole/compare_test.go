package whole_test

import (
	"reflect"
	"testing"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/simulated"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/whole"
	"github.com/linkbisect/linkbisect/toolchain"
)

// smallPlan has lib0.a, lib1.a and lib2.a, guessed at 1, 2 and 3 seconds. Each link has the loads that are given.
func smallPlan(loads ...[]int32) *toolchain.Plan {
	f := &toolchain.Family{Phase: simulated.Phase, Tool: "simulator 1", Classes: [][]string{{"-O1"}}}
	f.Features = []toolchain.Feature{{Name: toolchain.Sections, Rate: 1}}
	for u := range 3 {
		name := simulated.Name(u)
		member := toolchain.Member{Key: name, Name: "only.o", Fingerprint: name, Values: []float64{float64(u + 1)}}
		f.Libraries = append(f.Libraries, toolchain.Library{Name: name, Members: []toolchain.Member{member}})
		f.Loads = append(f.Loads, toolchain.Load{Library: u, Members: []byte{1}})
	}
	p := &toolchain.Plan{Families: []*toolchain.Family{f}}
	for l, loaded := range loads {
		steps := []toolchain.PlannedStep{{Loads: loaded}}
		p.Links = append(p.Links, toolchain.PlannedLink{Target: simulated.Target(l), Steps: steps})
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
	change := func(head, base int, d whole.Difference) whole.LinkChange {
		d.Phase = simulated.Phase
		return whole.LinkChange{Head: head, Base: base, Differences: []whole.Difference{d}}
	}
	inPlace := func(d whole.Difference) []whole.LinkChange { return []whole.LinkChange{change(0, 0, d)} }
	for name, c := range map[string]struct {
		head *toolchain.Plan
		want []whole.LinkChange
	}{
		"the same": {smallPlan(usual), []whole.LinkChange{{}}},
		"a new library": {
			smallPlan([]int32{0, 1, 2}), inPlace(whole.Difference{Library: "lib2.a", Added: 3, IsNew: true}),
		},
		"a library less": {
			smallPlan([]int32{0}), inPlace(whole.Difference{Library: "lib1.a", Removed: 2, IsGone: true}),
		},
		"a grown library": {grown, inPlace(whole.Difference{Library: "lib1.a", Added: 5, Removed: 2})},
		"other flags":     {flagged, inPlace(whole.Difference{Library: whole.Setup, Added: 3, Removed: 3})},
		"another target": {renamed, []whole.LinkChange{
			change(0, -1, whole.Difference{Added: 3, IsNew: true}),
			change(-1, 0, whole.Difference{Family: -1, Removed: 3, IsGone: true}),
		}},
	} {
		if got := whole.Compare(c.head, smallPlan(usual)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
