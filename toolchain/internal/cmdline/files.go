package cmdline

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

// binaryDirectives are the options whose files count though they are not text. Any other binary file
// that an option names is there by chance, as the output is for -soname.
var binaryDirectives = []string{
	"-fprofile-use", "-fprofile-instr-use", "-fprofile-sample-use", "-fauto-profile",
	"-lto-sample-profile", "-lto-cs-profile-file", "-just-symbols",
}

// DirectivePaths maps each file that a command's options may name to whether it may be binary.
func DirectivePaths(c link.Command) map[string]bool {
	paths := map[string]bool{}
	for _, item := range Parse(c).Items {
		if item.Role != Flag || item.Value == "" {
			continue
		}
		paths[c.Abs(item.Value)] = slices.Contains(binaryDirectives, item.Name)
		for _, part := range Parts(item.Value) {
			if _, known := paths[c.Abs(part)]; !known && !strings.Contains(item.Value, "Map") {
				paths[c.Abs(part)] = false
			}
		}
	}
	return paths
}

// Parts cuts a value that may be options for another tool, as that of nvcc's -Xlinker is.
func Parts(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == '=' || r == ',' })
}

// IsNamedLikeInput reports whether a path ends as those of objects and libraries do.
func IsNamedLikeInput(path string) bool { return inputName.MatchString(filepath.Base(path)) }

// Head returns the first bytes of a regular file, which tell its kind. It is empty for what cannot be read.
func Head(path string) []byte {
	if !IsFile(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 64))
	return head
}

// ReadDirective reads a regular file. Unless binary is set, it refuses one that is not text.
func ReadDirective(path string, binary bool) (content []byte, ok bool) {
	head := Head(path)
	isText := !bytes.HasPrefix(head, []byte("!<")) && !slices.Contains(head, 0)
	if !IsFile(path) || (!isText && !binary) {
		return nil, false
	}
	content, err := os.ReadFile(path)
	return content, err == nil
}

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
