package overload

import (
	"slices"
	"testing"
)

func TestTheFewestHeavyUnitsThatPassTheLimitAreBlamed(t *testing.T) {
	for name, c := range map[string]struct {
		loads []float64
		want  []int
	}{
		"one is enough":           {[]float64{0.3, 1.2, 0.2}, []int{1}},
		"heaviest first":          {[]float64{0.5, 0.1, 0.7}, []int{2, 0}},
		"the light ones count":    {[]float64{0.995, 0.2, 0.009}, []int{0}},
		"the light ones alone":    {append(slices.Repeat([]float64{0.006}, 200), 0.5), nil},
		"the limit is not passed": {[]float64{0.2, 0.001, 0.3}, []int{2, 0}},
	} {
		if got := Causes(c.loads); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
