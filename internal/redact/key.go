// Package redact replaces a build's names in its reports, for people who cannot pass those on.
//
// Each name gets an alias of its kind, such as library-3.a. Sentences that linkbisect makes of such names get the
// aliases too. Text that may hold anything, such as a tool's output or a warning, is left out.
package redact

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
)

// A Key says what each alias stands for. It only grows, so an alias means the same in every report made with it.
type Key struct {
	Format int `json:"format"`
	// Names is by kind, and then by the real name.
	Names map[string]map[string]string `json:"aliases"`

	// prose is nil whenever a library or a member has been added since it was made.
	prose *strings.Replacer
}

// The kinds of name.
const (
	library = "library"
	member  = "member"
	symbol  = "symbol"
	target  = "target"
	group   = "group"
	script  = "script"
)

// NewKey returns one with no names.
func NewKey() *Key { return &Key{Format: 1, Names: map[string]map[string]string{}} }

func (k *Key) alias(kind, name string) string {
	if known, found := k.Names[kind][name]; found || name == "" {
		return known
	}
	if k.Names[kind] == nil {
		k.Names[kind] = map[string]string{}
	}
	alias := fmt.Sprintf("%s-%d", kind, len(k.Names[kind])+1)
	if kind == library || kind == member {
		alias += extension(name)
		k.prose = nil
	}
	k.Names[kind][name] = alias
	return alias
}

// extension is a name's extension, if that says only which kind of file it is.
func extension(name string) string {
	if strings.Contains(name, ".so.") {
		return ".so"
	}
	if ext := filepath.Ext(name); slices.Contains([]string{".a", ".so", ".o"}, ext) {
		return ext
	}
	return ""
}

// replace changes each of some names in place.
func (k *Key) replace(kind string, names ...*string) {
	for _, name := range names {
		*name = k.alias(kind, *name)
	}
}

// all returns the aliases of some names, in a new list. It is nil for nil.
func (k *Key) all(kind string, names []string) []string {
	return text.Each(func(name string) string { return k.alias(kind, name) }, names)
}

// rewrite replaces the libraries and members in sentences. All that they may name must have aliases.
func (k *Key) rewrite(sentences ...*string) {
	if k.prose == nil {
		aliases := map[string]string{}
		maps.Copy(aliases, k.Names[member])
		maps.Copy(aliases, k.Names[library])
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
		for _, name := range slices.SortedFunc(maps.Keys(aliases), longestFirst) {
			pairs = append(pairs, name, aliases[name])
		}
		k.prose = strings.NewReplacer(pairs...)
	}
	for _, s := range sentences {
		*s = k.prose.Replace(*s)
	}
}
