package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
)

// The reference to marks spans all of cells.
var limitSources = map[string]string{
	"cells.c": "char cells[MIB * (1L << 20)]; int cell(long i) { return cells[i]++; }",
	"main.c":  "char marks[64]; int cell(long); int main(int n, char **args) { return marks[n]++ + cell(n); }",
}

// agreesWithTheLinker links by hand, and holds size to the outcome.
func agreesWithTheLinker(t *testing.T, dir, command string, mustLink bool) *result.Size {
	t.Helper()
	byHand := exec.Command("sh", "-c", command+" -o by-hand")
	byHand.Dir = dir
	if output, err := byHand.CombinedOutput(); (err == nil) != mustLink {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	s := ask[result.Size](t, dir, strings.Fields("size -- "+command+" -o app")...)
	if s.RoomBytes == 0 || (s.RoomBytes > 0) != mustLink {
		t.Errorf("%s: the linker %s, and the room is %d", command, s.Linker, s.RoomBytes)
	}
	return s
}

func TestSizeAgreesWithEachLinkerJustUnderAndJustOverTheLimit(t *testing.T) {
	t.Parallel()
	const cross = "aarch64-linux-gnu-gcc"
	testenv.Need(t, "gcc", cross, "ld.gold", "ld.lld", "ld.mold")
	for compiler, limit := range map[string]int{"gcc": 2048, "gcc -fno-pic -no-pie": 2048, cross: 4096} {
		for _, mib := range []int{limit - 8, limit + 1} {
			dir := t.TempDir()
			testenv.Write(t, dir, limitSources)
			testenv.Sh(t, dir, fmt.Sprintf("%s -O1 -c -DMIB=%d cells.c main.c", compiler, mib))
			// A cross compiler looks for a linker under -B too.
			testenv.Sh(t, dir, "mkdir tools; ln -s $(command -v ld.lld ld.mold) tools")
			for _, linker := range []string{"bfd", "gold", "lld", "mold"} {
				// mold 1.10 cuts a section's size to 32 bits, and so sees no overflow.
				if compiler == cross && linker == "mold" && mib > limit {
					continue
				}
				command := compiler + " -Btools -fuse-ld=" + linker + " cells.o main.o"
				if s := agreesWithTheLinker(t, dir, command, mib < limit); max(s.RoomBytes, -s.RoomBytes) > 12<<20 {
					t.Errorf("%s: with %d MiB the room is %d", command, mib, s.RoomBytes)
				}
			}
		}
	}
}

func TestSizeAsksTheLinkerWhatTheCountCannotKnow(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc", "ld.lld")
	dir := t.TempDir()
	testenv.Write(t, dir, limitSources)
	testenv.Write(t, dir, map[string]string{"drop.ld": "SECTIONS { /DISCARD/ : { *(.spare) } } INSERT AFTER .bss"})
	testenv.Sh(t, dir, `gcc -O1 -c main.c
		for n in 1 2 3; do
			echo "volatile char c$n[1100L << 20]; int f$n(int i) { return c$n[i]++; }" |
				gcc -O1 -flto -xc -c - -o lto$n.o
		done
		gcc -O1 -c -DMIB=2500 -mcmodel=medium cells.c -o medium.o
		gcc -O1 -c -DMIB=1 cells.c -o small.o
		gcc -O1 -c -DMIB=2000 -fno-pic cells.c -o fixed.o; gcc -O1 -c -fno-pic main.c -o fixed-main.o
		printf '.section .rodata\n.zero 60 << 20\n' | as --noexecstack -o table.o
		printf '.section .spare,"aw",@nobits\n.zero 2500 << 20\n' | as --noexecstack -o spare.o`)
	agreesWithTheLinker(t, dir, "gcc -no-pie -fuse-ld=lld table.o fixed.o fixed-main.o", false)
	agreesWithTheLinker(t, dir, "gcc medium.o main.o", true)
	if s := agreesWithTheLinker(t, dir, "gcc spare.o small.o main.o -T drop.ld", true); s.Kinds.Zeroed > 2<<20 {
		t.Errorf("with the script, .bss has %d bytes", s.Kinds.Zeroed)
	}
	s := agreesWithTheLinker(t, dir, "gcc -O1 -flto -rdynamic lto1.o lto2.o lto3.o small.o main.o", false)
	if len(s.Causes) != 2 || !strings.HasPrefix(s.Causes[0], "lto") || s.FileBytes > 1<<20 {
		t.Errorf("under LTO the causes are %q, and the file has %d bytes", s.Causes, s.FileBytes)
	}
}
