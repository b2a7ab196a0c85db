package main

import (
	"math"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
)

func TestLooseObjectsAddUpByFolder(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "gcc")
	dir := t.TempDir()
	testenv.Sh(t, dir, `mkdir -p obj/device obj/misc
		for i in 1 2 3; do
			seq 8000 | sed "s/.*/int f$i""_&;/" | gcc -xc -fdata-sections -c - -o obj/device/$i.o
			echo "int g$i;" | gcc -xc -c - -o obj/misc/$i.o
		done
		echo 'int main(void) { return 0; }' | gcc -xc -c - -o main.o
		echo gcc -o app main.o obj/*/*.o >link.txt`)
	p := measured(t, dir, "link.txt", "--budget=5x", "--group-by=folder").Phases[0]
	if first := p.Groups[0]; p.GroupedBy != "folder" || first.Name != "obj/device" || len(first.Libraries) != 3 {
		t.Errorf("by %s, the first group is %+v", p.GroupedBy, first)
	}
	var ofGroups, ofLibraries float64
	for _, g := range p.Groups {
		ofGroups += g.Seconds.Value
	}
	for _, l := range p.Libraries {
		ofLibraries += l.Seconds.Value
	}
	if math.Abs(ofGroups/ofLibraries-1) > 1e-4 {
		t.Errorf("the groups have %g s, and the libraries %g s", ofGroups, ofLibraries)
	}
}
