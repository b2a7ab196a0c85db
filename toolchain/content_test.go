package toolchain_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The constant N changes no symbol, and next to no size.
var contentSources = map[string]string{
	"check.h": "#include <assert.h>\nstatic inline int twice(int x) { assert(x >= 0); return 2 * x; }",
	"host.cc": `#include "check.h"
		namespace { struct Cell { volatile int value; } cell[4096]; }
		const char *built = __DATE__ " " __TIME__;
		int main() {
		  int sum = 0;
		  for (int i = 0; i < N; i++) sum += twice(cell[i * 7].value);
		  return sum;
		}`,
	"device.cu": `#include <assert.h>
		namespace { __device__ int helper(int x) { assert(x >= 0); return 3 * x; } }
		static __global__ void hidden(int *p) { *p = helper(*p); }
		__global__ void fill(int *p) { p[threadIdx.x] += N; }
		int main() { fill<<<1, 1>>>(0); hidden<<<1, 1>>>(0); }`,
}

func TestContentKnowsAConstantAndNotTheFolderOrTheTime(t *testing.T) {
	t.Parallel()
	const nvcc = "nvcc -dc -g -lineinfo $PWD/device.cu "
	const anyLength, sameLength = "a-longer-name", "head"
	for name, c := range map[string]struct{ tool, compile, link, elsewhere string }{
		"machine code": {"g++", "g++ -c -g $PWD/host.cc", "g++ a.o", anyLength},
		"optimised":    {"g++", "g++ -c -O2 -g -gz -gsplit-dwarf $PWD/host.cc", "g++ a.o", anyLength},
		// GCC's IR refers to its strings by their offsets.
		"GCC's IR": {"g++", "g++ -c -O2 -g -flto $PWD/host.cc", "g++ -flto a.o", sameLength},
		"LLVM's IR": {
			"ld.lld", "clang++ -c -O2 -g -flto=thin $PWD/host.cc", "clang++ -flto -fuse-ld=lld a.o", anyLength,
		},
		"cubin":     {"nvcc", nvcc + "-arch=sm_80", "nvcc -arch=sm_80 a.o", anyLength},
		"IR by PTX": {"nvcc", nvcc + "-arch=sm_80 -dlto", "nvcc -arch=sm_80 -dlto -dlink a.o", anyLength},
		"IR alone":  {"nvcc", nvcc + "-arch=lto_80", "nvcc -arch=sm_80 -dlto -dlink a.o", anyLength},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, c.tool, strings.Fields(c.compile)[0])
			top := t.TempDir()
			describe := func(folder, settings string) map[string]*survey.Description {
				dir := filepath.Join(top, folder)
				if err := os.MkdirAll(dir, 0o755); err != nil {
					t.Fatal(err)
				}
				testenv.Write(t, dir, contentSources)
				testenv.Sh(t, dir, settings+"; "+c.compile+" -DN=$n -o a.o")
				descriptions := map[string]*survey.Description{}
				for name, phase := range surveyText(t, dir, c.link+" -o app") {
					descriptions[name] = phase.Describe()
				}
				return descriptions
			}
			base := describe("base", "n=24")
			rebuilt := describe(c.elsewhere, "n=24; export SOURCE_DATE_EPOCH=1000000000")
			changed := describe("base", "n=25")
			var differing int
			for phase, d := range base {
				for u, match := range d.Match(rebuilt[phase]) {
					if match < 0 {
						t.Errorf("in the %s link, %s differs after a rebuild", phase, d.Libraries[u].Name)
					}
				}
				for _, match := range d.Match(changed[phase]) {
					if match < 0 {
						differing++
					}
				}
			}
			equal(t, "the libraries that the constant changes", differing, 1)
		})
	}
}
