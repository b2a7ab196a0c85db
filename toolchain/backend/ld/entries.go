package ld

import (
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// resolve adds to loaded what the command forces in, and the members that are then needed. mayLoad may be nil.
func (l *Stage) resolve(loaded map[*inventory.Member]bool, mayLoad func(*inventory.Member) bool) {
	stage.Resolve(l.inventory, l.libraries, l.entryPoints(), loaded, mayLoad)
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
			isOperator := func(r rune) bool { return strings.ContainsRune(" +-*/()", r) }
			names = append(names, strings.FieldsFunc(expression, isOperator)...)
		}
	}
	for _, i := range slices.Sorted(maps.Keys(l.scripts)) {
		names = append(names, l.scripts[i].Symbols...)
	}
	return l.numbers(names)
}
