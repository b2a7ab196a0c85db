package runner

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/survey"
)

// binaryDirectives are the options whose files count though they are not text. Any other binary file
// that an option names is there by chance, as the output is for -soname.
var binaryDirectives = []string{
	"-fprofile-use", "-fprofile-instr-use", "-fprofile-sample-use", "-fauto-profile",
	"-lto-sample-profile", "-lto-cs-profile-file", "-just-symbols",
}

// directivePaths maps each file that a command's options may name to whether it may be binary.
func directivePaths(c link.Command) map[string]bool {
	paths := map[string]bool{}
	for _, item := range cmdline.Parse(c).Items {
		if item.Role != cmdline.Flag || item.Value == "" {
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

// directives lists those of a phase, by name. It is never nil.
func directives(commands []link.Command, o *survey.Observation) []survey.Directive {
	paths := map[string]bool{}
	if o.Opened != nil {
		for _, f := range o.Opened.Files {
			paths[string(f.Path)] = false
		}
	}
	for _, c := range commands {
		for path, binary := range directivePaths(c) {
			paths[path] = binary
		}
	}
	all := []survey.Directive{}
	for path, binary := range paths {
		if content, ok := readDirective(path, binary); ok {
			content = bytes.ReplaceAll(content, []byte(commands[0].Dir), nil)
			hash := fmt.Sprintf("%016x", xxhash.Sum64(content))
			all = append(all, survey.Directive{Name: text.Spell(filepath.Base(path)), Hash: hash})
		}
	}
	slices.SortFunc(all, func(a, b survey.Directive) int { return strings.Compare(a.Name+a.Hash, b.Name+b.Hash) })
	return slices.Compact(all)
}

// DirectivesDigest identifies what the files that some commands' options name hold. It is empty if there are none.
func DirectivesDigest(commands []link.Command) (digest string) {
	for _, d := range directives(commands, &survey.Observation{}) {
		digest += d.Hash
	}
	return digest
}

// readDirective passes over a script that only names inputs: those are libraries, and are compared as such.
func readDirective(path string, binary bool) (content []byte, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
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
	if err != nil || binary {
		return content, err == nil
	}
	script := ldscript.Read(string(content), func(string) (string, bool) { return "", false })
	return content, !script.OnlyInputs || len(script.Inputs) == 0
}
