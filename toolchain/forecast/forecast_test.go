package forecast_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The program one needs a, and so b. two needs only b. three lacks an input.
const project = `
echo 'int b(void); int a(void) { return b(); }' >a.c
echo 'int b(void) { return 0; }' >b.c
echo 'int idle;' >idle.c
echo 'int a(void); int main(void) { return a(); }' >one.c
echo 'int b(void); int main(void) { return b(); }' >two.c
gcc -c a.c b.c idle.c one.c two.c
ar rcS libcore.a a.o b.o idle.o
cat >build.log <<END
gcc one.o libcore.a -o one
gcc two.o -L. -lcore -o two
gcc absent.o libcore.a -o three
END`

func read(t *testing.T) *forecast.Build {
	t.Helper()
	c := exec.CommandContext(t.Context(), "sh", "-ec", project)
	c.Dir = t.TempDir()
	if output, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	source := toolchain.Source{Name: filepath.Join(c.Dir, "build.log"), Dir: c.Dir}
	b, err := forecast.Read(t.Context(), source, forecast.Options{Scratch: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestEachLinkLoadsWhatItNeeds(t *testing.T) {
	t.Parallel()
	f := read(t).Forecast
	got := map[string][]string{}
	for _, l := range f.Links {
		family := f.Families[l.Steps[0].Family]
		for _, number := range l.Steps[0].Loads {
			load := family.Loads[number]
			for m := range load.Each() {
				got[l.Target] = append(got[l.Target], family.Libraries[load.Library].Members[m].Key)
			}
		}
	}
	want := map[string][]string{
		"one": {"one.o", "libcore.a(a.o)", "libcore.a(b.o)"},
		"two": {"two.o", "libcore.a(b.o)"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("loaded (-want +got):\n%s", diff)
	}
	if len(f.Families) != 1 || len(f.Families[0].Libraries) != 3 {
		t.Errorf("want one family with one.o, two.o and libcore.a: %+v", f.Families[0].Libraries)
	}
	if len(f.LeftOut) != 1 || f.LeftOut[0].Target != "three" {
		t.Errorf("left out %+v, want three", f.LeftOut)
	}
}

func TestVariantsMoveOneLibrary(t *testing.T) {
	t.Parallel()
	b := read(t)
	one := slices.IndexFunc(b.Forecast.Links, func(l forecast.Link) bool { return l.Target == "one" })
	isCore := func(l survey.Library) bool { return l.Name == "libcore.a" }
	core := []int{slices.IndexFunc(b.Forecast.Families[0].Libraries, isCore)}
	without, err := b.Without(t.Context(), one, 0, core)
	if err != nil {
		t.Fatal(err)
	}
	once, consumer, err := b.Prelink(t.Context(), one, 0, core)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range slices.Concat(without, once, consumer) {
		got = append(got, strings.ReplaceAll(strings.Join(c.Args[1:], " "), b.Forecast.Top+"/", ""))
	}
	want := []string{
		"one.o -o one",
		"-shared -Wl,--whole-archive libcore.a -Wl,--no-whole-archive -o liblinked-ahead.so",
		"one.o liblinked-ahead.so -o one",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("commands (-want +got):\n%s", diff)
	}
}

func TestASavedForecastIsValidUnlessAnIndexLeadsNowhere(t *testing.T) {
	t.Parallel()
	saved, err := json.Marshal(read(t).Forecast)
	if err != nil {
		t.Fatal(err)
	}
	for name, edit := range map[string]func(*forecast.Forecast){
		"intact":            func(*forecast.Forecast) {},
		"family":            func(f *forecast.Forecast) { f.Links[0].Steps[0].Family = 9 },
		"load":              func(f *forecast.Forecast) { f.Links[0].Steps[0].Loads[0] = 99 },
		"member":            func(f *forecast.Forecast) { f.Families[0].Loads[0].Members = []byte{0x80} },
		"device dependency": func(f *forecast.Forecast) { f.Families[0].DeviceDeps = [][]int{{9}, nil, nil} },
	} {
		var f forecast.Forecast
		if err := json.Unmarshal(saved, &f); err != nil {
			t.Fatal(err)
		}
		edit(&f)
		if f.Valid() != (name == "intact") {
			t.Errorf("%s: valid is %v", name, f.Valid())
		}
	}
}
