package bundle

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func TestABundleLinksElsewhereWithTheBuildGone(t *testing.T) {
	root := t.TempDir()
	shell(t, root, `mkdir -p objects/lib; cd objects
		echo 'int f(void); int main(void) { return f(); }' | gcc -c -xc - -o main.o
		echo 'int f(void) { return 0; }' | gcc -c -xc - -o f.o
		ar rcs lib/libf.a f.o; ar rcsT lib/thin.a f.o`)
	build := filepath.Join(root, "build")
	for name, inputs := range map[string][]string{
		"an absolute path": {build + "/lib/libf.a"},
		"a search":         {"-L" + build + "/lib", "-lf"},
		"a list for ld":    {"-Wl,--whole-archive," + build + "/lib/libf.a,--no-whole-archive"},
		"a thin archive":   {"lib/thin.a"},
		"a linker script":  {"inputs.ld"},
	} {
		t.Run(name, func(t *testing.T) {
			shell(t, root, `cp -r objects build; echo "INPUT($PWD/build/lib/libf.a)" >build/inputs.ld`)
			trial := Trial{Dir: t.TempDir(), Spare: t.TempDir(), Tree: build, Inventory: inventory.New()}
			trial.Outputs = []string{filepath.Join(trial.Dir, "app")}
			args := append([]string{"gcc", "-o", trial.Outputs[0], "main.o"}, inputs...)
			trial.Commands = []link.Command{{Args: args, Dir: build}}
			b, err := New(trial)
			if err != nil {
				t.Fatal(err)
			}
			var packed bytes.Buffer
			if err := b.Write(&packed, "top", map[string]string{"README": "notes"}); err != nil {
				t.Fatal(err)
			}
			elsewhere := t.TempDir()
			if err := os.WriteFile(filepath.Join(elsewhere, "bundle.tgz"), packed.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
			shell(t, root, "rm -r build")
			shell(t, elsewhere, "tar xzf bundle.tgz; top/link.sh; top/trial/app; grep notes top/README")
		})
	}
}
