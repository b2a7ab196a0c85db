package ld

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Timer is the way in which a linker tells where its time went.
type Timer struct {
	// Options make it do so. Its help must have the first. Replaces lists the user's that would interfere.
	Options, Replaces []string
	// Suffix turns the output's path into that of the file which it writes. It is empty if it prints.
	Suffix string
	// Read reads that file.
	Read func(io.Reader) (*survey.Timing, error)
}

// timed adds the options of a timer, which may be nil.
func timed(items []cmdline.Item, timer *Timer) []cmdline.Item {
	if timer == nil {
		return items
	}
	return stage.Replace(items, timer.Replaces, toLinker(timer.Options...))
}

// timer is nil if this release of the linker has none.
func (l *Stage) timer() *Timer {
	if t := l.dialect.Timer; t != nil && slices.Contains(l.probe.Options, t.Options[0]) {
		return t
	}
	return nil
}

// readTiming is nil where the linker told nothing that can be read: the survey is of use without it.
func readTiming(timer *Timer, staged stage.Staged, seconds float64) *survey.Timing {
	if timer == nil {
		return nil
	}
	path := staged.Stdout
	if timer.Suffix != "" {
		path = staged.Outputs[0] + timer.Suffix
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	t, err := timer.Read(file)
	if err != nil || len(t.Passes) == 0 {
		return nil
	}
	t.Seconds = seconds
	return t
}

// timeLLDPasses links once under the first known linker that has a timer.
func (l *Stage) timeLLDPasses(runner stage.ProbeRunner) (*survey.LLDPasses, error) {
	other := l.known[slices.IndexFunc(l.known, func(d Dialect) bool { return d.Timer != nil })]
	passes := &survey.LLDPasses{Tool: other.Linker}
	dir := filepath.Join(runner.Dir, "borrowed")
	change, found := l.changeTo(other, dir)
	if !found {
		passes.Failure = "it is not installed, or the compiler driver cannot run it"
		return passes, nil
	}
	staged, err := l.staged(timed(change.Edit(0, slices.Clone(l.line.Items)), other.Timer), dir)
	if err != nil {
		return nil, err
	}
	staged.Stdout = filepath.Join(dir, "stdout.txt")
	r, err := runner.Run(staged)
	if err != nil {
		return nil, err
	}
	if r.OK() {
		passes.Timing = readTiming(other.Timer, staged, r.Seconds)
	}
	if passes.Timing == nil {
		passes.Failure = "it does not make this link: " + fault.Excerpt(link.RedactOutput(r.Output))
	}
	return passes, nil
}

var (
	// LLVM calls a module in an archive "archive(member at offset)".
	memberOffset = regexp.MustCompile(` at \d+\)$`)
	// LLVM adds these to the name of a function that it has promoted, copied or split.
	renamed = regexp.MustCompile(`\..*`)
)

// holders finds the member in which a function was compiled, or else those that define it.
func (l *Stage) holders(t *survey.Timing) func(survey.Timed) []*inventory.Member {
	if t == nil || len(t.Functions) == 0 {
		return nil
	}
	index, definers := l.newMemberIndex(), map[int32][]*inventory.Member{}
	for _, n := range l.graph.nodes {
		for i := 0; i < len(n.Defines) && l.hasIR(n.Member); i++ {
			definers[n.Defines[i].Number] = append(definers[n.Defines[i].Number], n.Member)
		}
	}
	return func(f survey.Timed) []*inventory.Member {
		if members := index.find(memberOffset.ReplaceAllString(f.Module, ")")); f.Module != "" && members != nil {
			return members
		}
		if number, known := l.inventory.Number(renamed.ReplaceAllString(f.Symbol, "")); known {
			return definers[number]
		}
		return nil
	}
}
