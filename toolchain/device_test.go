package toolchain_test

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// deviceSources are two libraries that call each other's functions, with every kind of
// parameter and variable between them. Nothing launches the kernel "idle", and "remote" is
// launched only from the other library.
var deviceSources = map[string]string{
	"main.cc": "void start(float*); int main(int argc, char**) { if (argc > 5) start(nullptr); }",
	"shared.h": `struct Point { double at[3]; }; struct Odd { char c[3]; };
			extern __device__ int counts[10]; extern __constant__ float weights[4];
			__device__ float scale(float, int); __device__ Point move(Point, Odd, char*); __device__ void back(double*);
			__global__ void remote(float*);
			template <class T> __device__ __noinline__ T square(T x) { return x * x; }`,
	"a.cu": `#include "shared.h"
			#include <cstdio>
			__device__ void back(double* x) { *x = square(*x); }
			__global__ void local(float* p) {
				Point q{{p[1]}}; p[0] = scale(p[0], counts[1]) + weights[2] + move(q, {}, 0).at[1];
				printf("%f", p[0]); }
			__global__ void idle(float* p) { p[0] = 1; }
			void start(float* p) { local<<<1, 1>>>(p); remote<<<1, 1>>>(p); }`,
	"b.cu": `#include "shared.h"
			__device__ int counts[10]; __constant__ float weights[4];
			__device__ float scale(float x, int n) {
				_Pragma("unroll") for (int i = 0; i < 100; i++) x = __sinf(x) * n + i; return x; }
			__device__ Point move(Point p, Odd o, char*) { back(p.at); p.at[1] = square(p.at[2]) + o.c[1]; return p; }
			__global__ void remote(float* p) { p[0] = 2; }`,
}

func deviceBuild(flags string) string {
	return "nvcc -dc " + flags + " a.cu b.cu; g++ -c main.cc; ar rcs liba.a a.o; ar rcs libb.a b.o"
}

func deviceProject(t *testing.T, flags string) string {
	t.Helper()
	testenv.Need(t, "nvcc")
	return suite.Built(t, deviceSources, deviceBuild(flags))
}

const hostLine = "\ng++ main.o dlink.o liba.a libb.a -o app -L$CUDA_LIB -lcudart_static -ldl -lrt -lpthread"

// archivedLine is hostLine with the device link's output in libresolved.a.
var archivedLine = strings.Replace(hostLine, "dlink.o liba.a libb.a", "liba.a libresolved.a libb.a", 1)

// cudaLib sets the variable that hostLine reads.
func cudaLib(t *testing.T) string {
	t.Helper()
	return "CUDA_LIB=" + quote.Command(testenv.CUDALib(t)) + "\n"
}

