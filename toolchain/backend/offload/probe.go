package offload

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The kinds of driver. Saved probes carry them.
const (
	// bundler is clang's old driver, which unpacks each input for each architecture, and runs lld.
	bundler = "bundler"
	// wrapper is its new one, in which clang-linker-wrapper runs the device's linker.
	wrapper = "wrapper"
	// compilingWrapper is that up to clang 19, where the wrapper does the LTO itself.
	compilingWrapper = "compiling wrapper"
	// watched is one whose host linker cannot be replaced.
	watched = "watched"
)

var (
	compilerVersion  = regexp.MustCompile(`(?:clang version|gcc version|Compiler) (\d+(?:\.\d+)+)`)
	jobsOption       = regexp.MustCompile(`^--wrapper-jobs=(\w+)$`)
	partitionsOption = regexp.MustCompile(
		`^(?:--device-(?:compiler|linker)=(?:amdgcn[^=]*=)?)?(?:-f|--)lto-partitions=(\d+)$`)
)

// Probe has the driver print the steps of the link.
func (b Backend) Probe(ctx context.Context, q *stage.ProbeCache) (p survey.Probe, runsIt bool, err error) {
	line := cmdline.Parse(q.Command)
	if q.Command.ActsAs != link.AsDeviceLink {
		return p, false, nil
	}
	answer, err := q.Ask(ctx, line.Render(append(slices.Clone(line.Items), cmdline.ShowSteps), q.Temp, "probe"))
	if err != nil {
		return p, false, err
	}
	if !answer.OK() {
		cause := filepath.Base(q.Command.Args[0]) + " rejects the link's options"
		return p, false, fault.Tool(cause, answer.Output, "Check that the command works when run by hand.")
	}
	shown := cmdline.ReadShown(answer.Output)
	if b != familyOf(line, shown) {
		return p, false, nil
	}
	p = survey.Probe{Linker: b.name, Archs: namedArchs(line)}
	p.Offload = &survey.OffloadDriver{Kind: watched, Partitions: 1, Jobs: 1}
	if m := compilerVersion.FindStringSubmatch(answer.Output); m != nil {
		p.Version = m[1]
	}
	if b == Clang {
		p.Offload, err = askDriver(ctx, q, shown)
	}
	if err == nil {
		p.Search, err = searchPath(ctx, q, line)
	}
	return p, true, err
}

func familyOf(line *cmdline.Line, shown cmdline.Shown) Backend {
	switch {
	case line.Has("-fsycl"):
		return SYCL
	case shown.HandsOverAnObject():
		return Clang
	case shown.Offloads():
		return Other
	}
	return GCC
}

var archOptions = []string{"-offload-arch", "-cuda-gpu-arch", "-amdgpu-target"}

// namedArchs lists those that the command asks for. The new driver links whichever its objects have.
func namedArchs(line *cmdline.Line) []string {
	archs := strings.FieldsFunc(strings.Join(line.Values(archOptions...), ","), func(r rune) bool { return r == ',' })
	archs = slices.DeleteFunc(archs, func(arch string) bool { return arch == "native" })
	return lists.SortedSet(archs)
}

func askDriver(ctx context.Context, q *stage.ProbeCache, shown cmdline.Shown) (*survey.OffloadDriver, error) {
	d := &survey.OffloadDriver{Kind: bundler, Jobs: 1}
	d.Partitions = lastNumber(slices.Concat(shown.Device...), partitionsOption)
	if !shown.Wraps() {
		return d, nil
	}
	// The host linker's own options follow the wrapper's.
	end := slices.IndexFunc(shown.Host, func(arg string) bool { return strings.HasPrefix(arg, "--linker-path=") })
	own := shown.Host[:max(end, 0)]
	d.Kind, d.Partitions, d.Jobs = wrapper, lastNumber(own, partitionsOption), lastNumber(shown.Host, jobsOption)
	help, err := q.Ask(ctx, q.Command.With(shown.Host[0], "--help"))
	if !strings.Contains(help.Output, "--device-compiler") {
		d.Kind = compilingWrapper
	}
	return d, err
}

// lastNumber reads the last of some options that matches. It is 1 if none does. One that says 0, or
// is a word such as "jobserver", stands for every core.
func lastNumber(args []string, option *regexp.Regexp) int {
	for _, arg := range slices.Backward(args) {
		if m := option.FindStringSubmatch(arg); m != nil {
			number, _ := strconv.Atoi(m[1])
			return cmp.Or(number, runtime.NumCPU())
		}
	}
	return 1
}

// searchPath lists the folders in which -l looks.
func searchPath(ctx context.Context, q *stage.ProbeCache, line *cmdline.Line) ([]string, error) {
	folders := stage.SearchPath(line, filepath.SplitList(q.Command.Getenv("LIBRARY_PATH"))...)
	answer, err := q.Ask(ctx, q.Command.With(q.Command.Args[0], "-print-search-dirs"))
	return append(folders, stage.DriverSearchPath(answer.Output)...), err
}
