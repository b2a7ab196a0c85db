package main

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

// Each megabyte here is counted only if one of the linker's rules is followed.
const imageSources = `
	cat >common.h <<-'END'
		template <int N> struct Table { static const int values[1 << 18]; };
		template <int N> const int Table<N>::values[1 << 18] = {N};
	END
	text=$(head -c 1000000 /dev/zero | tr '\0' x)
	for n in a b; do
		echo "#include \"common.h\"
			const char *text_$n() { return \"$text\"; }
			char idle_$n[1 << 20] = {1};
			extern char tentative[];
			void *pointers_$n[1 << 15] = {$(yes '(void*)text_'$n, | head -n 32768 | tr -d '\n')};
			extern \"C\" long $n(int i) {
				return Table<1>::values[i] + text_$n()[i] + tentative[i] + (long)pointers_$n[i]; }" >$n.cc
		g++ -O1 -g -fPIC -ffunction-sections -fdata-sections -c $n.cc
	done
	echo 'char tentative[1 << 20];' | gcc -fcommon -fPIC -c -xc - -o small.o
	echo 'char tentative[3 << 20]; __thread char own[1 << 20];' | gcc -fcommon -fPIC -c -xc - -o large.o
	echo 'char unused[1 << 22] = {1};' | gcc -c -xc - -o unused.o
	ar rcs liba.a a.o unused.o; ar rcs libb.a b.o
	echo 'long a(int), b(int); int main(int n) { return a(n) + b(n); }' | gcc -fPIC -c -xc - -o main.o`

func TestSizeAgreesWithTheRealOutput(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "g++", "ld.lld")
	dir := t.TempDir()
	testenv.Sh(t, dir, imageSources)
	for _, flags := range []string{
		"",
		"-no-pie",
		"-Wl,--gc-sections",
		"-shared -Wl,--gc-sections",
		"-static",
		"-fuse-ld=lld -Wl,--gc-sections",
	} {
		command := "g++ main.o small.o large.o liba.a libb.a -o app " + flags
		testenv.Sh(t, dir, command)
		s := ask[result.Size](t, dir, append([]string{"size", "--"}, strings.Fields(command)...)...)
		if off := math.Abs(float64(s.ImageBytes)/float64(s.BuiltImageBytes) - 1); !(off < 0.02) || len(s.Warnings) > 0 {
			t.Errorf("with %q the image is counted as %d, and is %d; warnings: %q",
				flags, s.ImageBytes, s.BuiltImageBytes, s.Warnings)
		}
		large := s.Library("large.o")
		if large.Kinds.Zeroed != 3<<20 || s.Library("small.o").Kinds.Zeroed != 0 || s.Kinds.Debug == 0 {
			t.Errorf("with %q the larger COMMON symbol gives %+v, of %+v", flags, large.Kinds, s.Kinds)
		}
	}
	testenv.Sh(t, dir, "echo g++ main.o small.o liba.a libb.a -o app >base.txt")
	head := strings.Fields("size --base=base.txt -- g++ main.o small.o large.o liba.a libb.a")
	diff := ask[result.Size](t, dir, head...).Difference
	isMoved := diff.Libraries[0].Name == "large.o" && diff.Libraries[1].AddedBytes == -1<<20
	if diff.Image.AddedBytes != 2<<20 || !isMoved || diff.Kinds[0].Name != ".bss" {
		t.Errorf("the difference is %+v", diff)
	}
}

func TestSizeDividesDeviceCodeAsCuobjdumpDoes(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc", "cuobjdump")
	dir := t.TempDir()
	testenv.Sh(t, dir, `cat >k.cu <<-'END'
			template <int N> __global__ void common(float *p) {
				for (int i = 0; i < 60; i++) p[0] = p[0] * p[i + N] + N; }
			static __global__ void own(float *p) { for (int i = 0; i < LENGTH; i++) p[i] = p[2 * i] + 1; }
			extern "C" void NAME() { common<1><<<1, 1>>>(0), common<2><<<1, 1>>>(0), own<<<1, 1>>>(0); }
		END
		archs="-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]"
		nvcc $archs -c k.cu -DNAME=a -DLENGTH=10 -o a.o
		nvcc $archs -c k.cu -DNAME=b -DLENGTH=40 -o b.o -Xfatbin -compress-all
		nvcc $archs -dc k.cu -DNAME=c -DLENGTH=20 -o c.o
		ar rcs libfirst.a a.o; ar rcs libagain.a b.o; ar rcs librdc.a c.o
		# However much data there is beside it, the linked device code must count.
		echo 'char data[64 << 20] = {1}; void a(), b(), c(); int main() { a(), b(), c(); }' | gcc -c -xc - -o main.o
		echo nvcc $archs main.o libfirst.a libagain.a librdc.a -o app >link.txt; sh link.txt
		mkdir parts; cd parts; cuobjdump -all -xelf all ../app; cuobjdump -all -xptx all ../app`)
	dumped := map[string]int64{}
	parts, _ := filepath.Glob(dir + "/parts/*")
	for _, path := range parts {
		m := regexp.MustCompile(`sm_(\d+)\.(cubin|ptx)$`).FindStringSubmatch(path)
		dumped[map[string]string{"cubin": "sm_", "ptx": "compute_"}[m[2]]+m[1]] += int64(len(read(t, path)))
	}
	s := ask[result.Size](t, dir, "size", "link.txt")
	for _, a := range s.Architectures {
		off := math.Abs(float64(a.UnpackedBytes)/float64(dumped[a.Name]) - 1)
		if !(off < 0.01) || a.PackedBytes == 0 || a.RelocatableBytes == 0 {
			t.Errorf("cuobjdump has %d bytes, and we have %+v", dumped[a.Name], a)
		}
	}
	if len(s.Architectures) != len(dumped) {
		t.Errorf("the architectures are %+v, want %v", s.Architectures, slices.Collect(maps.Keys(dumped)))
	}
	// Static kernels of one name and other code are no copies, and nor is what a device link starts from.
	if len(s.Duplicates) != 1 || s.Duplicates[0].Template != "common" || s.Duplicates[0].Count != 2 ||
		s.Library("libagain.a").DuplicateBytes == 0 || s.Library("librdc.a").DuplicateBytes != 0 {
		t.Errorf("the copies are %+v", s.Duplicates)
	}
}

