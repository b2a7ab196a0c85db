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
		m := Member{Fingerprint: fmt.Sprint(i), Values: []float64{bytes}}
		d.Libraries = append(d.Libraries, Library{Members: []Member{m}})
	}
	return d
}

func TestSmallChangesAddUpAndLongerPathsDoNot(t *testing.T) {
	for bytes, want := range map[float64]int{200: 7, 1000: -1} {
		old, now := manyLibraries(100), manyLibraries(bytes)
		if forth, back := now.Match(old)[7], old.Match(now)[7]; forth != want || back != want {
			t.Errorf("%g bytes: a library matches %d, and the other way %d; want %d", bytes, forth, back, want)
		}
	}
}

func TestFlagsAreComparedInTheOrderInWhichTheyWin(t *testing.T) {
	for pair, want := range map[string]string{
		"-s -O=0 -O=2 -g | -s -O=2 -O=0 -g": "the order of the flags changed from -O=0 -O=2 to -O=2 -O=0",
		"-pie -no-pie | -pie -no-pie -pie":  "the order of the flags changed from -pie -no-pie to -no-pie -pie",
		"-s -g | -s -O=2 -g":                "the flags changed from none to -O=2",

		"-s -g | -s -s -g": "",
		"-pthread -s -Bstatic | -pthread -Bstatic -s -pthread":        "",
		"-ffile-prefix-map=base=. -s | -ffile-prefix-map=change=. -s": "",
	} {
		then, now, _ := strings.Cut(pair, "|")
		changes := (&Description{Flags: strings.Fields(now)}).SetupChanges(&Description{Flags: strings.Fields(then)})
		if got := strings.Join(changes, "; "); got != want {
			t.Errorf("%s: got %q, want %q", pair, got, want)
		}
	}
}

func TestFeaturesAreComparedByName(t *testing.T) {
	library := func(features []string, values ...float64) *Description {
		return &Description{
			Features: features, Rates: []Feature{{Name: "tables", PartOf: "bytes"}},
			Libraries: []Library{{Members: []Member{{Values: values}}}},
		}
	}
	old := library([]string{"bytes", "symbols", "dropped"}, 90_000, 5000, 1e6)
	for name, c := range map[string]struct {
		now  *Description
		want int
	}{
		"in another order":             {library([]string{"symbols", "dropped", "bytes"}, 5000, 1e6, 90_000), 0},
		"one added and one dropped":    {library([]string{"new", "bytes", "symbols"}, 7e6, 90_000, 5000), 0},
		"one split off":                {library([]string{"bytes", "tables", "symbols"}, 30_000, 60_000, 5000), 0},
		"one added, and a real change": {library([]string{"new", "bytes", "symbols"}, 7e6, 90_000, 9000), -1},
	} {
		if forth, back := c.now.Match(old)[0], old.Match(c.now)[0]; forth != c.want || back != c.want {
			t.Errorf("%s: the library matches %d, and the other way %d; want %d", name, forth, back, c.want)
		}
	}
}
