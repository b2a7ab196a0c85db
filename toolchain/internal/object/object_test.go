package object

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
)

func read(data []byte) (*Object, error) {
	return Read(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func FuzzObject(f *testing.F) {
	f.Add(Stub(Machine{Machine: elf.EM_X86_64}, []Symbol{{Name: "f"}, {Name: "t", Kind: ThreadLocal}}))
	// Whichever compilers are here add seeds.
	for _, command := range []string{"gcc -g -gz", "gcc -flto", "clang -flto=thin", "gcc -fcf-protection"} {
		path := filepath.Join(f.TempDir(), "a.o")
		const script = `echo 'int v; int g(void); int f(void) { return g(); }' | $0 -xc -c - -o "$1"`
		_ = exec.Command("sh", "-c", script, command, path).Run()
		if data, err := os.ReadFile(path); err == nil {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		bounded.Run(t, func() {
			o, err := read(data)
			if err == nil && min(o.Sections, o.Symbols, o.Relocations, o.Bytes, o.Strings, o.Debug, o.IR) < 0 {
				t.Fatalf("negative counts: %+v", o.Counts)
			}
		})
	})
}

func TestAStubDefinesItsSymbols(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var symbols []Symbol
		for _, name := range rapid.SliceOfDistinct(rapid.StringMatching(`[a-z_$.é]{1,40}`), rapid.ID).Draw(t, "names") {
			kind := rapid.SampledFrom([]Kind{Function, Data, ThreadLocal}).Draw(t, "kind")
			symbols = append(symbols, Symbol{Name: name, Kind: kind, Weak: rapid.Bool().Draw(t, "weak")})
		}
		o, err := read(Stub(Machine{Machine: elf.EM_AARCH64}, symbols))
		if err != nil || len(o.Globals) != len(symbols) || o.Machine.Machine != elf.EM_AARCH64 {
			t.Fatalf("read %+v, %v", o, err)
		}
		for i, g := range o.Globals {
			if g.Name != symbols[i].Name || g.Kind != symbols[i].Kind || !g.Defined || g.Weak != symbols[i].Weak {
				t.Fatalf("%+v came back as %+v", symbols[i], g)
			}
		}
	})
}

func FuzzSharedLibrary(f *testing.F) {
	path := filepath.Join(f.TempDir(), "liba.so")
	const script = `echo 'int puts(); int f(void) { return puts(""); }' | ` +
		`gcc -shared -fPIC -s -Wl,-z,noseparate-code -xc - -o "$0"`
	_ = exec.Command("sh", "-c", script, path).Run()
	seed, _ := os.ReadFile(path) // without a compiler, the seed is empty
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		bounded.Run(t, func() {
			if s, err := ReadShared(bytes.NewReader(data)); err == nil && len(s.Globals) > len(data) {
				t.Fatalf("%d bytes hold %d symbols", len(data), len(s.Globals))
			}
		})
	})
}

func TestThinBitcodeIsKnownWhateverItsSize(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang")
	for _, functions := range []int{1, 200} {
		for mode, want := range map[string]bool{"thin": true, "full": false} {
			const script = "seq %d | sed 's/.*/int f&(void) { return &; }/' | clang -xc -c -flto=%s - -o -"
			o, err := read(testenv.Run(t, t.TempDir(), "sh", "-c", fmt.Sprintf(script, functions, mode)))
			if err != nil || o.Thin != want {
				t.Errorf("%d functions under %s LTO: %+v, %v", functions, mode, o.Counts, err)
			}
		}
	}
}
