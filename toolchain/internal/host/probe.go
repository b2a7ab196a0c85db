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
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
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

// The options that only some releases have.
const (
	dependencyFile   = "--dependency-file"
	undefinedVersion = "--undefined-version"
)

// ReadBanner tells a linker by what it prints for --version. The name is empty for any other program.
func ReadBanner(words string) (linker, version string) {
	for _, banner := range banners {
		if m := banner.pattern.FindStringSubmatch(words); m != nil {
			return banner.linker, m[1]
		}
	}
	return "", ""
}

// askDriver runs a command's driver with a question, and with only those options that choose its linker.
func askDriver(ctx context.Context, line *cmdline.Line, question cmdline.Item, temp string) (proc.Result, error) {
	// Some drivers run no linker without an object.
	input := filepath.Join(temp, "probe.o")
	if err := os.WriteFile(input, object.Stub(object.Native(), nil), 0o644); err != nil {
		return proc.Result{}, err
	}
	var choosing []cmdline.Item
	for _, item := range line.Items {
		if slices.Contains([]string{"-fuse-ld", "-ld-path", "-B", "-sysroot", "-target", "-gcc-toolchain", "-specs", "-config"}, item.Name) {
			choosing = append(choosing, item)
		}
	}
	return proc.Ask(ctx, line.Render(append(choosing, question, cmdline.Input(input)), temp, "probe"), temp)
}

// Probe asks the driver which linker it runs, what that can do, and where it looks for libraries.
func Probe(ctx context.Context, c link.Command, temp string) (p phase.Probe, err error) {
	line := cmdline.Parse(c)
	ask := func(item cmdline.Item) (proc.Result, error) { return askDriver(ctx, line, item, temp) }
	version, err := ask(toLinker("--version"))
	if err != nil {
		return p, err
	}
	if p.Linker, p.Version = ReadBanner(version.Words); p.Linker == "" {
		remedy := "Install the linker that the command asks for, or choose one of these with -fuse-ld."
		if c.ActsAs != "" {
			remedy = "If it starts a compiler in a way of its own, record that: linkbisect capture --watch --out build.json -- BUILD"
		}
		return p, fault.Tool(c.Args[0]+" does not run GNU ld, gold, lld or mold", version.Words, remedy)
	}
	// --version ends a linker that would go on after its help.
	help, err := ask(toLinker("--help", "--version"))
	if err != nil {
		return p, err
	}
	p.Options = slices.DeleteFunc([]string{dependencyFile, undefinedVersion}, func(option string) bool { return !strings.Contains(help.Words, option) })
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
