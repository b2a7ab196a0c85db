package ld

import (
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// resolve loads each doubtful member that defines a symbol which is needed and missing.
func (l *Stage) resolve(loaded, doubtful map[*inventory.Member]bool) {
	defined := make([]bool, len(l.inventory.Names))
	offers := map[int32]*inventory.Member{}
	wanted := l.entryPoints()
	load := func(m *inventory.Member) {
		loaded[m] = true
		for _, s := range m.Defines {
			// An archive that comes before a shared library has the first claim.
			defined[s.Number] = defined[s.Number] || !m.IsShared || offers[s.Number] == nil
		}
		for _, s := range m.Needs {
			if !s.Weak {
				wanted = append(wanted, s.Number)
			}
		}
	}
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if loaded[m] {
				load(m)
			} else if doubtful[m] {
				for _, s := range m.Defines {
					if offers[s.Number] == nil {
						offers[s.Number] = m
					}
				}
			}
		}
	}
	for i := 0; i < len(wanted); i++ {
		if m := offers[wanted[i]]; m != nil && !defined[wanted[i]] {
			load(m)
		}
	}
}

// entryPoints lists the symbols that the start-up files, the options or the scripts refer to.
func (l *Stage) entryPoints() []int32 {
	names := []string{"main", "_start"}
	for _, item := range l.line.Items {
		switch item.Name {
		case "-u", "-undefined", "-require-defined", "-e", "-entry", "-init", "-fini":
			names = append(names, item.Value)
		case "-wrap":
			names = append(names, item.Value, "__wrap_"+item.Value)
		case "-defsym":
			_, expression, _ := strings.Cut(item.Value, "=")
			names = append(names, strings.FieldsFunc(expression, func(r rune) bool { return strings.ContainsRune(" +-*/()", r) })...)
		}
	}
	for _, i := range slices.Sorted(maps.Keys(l.scripts)) {
		names = append(names, l.scripts[i].Symbols...)
	}
	return l.numbers(names)
}
