package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/browser"
	"github.com/linkbisect/linkbisect/internal/redact"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// Every name of this build has "zq" in it. Its link reads a thin archive, a script that names an archive by its whole
// path, a version script, and a shared library that needs another by its run path.
const secretBuild = `
	mkdir -p "zq tree/zqlibs" "zq tree/zqdeep" "zq tree/zqapp"; cd "zq tree/zqlibs"; top=$(dirname "$PWD")
	echo '__device__ float zq_device(float x) { return 2 * x; }' >zqcallee.cu
	echo '__device__ float zq_device(float); struct ZqType;
		template <class T> __global__ void zq_kernel(float *p) { *p = zq_device(*p); }
		extern "C" void zq_launch() { zq_kernel<ZqType><<<1, 1>>>(0); }' >zqcaller.cu
	for n in zqcallee zqcaller; do nvcc -arch=compute_80 -dc $n.cu; ar rcs lib$n.a $n.o; done
	for n in zqthin zqnamed zqfound zqinner; do echo "int $n(void) { return 0; }" | gcc -fPIC -c -xc - -o $n.o; done
	ar rcsT libzqthin.a "$PWD/zqthin.o"; ar rcs libzqnamed.a zqnamed.o; ar rcs libzqfound.a zqfound.o
	gcc -shared zqinner.o -o ../zqdeep/libzqinner.so
	echo 'int zqinner(void); int zqouter(void) { return zqinner(); }' |
		gcc -fPIC -shared -xc - -L../zqdeep -lzqinner "-Wl,-rpath,$top/zqdeep" -o libzqouter.so
	echo "INPUT(\"$PWD/libzqnamed.a\")" >zqscript.ld; echo '{ global: zq*; local: *; };' >zqexports.map
	cd ../zqapp
	echo 'void zq_launch(void); int zqthin(void), zqnamed(void), zqfound(void), zqouter(void);
		int main(int n) { if (n > 1) zq_launch(); return zqthin() + zqnamed() + zqfound() + zqouter(); }' |
			gcc -c -xc - -o zqmain.o
	cuda=$(dirname "$(command -v nvcc)")/..
	for app in zqone zqtwo; do
		echo "nvcc -arch=sm_80 zqmain.o ../zqlibs/libzqcaller.a '$top/zqlibs/libzqcallee.a' -dlink -o $app.o"
		echo "g++ zqmain.o $app.o ../zqlibs/libzqcaller.a ../zqlibs/libzqcallee.a ../zqlibs/libzqthin.a" \
			"../zqlibs/zqscript.ld '-L$top/zqlibs' -lzqfound -lzqouter" \
			"'-Wl,--version-script=$top/zqlibs/zqexports.map' -L$cuda/lib -L$cuda/lib64 -lcudart_static -o $app"
	done >../../links.txt
	sh -e ../../links.txt`

func TestWhatIsPassedOn(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc", "g++")
	dir := t.TempDir()
	testenv.Sh(t, dir, secretBuild)
	source := []string{"linkbisect", "run", "links.txt", "-C", "zq tree/zqapp"}
	testenv.Run(t, dir, append(source, "--target=zqone", "--out=zqrun", "--budget=12x", "--thorough")...)
	testenv.Run(t, dir, append(source, "--all", "--out=zqall", "--budget=8x")...)

	t.Run("a redacted report has no name", func(t *testing.T) {
		for _, report := range []string{"zqrun", "zqrun --group-by=folder", "zqall", "zqall --group-by=folder"} {
			for _, format := range []string{"text", "json", "markdown", "csv", "html"} {
				command := "linkbisect report --details " + report + " --format=" + format
				leak := regexp.MustCompile(`(?i).{0,60}(zq|` + regexp.QuoteMeta(dir) + `|cudart|libc\.so).{0,60}`)
				if !leak.MatchString(testenv.Sh(t, dir, command)) {
					t.Errorf("%s has no name to redact", command)
				}
				if found := leak.FindAllString(testenv.Sh(t, dir, command+" --redact"), 3); found != nil {
					t.Errorf("%s --redact has %q", command, found)
				}
			}
		}
		var key redact.Key
		unmarshal(t, read(t, dir, "zqrun/redaction-key.json"), &key)
		report := []string{"report", "zqrun", "--format=json"}
		plain := readResult(t, linkbisect(t, dir, report...)).Phases[0].Libraries[0]
		hidden := readResult(t, linkbisect(t, dir, append(report, "--redact")...)).Phases[0].Libraries[0]
		if key.Names["library"][plain.Name] != hidden.Name || plain.Seconds != hidden.Seconds {
			t.Errorf("%s became %s, and the key has %v", plain.Name, hidden.Name, key.Names["library"])
		}
	})

	t.Run("why gives the page's view, whose commands work anywhere", func(t *testing.T) {
		const text = `$("h1").parentNode.innerText.slice($(".back").innerText.length)`
		session := browser.Engines()[0].Start(t)
		alone := testenv.Sh(t, dir, "linkbisect why zqrun zqcaller --format=html")
		want := session.Open(t, alone, "", laptop, screenHeight).Value(text)
		saved := string(read(t, dir, "zqrun/report.html"))
		page := session.Open(t, saved, "#library=libzqcaller.a", laptop, screenHeight)
		page.Expect(text, want, "zq_kernel<ZqType>")
		page.Move(func() { page.Value(`location.hash = "library=libzqfound.a"`) })
		page.Expect(text, "zqmain.o needs zqfound")
		testenv.Sh(t, t.TempDir(), page.Value(`named("pre", "whatif").textContent`)+" --budget=3x")
	})

	t.Run("a bundle links with the build gone", func(t *testing.T) {
		records := load(t, dir+"/zqrun").Records
		var numbers []int
		for _, phase := range []string{"device", "host"} {
			for _, isReal := range []bool{true, false} {
				i := slices.IndexFunc(records, func(r rundir.Record) bool {
					works := len(r.Units) > 0 && r.Failure == ""
					return r.Phase == phase && (r.Purpose == bisect.Survey) == isReal && works
				})
				numbers = append(numbers, records[i].Number)
			}
		}
		// The last host trial of every library has each kind of input in its pinned form.
		for _, r := range slices.Backward(records) {
			if r.Purpose != bisect.Real && r.Within == nil && len(r.Units) == len(records[numbers[2]-1].Units) {
				numbers = append(numbers, r.Number)
				break
			}
		}
		elsewhere := t.TempDir() + "/another place"
		for _, n := range numbers {
			said := testenv.Sh(t, dir, fmt.Sprintf("linkbisect report zqrun --trial %d --bundle %[1]d.tar.gz", n))
			if !strings.Contains(said, "holds the build's compiled code") {
				t.Errorf("it says: %s", said)
			}
		}
		testenv.Sh(t, dir, "rm -r 'zq tree' zqrun; mkdir '"+elsewhere+"'")
		for _, n := range numbers {
			const unpack = "tar -xzf %s/%d.tar.gz; sh trial-%[2]d/link.sh; cat trial-%[2]d/README.txt"
			said := testenv.Sh(t, elsewhere, fmt.Sprintf(unpack, dir, n))
			if !regexp.MustCompile(`(?s)trial/.*zqone.*Tools: nvlink \d.*This trial: \d`).MatchString(said) {
				t.Errorf("trial %d says: %s", n, said)
			}
		}
	})
}
