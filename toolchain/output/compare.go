package output

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A Severity says how much a difference matters.
type Severity int

// The severities, from the least.
const (
	// Same is that of a check that has passed.
	Same Severity = iota
	// Slower says that a kernel needs more of the GPU.
	Slower
	// Altered says that the program is whole, and may behave otherwise.
	Altered
	// Broken says that something is missing.
	Broken
)

// The names of the checks that callers tell apart.
const (
	NeededLibraries = "needed libraries"
	Kernels         = "kernels"
	Constructors    = "constructors"
	// ConstructorCount stands for Constructors where those have no names.
	ConstructorCount = "number of constructors"
)

// A Check is one way in which two outputs have been compared.
type Check struct {
	Name     string
	Severity Severity
	// Detail says what differs, or else how much was compared.
	Detail string
}

// Compare holds a changed link's outputs against the unchanged one's. isRecompiled says that their code may rightly
// differ, as it does under other compile flags, or where the link compiles it.
func Compare(before, after *Facts, isRecompiled bool) []Check {
	checks := []Check{compareExports(before, after), compareNeeded(before, after)}
	// mold 1.10 takes -S for -s.
	if before.hasSymbols() && !after.hasSymbols() {
		return append(checks, Check{"symbol table", Altered, "it has lost its symbol table"})
	}
	if !isRecompiled {
		checks = append(checks, compareDefinitions(before, after))
	}
	checks = append(checks, compareConstructors(before, after))
	if len(before.registries) > 0 {
		checks = append(checks, compareRegistries(before, after))
	}
	if len(before.kernels) > 0 {
		checks = append(checks, compareKernels(before, after))
	}
	if before.deviceBytes > 0 {
		checks = append(checks, compareDeviceBytes(before, after))
	}
	if before.hasUsage {
		checks = append(checks, compareUsage(before, after))
	}
	return checks
}

// Worst is the first of the checks with the highest severity.
func Worst(checks []Check) Check {
	return slices.MaxFunc(checks, func(a, b Check) int { return int(a.Severity - b.Severity) })
}

// WorstOfLinker is Worst where the linker has changed. That often reorders constructors, so it counts as a difference
// if their order cannot be seen.
func WorstOfLinker(checks []Check) Check {
	checks = slices.Clone(checks)
	if count := lists.Find(checks, func(c Check) bool { return c.Name == ConstructorCount }); count != nil {
		count.Severity = Altered
	}
	return Worst(checks)
}

// some names a few of many symbols.
func some(symbols []string) string {
	const maxNames = 3
	all := lists.SortedSet(lists.Map(symbols, func(symbol string) string {
		return demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams)
	}))
	names := slices.Clip(lists.First(all, maxNames))
	if more := len(all) - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	return show.List(names)
}

func compareExports(before, after *Facts) Check {
	// An inline function is exported only while some caller has not inlined it, so a few weak symbols may go.
	const maxPartOfWeak = 0.1
	var lost []string
	var losesStrong bool
	for name, isWeak := range before.exports {
		if _, isKept := after.exports[name]; !isKept {
			lost = append(lost, name)
			losesStrong = losesStrong || !isWeak
		}
	}
	all := show.Count(len(before.exports), "export")
	if losesStrong || float64(len(lost)) > maxPartOfWeak*float64(len(before.exports)) {
		return Check{"exports", Broken, fmt.Sprintf("it lacks %d of its %s: %s", len(lost), all, some(lost))}
	}
	return Check{"exports", Same, all}
}

func compareNeeded(before, after *Facts) Check {
	const name = NeededLibraries
	notIn := func(names, others []string) []string {
		return lists.Where(names, func(name string) bool { return !slices.Contains(others, name) })
	}
	if lost := notIn(before.needed, after.needed); len(lost) > 0 {
		return Check{name, Altered, "it no longer loads " + show.List(lost)}
	}
	if more := notIn(after.needed, before.needed); len(more) > 0 {
		return Check{name, Altered, "it now loads " + show.List(more)}
	}
	return Check{name, Same, show.Libraries(len(before.needed))}
}

// compareDefinitions finds the symbols that several inputs define, and of which the linker has taken another.
func compareDefinitions(before, after *Facts) Check {
	const name = "chosen definitions"
	var others []string
	for symbol, size := range before.sizes {
		if now := after.sizesOf(symbol); now != nil && !slices.Contains(now, size) {
			others = append(others, symbol)
		}
	}
	for symbol, size := range after.sizes {
		if then := before.sizesOf(symbol); then != nil && !slices.Contains(then, size) {
			others = append(others, symbol)
		}
	}
	if len(others) > 0 {
		return Check{name, Altered, "it takes another definition of " + some(others)}
	}
	return Check{name, Same, show.Count(len(before.sizes), "symbol")}
}