func TestDeviceLinkForms(t *testing.T) {
	t.Parallel()
	dir := deviceProject(t, "-arch=sm_80")
	testenv.Write(t, dir, map[string]string{
		"inputs.rsp": `"liba.a"`, "more.rsp": `lib\b.a`,
		// Kokkos' script prints what it would run when it is given --show.
		"nvcc_wrapper": "#!/bin/sh\n[ \"$1\" = --show ] && shift && exec echo nvcc -arch=sm_80 \"$@\"\nexit 1\n",
		"ccache-g++":   "#!/bin/sh\n[ \"$CCACHE_DISABLE\" = 1 ] && exec g++ \"$@\"\n",
	})
	testenv.Sh(t, dir, `g++ -shared -fPIC main.cc -o libz.so
		nvcc -arch=sm_80 -dlink a.o b.o -o made.o
		ar rcs libresolved.a made.o`)
	// Trials compile their stubs, which takes seconds, so only forms that stage differently run them.
	forms := []struct {
		name, text string
		links      int
		trials     bool
	}{
		{
			"CMake's",
			"nvcc -forward-unknown-to-host-compiler -arch=sm_80 -Xcompiler=-fPIC -shared -dlink " +
				"main.o -o dlink.o liba.a libb.a -lcudadevrt -lrt" + hostLine,
			1, true,
		},
		{"PyTorch's", "nvcc a.o -o dlink.o -dlink -L. -lb -arch=sm_80" + hostLine, 1, false},
		{"options files", "nvcc -arch sm_80 -dlink --options-file inputs.rsp,more.rsp -o dlink.o" + hostLine, 1, false},
		{
			"old CMake's",
			"nvcc -arch=sm_80 -dlink liba.a -Xnvlink libz.so -Xnvlink=libb.a -o dlink.o" + hostLine,
			1, false,
		},
		{
			"values of unlisted options",
			"nvcc -arch=sm_80 -dopt on -ftemplate-depth 900 -dlink liba.a libb.a -o dlink.o" + hostLine,
			1, false,
		},
		{"side outputs", "nvcc -arch=sm_80 -dlink liba.a libb.a --keep --time t.csv -o dlink.o" + hostLine, 1, false},
		{
			"a cache as -ccbin",
			"nvcc -ccbin $PWD/ccache-g++ -arch=sm_80 -dlink liba.a libb.a -o dlink.o" + hostLine,
			1, false,
		},
		{"one step", "nvcc -arch=sm_80 main.o liba.a libb.a -o app", 1, true},
		{
			"flags from the environment",
			"NVCC_PREPEND_FLAGS=-arch=sm_80 NVCC_APPEND_FLAGS=libb.a nvcc main.o liba.a -o app",
			1, false,
		},
		{"nvcc_wrapper", "./nvcc_wrapper main.o liba.a libb.a -o app", 1, false},
		{
			"archived output",
			"nvcc -arch=sm_80 -dlink a.o b.o -o made.o" + archivedLine,
			1, false,
		},
		{
			"two device links",
			`nvcc -arch=sm_80 -dlink liba.a libb.a -o one.o
			nvcc -arch=sm_80 -dlink libb.a liba.a -o two.o
			ar rcs libresolved.a one.o two.o` + archivedLine,
			2, false,
		},
		{
			"bare nvlink",
			`nvlink --arch=sm_80 -cpu-arch=X86_64 --register-link-binaries=reg.h liba.a libb.a -o sm_80.cubin
			nvlink --arch=sm_86 -cpu-arch=X86_64 liba.a libb.a -o sm_86.cubin
			fatbinary -64 -link --image3=kind=elf,sm=80,file=sm_80.cubin --image3=kind=elf,sm=86,file=sm_86.cubin \
				--embedded-fatbin=fatbin.h
			g++ -c -x c++ -DFATBINFILE='"fatbin.h"' -DREGISTERLINKBINARYFILE='"reg.h"' link.stub -o made.o` +
				strings.Replace(hostLine, "dlink.o", "made.o", 1),
			2, true,
		},
	}
	before, lib := testenv.Snapshot(t, dir), cudaLib(t)
	for _, f := range forms {
		t.Run(f.name, func(t *testing.T) {
			l, err := capture(t, dir, lib+f.text)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, "device links", len(l.Device), f.links)
			phases := surveyed(t, l)
			equal(t, "device members", loaded(phases[link.Device]), "a.o b.o")
			equal(t, "host members", loaded(phases[link.Host]), plainMembers)
			if !strings.Contains(strings.Join(libraryNames(phases[link.Host]), ","), "device-link object") {
				t.Errorf("the device-link object has no row among %v", libraryNames(phases[link.Host]))
			}
			if f.trials {
				linkEach(t, phases[link.Host])
				// A root must keep scale() alive in libb.a alone, where no kernel calls it.
				trials := linkEach(t, phases[link.Device])
				if trials["libb.a"].OutputBytes < trials["none"].OutputBytes+4000 {
					t.Errorf("libb.a alone wrote %d bytes, and the empty link %d",
						trials["libb.a"].OutputBytes, trials["none"].OutputBytes)
				}
			}
			equal(t, "the folder", testenv.Snapshot(t, dir), before)
		})
	}
}

func TestAnUnknownWrapperAroundNvccIsSplitAndWhatItAddsIsNamed(t *testing.T) {
	t.Parallel()
	dir := deviceProject(t, "-arch=sm_80")
	testenv.Write(t, dir, map[string]string{"cudacc": "#!/bin/sh\nexec nvcc \"$@\" -L" + dir + " -lb\n"})
	l, err := toolchain.Capture(t.Context(), toolchain.Source{
		Dir: dir, Command: strings.Fields("./cudacc -arch=sm_80 main.o liba.a -o app"),
	})
	if err != nil {
		t.Fatal(err)
	}
	phases := surveyed(t, l)
	equal(t, "what the device link keeps", phases[link.Device].Describe().Kept, []string{"libb.a"})
	equal(t, "host members", loaded(phases[link.Host]), plainMembers)
}

func libraryNames(p *toolchain.Phase) (names []string) {
	for _, lib := range p.Describe().Libraries {
		names = append(names, lib.Name)
	}
	return names
}

