package footprint

import (
	"fmt"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

const megabyte = 1 << 20

// withDeviceCode is an account of one archive, from the megabytes of each architecture.
func withDeviceCode(prebuilt bool, archs ...Architecture) *Account {
	l := Library{Name: "libk.a", Path: "libk.a", Kind: inventory.KindArchive, Prebuilt: prebuilt}
	for i := range archs {
		archs[i].Bytes *= megabyte
		l.Kinds.Device += archs[i].Bytes
	}
	l.ImageBytes, l.CompressibleBytes = l.Kinds.Device, l.Kinds.Device*3/4
	return &Account{
		takesScript: true, Kinds: l.Kinds, RoomBytes: Limit - l.ImageBytes,
		Architectures: archs, Libraries: []Library{l},
	}
}

func TestTheFewestArchitecturesAreDropped(t *testing.T) {
	archs := func(sm75, sm80, sm90, sm100 int64) []Architecture {
		return []Architecture{
			{Name: "sm_100", Bytes: sm100}, {Name: "sm_90", Bytes: sm90},
			{Name: "sm_80", Bytes: sm80}, {Name: "sm_75", Bytes: sm75},
		}
	}
	withPTX := []Architecture{
		{Name: "sm_90", Bytes: 2000}, {Name: "sm_80", Bytes: 300}, {Name: "compute_90", Bytes: 300},
	}
	for want, archs := range map[string][]Architecture{
		"drop one architecture: sm_90 or sm_100": archs(400, 400, 800, 900),
		"drop one architecture: sm_90":           withPTX,
		"drop 2 architectures: sm_75, sm_80":     archs(700, 700, 800, 800),
		"drop 2 architectures: sm_90, sm_100":    archs(700, 700, 1500, 1500),
	} {
		if got := withDeviceCode(false, archs...).dropArchitectures(); got[0].Name != want {
			t.Errorf("%q, want %q", got[0].Name, want)
		}
	}
}

func TestOnlyWhatCanBeDoneIsOffered(t *testing.T) {
	names := func(a *Account) (list []string) {
		for _, f := range a.fixes("app") {
			list = append(list, f.Name)
		}
		return list
	}
	// The one architecture must stay, a vendor's code cannot be recompiled, and one shared library would overflow too.
	got := names(withDeviceCode(true, Architecture{Name: "sm_80", Bytes: 3000}))
	if want := []string{"put the device code last", "split libk.a into shared libraries"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
	near := withDeviceCode(true, Architecture{Name: "sm_80", Bytes: 2100})
	far := Library{Name: "libfar.a", Kind: inventory.KindArchive, ImageBytes: 3 << 30, FarBytes: 3 << 30}
	near.Libraries = slices.Insert(near.Libraries, 0, far)
	if split := near.split("app")[0]; !slices.Equal(split.Libraries, []string{"libk.a"}) {
		t.Errorf("what lies beyond the span is no cause, and the split is of %q", split.Libraries)
	}
	debug := &Account{RoomBytes: 1, Kinds: Kinds{Debug: 6 << 30}, LargestDebug: Section{".debug_info", 5 << 30}}
	debug.Libraries = []Library{{Name: "libcode.a", ImageBytes: Limit - 1}, {Name: "libtypes.a", Kinds: debug.Kinds}}
	const want = "[libtypes.a] [keep the debug information out of the link]"
	if got := fmt.Sprint(debug.causes(), names(debug)); got != want {
		t.Errorf("for debug information: %s", got)
	}
}