// The project's .bss takes it near the limit, so that a few megabytes of device code decide.
const overflowingProject = `
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.24)
		project(large C CUDA)
		add_library(kernels kernels.cu)
		target_compile_options(kernels PRIVATE --no-compress)
		add_library(buffers buffers.c)
		add_library(victim victim.c)
		add_executable(app main.c)
		target_link_libraries(app kernels buffers victim)
	END
	echo '__device__ int table[3 << 19] = {1}; __global__ void look(int *p) { *p = table[*p]; }
		extern "C" void launch() { look<<<1, 1>>>(0); }' >kernels.cu
	echo 'char buffer[(2048 - 28) << 20]; char *buffers(void) { return buffer; }' >buffers.c
	echo 'int count; int victim(void) { return ++count; }' >victim.c
	echo 'void launch(void); char *buffers(void); int victim(void);
		int main(int n) { if (n > 1) launch(); return *buffers() + victim() - 1; }' >main.c
	cmake -G Ninja -S . -B build '-DCMAKE_CUDA_ARCHITECTURES=75-real;80-real;86-real;90-real'
	! ninja -C build`

func TestEachFixForAnOverflowLinks(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc", "nvprune", "cmake", "ninja", "ld.lld")
	if runtime.GOARCH != "amd64" {
		t.Skip("other machines reach further")
	}
	dir := t.TempDir()
	testenv.Sh(t, dir, overflowingProject)
	s := ask[result.Size](t, dir, "size", "build")
	var kinds []string
	for _, fix := range s.Fixes {
		kinds = append(kinds, fmt.Sprint(fix.Kind, " ", fix.Fits))
	}
	want := "move-device-code true, compress true, drop-architectures true, move-variables true, split true"
	if strings.Join(kinds, ", ") != want || !slices.Equal(s.Causes, []string{"libbuffers.a", "libkernels.a"}) {
		t.Fatalf("the causes are %q, and the fixes %q", s.Causes, kinds)
	}
	if drop := s.Fixes[2]; drop.Name != "drop one architecture: sm_75, sm_80, sm_86 or sm_90" {
		t.Errorf("the fix is %+v", drop)
	}

	r := measured(t, dir, "build", "--budget=3x")
	f := r.Phases[0].Failure
	isLarge := *r.Phases[0].Library("libbuffers.a").ImageBytes >= 2020<<20
	if f == nil || !slices.Equal(f.Libraries, s.Causes) || len(f.Victims) == 0 || !isLarge {
		t.Errorf("the run finds %+v", f)
	}

	outcomes := map[string]string{}
	findings := ask[whatif.Findings](t, dir, "whatif", "build", "--verify={}", "--try=-Wl,-O1", "--without=buffers")
	for _, remedy := range findings.Remedies {
		outcomes[remedy.Name] = remedy.Verdict + " " + remedy.Verify
	}
	for _, name := range []string{"put the device code last", "drop sm_75", "drop sm_90"} {
		if outcomes[name] != "links passed" {
			t.Errorf("%s: %q", name, outcomes[name])
		}
	}
	if outcomes["-Wl,-O1"] != whatif.Fails+" " || !strings.HasPrefix(outcomes["without libbuffers.a"], whatif.Links) {
		t.Errorf("the outcomes are %q", outcomes)
	}

	// lld has the device code on one side of the code, and .bss on the other.
	testenv.Sh(t, dir, "cmake -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld build; ninja -C build")
	if lld := ask[result.Size](t, dir, "size", "build"); lld.RoomBytes < 0 || lld.ImageBytes < lld.LimitBytes {
		t.Errorf("under lld, which links it, an image of %d bytes leaves %d", lld.ImageBytes, lld.RoomBytes)
	}

	lists := string(read(t, dir, "CMakeLists.txt"))
	testenv.Write(t, dir, map[string]string{"CMakeLists.txt": lists + s.Fixes[0].CMake})
	testenv.Sh(t, dir, "rm build/app; cmake -DCMAKE_EXE_LINKER_FLAGS= build; ninja -C build; build/app")
	if moved := ask[result.Size](t, dir, "size", "build"); moved.RoomBytes < 0 || len(moved.Warnings) > 0 {
		t.Errorf("with the script, %d bytes are left; warnings: %q", moved.RoomBytes, moved.Warnings)
	}

	testenv.Write(t, dir, map[string]string{"CMakeLists.txt": lists})
	testenv.Sh(t, dir, "cmake '-DCMAKE_CUDA_ARCHITECTURES=80-real;86-real;90-real' build; ninja -C build; build/app")
}
