package backend

import (
	"regexp"

	"github.com/linkbisect/linkbisect/toolchain/internal/backend/ld"
)

var lld = ld.Dialect{
	Linker:          "lld",
	Banner:          regexp.MustCompile(`\bLLD (\d[\d.]*)`),
	UseLD:           "lld",
	EveryMachine:    true,
	Trace:           &ld.Trace{Options: []string{"--trace"}},
	WarnsOfOrdering: true,
	CompilesIR:      true,
	ThinLTOCache:    "--thinlto-cache-dir=",
}
