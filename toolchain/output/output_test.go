package output_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/output"
)

// A trap makes the files "before" and "after".
type trap struct {
	script       string
	isRecompiled bool
	severity     output.Severity
	saying       string
}

func expectCaught(t *testing.T, sources map[string]string, prepare string, traps map[string]trap) {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, sources)
	testenv.Sh(t, dir, prepare)
	for name, c := range traps {
		testenv.Sh(t, dir, c.script)
		before, err := output.Read(filepath.Join(dir, "before"))
		if err != nil {
			t.Fatal(err)
		}
		after, err := output.Read(filepath.Join(dir, "after"))
		if err != nil {
			t.Fatal(err)
		}
		worst := output.Worst(output.Compare(before, after, c.isRecompiled))
		if worst.Severity != c.severity || !strings.Contains(worst.Detail, c.saying) {
			t.Errorf("%s: the worst check is %+v", name, worst)
		}
	}
}

func TestAChangedHostLinkIsCaught(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "g++", "ld.gold", "ld.lld", "ld.mold")
	sources := map[string]string{
		"main.cc":    "#include <iostream>\nextern \"C\" int pick();\nint main() { std::cout << pick(); }",
		"first.c":    "__attribute__((constructor)) void first(void) {}",
		"second.c":   "__attribute__((constructor)) void second(void) {}",
		"imported.c": `void tzset(void); __attribute__((section(".init_array"))) void (*start)(void) = tzset;`,
		"entry.c":    `__attribute__((section("plugins"))) int entry = 1;`,
		"one.c":      "int pick(void) { return 1; }",
		"two.c":      "int pick(void) { volatile int x = 2; return x; }",
	}
	const prepare = "gcc -fPIC -c *.c *.cc; ar rcs libplugin.a second.o; gcc -flto -fPIC -c one.c -o lto.o"
	const plain = "g++ main.o first.o second.o one.o -rdynamic"
	both := func(before, after string) string { return before + " -o before; " + after + " -o after" }
	expectCaught(t, sources, prepare, map[string]trap{
		"gold": {script: both(plain, plain+" -fuse-ld=gold")},
		"lld":  {script: both(plain, plain+" -fuse-ld=lld")},
		"mold": {script: both(plain, plain+" -fuse-ld=mold")},
		"another definition, which mold makes local": {
			script:   both("g++ main.o one.o", "g++ main.o two.o -fuse-ld=mold"),
			severity: output.Altered, saying: "another definition of pick",
		},
		"no symbol table": {script: both(plain, plain+" -s"), severity: output.Altered, saying: "its symbol table"},
		"GCC's LTO under lld": {
			script: both("gcc -flto -shared lto.o", "gcc -flto -shared lto.o -fuse-ld=lld"), isRecompiled: true,
			severity: output.Broken, saying: "pick",
		},
		"a library reached only by its constructor": {
			script: both("g++ main.o one.o -Wl,--whole-archive libplugin.a -Wl,--no-whole-archive",
				"g++ main.o one.o libplugin.a"),
			severity: output.Broken, saying: "1 of its 2 constructors",
		},
		"a constructor that is imported": {script: both(plain+" imported.o", plain+" imported.o -fuse-ld=lld")},
		"an object leaves LTO": {
			script: "gcc -flto -c first.c -o first.lto; gcc -flto -c second.c -o second.lto; " +
				both("g++ -flto main.o first.lto second.lto one.o", "g++ -flto main.o first.o second.lto one.o"),
			isRecompiled: true,
		},
		"constructors in GCC's IR under lld": {
			script: "gcc -flto -c first.c -o first.lto; " +
				both("g++ -flto main.o first.lto one.o", "g++ -flto main.o first.lto one.o -fuse-ld=lld"),
			isRecompiled: true, severity: output.Broken, saying: "1 of its 2 constructors",
		},
		"a member reached only through a section": {
			script:   both("g++ main.o one.o entry.o", "g++ main.o one.o"),
			severity: output.Broken, saying: "section plugins",
		},
		"another order": {
			script:   both(plain, "g++ main.o second.o first.o one.o -rdynamic"),
			severity: output.Altered, saying: "second in place of first",
		},
		"another definition": {
			script: both(
				"g++ main.o one.o",
				"g++ main.o two.o",
			), severity: output.Altered, saying: "definition of pick",
		},
	})
}

