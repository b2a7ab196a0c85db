package diff_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/simulated"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// smallBuild has lib0.a, lib1.a and lib2.a, guessed at 1, 2 and 3 seconds. Each link has the loads that are given.
func smallBuild(loads ...[]int32) *forecast.Forecast {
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

func TestForecasts(t *testing.T) {
	const otherFlags = "the flags changed from -O1 to -O2"
	usual := []int32{0, 1}
	grown, flagged, renamed := smallBuild(usual), smallBuild(usual), smallBuild(usual)
	grown.Families[0].Libraries[1].Members[0].Fingerprint = "grown"
	grown.Families[0].Libraries[1].Members[0].Values[0] = 5
	flagged.Families[0].Classes[0] = []string{"-O2"}
	renamed.Links[0].Target = "other"
	change := func(head, base int, d diff.Load) diff.Link {
		d.Phase, d.Kind = simulated.Phase, cmp.Or(d.Kind, diff.Changed)
		return diff.Link{Pair: diff.Pair{Head: head, Base: base}, Loads: []diff.Load{d}}
	}
	inPlace := func(d diff.Load) []diff.Link { return []diff.Link{change(0, 0, d)} }
	for name, c := range map[string]struct {
		head *forecast.Forecast
		want []diff.Link
	}{
		"the same": {smallBuild(usual), []diff.Link{{}}},
		"a new library": {
			smallBuild([]int32{0, 1, 2}), inPlace(diff.Load{Library: "lib2.a", Added: 3, Kind: diff.New}),
		},
		"a library less": {
			smallBuild([]int32{0}), inPlace(diff.Load{Library: "lib1.a", Removed: 2, Kind: diff.Gone}),
		},
		"a grown library": {grown, inPlace(diff.Load{Library: "lib1.a", Added: 5, Removed: 2})},
		"other flags":     {flagged, inPlace(diff.Load{Added: 3.02, Removed: 3.02, Setup: []string{otherFlags}})},
		"another target": {renamed, []diff.Link{
			change(0, -1, diff.Load{Added: 3.02, Kind: diff.New}),
			change(-1, 0, diff.Load{Family: -1, Removed: 3.02, Kind: diff.Gone}),
		}},
	} {
		got := diff.Forecasts(c.head, smallBuild(usual))
		unread := cmpopts.IgnoreFields(diff.Load{}, "Now", "Then", "Head", "Base")
		if difference := gocmp.Diff(c.want, got, unread, cmpopts.EquateApprox(1e-9, 0)); difference != "" {
			t.Errorf("%s (-want +got):\n%s", name, difference)
		}
	}
}

func TestSurveys(t *testing.T) {
	library := func(name string, fingerprints ...string) survey.Library {
		lib := survey.Library{Name: name}
		for _, fingerprint := range fingerprints {
			lib.Members = append(lib.Members, survey.Member{Fingerprint: fingerprint})
		}
		return lib
	}
	base := &survey.Description{Libraries: []survey.Library{
		library("gone", "g"), library("old name", "s"), library("edited", "e"), library("more used", "m"),
	}}
	head := &survey.Description{Libraries: []survey.Library{
		library("new name", "s"), library("edited", "e2"), library("more used", "m", "m2"), library("new", "n"),
	}}
	differences, matches := diff.Surveys(head, base)
	var got []string
	for _, d := range differences {
		got = append(got, fmt.Sprintf("%s %v +%v -%v", d.Kind(), d.Pair, d.Added, d.Removed))
	}
	want := []string{
		"changed {1 2} +[0] -[0]", "pulled in {2 3} +[1] -[]", "new {3 -1} +[0] -[]", "gone {-1 0} +[] -[0]",
	}
	if !slices.Equal(got, want) || !slices.Equal(matches, []int{1, -1, -1, -1}) {
		t.Errorf("got %q and the matches %v, want %q", got, matches, want)
	}
}