func TestDeviceSubsetsLinkInEveryMode(t *testing.T) {
	t.Parallel()
	modes := []struct{ name, compile, recompile, link, mode, feature string }{
		{
			name:    "pruned by host info in zstd",
			compile: "-arch=sm_80 --compress-mode=size",
			link:    "-arch=sm_80",
			feature: survey.DeviceCode,
		},
		{
			name:    "PTX in LZ4",
			compile: "-gencode arch=compute_80,code=compute_80 --compress-mode=speed",
			link:    "-arch=sm_80",
			feature: survey.AssembledPTX,
		},
		{
			name:    "LTO with fast math",
			compile: "-arch=sm_80 -dlto --use_fast_math",
			link:    "-arch=sm_80 -dlto",
			mode:    "device LTO",
			feature: survey.IR,
		},
		{
			name:    "IR alone",
			compile: "-gencode arch=compute_80,code=lto_80",
			link:    "-arch=sm_80 -dlto",
			mode:    "device LTO",
			feature: survey.IR,
		},
		{
			name:      "partial LTO",
			compile:   "-arch=sm_80 -dlto",
			recompile: "nvcc -dc -arch=sm_80 b.cu && ar rcs libb.a b.o",
			link:      "-arch=sm_80 -dlto",
			mode:      "partial device LTO",
			feature:   survey.IR,
		},
	}
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			dir := deviceProject(t, m.compile)
			testenv.Sh(t, dir, m.recompile)
			device := surveyText(t, dir, "nvcc -dlink liba.a libb.a -o dlink.o "+m.link)[link.Device]
			d := device.Describe()
			equal(t, "mode", d.Mode, m.mode)
			equal(t, "notes", d.Notes, nil)
			if d.Total(d.Libraries[0], m.feature) == 0 {
				t.Errorf("liba.a has no %s", m.feature)
			}
			if m.mode == "" {
				equal(t, "live kernels of liba.a", d.Total(d.Libraries[0], survey.Kernels), 1)
			}
			linkEach(t, device)
		})
	}
}

func TestRicherDeviceCodeLinksInSubsets(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"shape.h": `#include <cassert>
			struct Shape { __device__ virtual float area() const = 0; __device__ virtual ~Shape(); };
			struct Disc : Shape { float r; __device__ float area() const override; };
			extern __managed__ int total; extern __shared__ float tile[]; extern __device__ __int128 wide;
			__device__ float4 blend(float4, double2, bool, short); __global__ void child(int*, float);`,
		"a.cu": `#include "shape.h"
			__global__ void parent(Shape** s, int* p) {
				*s = new Disc; assert(p); total += (*s)->area() + tile[0] + blend({}, {}, true, 1).x + (int)wide;
				child<<<1, 1>>>(p, 1); }`,
		"b.cu": `#include "shape.h"
			__managed__ int total; __device__ __int128 wide;
			__device__ Shape::~Shape() {} __device__ float Disc::area() const { return r * r; }
			__device__ float4 blend(float4 a, double2 b, bool, short) { a.x += b.y; return a; }
			__global__ void child(int* p, float x) { *p = x; }`,
	})
	// No stub can stand for the kernel that liba.a needs.
	for _, flags := range []string{"-G", "-dlto"} {
		testenv.Sh(t, dir, "nvcc -dc -arch=sm_80 "+flags+" a.cu b.cu && ar rcs liba.a a.o && ar rcs libb.a b.o")
		command := "nvcc -arch=sm_80 -dlink liba.a libb.a -lcudadevrt -o dlink.o " + flags
		linkEach(t, surveyText(t, dir, command)[link.Device], "liba.a")
	}
}

func TestARebuildElsewhereHasTheSameFingerprints(t *testing.T) {
	t.Parallel()
	const command = "nvcc -arch=sm_80 main.o liba.a libb.a -o app"
	first, dir := surveyText(t, deviceProject(t, "-arch=sm_80 -g"), command), deviceProject(t, "-arch=sm_80 -g")
	// The project comes ready built, so this compile is the one that happens elsewhere.
	testenv.Sh(t, dir, deviceBuild("-arch=sm_80 -g"))
	second := surveyText(t, dir, command)
	testenv.Sh(t, dir, `echo '__global__ void added(float* p) { *p = 3; }' >>b.cu
		nvcc -dc -arch=sm_80 -g b.cu
		ar rcs libb.a b.o`)
	changed := surveyText(t, dir, command)
	for name, phase := range first {
		d := phase.Describe()
		equal(t, name+" matches after a rebuild", d.Match(second[name].Describe()), phase.Problem().All())
		equal(t, name+" set-up", d.SetupChanges(second[name].Describe()), nil)
		for u, match := range d.Match(changed[name].Describe()) {
			if lib := d.Libraries[u]; !lib.DeviceLink {
				equal(t, name+" "+lib.Name+" has changed", match < 0, lib.Name == "libb.a")
			}
		}
	}
}
