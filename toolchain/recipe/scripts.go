package recipe

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ldscript"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Reader reads the scripts and lists of links. It reads each file once, and so must not outlive a change to them.
// The zero value is ready.
type Reader struct{ files map[fileKey]*script }

// A fileKey is a file as the commands in one folder read it.
type fileKey struct {
	path, dir string
	binary    bool
}

type script struct {
	survey.Directive
	// includes lists the paths of the scripts that it includes.
	includes []string
}

// maxSavedText is far more than any script has that a person wrote.
const maxSavedText = 16 << 20

// Directives lists, by name, the scripts and lists that some commands name, and those among the files that their linker
// has opened. It is never nil.
func (r *Reader) Directives(commands []link.Command, opened []string) []survey.Directive {
	paths := map[string]bool{}
	for _, path := range opened {
		paths[path] = false
	}
	for _, c := range commands {
		maps.Copy(paths, cmdline.DirectivePaths(c))
		for _, input := range cmdline.Parse(c).Inputs() {
			if !cmdline.IsNamedLikeInput(input) {
				paths[input] = false
			}
		}
	}
	scripts := r.readAll(paths, commands[0])
	for _, path := range slices.Collect(maps.Keys(scripts)) {
		for _, included := range scripts[path].includes {
			if s, isListed := scripts[included]; isListed {
				s.Role, s.Text = survey.Included, ""
				scripts[included] = s
			}
		}
	}
	all := append(sorted(scripts), wrapper(commands[0])...)
	return slices.Compact(all)
}

// Digest identifies the bytes of the files that some commands' options name. It is empty if there are none.
func (r *Reader) Digest(commands []link.Command) (digest string) {
	paths := map[string]bool{}
	for _, c := range commands {
		maps.Copy(paths, cmdline.DirectivePaths(c))
	}
	for _, d := range slices.Compact(sorted(r.readAll(paths, commands[0]))) {
		digest += d.Hash
	}
	return digest
}

// Paths lists the scripts and lists that a command's options name.
func (r *Reader) Paths(c link.Command) []string {
	return slices.Sorted(maps.Keys(r.readAll(cmdline.DirectivePaths(c), c)))
}

func sorted(scripts map[string]script) []survey.Directive {
	all := []survey.Directive{}
	for _, s := range scripts {
		all = append(all, s.Directive)
	}
	slices.SortFunc(all, func(a, b survey.Directive) int { return strings.Compare(a.Name+a.Hash, b.Name+b.Hash) })
	return all
}

// readAll takes for each path whether its file may be binary.
func (r *Reader) readAll(paths map[string]bool, c link.Command) map[string]script {
	if r.files == nil {
		r.files = map[fileKey]*script{}
	}
	scripts := map[string]script{}
	for path, binary := range paths {
		key := fileKey{path, c.Dir, binary}
		if _, isRead := r.files[key]; !isRead {
			r.files[key] = read(path, binary, c)
		}
		if s := r.files[key]; s != nil {
			scripts[path] = *s
		}
	}
	return scripts
}

// read passes over a script that only names inputs: those are libraries, and are compared as such.
func read(path string, binary bool, c link.Command) *script {
	content, ok := cmdline.ReadDirective(path, binary)
	if !ok {
		return nil
	}
	s := &script{Directive: describe(path, content, c.Dir)}
	if binary {
		return s
	}
	if ldscript.Read(string(content), func(string) (string, bool) { return "", false }).OnlyInputs {
		return nil
	}
	folders := slices.Concat([]string{c.Dir}, stage.SearchPath(cmdline.Parse(c)), []string{filepath.Dir(path)})
	whole := ldscript.Expand(string(content), func(name string) (string, bool) {
		found := name
		if !filepath.IsAbs(name) {
			found = cmdline.Find(cmdline.Item{Value: ":" + name}, c, folders)
		}
		included, ok := cmdline.ReadDirective(found, false)
		s.includes = append(s.includes, found)
		return string(included), ok
	})
	whole = secret.Redact(whole)
	s.Reads = hash([]byte(ldscript.Tokens(whole)))
	if len(whole) <= maxSavedText {
		s.Text = text.Path(whole)
	}
	return s
}

var commentLines = regexp.MustCompile(`(?m)^[ \t]*(?:#[^!\n].*|#)?\n`)

// wrapper lists the command's program, if that is a script. Its text is not kept, as it may hold anything.
func wrapper(c link.Command) []survey.Directive {
	path, err := c.Program()
	if err != nil || !bytes.HasPrefix(cmdline.Head(path), []byte("#!")) {
		return nil
	}
	content, _ := cmdline.ReadDirective(path, true)
	d := describe(path, content, c.Dir)
	d.Role = survey.Wrapper
	d.Reads = hash(commentLines.ReplaceAll(bytes.ReplaceAll(content, []byte(c.Dir), nil), nil))
	return []survey.Directive{d}
}

func describe(path string, content []byte, dir string) survey.Directive {
	content = bytes.ReplaceAll(content, []byte(dir), nil)
	return survey.Directive{Name: text.Spell(filepath.Base(path)), Hash: hash(content)}
}

func hash(content []byte) string { return fmt.Sprintf("%016x", xxhash.Sum64(content)) }
