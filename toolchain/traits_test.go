package toolchain_test

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
)

func forcedMembers(p *toolchain.Phase) (names []string) {
	for _, lib := range p.Describe().Libraries {
		for _, m := range lib.Members {
			if m.Forced && !isSystems(lib) {
				names = append(names, m.Name)
			}
		}
	}
	return names
}

func TestWholeArchiveForcesOnlyWhatNothingNeeds(t *testing.T) {
	t.Parallel()
	const command = "gcc main.o -Wl,--whole-archive liba.a libb.a -Wl,--no-whole-archive -o app"
	host := surveyText(t, hostProject(t), command)["host"]
	equal(t, "members that are forced in", forcedMembers(host), []string{"spare.o"})
	main, archive := library(t, host, "main.o"), library(t, host, "liba.a")
	equal(t, "what cannot be removed", []bool{main.Permanent, archive.Permanent}, []bool{true, false})
}

func TestDeviceDependencies(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"main.cc": "void start(), copy(); int main(int n, char**) { if (n > 5) start(), copy(); }",
		"user.cu": "__device__ int f(int); __global__ void k(int* p) { *p = f(*p); } " +
			"void start() { k<<<1, 1>>>(0); }",
		"core.cu":   "__device__ int f(int x) { return x + 1; }",
		"free.cu":   "__global__ void alone(int* p) { *p = 1; }",
		"table.cu":  "__device__ int table[4];",
		"copier.cu": "extern __device__ int table[4]; void copy() { cudaMemcpyToSymbol(table, 0, 0); }",
	})
	testenv.Sh(t, dir, `nvcc -arch=sm_80 -dc --threads 2 *.cu
		g++ -c main.cc
		for n in user core free table copier; do ar rcs lib$n.a $n.o; done`)
	phases := surveyText(t, dir, "nvcc -arch=sm_80 main.o libuser.a libcore.a libfree.a libcopier.a libtable.a -o app")
	for name, want := range map[string]string{
		"libuser.a":  "| libcore.a",
		"libcore.a":  "libuser.a |",
		"libfree.a":  "|",
		"libtable.a": "libcopier.a |",
	} {
		deps := library(t, phases["device"], name).DeviceDeps
		got := strings.TrimSpace(strings.Join(deps.Users, " ") + " | " + strings.Join(deps.Uses, " "))
		equal(t, "the users of "+name+", and what it uses", got, want)
		equal(t, name+" can leave", deps.Free(), name == "libfree.a")
	}
	// Host code needs user.o, copier.o and table.o. Only the device link needs the other two.
	equal(t, "members that are forced in", forcedMembers(phases["host"]), []string{"core.o", "free.o"})
}

func TestOnlyTheCompilersOwnSplittingOfSectionsIsCounted(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "g++")
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"a.cc": "template <int n> int t() { return n; } int f() { return t<1>() + t<2>(); } int main() { return f(); }",
	})
	for flags, want := range map[string]int64{"": 0, "-ffunction-sections": 2} {
		testenv.Sh(t, dir, "g++ -c a.cc "+flags)
		host := surveyText(t, dir, "g++ a.o -o app")["host"]
		equal(t, "split sections with "+flags, library(t, host, "a.o").SplitSections, want)
	}
}