// compareConstructors passes over those that only register device code, and the one that GCC's start-up file has.
func compareConstructors(before, after *Facts) Check {
	const name = Constructors
	own := func(f *Facts) []string {
		return lists.Where(f.constructors, func(name string) bool {
			return name != "frame_dummy" && !strings.Contains(name, "cudaRegister")
		})
	}
	then, now := own(before), own(after)
	if slices.ContainsFunc(then, isJoined) && !slices.Equal(then, now) && keepsUnjoined(then, now) {
		return Check{name, Same, "the constructors that LTO joins were not compared"}
	}
	switch {
	case len(now) < len(then):
		return Check{name, Broken, fmt.Sprintf("it runs %d of its %s", len(now), show.Count(len(then), "constructor"))}
	case len(now) > len(then):
		return Check{name, Altered, fmt.Sprintf("it runs %d constructors, not %d", len(now), len(then))}
	}
	for i := range then {
		if then[i] != now[i] && then[i] != "" && now[i] != "" {
			return Check{
				name,
				Altered,
				"it runs the constructor " + some(now[i:i+1]) + " in place of " + some(then[i:i+1]),
			}
		}
	}
	// Without a symbol table, that of the start-up file is among them.
	if !before.hasSymbols() && len(then) > 2 {
		return Check{ConstructorCount, Same, "the order of its constructors cannot be seen, since it is stripped"}
	}
	return Check{name, Same, show.Count(len(then), "constructor") + ", in order"}
}

// isJoined holds for the one constructor that GCC's LTO makes of all that have one priority.
func isJoined(constructor string) bool { return strings.HasPrefix(constructor, "_sub_I_") }

// keepsUnjoined reports whether the constructors differ only as they do when objects leave LTO: those that were apart
// run in the same order, and others have come for any joined one that is gone.
func keepsUnjoined(then, now []string) bool {
	wereApart := slices.DeleteFunc(slices.Clone(then), isJoined)
	areApart := slices.DeleteFunc(slices.Clone(now), isJoined)
	if len(areApart) == len(wereApart) && len(now) < len(then) {
		return false
	}
	for _, constructor := range areApart {
		if len(wereApart) > 0 && wereApart[0] == constructor {
			wereApart = wereApart[1:]
		}
	}
	return len(wereApart) == 0
}

// compareRegistries finds entries that are gone from a table which the linker gathers.
func compareRegistries(before, after *Facts) Check {
	const name = "registration sections"
	for _, section := range slices.Sorted(maps.Keys(before.registries)) {
		if then, now := before.registries[section], after.registries[section]; now < then {
			return Check{name, Broken, fmt.Sprintf("its section %s has %d of its %d bytes", section, now, then)}
		}
	}
	return Check{name, Same, show.Count(len(before.registries), "section")}
}

// compareDeviceBytes allows for the padding between modules, which depends on their order.
func compareDeviceBytes(before, after *Facts) Check {
	const name, padding = "device code", 256
	if then, now := before.deviceBytes, after.deviceBytes; now+padding < then {
		return Check{name, Broken, fmt.Sprintf("it has %d of its %d bytes of device code", now, then)}
	}
	return Check{name, Same, show.Bytes(int64(before.deviceBytes))}
}

func compareKernels(before, after *Facts) Check {
	const name = Kernels
	var lost []string
	lostByArch := map[string][]string{}
	for symbol, then := range before.kernels {
		now := after.kernels[symbol]
		if now == nil {
			lost = append(lost, symbol)
			continue
		}
		for arch := range then.byArch {
			if _, isKept := now.byArch[arch]; !isKept {
				lostByArch[arch] = append(lostByArch[arch], symbol)
			}
		}
		if then.hasPTX && !now.hasPTX {
			lostByArch["later GPUs"] = append(lostByArch["later GPUs"], symbol)
		}
	}
	all := show.Count(len(before.kernels), "kernel")
	if len(lost) > 0 {
		return Check{name, Broken, fmt.Sprintf("it lacks %d of its %s: %s", len(lost), all, some(lost))}
	}
	if archs := slices.Sorted(maps.Keys(lostByArch)); len(archs) > 0 {
		symbols := lostByArch[archs[0]]
		detail := "it no longer has the code for " + archs[0] + " of " + some(symbols)
		if now := after.kernels[slices.Min(symbols)]; now.hasPTX && len(now.byArch) == 0 {
			detail += ", so the time to assemble that moves to the program's start"
		}
		return Check{name, Altered, detail}
	}
	return Check{name, Same, all}
}

func compareUsage(before, after *Facts) Check {
	const name = "registers and stack"
	var greedier []string
	for symbol, then := range before.kernels {
		for arch, usage := range then.byArch {
			if now := after.kernels[symbol]; now != nil && usage.Max(now.byArch[arch]) != usage {
				greedier = lists.AppendNew(greedier, symbol)
			}
		}
	}
	if len(greedier) > 0 {
		return Check{name, Slower, "more registers or stack are needed by " + some(greedier)}
	}
	return Check{name, Same, "no kernel needs more registers or stack"}
}
