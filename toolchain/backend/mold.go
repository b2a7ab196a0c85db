package backend

import (
	"regexp"

	"github.com/linkbisect/linkbisect/toolchain/backend/ld"
	"github.com/linkbisect/linkbisect/toolchain/backend/timers"
)

var mold = ld.Dialect{
	Linker:       "mold",
	Banner:       regexp.MustCompile(`(?m)^mold (\d[\d.]*)`),
	UseLD:        "mold",
	EveryMachine: true,
	// Its --trace names even the members that it does not load, so its map is read instead.
	Trace: &ld.Trace{
		Options: []string{"--print-map"}, Replaces: []string{"-Map"},
		IsMap: true, OmitsIR: true, OmitsCollected: true,
	},
	Timer:         &ld.Timer{Options: []string{"--perf"}, Read: timers.Mold},
	PrefersStrong: true,
	ReadOnlyFirst: true,
	SparesMemory:  []string{"--no-threads"},
}
