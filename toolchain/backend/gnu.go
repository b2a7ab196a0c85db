package backend

import (
	"regexp"

	"github.com/linkbisect/linkbisect/toolchain/backend/ld"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

var gnu = ld.Dialect{
	Linker: "GNU ld",
	Banner: regexp.MustCompile(`GNU ld (?:\(.*\)|version) (\d[\d.]*)`),
	UseLD:  "bfd",
	// It names members only when asked twice.
	Trace:       &ld.Trace{Options: []string{"--trace", "--trace"}},
	OpensNeeded: true,
	SkipsIR:     true,
	SharedAdvice: &ld.SharedAdvice{
		Text:   "Link with lld or mold, which read a shared library far sooner, and do not open those that it needs.",
		Change: change.Change{ID: change.UseLinker, Value: "lld", Flags: "-fuse-ld=lld"},
	},
	Inserts:      true,
	SparesMemory: []string{"--no-keep-memory", "--reduce-memory-overheads"},
}
