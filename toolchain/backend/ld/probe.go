package ld

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var (
	// unknownBanner is a line with a name and then a version. GCC's collect2 prints one before the linker's.
	unknownBanner = regexp.MustCompile(`(?m)^([A-Za-z][\w .+-]{0,40}?)(?: \(.*?\))?(?: version)? v?(\d+(?:\.\d+)+)`)
	searchDir     = regexp.MustCompile(`SEARCH_DIR\("=?([^"]*)"\)`)
)

// The options that only some releases have.
const (
	dependencyFile   = "--dependency-file"
	undefinedVersion = "--undefined-version"
)

// A driver asks questions of a command's program, with only those options that choose its linker.
type driver struct {
	line *cmdline.Line
	*stage.ProbeCache
}

var choosingOptions = []string{
	"-fuse-ld", "-ld-path", "-B", "-sysroot", "-target", "-gcc-toolchain", "-specs", "-config",
}

// probeOutput is the name of what a question links, if it gets that far.
const probeOutput = "probe"

func (d driver) ask(ctx context.Context, question ...cmdline.Item) (proc.Result, error) {
	input, err := stage.WriteEmpty(filepath.Join(d.Temp, "probe.o"))
	if err != nil {
		return proc.Result{}, err
	}
	var items []cmdline.Item
	for _, item := range d.line.Items {
		if slices.Contains(choosingOptions, item.Name) {
			items = append(items, item)
		}
	}
	items = slices.Concat(items, question, []cmdline.Item{input})
	return d.Ask(ctx, d.line.Render(items, d.Temp, probeOutput))
}

// Probe asks the driver whether it runs this linker, what that can do, and where it looks for libraries.
func (b Backend) Probe(ctx context.Context, q *stage.ProbeCache) (p survey.Probe, runsIt bool, err error) {
	d := driver{cmdline.Parse(q.Command), q}
	banner, err := d.ask(ctx, toLinker("--version"))
	if err != nil {
		return p, false, err
	}
	p.Linker, p.Version = b.Name(), b.Dialect.Version(banner.Output)
	if b.Dialect.Banner == nil {
		p.Linker, p.Version = readUnknownBanner(banner.Output)
		if err := b.checkOptions(ctx, d, banner.Output); err != nil {
			return p, false, err
		}
	} else if p.Version == "" {
		return p, false, nil
	}
	// --version ends a linker that would go on after its help.
	help, err := d.ask(ctx, toLinker("--help", "--version"))
	if err != nil {
		return p, false, err
	}
	newer := []string{dependencyFile, undefinedVersion}
	if timer := b.Dialect.Timer; timer != nil {
		newer = append(newer, timer.Options[0])
	}
	for _, option := range newer {
		if strings.Contains(help.Output, option) {
			p.Options = append(p.Options, option)
		}
	}
	p.Search, err = d.searchPath(ctx)
	return p, true, err
}

func readUnknownBanner(output string) (linker, version string) {
	for _, m := range unknownBanner.FindAllStringSubmatch(output, -1) {
		if m[1] != "collect2" {
			return m[1], m[2]
		}
	}
	return "unnamed", ""
}

// checkOptions has an unknown linker link an empty object, with the options that every trial needs.
func (b Backend) checkOptions(ctx context.Context, d driver, banner string) error {
	output := filepath.Join(d.Temp, probeOutput)
	if err := os.RemoveAll(output); err != nil {
		return err
	}
	forcing := toLinker("--whole-archive", "--no-whole-archive")
	r, err := d.ask(ctx, cmdline.Option("-shared"), cmdline.Option("-nostdlib"), forcing)
	if err != nil || (r.OK() && cmdline.IsFile(output)) {
		return err
	}
	var names []string
	for _, known := range b.Known {
		names = append(names, known.Linker)
	}
	cause := d.Command.Args[0] + " does not run " + strings.Join(names, ", ") +
		" or another linker that takes their options"
	remedy := "Install the linker that the command asks for, or choose one of these with -fuse-ld."
	if d.Command.ActsAs != "" {
		remedy = "If it starts a compiler in a way of its own, record that: " +
			"linkbisect capture --watch --out build.json -- BUILD"
	}
	return fault.Tool(cause, cmp.Or(r.Output, banner), remedy)
}

// searchPath lists the folders in which -l looks.
func (d driver) searchPath(ctx context.Context) (folders []string, err error) {
	query := cmdline.Option("-print-search-dirs")
	if d.line.Program == cmdline.Linker {
		query = cmdline.Option("--verbose")
	}
	dirs, err := d.ask(ctx, query)
	folders = append(stage.SearchPath(d.line), stage.DriverSearchPath(dirs.Output)...)
	for _, m := range searchDir.FindAllStringSubmatch(dirs.Output, -1) {
		folders = append(folders, m[1])
	}
	if d.line.Program != cmdline.Linker {
		// GCC has listed these already; Clang does not. GNU ld adds the last by itself.
		folders = append(folders, filepath.SplitList(d.Command.Getenv("LIBRARY_PATH"))...)
		folders = append(folders, "/usr/local/lib")
	}
	return folders, err
}
