package backend

import (
	"regexp"

	"github.com/linkbisect/linkbisect/toolchain/backend/ld"
)

var gold = ld.Dialect{
	Linker:  "gold",
	Banner:  regexp.MustCompile(`GNU gold \(.*?([\d.]+)\)`),
	UseLD:   "gold",
	Trace:   &ld.Trace{Options: []string{"--trace"}, OmitsIR: true},
	SkipsIR: true,

	OptionalThreads: true,
	SparesMemory:    []string{"--no-keep-memory", "--no-map-whole-files", "--no-keep-files-mapped"},
}
