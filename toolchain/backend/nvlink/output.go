package nvlink

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// An output is what a device link made.
type output struct {
	// modules is nil where the output does not list them.
	modules map[string]bool
	// symbols is nil where the code cannot be read.
	symbols []fatbin.Symbol
	present map[string]bool
}

// lacks reports whether a symbol is known to be absent.
func (out output) lacks(name string) bool { return out.symbols != nil && !out.present[name] }

// registerFile is where cmdline sends nvlink's list of modules.
const registerFile = "side-register-link-binaries"

var registered = regexp.MustCompile(`DEFINE_REGISTER_FUNC\((\w+)\)`)

func readOutput(path string) (output, error) {
	out := output{present: map[string]bool{}}
	data, err := os.ReadFile(path)
	if err != nil {
		return out, err
	}
	if list, err := os.ReadFile(filepath.Join(filepath.Dir(path), registerFile)); err == nil {
		out.modules = map[string]bool{}
		for _, m := range registered.FindAllSubmatch(list, -1) {
			out.modules[string(m[1])] = true
		}
	}
	if f, err := elf.NewFile(bytes.NewReader(data)); err == nil && f.Section(".nv_fatbin") != nil {
		out.modules = map[string]bool{}
		symbols, _ := f.Symbols() // a stripped object then lists no module, and fails Verify
		for _, s := range symbols {
			if module, ok := strings.CutPrefix(s.Name, inventory.RegisterPrefix); ok {
				out.modules[module] = true
			}
		}
		if data, err = f.Section(".nv_fatbin").Data(); err != nil {
			return out, err
		}
	}
	out.symbols = linkedSymbols(data)
	for _, symbol := range out.symbols {
		out.present[symbol.Name] = true
	}
	return out, nil
}

// linkedSymbols reads the first machine code in a cubin or fatbin, or returns nil.
func linkedSymbols(data []byte) []fatbin.Symbol {
	if module, err := fatbin.ReadCubin(data); err == nil {
		return module.Symbols
	}
	entries, _ := fatbin.Read(data)
	for _, e := range entries {
		if module, err := e.Module(); err == nil && e.Kind == fatbin.Cubin {
			return module.Symbols
		}
	}
	return nil
}
