package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

// A packagedLink is a link of libraries from Debian or conda-forge. Its script takes a folder,
// and writes the file of commands there.
type packagedLink struct {
	name, file string
	script     []string
}

var (
	clangLinks = []packagedLink{
		{"LLVM", "llvm.txt", []string{"scripts/clang-link"}},
		{"Clang", "bfd.txt", []string{"scripts/clang-link"}},
	}
	packagedLinks = slices.Concat(clangLinks, []packagedLink{
		{"cuFFT", "link.txt", []string{"scripts/cuda-library-link", "cufft"}},
		{"cuBLAS", "link.txt", []string{"scripts/cuda-library-link", "cublas"}},
	})
)

func (l packagedLink) String() string { return l.name }

func (l packagedLink) dir() string { return projectDir("real-" + l.name) }

// real runs on each packaged link, and compares its first removable library with real links without that library.
func (b *bench) real() error { return eachStep(b, packagedLinks, b.packaged) }

// write makes a link's files, and returns the arguments that name it.
func (b *bench) write(l packagedLink) (source []string, err error) {
	dir := l.dir()
	script := exec.CommandContext(b.ctx, l.script[0], append(l.script[1:], dir)...)
	script.Stderr = os.Stderr
	if err := script.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w", l.script[0], err)
	}
	return []string{"-C", dir, filepath.Join(dir, l.file)}, nil
}

func (b *bench) packaged(l packagedLink) error {
	source, err := b.write(l)
	if err != nil {
		return err
	}
	r, err := b.resume("real-"+l.name, source...)
	if err != nil {
		return err
	}
	trials, err := readTrials("real-" + l.name)
	if err != nil {
		return err
	}
	for _, p := range r.Phases {
		first, err := b.firstRow(p, source)
		if err != nil {
			return err
		}
		excess := float64(p.PinnedOutputBytes)/float64(p.OutputBytes) - 1
		b.addRow("%s | %s | %d | %.2fs | %s | %+.1f%% | %d | %.1f", l.name, p.Phase, len(p.Libraries), p.Seconds.Value,
			first, 100*excess, countFailures(trials, p.Phase), p.Spent.FullLinks)
	}
	return nil
}

// firstRow gives four cells: the largest library that can be removed, its share, and its predicted and measured saving.
func (b *bench) firstRow(p result.Phase, source []string) (string, error) {
	top := p.Libraries[slices.IndexFunc(p.Libraries, func(l result.Library) bool { return !l.Permanent })]
	if top.Seconds.Value == 0 {
		// Nothing is taken from any archive, so there is no library to leave out.
		return fmt.Sprintf("search | %.0f%% | |", percent(p.Search, p)), nil
	}
	args := append([]string{"whatif", "--only", "--without", top.Name, "--budget", "12x"}, source...)
	pairs, _, err := linkbisect[whatif.Findings](b, args...)
	measured := "not timed"
	for _, remedy := range pairs.Remedies {
		if remedy.Phase == p.Phase {
			measured = fmt.Sprintf("%.0f%%", 100*(1-remedy.Ratio.Value))
		}
	}
	share, predicted := percent(top.Seconds, p), percent(top.Saving, p)
	return fmt.Sprintf("%s | %.0f%% | %.0f%% | %s", top.Name, share, predicted, measured), err
}
