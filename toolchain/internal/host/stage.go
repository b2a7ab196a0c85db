package host

import (
	"context"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

// Prepare has nothing to do: each host trial has its own stubs.
func (l *Link) Prepare(string, int) ([]link.Command, error) { return nil, nil }

// Stage writes a link of exactly the picked members, with the real command's flags.
func (l *Link) Stage(dir, shared string, picks []phase.Pick) (phase.Staged, error) {
	picked := phase.Picked(picks)
	var items []cmdline.Item
	stubs, roots := l.graph.boundary(picks, l.stubAll)
	if len(picked) < len(l.graph.nodes) {
		var err error
		if items, err = l.writeBoundary(dir, stubs, roots); err != nil {
			return phase.Staged{}, err
		}
	}
	placed := map[*inventory.File]bool{}
	for i, item := range l.line.Items {
		file := l.inputs[i].File
		if file == nil {
			if item.Name != "-start-lib" && item.Name != "-end-lib" {
				items = append(items, item)
			}
			continue
		}
		if placed[file] {
			continue
		}
		placed[file] = true
		pinned, err := l.pinnedInput(i, picked, dir, shared)
		if err != nil {
			return phase.Staged{}, err
		}
		items = append(items, pinned...)
	}
	return l.staged(items, dir)
}

// pinnedInput returns what stands for one input of the command: nothing, the file
// itself, or an archive of its picked members, all of them loaded by force.
func (l *Link) pinnedInput(i int, picked map[*inventory.Member]bool, dir, shared string) ([]cmdline.Item, error) {
	item, file := l.line.Items[i], l.inputs[i].File
	var members []*inventory.Member
	reusable := true
	for _, m := range file.Members {
		if picked[m] {
			members = append(members, m)
		} else if _, loaded := l.graph.unitOf[m]; loaded {
			reusable = false
		}
	}
	if len(members) == 0 {
		return nil, nil
	}
	path := item.Value
	if item.Role == cmdline.Search {
		path = l.inputs[i].Library.Path
	}
	if file.Kind == inventory.Object {
		return []cmdline.Item{cmdline.Input(path)}, nil
	}
	if len(members) < len(file.Members) {
		if reusable {
			dir = shared
		}
		// The name is kept, since --exclude-libs and linker scripts match on it.
		path = filepath.Join(dir, "pinned", strconv.Itoa(i), filepath.Base(path))
		if err := l.writeOnce(path, members); err != nil {
			return nil, err
		}
	}
	if item.Whole {
		return []cmdline.Item{cmdline.Input(path)}, nil
	}
	return []cmdline.Item{
		cmdline.Pass(cmdline.ToLinker, "--whole-archive"), cmdline.Input(path), cmdline.Pass(cmdline.ToLinker, "--no-whole-archive"),
	}, nil
}

func (l *Link) writeOnce(path string, members []*inventory.Member) error {
	l.pinning.Lock()
	defer l.pinning.Unlock()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return inventory.WriteArchive(path, members)
}

// boundary returns the symbols that the picks need from absent members, and those of
// their own that absent members kept alive in the real link.
func (g *graph) boundary(picks []phase.Pick, stubAll bool) (stubs []inventory.Symbol, roots []int32) {
	done, neededHere := make([]bool, len(g.definer)), make([]int32, len(g.definer))
	var needs []int32
	for _, pick := range picks {
		for _, m := range pick.Members {
			for _, s := range m.Needs {
				if neededHere[s.Number]++; neededHere[s.Number] == 1 {
					needs = append(needs, s.Number)
				}
			}
		}
	}
	for _, pick := range picks {
		for _, m := range pick.Members {
			for _, s := range m.Defines {
				n := s.Number
				// LTO inlines live functions out of the output, so there they all count.
				live := m.IR > 0 || int(n/8) >= len(g.live) || g.live[n/8]&(1<<(n%8)) != 0
				if g.rooted && !done[n] && live && neededHere[n] < g.needed[n] {
					roots = append(roots, n)
				}
				done[n] = true
			}
		}
	}
	needs = append(needs, g.entries...)
	if stubAll {
		for n := range g.definer {
			needs = append(needs, int32(n))
		}
		for _, n := range g.edges {
			stubs = append(stubs, inventory.Symbol{Number: n, Kind: object.Data})
		}
	}
	for _, n := range needs {
		if !done[n] && g.definer[n] >= 0 {
			stubs, done[n] = append(stubs, g.definition[n]), true
		}
	}
	return stubs, roots
}

func (l *Link) writeBoundary(dir string, stubs []inventory.Symbol, roots []int32) ([]cmdline.Item, error) {
	symbols := make([]object.Symbol, len(stubs))
	for i, s := range stubs {
		symbols[i] = object.Symbol{Name: l.inventory.Names[s.Number], Kind: s.Kind, Visibility: s.Visibility}
	}
	path := filepath.Join(dir, "stubs.o")
	if err := os.WriteFile(path, object.Stub(l.machine(), symbols), 0o644); err != nil {
		return nil, err
	}
	// A shared library may need a symbol of an absent member, too.
	items := []cmdline.Item{cmdline.Input(path), cmdline.Pass(cmdline.ToLinker, "--allow-shlib-undefined")}
	if len(roots) == 0 {
		return items, nil
	}
	words := make([]string, len(roots))
	for i, n := range roots {
		words[i] = "--undefined=" + l.inventory.Names[n]
	}
	path = filepath.Join(dir, "roots.rsp")
	return append(items, cmdline.Pass(cmdline.ToLinker, "@"+path)), os.WriteFile(path, cmdline.JoinResponse(words), 0o644)
}

func (l *Link) machine() object.Machine {
	for _, n := range l.graph.nodes {
		if n.Machine.Machine != elf.EM_NONE {
			return n.Machine
		}
	}
	// Every member is LLVM bitcode.
	if runtime.GOARCH == "arm64" {
		return object.Machine{Machine: elf.EM_AARCH64}
	}
	return object.Machine{Machine: elf.EM_X86_64}
}

// Verify checks that there is an output: --whole-archive leaves a linker no choice of members.
func (l *Link) Verify(staged phase.Staged, _ []phase.Pick, _ string) error {
	_, err := os.Stat(staged.Outputs[0])
	return err
}

// Mend stubs every absent symbol from now on. Scripts and the driver's own libraries can
// refer to symbols that no member does.
func (l *Link) Mend(_ context.Context, failed phase.Attempt, _ func(context.Context, phase.Staged) (proc.Result, error)) ([]phase.Pick, bool) {
	l.stubAll = true
	return failed.Picks, failed.Round == 0
}
