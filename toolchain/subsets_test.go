package toolchain_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// export writes the trial of one library alone, or of "none".
func export(t *testing.T, p *toolchain.Phase, name, dir string) {
	t.Helper()
	r := bisect.Request{Purpose: "alone"}
	if name != "none" {
		r.Units = []int{slices.Index(libraryNames(p), name)}
	}
	if _, err := p.Export(r, dir); err != nil {
		t.Fatal(err)
	}
}

const assertingScript = `SECTIONS { .plugins : { first = .; KEEP(*(plugins)) last = .; } } INSERT AFTER .data;
ASSERT(last > first, "no plugins (none at all)")`

func TestChecksOnTheWholeProgramLetSubsetsLink(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	forms := []struct{ name, setUp, command, linkers string }{
		{"ASSERT", "", "gcc -T asserts.ld", "bfd lld"},
		{"ASSERT in an included script", "echo 'INCLUDE asserts.ld' >outer.ld", "gcc -Wl,--script=outer.ld", "bfd lld"},
		{"ASSERT in a wrapper's script", wrapper(`"$@" -T asserts.ld`), "wrap/gcc", "bfd lld"},
		{"a symbol in a wrapper's flags", wrapper(`"$@" -Wl,--require-defined=b`), "wrap/gcc", "bfd mold"},
		{
			"--no-undefined-version",
			"echo '{ global: a; b; local: *; };' >v.map",
			"gcc -shared -Wl,--no-undefined-version,--version-script=v.map,--fatal-warnings",
			"bfd gold lld mold",
		},
		{"--require-defined", "", "gcc -Wl,--require-defined=b,--require-defined,a", "bfd mold"},
		{
			"a symbol's version",
			`echo '__asm__(".symver copy,memcpy@GLIBC_2.2.5");
				void copy(); void old(void) { copy(); }' | gcc -fPIC -c -xc - -o old.o`,
			"gcc -shared -z defs old.o",
			"bfd lld",
		},
	}
	for _, f := range forms {
		for linker := range strings.FieldsSeq(f.linkers) {
			t.Run(linker+"/"+f.name, func(t *testing.T) {
				t.Parallel()
				testenv.Need(t, "gcc", "ld."+linker)
				dir := hostProject(t)
				testenv.Write(t, dir, map[string]string{"asserts.ld": assertingScript})
				const edit = "sed -i 's/__stop_plugins - __start_plugins/0/' a.c; gcc -c -fPIC a.c; ar rcs liba.a a.o\n"
				testenv.Sh(t, dir, edit+f.setUp)
				command := f.command + " main.o liba.a libb.a -o app -fuse-ld=" + linker
				trials := linkEach(t, surveyText(t, dir, command)[link.Host])
				if with, empty := trials["libb.a"].OutputBytes, trials["none"].OutputBytes; with < empty+190_000 {
					t.Errorf("libb.a alone wrote %d bytes, and the empty link %d", with, empty)
				}
			})
		}
	}
}

func TestSubsetsLinkUnderGCCsLTO(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for _, linker := range []string{"bfd", "gold", "mold"} {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, "gcc", "ld."+linker)
			dir := t.TempDir()
			// Nothing reads "unread", so a whole program is optimised to have no such variable. The
			// symbol tables of the IR list neither sin nor memcpy.
			testenv.Write(t, dir, map[string]string{
				"main.c": "int use(int, char**); int main(int n, char** v) { return use(n, v); }",
				"base.c": "__thread int depth, unread; int plain = 1;",
				"use.c": `extern __thread int depth, unread; extern int plain;
					int use(int n, char** v) {
						unread = n; __builtin_memcpy(v[0], v[1], n);
						return (depth += n) + plain++ + __builtin_sin(n); }`,
			})
			testenv.Sh(t, dir, "gcc -O2 -flto -c *.c && gcc-ar rcs libbase.a base.o && gcc-ar rcs libuse.a use.o")
			command := "gcc -O2 -flto main.o libuse.a libbase.a -lm -o app -fuse-ld=" + linker
			linkEach(t, surveyText(t, dir, command)[link.Host])
		})
	}
}

