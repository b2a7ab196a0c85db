package ld

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// boundary returns the symbols that a subset needs from absent members, and those of
// its own that absent members kept alive in the real link.
func (l *Stage) boundary(subset stage.Subset) (stubs []inventory.Symbol, roots []int32) {
	g := l.graph
	done, neededHere := make([]bool, len(g.definer)), make([]int32, len(g.definer))
	var needs []int32
	for _, pick := range subset.Picks {
		for _, m := range pick.Members {
			for _, s := range m.Needs {
				neededHere[s.Number]++
				if neededHere[s.Number] == 1 {
					needs = append(needs, s.Number)
				}
			}
		}
	}
	for _, pick := range subset.Picks {
		for _, m := range pick.Members {
			for _, s := range m.Defines {
				n := s.Number
				if m.IsShared {
					// A shared library's definition cannot stand for an object's, which may be hidden.
					done[n] = done[n] || (g.definer[n] >= 0 && g.nodes[g.definer[n]].Member == m)
					continue
				}
				// LTO inlines live functions out of the output, so there they all count.
				live := l.hasIR(m) || int(n/8) >= len(g.live) || g.live[n/8]&(1<<(n%8)) != 0
				if g.rooted && !done[n] && live && neededHere[n] < g.needed[n] {
					roots = append(roots, n)
				}
				done[n] = true
			}
		}
	}
	repairs := l.repairs(subset)
	threadLocals := l.numbers(repairs.Symbols(survey.ThreadLocalStub))
	for _, n := range slices.Concat(needs, g.entries, l.numbers(repairs.Symbols(survey.Stub))) {
		stub := g.definition[n]
		if g.edges[n] {
			stub = inventory.Symbol{Number: n, Kind: object.Data}
		} else if slices.Contains(threadLocals, n) {
			stub.Kind = object.ThreadLocal
		}
		if !done[n] && (g.definer[n] >= 0 || g.edges[n]) {
			stubs = append(stubs, stub)
			done[n] = true
		}
	}
	return stubs, roots
}

// numbers leaves out the names that no member has.
func (l *Stage) numbers(names []string) (numbers []int32) {
	for _, name := range names {
		if n, ok := l.inventory.Number(name); ok {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func (l *Stage) writeStubs(dir string, stubs []inventory.Symbol) ([]cmdline.Item, error) {
	symbols := make([]object.Symbol, len(stubs))
	for i, s := range stubs {
		name := l.inventory.Names[s.Number]
		symbols[i] = object.Symbol{Name: name, Kind: s.Kind, Visibility: s.Visibility, Weak: !l.mustBeStrong(s)}
	}
	path := filepath.Join(dir, "stubs.o")
	return []cmdline.Item{cmdline.Input(path)}, os.WriteFile(path, object.Stub(l.machine, symbols), 0o644)
}

// mustBeStrong reports whether a weak stub would let the absent member in. The driver may
// name an archive by its path, where no trial can hide it.
func (l *Stage) mustBeStrong(stub inventory.Symbol) bool {
	definer := l.graph.definer[stub.Number]
	if !l.dialect.PrefersStrong || definer < 0 || stub.Weak {
		return false
	}
	library := l.graph.pinned.Used[l.graph.nodes[definer].library]
	return library.AddedBy == inventory.ByDriver && library.Kind() == inventory.KindArchive
}

// writeRoots returns the options that keep symbols alive.
func (l *Stage) writeRoots(dir string, roots []int32) ([]cmdline.Item, error) {
	if len(roots) == 0 {
		return nil, nil
	}
	options := make([]string, len(roots))
	for i, n := range roots {
		options[i] = "--undefined=" + l.inventory.Names[n]
	}
	path := filepath.Join(dir, "roots.rsp")
	return []cmdline.Item{toLinker("@" + path)}, os.WriteFile(path, cmdline.JoinResponse(options), 0o644)
}

// stubMachine gives stubs the protections that all objects of the real link have, so that every
// trial's output has the real one's.
func stubMachine(members []*inventory.Member) (machine object.Machine) {
	for _, m := range members {
		switch {
		case m.Machine.Machine == elf.EM_NONE || m.IsShared:
		case machine.Machine == elf.EM_NONE:
			machine = m.Machine
		default:
			machine.Protections &= m.Machine.Protections
		}
	}
	if machine.Machine == elf.EM_NONE {
		// Every member is LLVM bitcode.
		return object.Native()
	}
	return machine
}

var (
	saysUndefined   = regexp.MustCompile(`(?i)undefined|not defined|unresolved|not found`)
	saysThreadLocal = regexp.MustCompile(`TLS|__thread|type mismatch`)
	symbolWord      = regexp.MustCompile(`[A-Za-z_][\w.$]*`)
)

// RepairTrial stubs the absent symbols that the linker's output names. Failing that, it lifts the checks
// on the whole program, which a script or a wrapper may make in ways that cannot be predicted.
func (l *Stage) RepairTrial(failed stage.Subset, output string) (stage.Subset, bool) {
	const maxRepairs = 200
	stubs := map[int32]bool{}
	existing, _ := l.boundary(failed)
	for _, s := range existing {
		stubs[s.Number] = true
	}
	picked, repairs := stage.Picked(failed.Picks), failed.Repairs
	for line := range strings.Lines(output) {
		for _, name := range symbolWord.FindAllString(line, -1) {
			n, known := l.inventory.Number(name)
			if !known || l.graph.definer[n] < 0 || picked[l.graph.nodes[l.graph.definer[n]].Member] {
				continue
			}
			if stubs[n] && l.graph.definition[n].Kind == object.Variable && saysThreadLocal.MatchString(line) {
				repairs = repairs.With(survey.ThreadLocalStub, name)
			} else if !stubs[n] && saysUndefined.MatchString(line) {
				repairs = repairs.With(survey.Stub, name)
			}
		}
	}
	if len(repairs) == len(failed.Repairs) || len(repairs) > maxRepairs {
		if slices.Contains(l.repairs(failed), survey.NoChecks) {
			return failed, false
		}
		repairs = failed.Repairs.With(survey.NoChecks, "")
	}
	return stage.Subset{Picks: failed.Picks, Repairs: repairs}, true
}

// repairs lists a trial's own repairs, and those of every trial.
func (l *Stage) repairs(s stage.Subset) survey.Repairs {
	if l.opened == nil {
		return s.Repairs
	}
	return slices.Concat(l.opened.Repairs, s.Repairs)
}
