package ld

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"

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
					// It cannot stand for an object's definition, which may be hidden.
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
			stubs, done[n] = append(stubs, stub), true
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

func (l *Stage) writeStubs(dir string, stubs []inventory.Symbol) (cmdline.Item, error) {
	symbols := make([]object.Symbol, len(stubs))
	for i, s := range stubs {
		symbols[i] = object.Symbol{Name: l.inventory.Names[s.Number], Kind: s.Kind, Visibility: s.Visibility, Weak: !l.mustBeStrong(s)}
	}
	path := filepath.Join(dir, "stubs.o")
	return cmdline.Input(path), os.WriteFile(path, object.Stub(l.machine, symbols), 0o644)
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
	words := make([]string, len(roots))
	for i, n := range roots {
		words[i] = "--undefined=" + l.inventory.Names[n]
	}
	path := filepath.Join(dir, "roots.rsp")
	return []cmdline.Item{toLinker("@" + path)}, os.WriteFile(path, cmdline.JoinResponse(words), 0o644)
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
