package size_test

import (
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/size"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

func TestADifferenceListsWhatChangedLargestFirst(t *testing.T) {
	base := &footprint.Account{Libraries: []footprint.Library{
		{Name: "same", ImageBytes: 900}, {Name: "grown", ImageBytes: 10}, {Name: "gone", ImageBytes: 50},
	}}
	head := &footprint.Account{Libraries: []footprint.Library{
		{Name: "same", ImageBytes: 900}, {Name: "grown", ImageBytes: 30}, {Name: "new", ImageBytes: 5},
	}}
	want := []result.Change{
		{Name: "gone", BaseBytes: 50, AddedBytes: -50},
		{Name: "grown", BaseBytes: 10, Bytes: 30, AddedBytes: 20},
		{Name: "new", Bytes: 5, AddedBytes: 5},
	}
	if got := size.Compare(base, head).Libraries; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestInstancesOfATemplateAreAddedUp(t *testing.T) {
	s := size.Document("app", &footprint.Account{Kernels: []footprint.Kernel{
		{Symbol: "_Z4fillv", Bytes: 50, DuplicateBytes: 25},
		{Symbol: "_Z4scanIiEvv", Bytes: 40, Libraries: []string{"a"}},
		{Symbol: "_Z4scanIfEvv", Bytes: 30, Libraries: []string{"a", "b"}},
	}}, 0)
	if len(s.Templates) != 2 || len(s.Duplicates) != 1 || s.Duplicates[0].DuplicateBytes != 25 {
		t.Fatalf("the templates are %+v, and the duplicates %+v", s.Templates, s.Duplicates)
	}
	scan := s.Templates[0]
	if scan.Count != 2 || scan.Bytes != 70 || !slices.Equal(scan.Libraries, []string{"a", "b"}) {
		t.Errorf("the largest is %+v", scan)
	}
}

func TestAnAccountFarFromTheBuiltImageIsWarnedOf(t *testing.T) {
	const megabyte = 1 << 20
	for built, want := range map[int64]int{0: 0, 102 * megabyte: 0, 120 * megabyte: 1} {
		s := size.Document("app", &footprint.Account{ImageBytes: 100 * megabyte}, built)
		if len(s.Warnings) != want {
			t.Errorf("an image of %d bytes gives %q", built, s.Warnings)
		}
	}
}