func TestStubsKeepTheOutputsProtections(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	if runtime.GOARCH != "amd64" {
		t.Skip("the flags are x86's")
	}
	dir := hostProject(t)
	testenv.Sh(t, dir, "gcc -c -fPIC -fcf-protection=full *.c && ar rcs liba.a a.o && ar rcs libb.a b.o")
	const command = "gcc -shared -nostartfiles -z cet-report=error main.o liba.a libb.a -o libapp.so"
	host := surveyText(t, dir, command)[link.Host]
	equal(t, "repairs of every trial", host.Observation.Opened.Repairs, nil)
	linkEach(t, host)
	trial := t.TempDir()
	export(t, host, "liba.a", trial)
	testenv.Sh(t, trial, "sh link.sh && readelf -n out/libapp.so | grep 'IBT, SHSTK'")
}

func TestARepairIsOneTrialsAlone(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	dir := hostProject(t)
	// Only a link with main.o needs b, and no member shows it.
	testenv.Sh(t, dir, wrapper(`"$@" $(case "$*" in *main.o*) echo -Wl,--require-defined=b ;; esac)`))
	host := surveyText(t, dir, "wrap/gcc main.o liba.a libb.a -o app")[link.Host]
	var trials []bisect.Trial
	for _, units := range [][]int{{}, {0}, {}} {
		batch := []bisect.Request{{Purpose: "alone", Units: units, Batch: 1}}
		err := host.Link(t.Context(), batch, func(trial bisect.Trial) error {
			trials = append(trials, trial)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(trials) != 4 {
		t.Fatalf("the links were %+v", trials)
	}
	before, failed, repaired, after := trials[0], trials[1], trials[2], trials[3]
	equal(t, "the repairs", [][]string{failed.Repairs, repaired.Repairs, after.Repairs}, [][]string{
		nil,
		{"stub b"},
		nil,
	})
	equal(t, "which were timed", []bool{failed.Timed(), repaired.Timed()}, []bool{false, true})
	equal(t, "the empty link's output", after.OutputBytes, before.OutputBytes)
	for script, trial := range map[string]bisect.Trial{
		"! sh link.sh":                          failed,
		"sh link.sh && nm out/app | grep 'W b'": repaired,
	} {
		folder := t.TempDir()
		if _, err := host.Export(trial.Request, folder); err != nil {
			t.Fatal(err)
		}
		testenv.Sh(t, folder, script)
	}
}

func TestDeviceSubsetsDoTheRealLinksWork(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	// Under LTO, nvlink drops the table only if every input has device code.
	kernel := `struct S { int v[64]; }; DECLARE __shared__ S state; DECLARE __managed__ int total;
		static __device__ unsigned table[20000] = {1, 2, 3};
		__global__ void NAME(int* p) { state.v[*p] = total; __syncthreads(); *p = state.v[1]; }
		void RUN() { NAME<<<1, 1>>>(0); }`
	testenv.Write(t, dir, map[string]string{
		"a.cu":   strings.NewReplacer("DECLARE", "", "NAME", "a", "RUN", "runA").Replace(kernel),
		"main.c": "int main(void) { return 0; }",
		"b.cu":   strings.NewReplacer("DECLARE", "extern", "NAME", "b", "RUN", "runB").Replace(kernel),
	})
	testenv.Sh(t, dir, `gcc -c main.c
		nvcc -w -dc -gencode 'arch=compute_80,code=[sm_80,lto_80]' a.cu b.cu
		ar rcs liba.a a.o
		ar rcs libb.a b.o
		mkdir far
		cp lib?.a far`)
	testenv.Sh(t, dir, "mkdir ir && nvcc -w -dc -gencode arch=compute_80,code=lto_80 a.cu b.cu -odir ir")
	for name, inputs := range map[string]string{
		"the device runtime by its path": "nvcc a.o b.o $CUDA_LIB/libcudadevrt.a",
		"device code only by -l":         "nvcc main.o -Lfar -la -lb",
		"device code on LIBRARY_PATH":    "LIBRARY_PATH=$PWD/far nvcc main.o -la -lb",
		"IR alone":                       "nvcc -dlto main.o ir/a.o ir/b.o",
		"a host-only archive under LTO":  "nvcc -dlto liba.a libb.a -lcudart_static",
	} {
		t.Run(name, func(t *testing.T) {
			device := surveyText(t, dir, cudaLib(t)+inputs+" -arch=sm_80 -dlink -o d.o")[link.Device]
			equal(t, "members", loaded(device), "a.o b.o")
			trials := linkEach(t, device)
			if alone := trials[libraryNames(device)[1]].OutputBytes; alone < trials["none"].OutputBytes+70_000 {
				t.Errorf("b alone wrote %d bytes, without its table", alone)
			}
		})
	}
}
