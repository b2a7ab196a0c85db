package device

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

func pickedSet(picks []phase.Pick) map[*inventory.Member]bool {
	picked := map[*inventory.Member]bool{}
	for _, pick := range picks {
		for _, m := range pick.Members {
			picked[m] = true
		}
	}
	return picked
}

// Stage writes each device link with the picked members and the glue.
func (l *Link) Stage(dir, shared string, picks []phase.Pick) (phase.Staged, error) {
	picked := pickedSet(picks)
	return l.stageEach(dir, func(s *step, out string) ([]cmdline.Item, error) {
		var items []cmdline.Item
		placed := map[*inventory.File]bool{}
		for i, item := range s.line.Items {
			file := s.inputs[i].File
			if file == nil {
				items = append(items, item)
				continue
			}
			members := slices.DeleteFunc(slices.Clone(file.Members), func(m *inventory.Member) bool { return !picked[m] })
			if placed[file] || len(members) == 0 {
				continue
			}
			placed[file] = true
			if slices.ContainsFunc(file.Members, func(m *inventory.Member) bool { return m.DeviceLink || (m.Device != nil && !picked[m]) }) {
				item = cmdline.Input(filepath.Join(out, "pinned", strconv.Itoa(i)+".a"))
				if err := inventory.WriteArchive(item.Value, members); err != nil {
					return nil, err
				}
			}
			items = append(items, item)
		}
		if len(picked) < len(l.unitOf) || len(s.members) == 0 || phase.Scope(picks) != phase.AllUnits {
			items = append(items, cmdline.Input(s.gluePath(shared, phase.Scope(picks))))
		}
		if s.line.Has("-kernels-used") {
			items = append(items, cmdline.Pass(cmdline.ToNvlink, "-kernels-used="+rootPrefix))
		} else if s.keepAll && !s.line.Has("-ignore-host-info", "-use-host-info") {
			items = append(items, cmdline.Pass(cmdline.ToNvlink, "-ignore-host-info"))
		}
		return items, nil
	})
}

// Verify checks that a trial linked every picked module, kept the kernels that the real
// link kept, and optimised as the real link does. nvlink can succeed having done none of it.
func (l *Link) Verify(staged phase.Staged, picks []phase.Pick, words string) error {
	picked := pickedSet(picks)
	for i, s := range l.steps {
		out, err := readOutput(staged.Outputs[i])
		if err != nil {
			return err
		}
		if s.mode() == wholeLTO && strings.Contains(words, "not all objects") {
			return errors.New("the trial fell back to partial LTO")
		}
		present := make(map[string]bool, len(out.symbols))
		for _, symbol := range out.symbols {
			present[symbol.Name] = true
		}
		for _, m := range s.members {
			if !picked[m] {
				continue
			}
			if out.modules != nil && !out.modules[m.Device.Module] {
				return fmt.Errorf("nvlink left out %s", m.Name)
			}
			for _, symbol := range s.codes[m].Symbols {
				if out.symbols != nil && symbol.Class == fatbin.Kernel && symbol.Defined && !symbol.Local && !l.dead[symbol.Name] && !present[symbol.Name] {
					return fmt.Errorf("nvlink dropped the kernel %s of %s, which the real link keeps", symbol.Name, m.Name)
				}
			}
		}
	}
	return nil
}

var (
	undefined = regexp.MustCompile(`Undefined reference to '([^']+)'`)
	refused   = regexp.MustCompile(`(?:match for|Multiple definition of|Linking globals named) '([^']+)'`)
)

