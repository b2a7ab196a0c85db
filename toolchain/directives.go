package toolchain

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// directives lists those of a phase, by name. It is never nil.
func directives(commands []link.Command, o *survey.Observation) []survey.Directive {
	paths := map[string]bool{}
	if o.Opened != nil {
		for _, f := range o.Opened.Files {
			paths[string(f.Path)] = false
		}
	}
	for _, c := range commands {
		for path, binary := range cmdline.DirectivePaths(c) {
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
	if content, ok = cmdline.ReadDirective(path, binary); !ok || binary {
		return content, ok
	}
	script := ldscript.Read(string(content), func(string) (string, bool) { return "", false })
	return content, !script.OnlyInputs || len(script.Inputs) == 0
}
