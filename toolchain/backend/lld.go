package backend

import (
	"regexp"

	"github.com/linkbisect/linkbisect/toolchain/backend/ld"
	"github.com/linkbisect/linkbisect/toolchain/backend/timers"
)

var lld = ld.Dialect{
	Linker:       "lld",
	Banner:       regexp.MustCompile(`\bLLD (\d[\d.]*)`),
	UseLD:        "lld",
	EveryMachine: true,
	Trace:        &ld.Trace{Options: []string{"--trace"}},
	Timer: &ld.Timer{
		// The usual granularity, 500 µs, would hide many small functions.
		Options:  []string{"--time-trace", "--time-trace-granularity=100"},
		Replaces: []string{"-time-trace", "-time-trace-file", "-time-trace-granularity"},
		Suffix:   ".time-trace", Read: timers.LLVM,
	},
	WarnsOfOrdering: true,
	ReadOnlyFirst:   true,
	Inserts:         true,
	CompilesIR:      true,
	SparesMemory:    []string{"--threads=1"},
	SkipsMerging:    "-O0",
	ThinLTOCache:    "--thinlto-cache-dir=",
}
