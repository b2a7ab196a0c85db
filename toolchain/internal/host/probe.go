// Package host surveys the host link and stages subsets of it, for GNU ld, gold, lld
// and mold.
package host

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
	"github.com/linkbisect/linkbisect/toolchain/internal/proc"
)

// The linkers.
const (
	GNU  = "GNU ld"
	Gold = "gold"
	LLD  = "lld"
	Mold = "mold"
)

// The order matters: mold and lld both say that they are compatible with GNU ld.
var banners = []struct {
	linker  string
	pattern *regexp.Regexp
}{
	{Mold, regexp.MustCompile(`(?m)^mold (\d[\d.]*)`)},
	{LLD, regexp.MustCompile(`\bLLD (\d[\d.]*)`)},
	{Gold, regexp.MustCompile(`GNU gold \(.*?([\d.]+)\)`)},
	{GNU, regexp.MustCompile(`GNU ld (?:\(.*\)|version) (\d[\d.]*)`)},
}

var (
	searchLine = regexp.MustCompile(`(?m)^libraries: =?(.*)$`)
	searchDir  = regexp.MustCompile(`SEARCH_DIR\("=?([^"]*)"\)`)
)

// Probe asks the driver which linker it runs, and where that looks for libraries.
func Probe(ctx context.Context, c link.Command, temp string) (phase.Probe, error) {
	line := cmdline.Parse(c)
	var choosing []cmdline.Item
	for _, item := range line.Items {
		if slices.Contains([]string{"-fuse-ld", "-ld-path", "-B", "-sysroot", "-target", "-gcc-toolchain", "-specs"}, item.Name) {
			choosing = append(choosing, item)
		}
	}
	ask := func(item cmdline.Item) (proc.Result, error) {
		return proc.Ask(ctx, line.Render(append(slices.Clone(choosing), item), temp, "probe"), temp)
	}
	version, err := ask(cmdline.Pass(cmdline.ToLinker, "--version"))
	if err != nil {
		return phase.Probe{}, err
	}
	var p phase.Probe
	for _, banner := range banners {
		if m := banner.pattern.FindStringSubmatch(version.Words); m != nil && p.Linker == "" {
			p.Linker, p.Version = banner.linker, m[1]
		}
	}
	if p.Linker == "" {
		return p, fault.Tool(c.Args[0]+" does not run GNU ld, gold, lld or mold", version.Words, "Install the linker that the command asks for, or choose one of these with -fuse-ld.")
	}
	for _, dir := range line.Values("-L", "-library-path") {
		p.Search = append(p.Search, c.Abs(dir))
	}
	query := cmdline.Option("-print-search-dirs")
	if line.Program == cmdline.Linker {
		query = cmdline.Option("--verbose")
	}
	dirs, err := ask(query)
	if m := searchLine.FindStringSubmatch(dirs.Words); m != nil {
		p.Search = append(p.Search, filepath.SplitList(m[1])...)
	}
	for _, m := range searchDir.FindAllStringSubmatch(dirs.Words, -1) {
		p.Search = append(p.Search, m[1])
	}
	if line.Program != cmdline.Linker {
		// GCC has listed these already; Clang does not. GNU ld adds the last by itself.
		p.Search = append(append(p.Search, filepath.SplitList(c.Getenv("LIBRARY_PATH"))...), "/usr/local/lib")
	}
	return p, err
}

// find resolves -lNAME, or returns "" to leave it to the linker.
func find(item cmdline.Item, c link.Command, dirs []string) string {
	names := []string{"lib" + item.Value + ".so", "lib" + item.Value + ".a"}
	if exact, ok := strings.CutPrefix(item.Value, ":"); ok {
		names = []string{exact}
	} else if item.Static {
		names = names[1:]
	}
	for _, dir := range dirs {
		for _, name := range names {
			if info, err := os.Stat(c.Abs(dir) + "/" + name); err == nil && !info.IsDir() {
				return filepath.Join(c.Abs(dir), name)
			}
		}
	}
	return ""
}
