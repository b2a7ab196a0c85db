package nvlink

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const (
	timeFile = "times.csv"
	// ptxasLog gets what ptxas says of each function, which would bury any error among its lines.
	ptxasLog   = "ptxas.txt"
	ptxasLines = `^ptxas info|bytes stack frame`
)

// compiles reports whether the link makes machine code of any member.
func (s *step) compiles() bool {
	isCompiled := func(m *inventory.Member) bool { return s.codes[m].assembled+s.codes[m].optimised > 0 }
	return slices.ContainsFunc(s.members, isCompiled)
}

// StageTraced also has the tools time each of their steps, and ptxas each function.
func (l *Stage) StageTraced(dir string) (stage.Staged, error) {
	staged, err := l.stageEach(dir, func(s *step, out string) ([]cmdline.Item, error) {
		// nvcc hands its own --time on to nvlink.
		items := stage.Replace(s.line.Items, []string{"-time"}, cmdline.Option("--time", filepath.Join(out, timeFile)))
		if s.compiles() {
			items = append(items, toNvlink("-Xptxas=-v"))
		}
		return items, nil
	})
	staged.Log = &proc.Log{Path: text.Path(filepath.Join(dir, ptxasLog)), Lines: ptxasLines}
	return staged, err
}

// readTiming reads what StageTraced has the tools write. It is nil if they wrote nothing.
func readTiming(staged stage.Staged, o *survey.Observation) (*survey.Timing, error) {
	var rows []cmdline.TimeRow
	for _, output := range staged.Outputs {
		table, _ := os.ReadFile(filepath.Join(filepath.Dir(output), timeFile)) // a link that failed may have none
		for line := range strings.Lines(string(table)) {
			if row, ok := cmdline.ParseTimeRow(line); ok {
				rows = append(rows, row)
			}
		}
	}
	o.ArchSeconds = archSeconds(rows)
	if rows == nil {
		return nil, nil
	}
	t, assembling := passesOf(rows, o.Seconds)
	if staged.Log == nil {
		return t, nil
	}
	log, err := os.ReadFile(string(staged.Log.Path))
	functions := functionTimes(string(log))
	survey.Shrink(functions, assembling)
	t.SetFunctions(functions)
	return t, err
}

// TimingSoFar implements stage.LiveTracer.
func (*Stage) TimingSoFar(traced stage.Staged, seconds float64) *survey.Timing {
	o := &survey.Observation{}
	o.Seconds = seconds
	t, _ := readTiming(traced, o) // the log may not have been begun
	return t
}

// isOfNvlink tells a row of nvlink's own steps from one of nvcc's, which includes them.
func isOfNvlink(row cmdline.TimeRow) bool { return row.Step == "cicc" || row.Step == "ptxas" }

// archSeconds is nvlink's time for each architecture.
func archSeconds(rows []cmdline.TimeRow) map[string]float64 {
	seconds := map[string]float64{}
	for _, row := range rows {
		if strings.HasPrefix(row.Arch, "sm_") && !isOfNvlink(row) {
			seconds[row.Arch] += row.Seconds
		}
	}
	return seconds
}

// passesOf turns the table of a link that took so many seconds into a timing without functions. It also
// returns the time of ptxas.
func passesOf(rows []cmdline.TimeRow, seconds float64) (t *survey.Timing, assembling float64) {
	t = &survey.Timing{Seconds: seconds}
	inside := map[string]float64{}
	for _, row := range rows {
		if isOfNvlink(row) {
			inside[row.Arch] += row.Seconds
		}
	}
	var all float64
	for i, row := range rows {
		if row.Step == "nvlink" {
			within := min(inside[row.Arch], row.Seconds)
			rows[i].Seconds -= within
			inside[row.Arch] -= within
		}
		all += rows[i].Seconds
	}
	// Under --threads the architectures run side by side.
	scale := min(1, seconds/all)
	for _, row := range rows {
		took := scale * row.Seconds
		t.AddPass(passName(row), took)
		if isOfNvlink(row) {
			t.Compiling += took
		}
		if row.Step == "ptxas" {
			assembling += took
		}
		if row.Step == "ptxas" && row.Input != "" {
			t.Modules = append(t.Modules, survey.Timed{Module: row.Input, Seconds: took})
		}
	}
	return t, assembling
}

func passName(row cmdline.TimeRow) string {
	switch {
	case row.Step == "cicc":
		return "optimiser for " + row.Arch
	case strings.HasSuffix(row.Step, "(compiling)"):
		return "compiling link.stub"
	case row.Arch != "":
		return row.Step + " for " + row.Arch
	}
	return row.Step
}

var (
	functionLine = regexp.MustCompile(`Compiling entry function '([^']+)'|Function properties for (\S+)`)
	timeLine     = regexp.MustCompile(`Compile time = ([\d.]+) ms`)
)

// functionTimes reads what ptxas -v prints. A time is that of the function which was named last before it. The
// functions that a kernel has its own copies of are named after the kernel's time, and have none.
func functionTimes(log string) (times []survey.Timed) {
	var function string
	for line := range strings.Lines(log) {
		if m := functionLine.FindStringSubmatch(line); m != nil {
			function = m[1] + m[2]
		} else if m := timeLine.FindStringSubmatch(line); m != nil && function != "" {
			milliseconds, _ := strconv.ParseFloat(m[1], 64) // one that is no number counts as none
			times = append(times, survey.Timed{Symbol: function, Seconds: milliseconds / 1000})
			function = ""
		}
	}
	return times
}

// holders finds the members that define a function, or the one that nvlink calls by a name.
func (l *Stage) holders() func(survey.Timed) []*inventory.Member {
	bySymbol := map[string][]*inventory.Member{}
	for _, s := range l.steps {
		for _, m := range s.members {
			for _, symbol := range s.codes[m].Symbols {
				if symbol.Defined {
					bySymbol[symbol.Name] = append(bySymbol[symbol.Name], m)
				}
			}
			// A kernel's host stub has the kernel's name, even where the code is opaque.
			for i := 0; i < len(m.Defines) && s.codes[m].opaque(); i++ {
				name := l.inventory.Names[m.Defines[i].Number]
				bySymbol[name] = append(bySymbol[name], m)
			}
		}
	}
	return func(t survey.Timed) []*inventory.Member {
		if t.Symbol == "" {
			return l.named(t.Module)
		}
		return bySymbol[t.Symbol]
	}
}

// named finds members by nvlink's name for one: an object's path, or "archive:member".
func (l *Stage) named(name string) (members []*inventory.Member) {
	for _, s := range l.steps {
		// Either part may hold a colon too.
		for end := range len(name) + 1 {
			if end < len(name) && name[end] != ':' {
				continue
			}
			path, err := l.inventory.Resolve(s.line.Command.Abs(name[:end]))
			isAtPath := func(in inventory.Input) bool { return in.File != nil && in.File.Path == path }
			at := slices.IndexFunc(s.inputs, isAtPath)
			if err != nil || at < 0 {
				continue
			}
			for _, m := range s.inputs[at].File.Members {
				if end == len(name) || m.Name == name[end+1:] {
					members = append(members, m)
				}
			}
		}
	}
	return members
}
