package toolchain_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func total(t *testing.T, p *toolchain.Phase, name, feature string) float64 {
	t.Helper()
	return p.Describe().Total(library(t, p, name), feature)
}

func TestAFatObjectCountsInTheFormThatIsLinked(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc", "ld.lld")
	dir := hostProject(t)
	testenv.Sh(t, dir, "gcc -c -O1 -fPIC -flto -ffat-lto-objects b.c && gcc-ar rcs libb.a b.o")
	// GCC's plugin compiles the IR unless it is told not to, and lld has no such plugin.
	for flags, compiles := range map[string]bool{
		"-flto":              true,
		"":                   true,
		"-fno-lto":           false,
		"-flto -fuse-ld=lld": false,
	} {
		expectFat(t, surveyText(t, dir, "gcc main.o liba.a libb.a -o app "+flags)[link.Host], flags, compiles)
	}
}

// needNewClang skips a test where Clang lacks a flag, but not in the run with the newest tools.
func needNewClang(t *testing.T, flags string) {
	t.Helper()
	testenv.Need(t, "clang", "ld.lld")
	try := exec.CommandContext(t.Context(), "clang", strings.Fields("-Werror -c -xc /dev/null -o /dev/null "+flags)...)
	if output, err := try.CombinedOutput(); err != nil && os.Getenv("NEWEST_TOOLS") != "" {
		t.Fatalf("%v: %s", err, output)
	} else if err != nil {
		t.Skipf("this Clang lacks %s", flags)
	}
}

func TestAFatObjectOfClangsCountsInTheFormThatIsLinked(t *testing.T) {
	t.Parallel()
	needNewClang(t, "-flto -ffat-lto-objects")
	dir := hostProject(t)
	testenv.Sh(t, dir, "clang -c -O1 -fPIC -flto -ffat-lto-objects b.c && ar rcs libb.a b.o")
	for flags, compiles := range map[string]bool{"-Wl,--fat-lto-objects": true, "": false} {
		host := surveyText(t, dir, "gcc -fuse-ld=lld main.o liba.a libb.a -o app "+flags)[link.Host]
		expectFat(t, host, flags, compiles)
	}
}

func TestCompactRelocationsAreCounted(t *testing.T) {
	t.Parallel()
	const compact = "-Wa,--crel,--allow-experimental-crel"
	needNewClang(t, compact)
	dir := hostProject(t)
	var counts [][]float64
	for _, flags := range []string{"", compact} {
		testenv.Sh(t, dir, "clang -c -fPIC a.c "+flags+" && ar rcs liba.a a.o")
		host := surveyText(t, dir, "gcc -fuse-ld=lld main.o liba.a libb.a -o app")[link.Host]
		counts = append(counts, []float64{
			total(t, host, "liba.a", survey.Relocations),
			total(t, host, "liba.a", survey.Sections),
		})
	}
	equal(t, "relocations and sections", counts[1], counts[0])
}

func expectFat(t *testing.T, host *toolchain.Phase, flags string, compiles bool) {
	t.Helper()
	got := []bool{
		host.Describe().Mode == "LTO",
		total(t, host, "libb.a", survey.IR) > 0,
		total(t, host, "libb.a", survey.Bytes) < 200_000,
	}
	equal(t, "LTO, IR and no table of code under "+flags, got, []bool{compiles, compiles, compiles})
	linkEach(t, host)
}

func TestDeviceBytesAreSortedByWhatTheyAre(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"k.cu": `__device__ int NAME(data)[SIZE] = {1};
			__global__ void NAME(k)(double* p) { *p = pow(sin(*p), NAME(data)[(int)*p]); }`,
		"main.c": "int main(void) { return 0; }",
	})
	testenv.Sh(t, dir, `gcc -c main.c
		make() { nvcc -arch=sm_80 "-DNAME(x)=x##$1" "${@:2}" k.cu -o $1.o; }
		make plain -dc -DSIZE=1; make lines -dc -DSIZE=1 -lineinfo; make debug -dc -DSIZE=1 -G
		make data -dc -DSIZE=100000; make whole -c -DSIZE=100000`)
	phases := surveyText(t, dir, "nvcc -arch=sm_80 main.o plain.o lines.o debug.o data.o whole.o -o app")
	device, host := phases[link.Device], phases[link.Host]
	code := total(t, device, "plain.o", survey.DeviceCode)
	for name, feature := range map[string]string{
		"lines.o": survey.DeviceLines,
		"debug.o": survey.DeviceDebug,
		"data.o":  survey.DeviceData,
	} {
		own, plain := total(t, device, name, feature), total(t, device, "plain.o", feature)
		if own < plain+5000 || plain > 1000 {
			t.Errorf("%s has %.0f %s, and plain.o %.0f", name, own, feature, plain)
		}
		if own := total(t, device, name, survey.DeviceCode); name != "debug.o" && own > 1.2*code {
			t.Errorf("%s has %.0f bytes of code, and plain.o %.0f", name, own, code)
		}
	}
	whole := library(t, host, "whole.o")
	hasBoth := whole.DeviceBytes["sm_80"] >= 400_000 && whole.DeviceBytes["compute_80"] > 0
	if !hasBoth || total(t, host, "whole.o", survey.EmbeddedCode) < 5000 {
		t.Errorf("the device code outside the device link is missing: %+v", whole)
	}
	equal(t, "whole.o in the device link", len(library(t, device, "whole.o").Members), 0)
}

// nvlink itself is the judge: it warns where it finds no code that it can use.
func TestMachineCodeSuitsTheArchitecturesThatNvlinkTakesItFor(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"k.cu": "__global__ void k(int* p) { *p = 1; }"})
	known := testenv.Sh(t, dir, "nvcc --list-gpu-code")
	for built, targets := range map[string]string{
		"80":   "75 86 87 90",
		"87":   "87 89",
		"100":  "101 103 110",
		"100a": "100 103",
		"120f": "121",
	} {
		if !strings.Contains(known, "sm_"+strings.TrimRight(built, "af")+"\n") {
			continue
		}
		testenv.Sh(t, dir, "nvcc -dc k.cu -gencode arch=compute_"+built+",code=sm_"+built)
		for target := range strings.FieldsSeq(targets) {
			if !strings.Contains(known, "sm_"+target+"\n") {
				continue
			}
			command := "nvlink --arch=sm_" + target + " k.o -o k.cubin"
			refused := strings.Contains(testenv.Sh(t, dir, command+" 2>&1"), "not found")
			device := surveyText(t, dir, command)[link.Device]
			notes := strings.Join(device.Describe().Notes, " ")
			got := []bool{
				total(t, device, "k.o", survey.DeviceCode) == 0,
				strings.Contains(notes, "sm_"+built) && strings.Contains(notes, "sm_"+target),
			}
			equal(t, "no code, and a note, for sm_"+built+" on sm_"+target, got, []bool{refused, refused})
		}
	}
}
