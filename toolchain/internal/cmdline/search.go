package cmdline

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

// FileNames lists what -lNAME may be called, in the linker's order.
func FileNames(item Item) []string {
	if exact, ok := strings.CutPrefix(item.Value, ":"); ok {
		return []string{exact}
	} else if item.Static {
		return []string{"lib" + item.Value + ".a"}
	}
	return []string{"lib" + item.Value + ".so", "lib" + item.Value + ".a"}
}

// Find guesses what -lNAME is, or returns "".
func Find(item Item, c link.Command, dirs []string) string {
	for _, dir := range dirs {
		for _, name := range FileNames(item) {
			if IsFile(c.Abs(dir) + "/" + name) {
				return filepath.Join(c.Abs(dir), name)
			}
		}
	}
	return ""
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
