package device

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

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
	return closed, len(phase.Picked(closed)) > len(phase.Picked(failed.Picks))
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