func TestAStrippedOutputDoesNotPassForTheOrderOfItsConstructors(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Sh(t, dir, `for n in one two; do
			echo "__attribute__((constructor)) void $n(void) {}" | gcc -fPIC -c -xc - -o $n.o
		done
		gcc -s -shared one.o two.o -o both; gcc -s -shared one.o -o single`)
	for name, want := range map[string]output.Severity{"both": output.Altered, "single": output.Same} {
		facts, err := output.Read(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		checks := output.Compare(facts, facts, false)
		if output.WorstOfLinker(checks).Severity != want || output.Worst(checks).Severity != output.Same {
			t.Errorf("%s: the checks are %+v", name, checks)
		}
	}
}

func TestDeviceCodeThatCannotBeReadIsComparedByItsSize(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Sh(t, dir, `for bytes in 4000 2000; do
			printf '.section .nv_fatbin,"a"\n.fill %d,1,7\n' $bytes | as --noexecstack -o code.o
			gcc -shared code.o -o with$bytes
		done`)
	all, half := output.ReadHost(filepath.Join(dir, "with4000")), output.ReadHost(filepath.Join(dir, "with2000"))
	for after, want := range map[*output.Facts]output.Severity{all: output.Same, half: output.Broken} {
		if worst := output.Worst(output.Compare(all, after, false)); worst.Severity != want {
			t.Errorf("the worst check is %+v", worst)
		}
	}
}

func TestAChangedKernelIsCaught(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	sources := map[string]string{"k.cu": `
		static __global__ void hidden(int *p) { *p = 1; }
		namespace { __global__ void nameless(int *p) { *p = 2; } }
		template <class F> __global__ void each(F f) { f(); }
		namespace v2 { namespace { void inner() { each<<<1, 1>>>([] __device__ () {}); } } }
		#ifndef FEWER
		__global__ void sum(float *p) { float all[8]; for (int i = 0; i < 8; i++) all[i] = p[i]; *p = all[1] * all[7]; }
		void launch() { sum<<<1, 1>>>(0); }
		#endif
		int main() { hidden<<<1, 1>>>(0); nameless<<<1, 1>>>(0); v2::inner(); }`}
	after := func(flags string) string { return "nvcc --extended-lambda k.cu -o after " + flags }
	expectCaught(t, sources, "nvcc --extended-lambda -rdc=true -arch=sm_80 k.cu -o before", map[string]trap{
		"no -rdc":   {script: after("-arch=sm_80"), isRecompiled: true},
		"PTX alone": {after("-arch=compute_80"), true, output.Altered, "code for sm_80"},
		"one fewer": {after("-arch=sm_80 -DFEWER"), true, output.Broken, "1 of its 4 kernels: sum"},
		"-G":        {after("-arch=sm_80 -G"), true, output.Slower, "sum"},
	})
}

// nvcc names the constructor of a file that defines no strong symbol after its own process.
func TestACompileOfTheSameFileIsNoChange(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	sources := map[string]string{"k.cu": "#include <cstdio>\nstatic int said = puts(\"\");", "main.c": "int main() {}"}
	const build = "nvcc main.c k.cu -o "
	expectCaught(t, sources, build+"before; nm before | grep -q _GLOBAL__sub_I_tmpxft_", map[string]trap{
		"again": {script: build + "after", isRecompiled: true},
	})
	// Or after a variable of an anonymous namespace, whose name holds that of the module.
	sources["k.cu"] = "#include <cstdio>\nnamespace { int said = puts(\"\"); }"
	expectCaught(t, sources, build+"before -rdc=true; nm before | grep -q 'sub_I_.*_GLOBAL__N_'", map[string]trap{
		"no -rdc": {script: build + "after", isRecompiled: true},
	})
}
