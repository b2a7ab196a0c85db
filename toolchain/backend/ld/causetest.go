package ld

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Less debug information than this cannot cost a time that is worth a test.
const minDebugBytes = 200 << 10

var compressionOptions = []string{"-gz", "-compress-debug-sections"}

// compression names the way in which the link compresses its output's debug information, or is "none".
func (l *Stage) compression() string {
	values := l.line.Values(compressionOptions...)
	if len(values) == 0 {
		return "none"
	}
	if last := values[len(values)-1]; last != "" && !strings.HasPrefix(last, "zlib") {
		return last
	}
	return "zlib"
}

func (l *Stage) stripsDebug() bool { return l.line.Has("-s", "-strip-all", "-strip-debug", "-S") }

// causeTests lists the things that each library has, and that a lone link of it can do without.
func (l *Stage) causeTests(libraries []stage.Library) (tests []survey.Test) {
	for u, library := range libraries {
		offer := func(wanted bool, ablated string) {
			if wanted {
				tests = append(tests, survey.Test{Library: u, Ablated: ablated})
			}
		}
		var debug int64
		for _, m := range library.Loaded {
			debug += l.counts(m).Debug + l.counts(m).Inflated
		}
		copiesDebug := debug >= minDebugBytes && !l.stripsDebug()
		offer(copiesDebug, survey.AblateDebug)
		offer(copiesDebug && l.compression() != "none", survey.AblateCompression)
		offer(l.withoutLTO(library.Loaded) != nil, survey.AblateLTO)
	}
	return tests
}

// ablate edits a subset's command so that it does without one thing.
func (l *Stage) ablate(subset stage.Subset, items []cmdline.Item) []cmdline.Item {
	switch subset.Ablated {
	case survey.AblateDebug:
		return append(items, toLinker("--strip-debug"))
	case survey.AblateCompression:
		return withoutCompression.Edit(0, items)
	case survey.AblateLTO:
		return append(items, l.withoutLTO(subset.Picks[0].Members)...)
	case bisect.AllFlags:
		return stage.Apply(l.withoutEachFlag(), 0, items)
	}
	return items
}

// withoutLTO returns the options under which the link reads the members' IR and compiles none of
// it. It is nil if they have no IR, or this linker cannot.
func (l *Stage) withoutLTO(members []*inventory.Member) []cmdline.Item {
	first := slices.IndexFunc(members, l.hasIR)
	if first < 0 {
		return nil
	}
	switch m := members[first]; {
	case isBitcode(m):
		return []cmdline.Item{toLinker("--plugin-opt=emit-llvm")}
	case l.line.Program != cmdline.Driver:
		return nil
	case m.Fat == object.GCC:
		return []cmdline.Item{cmdline.Option("-fno-lto")}
	case l.dialect.SkipsIR:
		// With no machine code to fall back on, it complains and goes on.
		return []cmdline.Item{cmdline.Option("-fno-lto"), toLinker("--noinhibit-exec")}
	}
	return nil
}

// isBitcode tells a member with LLVM's IR from one with GCC's.
func isBitcode(m *inventory.Member) bool {
	return m.Fat == object.LLVM || m.Machine.Machine == elf.EM_NONE
}

// exports reports whether the output's dynamic symbol table takes every global symbol of an archive.
func (l *Stage) exports() bool {
	return l.offersSymbols() && !l.line.Has("-version-script", "-exclude-libs")
}

// offersSymbols reports whether the output exports any, though options may hide some.
func (l *Stage) offersSymbols() bool {
	return l.line.Has("-shared", "-Bshareable", "-rdynamic", "-export-dynamic", "-E")
}
