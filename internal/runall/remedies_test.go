package runall

import (
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestALibraryIsPrelinkedOnlyWithAllThatSharesItsDeviceSymbols(t *testing.T) {
	// The step loads device code of the first two libraries, and names the third, which has only host code.
	// It does not name the fourth.
	for name, c := range map[string]struct {
		deps [][]int
		want []int
	}{
		"nothing crosses":                  {[][]int{nil, nil, nil, nil}, []int{0}},
		"it calls another":                 {[][]int{{1}, nil, nil, nil}, []int{0, 1}},
		"another calls it":                 {[][]int{nil, {0}, nil, nil}, nil},
		"host code names its variable":     {[][]int{nil, nil, {0}, nil}, nil},
		"host code names its callee's":     {[][]int{{1}, nil, {1}, nil}, nil},
		"its user is in another link only": {[][]int{nil, nil, nil, {0}}, []int{0}},
	} {
		f := &family{Family: &forecast.Family{
			Libraries:  slices.Repeat([]survey.Library{{Kind: inventory.KindArchive}}, 4),
			DeviceDeps: c.deps,
			Loads: []forecast.Load{
				{Library: 0, Members: []byte{1}},
				{Library: 1, Members: []byte{1}},
				{Library: 2},
			},
		}}
		s := &step{Step: forecast.Step{Loads: []int32{0, 1, 2}}, family: f}
		if got := s.closure(0); !slices.Equal(got, c.want) {
			t.Errorf("%s: the libraries to prelink are %v, want %v", name, got, c.want)
		}
	}
}
