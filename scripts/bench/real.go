package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

func (l packagedLink) dir() string { return filepath.Join(work, "projects", "real-"+l.name) }

// real runs on each packaged link, and holds its first row that can be removed against real links without that library.
func (b *bench) real() error {
	for _, l := range packagedLinks {
		if err := b.step(l.name, func() ([]string, error) { return b.packaged(l) }); err != nil {
			return err
		}
	}
	return nil
}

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

func (b *bench) packaged(l packagedLink) (rows []string, err error) {
	source, err := b.write(l)
	if err != nil {
		return nil, err
	}
	r, err := b.resume("real-"+l.name, source...)
	if err != nil {
		return nil, err
	}
	trials, err := os.ReadFile(filepath.Join(runDir("real-"+l.name), "trials.jsonl"))
	if err != nil {
		return nil, err
	}
	for _, p := range r.Phases {
		first, err := b.firstRow(p, source)
		if err != nil {
			return nil, err
		}
		rows = append(rows, fmt.Sprintf("%s | %s | %d | %.2fs | %s | %+.1f%% | %d | %.1f",
			l.name, p.Phase, len(p.Libraries), p.Seconds.Value, first, 100*(p.PinnedBytes/p.OutputBytes-1), failures(trials, p.Phase), p.Spent.FullLinks))
	}
	return rows, nil
}

// firstRow gives four cells: the largest library that can be removed, its share, and its predicted and measured saving.
func (b *bench) firstRow(p phase, source []string) (string, error) {
	top := p.Libraries[slices.IndexFunc(p.Libraries, func(l library) bool { return !l.Permanent })]
	if top.Seconds.Value == 0 {
		// Nothing is taken from any archive, so there is no library to leave out.
		return fmt.Sprintf("search | %.0f%% | |", 100*p.Search.Value/p.Seconds.Value), nil
	}
	pairs, err := b.linkbisect(append([]string{"whatif", "--only", "--without", top.Name, "--budget", "12x"}, source...)...)
	if err != nil {
		return "", err
	}
	measured := "not timed"
	for _, remedy := range pairs.Remedies {
		if remedy.Phase == p.Phase {
			measured = fmt.Sprintf("%.0f%%", 100*(1-remedy.Ratio.Value))
		}
	}
	return fmt.Sprintf("%s | %.0f%% | %.0f%% | %s", top.Name, 100*top.Seconds.Value/p.Seconds.Value, 100*top.Saving.Value/p.Seconds.Value, measured), nil
}

// failures counts a phase's links that failed, repaired ones too.
func failures(trials []byte, phase string) (count int) {
	for line := range bytes.Lines(trials) {
		if bytes.Contains(line, []byte(`"phase":"`+phase+`"`)) && bytes.Contains(line, []byte(`"failure":`)) {
			count++
		}
	}
	return count
}
