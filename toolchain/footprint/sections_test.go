package footprint

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func FuzzSections(f *testing.F) {
	f.Add(object.Stub(object.Machine{Machine: elf.EM_X86_64}, []object.Symbol{{Name: "f"}}))
	// With a compiler, a seed has a group, strings, pointers and unwind tables.
	const source = `template <int N> const char *t() { return "text"; } auto p = t<1>; char z[9];`
	path := filepath.Join(f.TempDir(), "a.o")
	_ = exec.Command("sh", "-c", `echo "$0" | g++ -O1 -fPIC -xc++ -c - -o "$1"`, source, path).Run()
	if data, err := os.ReadFile(path); err == nil {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "a.o")
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		bounded.Run(t, func() {
			pathOf := func(item cmdline.Item) string { return item.Value }
			in, err := inventory.New().NewLibrarySet(nil).AddAll([]cmdline.Item{cmdline.Input(path)}, pathOf, false)
			if err != nil || in[0].Library == nil {
				return
			}
			libraries := []stage.PredictedLibrary{{Library: in[0].Library, Loaded: in[0].Library.Members}}
			layout := Layout{Collects: true, Exports: true, Relocated: true, ReadOnlyFirst: true}
			tally, err := Count(t.Context(), &link.Link{Host: &link.Command{Dir: "/"}}, libraries, layout)
			if err != nil {
				return
			}
			if a, err := tally.Finish(t.Context()); err == nil && (a.FarBytes < 0 || a.FarBytes > a.ImageBytes) {
				t.Fatalf("%d bytes of %d are far", a.FarBytes, a.ImageBytes)
			}
		})
	})
}