// Mend withdraws the stubs that nvlink refused, and adds stubs for undefined symbols that no
// readable member defines. Otherwise it closes the subset over its references, and the fit
// takes out the cost of what was added.
func (l *Link) Mend(ctx context.Context, failed phase.Attempt, run func(context.Context, phase.Staged) (proc.Result, error)) ([]phase.Pick, bool) {
	const mostRounds = 5
	if failed.Round >= mostRounds {
		return nil, false
	}
	if matches := refused.FindAllStringSubmatch(failed.Words, -1); matches != nil {
		for _, m := range matches {
			if !slices.Contains(l.observed.Withdrawn, m[1]) {
				l.observed.Withdrawn = append(l.observed.Withdrawn, m[1])
			}
		}
		return failed.Picks, true
	}
	var names []string
	definers := l.definers()
	for _, m := range undefined.FindAllStringSubmatch(failed.Words, -1) {
		if _, known := definers[m[1]]; !known && !slices.Contains(l.observed.Withdrawn, m[1]) {
			names = append(names, m[1])
		}
	}
	if len(names) > 0 {
		// Another trial of the same batch may have taught them already.
		if slices.ContainsFunc(names, func(name string) bool { return !l.learned(name) }) {
			l.learn(names, l.declarations(ctx, failed, run))
		}
		return failed.Picks, true
	}
	closed := l.closure(failed.Picks)
	return closed, len(pickedSet(closed)) > len(pickedSet(failed.Picks))
}

func (l *Link) learned(name string) bool {
	return slices.ContainsFunc(l.observed.Learned, func(s fatbin.Symbol) bool { return s.Name == name })
}

func (l *Link) learn(names []string, declared map[string]fatbin.Symbol) {
	for _, name := range names {
		symbol, ok := declared[name]
		if !ok {
			symbol = fatbin.Symbol{Name: name}
		}
		if !l.learned(name) {
			l.observed.Learned = append(l.observed.Learned, symbol)
		}
	}
}

// declarations has nvlink print the PTX of a failed LTO trial, whose prototypes are
// otherwise closed inside the IR.
func (l *Link) declarations(ctx context.Context, failed phase.Attempt, run func(context.Context, phase.Staged) (proc.Result, error)) map[string]fatbin.Symbol {
	declared := map[string]fatbin.Symbol{}
	for i, s := range l.steps {
		if !s.lto {
			continue
		}
		c, err := cmdline.Expand(failed.Staged.Commands[i], cmdline.FromDisk)
		if err != nil {
			continue
		}
		line, out := cmdline.Parse(c), filepath.Dir(failed.Staged.Outputs[i])
		items := append(line.Items, cmdline.Pass(cmdline.ToNvlink, "-emit-ptx"))
		if line.Program == cmdline.Nvcc {
			items = append(items, cmdline.Option("--keep"))
			line.Items = items
		}
		// nvcc fails after nvlink, when it finds PTX where it expects a cubin.
		if _, err := run(ctx, phase.Staged{Commands: append(failed.Staged.Commands[:0:0], line.Render(items, out, "emitted.o"))}); err != nil {
			continue
		}
		emitted, _ := filepath.Glob(filepath.Join(out, "emitted*"))
		for _, path := range emitted {
			text, _ := os.ReadFile(path)
			for _, symbol := range fatbin.ReadPTX(text).Symbols {
				declared[symbol.Name] = symbol
			}
		}
	}
	return declared
}

// definers maps each global device symbol that can be read to its unit.
func (l *Link) definers() map[string]int {
	definers := map[string]int{}
	for _, s := range l.steps {
		for _, m := range s.members {
			for _, symbol := range s.codes[m].Symbols {
				if symbol.Defined && !symbol.Local {
					definers[symbol.Name] = l.unitOf[m]
				}
			}
		}
	}
	return definers
}

// closure adds every unit that defines a symbol which the picks need and no stub can stand for,
// and so on.
func (l *Link) closure(picks []phase.Pick) []phase.Pick {
	definers, closed := l.definers(), slices.Clone(picks)
	has, glues := map[int]bool{}, map[*step]*glue{}
	for _, s := range l.steps {
		glues[s] = l.planGlue(s, phase.Scope(picks))
	}
	for _, pick := range picks {
		has[pick.Unit] = true
	}
	for i := 0; i < len(closed); i++ {
		for _, s := range l.steps {
			for _, m := range closed[i].Members {
				if s.codes[m] == nil {
					continue
				}
				for _, symbol := range s.codes[m].Symbols {
					_, stubbed := glues[s].stubs[symbol.Name]
					if u, ok := definers[symbol.Name]; ok && !symbol.Defined && !stubbed && !has[u] {
						has[u], closed = true, append(closed, phase.Pick{Unit: u, Members: l.pinned.Units[u].Loaded})
					}
				}
			}
		}
	}
	return closed
}
