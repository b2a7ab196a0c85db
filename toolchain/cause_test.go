package toolchain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// ablate runs each test of a library's cause, and returns the size of its output over that of the same link as it is
// built.
func ablate(t *testing.T, p *toolchain.Phase, name string) map[string]float64 {
	t.Helper()
	unit := slices.Index(libraryNames(p), name)
	sizes := map[string]float64{}
	for _, test := range p.Problem().Tests {
		if test.Unit != unit {
			continue
		}
		units := []int{unit}
		if test.Together {
			units = p.Problem().All()
		}
		bytes := map[string]float64{}
		batch := []bisect.Request{
			{Purpose: bisect.Cause, Units: units, Ablated: test.Ablated}, {Purpose: "alone", Units: units},
		}
		err := p.Link(t.Context(), batch, func(trial bisect.Trial) error {
			if bytes[trial.Ablated] = float64(trial.OutputBytes); trial.Failure != "" {
				return fmt.Errorf("%s without %q: %s", name, trial.Ablated, trial.Output)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		sizes[test.Ablated] = bytes[test.Ablated] / bytes[""]
	}
	return sizes
}

func TestDebugInformationAndItsCompressionCanBeTakenAway(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	dir := hostProject(t)
	testenv.Sh(t, dir, `seq 6000 | sed 's/.*/struct s& { int a&; long b&; } *v&;/' | gcc -g -c -xc - -o types.o
		ld -r types.o b.o -o both.o
		mv both.o b.o
		ar rcs libb.a b.o`)
	host := surveyText(t, dir, "gcc main.o liba.a libb.a -gz -o app")["host"]
	sizes := ablate(t, host, "libb.a")
	if len(sizes) != 2 || sizes[survey.AblateDebug] > 0.9 || sizes[survey.AblateCompression] < 1.2 {
		t.Errorf("the outputs' sizes are %v times the usual", sizes)
	}
	equal(t, "tests of a library without debug information", len(ablate(t, host, "liba.a")), 0)
	stripped := surveyText(t, dir, "gcc main.o liba.a libb.a -s -o app")["host"]
	equal(t, "tests where the link strips it", len(ablate(t, stripped, "libb.a")), 0)
}

// ltoProject has a library whose table is filled only in its machine code, and so is large only there.
func ltoProject(t *testing.T, compile string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"main.c": "int big(int); int main(int n, char** v) { return big(n); }",
		"big.c":  `__asm__(".section .rodata\ntable: .fill 500000, 1, 1\n.text"); int big(int i) { return i * i; }`,
	})
	testenv.Sh(t, dir, compile+" -c big.c && gcc -c main.c && gcc-ar rcs libbig.a big.o")
	return dir
}

func TestHostLTOCanBeTakenAway(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang", "ld.lld", "ld.gold")
	for _, driver := range []string{
		"gcc -flto",
		"gcc -flto -fuse-ld=gold",
		"clang -flto -fuse-ld=lld -w",
		"clang -flto=thin -fuse-ld=lld -w",
	} {
		command := driver + " main.o -Wl,--whole-archive libbig.a -Wl,--no-whole-archive -o app"
		host := surveyText(t, ltoProject(t, driver), command)["host"]
		if size, tested := ablate(t, host, "libbig.a")[survey.AblateLTO]; !tested || size > 0.2 {
			t.Errorf("%s: tested %v, and the output is %.2f times the usual", driver, tested, size)
		}
	}
}

// cloningProject has kernels in libcore.a that call the functions of libshapes.a through pointers. It holds IR alone,
// as CMake makes it.
func cloningProject(t *testing.T) string {
	t.Helper()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	core, shapes := "typedef double (*fn)(double); __device__ fn table[4];\n", "typedef double (*fn)(double);\n"
	for _, n := range []string{"1", "2", "3"} {
		core += strings.ReplaceAll(`__global__ void k@(double* p, int i) { p[@] = table[i](*p); }
			void go@() { k@<<<1, 1>>>(0, 0); }`+"\n", "@", n)
		shapes += strings.ReplaceAll(`__device__ double f@(double x) { return exp(x * @); } __device__ fn p@ = f@;
			void get@(void* to) { cudaMemcpyFromSymbol(to, p@, 8); }`+"\n", "@", n)
	}
	testenv.Write(t, dir, map[string]string{"core.cu": core, "shapes.cu": shapes})
	testenv.Sh(t, dir, `nvcc -dc -gencode arch=compute_80,code=lto_80 core.cu shapes.cu
		ar rcs libcore.a core.o
		ar rcs libshapes.a shapes.o`)
	return dir
}

func TestCloningIsSeenInMembersThatHoldOnlyIRAndCanBeTakenAway(t *testing.T) {
	t.Parallel()
	const command = "nvcc -arch=sm_80 -dlto -dlink libcore.a libshapes.a -o dlink.o"
	device := surveyText(t, cloningProject(t), command)["device"]
	core, shapes := library(t, device, "libcore.a"), library(t, device, "libshapes.a")
	isCloned := core.Cloning != nil && core.Cloning.Kernels == 3 && core.Cloning.Functions == 3
	if !isCloned || shapes.Cloning == nil || shapes.Cloning.Lent != 3 {
		t.Fatalf("the kernels' side is %+v, and the functions' %+v", core.Cloning, shapes.Cloning)
	}
	if !core.DeviceDeps.Pointers || !shapes.DeviceDeps.Pointers {
		t.Errorf("calls through pointers make no device dependency: %+v, %+v", core.DeviceDeps, shapes.DeviceDeps)
	}
	if sizes := ablate(t, device, "libcore.a"); len(sizes) != 2 || sizes[survey.AblateCloning] >= 1 {
		t.Errorf("the outputs' sizes are %v times the usual", sizes)
	}
}

func TestTheReadingOfAnArchiveCanBeTakenAway(t *testing.T) {
	t.Parallel()
	dir := deviceProject(t, "-arch=sm_80")
	testenv.Sh(t, dir, `echo 'const char filler[20 << 20] = {1};' | gcc -c -xc - -o filler.o && ar rs libb.a filler.o`)
	device := surveyText(t, dir, "nvcc -arch=sm_80 -dlink liba.a libb.a -o dlink.o")["device"]
	if unloaded := library(t, device, "libb.a").UnloadedBytes; unloaded < 20<<20 {
		t.Errorf("%d bytes are read for nothing", unloaded)
	}
	// nvlink takes the same code from it.
	if sizes := ablate(t, device, "libb.a"); len(sizes) != 1 || sizes[survey.AblateUnloaded] < 0.95 {
		t.Errorf("the outputs' sizes are %v times the usual", sizes)
	}
}
