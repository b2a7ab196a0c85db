package survey

import (
	"fmt"
	"strings"
	"testing"
)

// manyLibraries has 300 libraries of one member each, with some bytes of strings.
func manyLibraries(bytes float64) *Description {
	d := &Description{Features: []string{"strings"}}
	for i := range 300 {
		d.Libraries = append(d.Libraries, Library{Members: []Member{{Fingerprint: fmt.Sprint(i), Values: []float64{bytes}}}})
	}
	return d
}

func TestSmallChangesAddUpAndLongerPathsDoNot(t *testing.T) {
	for bytes, want := range map[float64]int{200: 7, 1000: -1} {
		if forth, back := manyLibraries(bytes).Match(manyLibraries(100))[7], manyLibraries(100).Match(manyLibraries(bytes))[7]; forth != want || back != want {
			t.Errorf("from 100 bytes to %g, a library matches %d, and the other way %d; want %d", bytes, forth, back, want)
		}
	}
}

func TestFlagsAreComparedInTheOrderInWhichTheyWin(t *testing.T) {
	for pair, want := range map[string]string{
		"-s -O=0 -O=2 -g | -s -O=2 -O=0 -g":                           "the order of the flags changed from -O=0 -O=2 to -O=2 -O=0",
		"-pie -no-pie | -pie -no-pie -pie":                            "the order of the flags changed from -pie -no-pie to -no-pie -pie",
		"-s -g | -s -s -g":                                            "",
		"-pthread -s -Bstatic | -pthread -Bstatic -s -pthread":        "",
		"-ffile-prefix-map=base=. -s | -ffile-prefix-map=change=. -s": "",
		"-s -g | -s -O=2 -g":                                          "the flags changed from none to -O=2",
	} {
		then, now, _ := strings.Cut(pair, "|")
		if got := strings.Join((&Description{Flags: strings.Fields(now)}).SetupChanges(&Description{Flags: strings.Fields(then)}), "; "); got != want {
			t.Errorf("%s: got %q, want %q", pair, got, want)
		}
	}
}
