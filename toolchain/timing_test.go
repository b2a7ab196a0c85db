package toolchain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// whose maps each traced function to the names of the libraries that have a part in it.
func whose(d *survey.Description) map[string][]string {
	holders := map[string][]string{}
	for _, f := range d.Traced {
		if f.Library >= 0 && !slices.Contains(holders[f.Symbol], d.Libraries[f.Library].Name) {
			holders[f.Symbol] = append(holders[f.Symbol], d.Libraries[f.Library].Name)
			slices.Sort(holders[f.Symbol])
		}
	}
	return holders
}

// expectPasses checks that a timing has some passes, and that all of them fit into the link.
func expectPasses(t *testing.T, timing *survey.Timing, names ...string) {
	t.Helper()
	if timing == nil {
		t.Fatal("the linker told nothing")
	}
	var all []string
	var sum float64
	for _, pass := range timing.Passes {
		all, sum = append(all, pass.Name), sum+pass.Seconds
	}
	isMissing := func(name string) bool { return !slices.Contains(all, name) }
	if slices.ContainsFunc(names, isMissing) || sum > 1.001*timing.Seconds {
		t.Errorf("the passes of a link of %g s are %v; want %q among them", timing.Seconds, timing.Passes, names)
	}
}

func TestTheDeviceSurveyTimesEachKernel(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	const common = "template <class T> __global__ void both(T* p) { *p = sin(*p); }\n"
	for name, c := range map[string]struct{ code, link, pass string }{
		"LTO":          {"lto_80", "-dlto", "optimiser for sm_80"},
		"PTX":          {"compute_80", "", "ptxas for sm_80"},
		"machine code": {"sm_80", "", "compiling link.stub"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			testenv.Write(t, dir, map[string]string{
				"a.cu": common + `extern "C" __global__ void own(float* p) { *p = 1; }
					void a() { both<<<1, 1>>>((float*)0); own<<<1, 1>>>(0); }`,
				"b.cu": common + "void b() { both<<<1, 1>>>((float*)0); }",
			})
			testenv.Sh(t, dir, "nvcc -dc -gencode arch=compute_80,code="+c.code+" a.cu b.cu && ar rcs liba.a a.o")
			device := surveyText(t, dir, "nvcc -arch=sm_80 -dlink "+c.link+" b.o -L. -la -o linked.o")[link.Device]
			o, d := device.Observation, device.Describe()
			expectPasses(t, o.Timing, c.pass, "nvlink for sm_80", "fatbinary")
			if o.ArchSeconds["sm_80"] > o.Seconds {
				t.Errorf("one architecture took %g s of %g s", o.ArchSeconds["sm_80"], o.Seconds)
			}
			want := map[string][]string{"own": {"liba.a"}, "_Z4bothIfEvPT_": {"b.o", "liba.a"}}
			if c.code == "sm_80" {
				want = map[string][]string{}
			}
			equal(t, "the functions' holders", whose(d), want)
			for _, module := range o.Timing.Modules {
				holder := map[bool]string{true: "liba.a", false: "b.o"}[strings.HasSuffix(module.Module, "a.o")]
				got := d.Total(*d.Named(holder), survey.TracedSeconds)
				if got < 0.999*module.Seconds*o.QuietSeconds()/o.Seconds {
					t.Errorf("%s has %g s of the %g s of %s", holder, got, module.Seconds, module.Module)
				}
			}
			equal(t, "the modules that were assembled", len(o.Timing.Modules), map[string]int{"PTX": 2}[name])
		})
	}
}

func TestWhatPtxasPrintsBuriesNoError(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"a.cu": "__device__ int absent(); __global__ void k(int* p) { *p = absent(); }",
	})
	testenv.Sh(t, dir, "nvcc -dc -gencode arch=compute_80,code=compute_80 a.cu")
	l, err := capture(t, dir, "nvcc -arch=sm_80 -dlink a.o -o linked.o")
	if err != nil {
		t.Fatal(err)
	}
	workbench, err := toolchain.Open(t.Context(), l, toolchain.Options{
		Scratch: t.TempDir(), Executor: toolchain.Pool{},
	})
	if err == nil {
		_, err = workbench.Survey(t.Context(), link.Device)
	}
	isBuried := err == nil || strings.Contains(err.Error(), "ptxas info")
	if isBuried || !strings.Contains(err.Error(), "Undefined reference") {
		t.Errorf("the error is %v", err)
	}
}

func TestTheHostSurveyTimesEachFunctionUnderLLD(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang", "ld.lld")
	const loop = "(int x) { int s = 0; for (int i = 0; i < x; i++) s += i % (x + 3); return s; }\n"
	for flag, holderOfStatic := range map[string][]string{"-flto=thin": {"libwork.a"}, "-flto": nil} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			testenv.Write(t, dir, map[string]string{
				"main.c": "extern int (*table[])(int); int main(int n, char** v) { return table[n](n); }",
				"work.c": "int live" + loop + "int dead" + loop + "static int hidden" + loop +
					"int (*table[])(int) = {live, hidden};",
			})
			testenv.Sh(t, dir, "clang -O2 -c "+flag+" main.c work.c")
			testenv.Sh(t, dir, "$(clang -print-prog-name=llvm-ar) rcs libwork.a work.o")
			command := "clang -O2 -fuse-ld=lld " + flag + " main.o libwork.a -o app -Wl,--time-trace"
			host := surveyText(t, dir, command)[link.Host]
			expectPasses(t, host.Observation.Timing, "LTO", "Write output file")
			holders := whose(host.Describe())
			equal(t, "the holders", [][]string{holders["live"], holders["dead"], holders["hidden"]}, [][]string{
				{"libwork.a"},
				nil,
				holderOfStatic,
			})
		})
	}
}

func TestEachHostLinkerGivesItsOwnPassesOrBorrowsLLDs(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc", "ld.lld", "ld.mold")
	dir := hostProject(t)
	for linker, ownPass := range map[string]string{
		"bfd":  "",
		"gold": "",
		"lld":  "Parse input files",
		"mold": "read_input_files",
	} {
		t.Run(linker, func(t *testing.T) {
			l, err := capture(t, dir, "gcc -fuse-ld="+linker+" main.o liba.a libb.a -o app")
			if err != nil {
				t.Fatal(err)
			}
			workbench, err := toolchain.Open(t.Context(), l, toolchain.Options{
				Scratch: t.TempDir(), Executor: toolchain.Pool{}, Passes: true,
			})
			if err != nil {
				t.Fatal(err)
			}
			o, err := workbench.Survey(t.Context(), link.Host)
			if err != nil {
				t.Fatal(err)
			}
			if ownPass != "" {
				expectPasses(t, o.Timing, ownPass)
				equal(t, "the borrowed passes", o.LLDPasses, nil)
				return
			}
			equal(t, "its own timing", o.Timing, nil)
			equal(t, "the lender", o.LLDPasses.Tool, "lld")
			expectPasses(t, o.LLDPasses.Timing, "Parse input files")
		})
	}
}
