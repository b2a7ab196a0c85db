package ld

import (
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// observeUntraced finds the members by resolving symbols, as any linker of this kind does. Only the objects
// and archives that the command names are libraries; every trial passes the other inputs on as they are.
func (l *Stage) observeUntraced(staged stage.Staged, o *survey.Observation) {
	loaded, doubtful := map[*inventory.Member]bool{}, map[*inventory.Member]bool{}
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			loaded[m], doubtful[m] = lib.Forced, true
		}
	}
	l.resolve(loaded, doubtful)
	o.Loaded = stage.Record(l.libraries, loaded)
	if o.Failure == "" {
		l.readSymbols(staged.Outputs[0], o, loaded)
	}
}

func untracedNote(p survey.Probe) string {
	return "The host linker, " + p.Tool() + ", is not one that linkbisect knows. It takes GNU ld's options, so the members " +
		"that it loads were found by resolving symbols. Shared libraries, and what a linker script or the driver " +
		"brings in, have no rows: they count as part of an empty link."
}
