package toolchain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend/nvlink"
)

func remedyNames(p *toolchain.Phase) (names []string) {
	for _, r := range p.Remedies() {
		names = append(names, r.Name())
	}
	return names
}

// linkUnder links under one remedy, which must be offered and must work, and returns the output's size.
func linkUnder(t *testing.T, p *toolchain.Phase, name string) (bytes int64) {
	t.Helper()
	i := slices.Index(remedyNames(p), name)
	if i < 0 {
		t.Fatalf("there is no remedy %q among %q", name, remedyNames(p))
	}
	variants := []toolchain.Variant{{p.Remedies()[i]}}
	err := p.Compare(t.Context(), variants, func(_ int, m bisect.Measurement, _ []string) error {
		if bytes = m.OutputBytes; m.Failure != "" {
			return fmt.Errorf("%s: %s", name, m.Output)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return bytes
}

func TestOtherLinkersAreTriedUnderACrossCompiler(t *testing.T) {
	t.Parallel()
	const compiler = "aarch64-linux-gnu-gcc"
	testenv.Need(t, compiler, "ld.lld", "ld.mold")
	dir := hostProject(t)
	testenv.Sh(t, dir, compiler+" -c *.c && rm *.a && ar rcs liba.a a.o && ar rcs libb.a b.o")
	host := surveyText(t, dir, compiler+" main.o liba.a libb.a -o app")["host"]
	for _, linker := range []string{"lld", "mold", "gold"} {
		linkUnder(t, host, linker)
	}
}

func TestOnlyThinLTOIsOfferedACache(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang", "ld.lld")
	const name = "warm ThinLTO cache"
	for _, flags := range []string{"-flto=thin -fuse-ld=lld", "-flto=thin -g -O2 -fuse-ld=bfd", "-flto -fuse-ld=lld"} {
		command := "clang " + flags + " main.o -Wl,--whole-archive libbig.a -Wl,--no-whole-archive -o app"
		host := surveyText(t, ltoProject(t, "clang -w "+flags), command)["host"]
		if !strings.Contains(flags, "thin") {
			equal(t, "a cache for full LTO", slices.Contains(remedyNames(host), name), false)
			continue
		}
		linkUnder(t, host, name)
	}
	// The tests' folders lie side by side, the trials' scratch folders among them.
	cached, _ := filepath.Glob(filepath.Dir(t.TempDir()) + "/*/*/thinlto-cache/llvmcache-*")
	equal(t, "modules in the caches", len(cached), 2)
}

func TestOnlyGCCsSerialLTOIsOfferedJobs(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang", "ld.lld")
	const name = "-flto=auto"
	for driver, isOffered := range map[string]bool{
		"gcc -flto": true, "gcc -flto=2": false, "gcc": false, "clang -flto -fuse-ld=lld": false,
	} {
		command := driver + " main.o -Wl,--whole-archive libbig.a -Wl,--no-whole-archive -o app"
		host := surveyText(t, ltoProject(t, driver+" -w"), command)["host"]
		equal(t, driver, slices.Contains(remedyNames(host), name), isOffered)
		if isOffered {
			linkUnder(t, host, name)
		}
	}
}

func TestFatbinCompressionShrinksTheDeviceLinksOutput(t *testing.T) {
	t.Parallel()
	dir := deviceProject(t, "-arch=sm_80")
	const table = `__device__ int table[200000] = {1};
		__global__ void k(int* p) { *p = table[*p]; } void go() { k<<<1, 1>>>(0); }`
	err := os.WriteFile(dir+"/table.cu", []byte(table), 0o644)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Sh(t, dir, "nvcc -arch=sm_80 -dc table.cu")
	device := surveyText(t, dir, "nvcc -arch=sm_80 -dlink table.o liba.a libb.a -o dlink.o")["device"]
	for _, name := range []string{"fatbin compression", "fatbin compression by zstd"} {
		if bytes := linkUnder(t, device, name); bytes > device.Observation.OutputBytes/4 {
			t.Errorf("%s gives %d bytes for %d", name, bytes, device.Observation.OutputBytes)
		}
	}
	equal(t, "optimisation levels where nothing is compiled", slices.Contains(remedyNames(device), "ptxas -O0"), false)
}

func TestOptimisationLevelsReachTheCodeThatIsCompiledInTheLink(t *testing.T) {
	t.Parallel()
	for flags, levels := range map[string][]string{
		"-arch=compute_80":  {"ptxas -O0"},
		"-arch=sm_80 -dlto": {"ptxas -O0", "nvlink -Ofc=max"},
	} {
		command := "nvcc " + strings.Replace(flags, "compute", "sm", 1) + " -dlink liba.a libb.a -o dlink.o"
		device := surveyText(t, deviceProject(t, flags), command)["device"]
		for _, name := range levels {
			if bytes := linkUnder(t, device, name); bytes == device.Observation.OutputBytes {
				t.Errorf("%s with %s gives the same %d bytes", name, flags, bytes)
			}
		}
	}
}

func TestAnOptionForTheHostLinkerIsNotTakenForNvccs(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]bool{
		"--threads=4":          true,
		"-Xnvlink -w":          true,
		"-Xlinker --threads=4": false,
		"-Wl,--threads=4":      false,
	} {
		equal(t, flags+" is for the device link", nvlink.Backend{}.Claims(flags), want)
	}
}
