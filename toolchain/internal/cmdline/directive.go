package cmdline

import (
	"bytes"
	"os"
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
		// The value may be options for another tool, as nvcc's -Xlinker has.
		for _, part := range strings.FieldsFunc(item.Value, func(r rune) bool { return r == '=' || r == ',' }) {
			if _, known := paths[c.Abs(part)]; !known && !strings.Contains(item.Value, "Map") {
				paths[c.Abs(part)] = false
			}
		}
	}
	return paths
}

// ReadDirective reads a regular file that is text, or that may be binary.
func ReadDirective(path string, binary bool) (content []byte, ok bool) {
	if !IsFile(path) {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head := make([]byte, 64)
	n, _ := file.Read(head) // an empty file is text
	if head = head[:n]; !binary && (bytes.HasPrefix(head, []byte("!<")) || slices.Contains(head, 0)) {
		return nil, false
	}
	content, err = os.ReadFile(path)
	return content, err == nil
}
