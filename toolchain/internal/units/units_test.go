package units

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// described has two libraries that are loaded, of two members and of one, and one that is not.
func described() *survey.Description {
	member := func(name string, bytes float64) survey.Member {
		return survey.Member{Name: name, Values: []float64{bytes, 0}}
	}
	return &survey.Description{
		Features: []string{"bytes", "absent"},
		Rates:    []survey.Feature{{Name: "bytes"}, {Name: "absent"}},
		Suspects: []int{1},
		Libraries: []survey.Library{
			{Name: "liba.a", Members: []survey.Member{member("x.o", 1), member("y.o", 2)}},
			{Name: "libb.a", Members: []survey.Member{member("z.o", 4)}, Permanent: true},
			{Name: "unused.a"},
		},
	}
}

func TestARequestSelectsItsMembers(t *testing.T) {
	libraries := Libraries(described())
	a, b, onlyY := Unit{"liba.a", []Ref{{0, 0}, {0, 1}}}, Unit{"libb.a", []Ref{{1, 0}}}, Unit{"liba.a", []Ref{{0, 1}}}
	for name, c := range map[string]struct {
		request bisect.Request
		want    Division
	}{
		"libraries":           {bisect.Request{Units: []int{1, 0}}, Division{b, a}},
		"members of one":      {bisect.Request{Within: new(0), Units: []int{1}}, Division{onlyY}},
		"one library in part": {bisect.Request{Units: []int{0, 1}, Only: map[int][]int{0: {1}}}, Division{onlyY, b}},
	} {
		got, err := libraries.Select(c.request)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	for _, request := range []bisect.Request{{Units: []int{2}}, {Within: new(1), Units: []int{1}}} {
		if _, err := libraries.Select(request); !errors.Is(err, errUnknown) {
			t.Errorf("%+v: %v", request, err)
		}
	}
}

func TestAUnitHoldsALibraryOnlyWithAllItsMembers(t *testing.T) {
	division := Division{{Members: []Ref{{0, 0}}}, {Members: []Ref{{0, 1}, {1, 0}}}}
	if diff := cmp.Diff(map[int]int{1: 1}, division.Holders(described())); diff != "" {
		t.Error(diff)
	}
}

func TestAProblemSumsTheFeaturesOfEachUnit(t *testing.T) {
	d := described()
	p := Libraries(d).Problem(d, &survey.Observation{})
	if len(p.Features) != 1 || !slices.Equal(p.Features[0].Values, []float64{3, 4}) {
		t.Errorf("the features are %+v", p.Features)
	}
	if !slices.Equal(p.Suspects, []int{1}) || !slices.Equal(p.Permanent, []int{1}) {
		t.Errorf("the suspects are %v, and the permanent units %v", p.Suspects, p.Permanent)
	}
	if inside := p.Inside(0); !slices.Equal(inside.Features[0].Values, []float64{1, 2}) {
		t.Errorf("the members' features are %+v", inside.Features)
	}
	if p.Inside(1) != nil {
		t.Error("a library of one member was split")
	}
}
