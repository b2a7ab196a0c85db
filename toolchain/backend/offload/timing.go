package offload

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/backend/timers"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	// tracesFolder is the traced link's TMPDIR, where lld leaves a trace for each architecture.
	tracesFolder = "traces"
	wrapperTrace = "wrapper.json"
	// logFile gets the inliner's remarks and the wrapper's commands, which would bury any error.
	logFile  = "remarks.txt"
	logLines = `' inlined into '|^ "`
	// granularity is in microseconds. A kernel goes through some hundred passes, each too short for the default.
	granularity   = "200"
	inlineRemarks = "-pass-remarks=inline"
)

// tracesLLD reports whether lld's own trace has the functions' times.
func (l *Stage) tracesLLD() bool { return l.lldCompiles() && allAMD(l.predictedArchs()) }

func allAMD(archs []string) bool {
	return len(archs) > 0 && !slices.ContainsFunc(archs, func(arch string) bool { return !gpuimage.IsAMD(arch) })
}

// StageTraced also has the tools time each function, and say which they inline.
func (l *Stage) StageTraced(dir string) (stage.Staged, error) {
	items, traces := l.serial(l.line.Items), filepath.Join(dir, tracesFolder)
	switch {
	case l.driver.Kind == watched:
		// Which members were loaded is read from the program's symbols.
		return l.staged(stage.Replace(items, []string{"-s", "-strip-all", "-gc-sections"}), dir)
	case l.tracesLLD():
		options := l.toLLD("--time-trace", "--time-trace-granularity="+granularity, "-plugin-opt="+inlineRemarks)
		items = append(items, options...)
	case l.driver.Kind != bundler:
		trace := "--wrapper-time-trace=" + filepath.Join(traces, wrapperTrace)
		items = append(items, toLinker("--wrapper-verbose", trace, "--wrapper-time-trace-granularity="+granularity))
	}
	if l.driver.Kind == compilingWrapper {
		items = append(items, toLinker("--offload-opt="+inlineRemarks))
	}
	staged, err := l.staged(items, dir)
	if err != nil {
		return staged, err
	}
	staged.Commands[0].Env = append(staged.Commands[0].Env, "TMPDIR="+traces)
	staged.Log = &proc.Log{Path: text.Path(filepath.Join(dir, logFile)), Lines: logLines}
	return staged, os.MkdirAll(traces, 0o755)
}

// readTrace reads what StageTraced has the tools write. A link that failed may have left none of it.
func (l *Stage) readTrace(staged stage.Staged, o *survey.Observation, loaded []*inventory.Member, out output) error {
	if staged.Log == nil {
		return nil
	}
	log, err := readLog(string(staged.Log.Path))
	if err != nil {
		return err
	}
	o.Offload.Dropped = l.dropped(loaded, out, log)
	traces := filepath.Join(filepath.Dir(string(staged.Log.Path)), tracesFolder)
	links := readLinks(traces, o.Offload.Archs, log.order)
	if len(links) == 0 {
		return nil
	}
	setTiming(o, links)
	o.Offload.Inlined = l.newInliner(loaded, log.inlined, len(links)).acrossLibraries(o.Timing.Functions)
	return nil
}

// dropped sums, for each member, its functions that are not in the output and were inlined nowhere.
func (l *Stage) dropped(members []*inventory.Member, out output, log toolLog) []int64 {
	if out.functions == nil {
		return nil
	}
	all, compiled := l.bodiesOf(members), map[string]bool{}
	for name := range out.functions {
		compiled[all.nameOf(name)] = true
	}
	for _, callees := range log.inlined {
		for name := range callees {
			compiled[all.nameOf(name)] = true
		}
	}
	bytes := make([]int64, len(members))
	for i, m := range members {
		for _, f := range l.codes[m].Functions {
			if !compiled[f.Name] {
				bytes[i] += f.Bytes
			}
		}
	}
	return bytes
}

func setTiming(o *survey.Observation, links map[string]timers.DeviceLink) {
	o.Timing, o.ArchSeconds = &survey.Timing{Seconds: o.Seconds}, map[string]float64{}
	var functions []survey.Timed
	rest := o.Seconds
	for _, arch := range slices.Sorted(maps.Keys(links)) {
		one := links[arch]
		if one.Generating > 0 {
			o.Timing.AddPass("optimiser for "+arch, one.Compiling-one.Generating)
			o.Timing.AddPass("code generation for "+arch, one.Generating)
		} else if one.Compiling > 0 {
			// Under ThinLTO each thread does both.
			o.Timing.AddPass("LTO for "+arch, one.Compiling)
		}
		o.Timing.AddPass("linker for "+arch, one.Seconds-one.Compiling)
		o.Timing.Compiling += one.Compiling
		o.ArchSeconds[arch] = one.Seconds
		rest -= one.Seconds
		for _, f := range one.Functions {
			functions = append(functions, survey.Timed{Symbol: f.Symbol, Seconds: f.Seconds})
		}
	}
	outside := "unpacking, packing and starting tools"
	if o.Failure != "" {
		outside, o.ArchSeconds = "what did not finish", nil
	}
	o.Timing.AddPass(outside, max(rest, 0))
	o.Timing.SetFunctions(functions)
}

// readLinks gives each architecture's times. order is that in which the wrapper linked them.
func readLinks(folder string, archs, order []string) map[string]timers.DeviceLink {
	links := map[string]timers.DeviceLink{}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		whose := order
		if entry.Name() != wrapperTrace {
			isOther := func(arch string) bool { return !isTraceOf(entry.Name(), arch) }
			whose = slices.DeleteFunc(slices.Clone(archs), isOther)
		}
		if len(whose) == 0 {
			continue
		}
		for i, one := range readTraceFile(filepath.Join(folder, entry.Name())) {
			if i < len(whose) {
				links[whose[i]] = one
			}
		}
	}
	return links
}

// isTraceOf goes by lld's output, which is named after its architecture, with six random digits.
func isTraceOf(file, arch string) bool {
	return regexp.MustCompile(`[-.]` + regexp.QuoteMeta(arch) + `-[0-9a-f]{6}\.\w+\.time-trace$`).MatchString(file)
}

// readTraceFile gives nothing of one that cannot be read: the link is then measured without it.
func readTraceFile(path string) []timers.DeviceLink {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	links, err := timers.DeviceLinks(bufio.NewReader(file))
	if err != nil {
		return nil
	}
	return links
}

// A toolLog is what the tools printed.
type toolLog struct {
	// inlined counts, for each caller, the copies of each callee, over all architectures.
	inlined map[string]map[string]int
	order   []string
}

var (
	remark      = regexp.MustCompile(`'([^']+)' inlined into '([^']+)'`)
	linkCommand = regexp.MustCompile(` --no-default-config .* -m(?:cpu|arch)=(\S+)`)
)

func readLog(path string) (log toolLog, err error) {
	file, err := os.Open(path)
	if err != nil {
		return log, err
	}
	defer file.Close()
	log.inlined = map[string]map[string]int{}
	for lines := bufio.NewReader(file); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if m := remark.FindStringSubmatch(line); m != nil {
			if log.inlined[m[2]] == nil {
				log.inlined[m[2]] = map[string]int{}
			}
			log.inlined[m[2]][m[1]]++
		} else if m := linkCommand.FindStringSubmatch(line); m != nil {
			log.order = append(log.order, m[1])
		}
	}
	if errors.Is(err, io.EOF) {
		return log, nil
	}
	return log, err
}
