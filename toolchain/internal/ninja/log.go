package ninja

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
)

// A Run is one edge that ran. Times are in seconds from the start of its build.
type Run struct {
	Start, End float64
	// Output is the first of its outputs.
	Output string

	// written is when the output was written or its command began, in seconds since 1970.
	written float64
	hash    string
}

var logHeader = regexp.MustCompile(`^\s*# ninja log v(\d+)`)

// IsLog reports whether text is a .ninja_log.
func IsLog(text []byte) bool { return logHeader.Match(text[:min(len(text), 256)]) }

// ReadLog returns the edges of the last build in a log, each once.
func ReadLog(path string, text []byte) ([]Run, error) {
	header := logHeader.FindSubmatch(text[:min(len(text), 256)])
	if header == nil || len(header[1]) != 1 || header[1][0] < '5' || header[1][0] > '7' {
		const remedy = "Build once with Ninja 1.5 to 1.13 to write one."
		return nil, fault.Input(path+":1", "this is not a .ninja_log of version 5, 6 or 7", remedy)
	}
	var runs []Run
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		r, ok := parseRun(line)
		if !ok && !strings.HasSuffix(line, "\n") {
			break // Ninja was stopped while it wrote its last line
		} else if !ok {
			const cause = "a line must hold start, end, time stamp, output and hash, with tabs between"
			return nil, fault.Input(fmt.Sprintf("%s:%d", path, number), cause, "Use the file as Ninja wrote it.")
		}
		runs = append(runs, r)
	}
	if len(runs) == 0 {
		return nil, fault.Input(path, "the log holds no step", "Build once, then run again.")
	}
	return onePerEdge(lastBuild(runs)), nil
}

func parseRun(line string) (Run, bool) {
	fields := strings.Split(strings.TrimSpace(line), "\t")
	if len(fields) != 5 {
		// An editor may have turned the tabs into spaces.
		words := strings.Fields(line)
		if len(words) < 5 {
			return Run{}, false
		}
		fields = append(words[:3:3], strings.Join(words[3:len(words)-1], " "), words[len(words)-1])
	}
	var numbers [3]float64
	for i := range numbers {
		n, err := strconv.ParseInt(strings.TrimSpace(fields[i]), 10, 64)
		if err != nil {
			return Run{}, false
		}
		numbers[i] = float64(n)
	}
	r := Run{Start: numbers[0] / 1e3, End: numbers[1] / 1e3, written: numbers[2] / 1e9}
	r.Output, r.hash = fields[3], fields[4]
	return r, r.Start >= 0 && r.End >= r.Start
}

// lastBuild separates the last build from those before it. The log marks no boundary. A
// build's lines are in order of ending and name no output twice, but two relinks in a row
// can look like one build, and compacting the log shuffles it; the time stamps tell then.
func lastBuild(runs []Run) []Run {
	const plausibleStamp, slack = 1e8, 0.05
	seen := map[string]bool{}
	first := len(runs)
	for ; first > 0; first-- {
		r := runs[first-1]
		if seen[r.Output] || (first < len(runs) && r.End > runs[first].End) {
			break
		}
		seen[r.Output] = true
	}
	// A stamp falls within its step, or is older where the step changed nothing. So the
	// latest bound on a build's start belongs to the last build.
	began := math.Inf(-1)
	for _, r := range runs {
		began = math.Max(began, r.written-r.End)
	}
	stamped := slices.ContainsFunc(runs, func(r Run) bool { return r.written != runs[0].written })
	belongs := func(r Run) bool { return r.written-r.Start >= began-slack }
	isOfAnother := func(r Run) bool { return !belongs(r) && r.written != 0 }
	if began < plausibleStamp || !stamped {
		return runs[first:]
	}
	var last []Run
	for _, r := range runs[:first] {
		if belongs(r) && !seen[r.Output] {
			last = append(last, r)
		}
	}
	if last != nil || !slices.ContainsFunc(runs[first:], belongs) {
		return append(last, slices.DeleteFunc(slices.Clone(runs[first:]), isOfAnother)...)
	}
	// The stamps say nothing of the first steps if those wrote no file. Up to Ninja 1.11 they have a stamp of 0, or
	// that of an old file; a later step has then waited for them.
	from := first + slices.IndexFunc(runs[first:], belongs)
	for i := from - 1; i >= first; i-- {
		// Ninja starts a step within milliseconds of the one that it waits for.
		const handOver = 0.005
		waited := func(later Run) bool { return runs[i].End > slack && math.Abs(later.Start-runs[i].End) <= handOver }
		if slices.ContainsFunc(runs[from:], waited) || (runs[i].written == 0 && i == from-1) {
			from = i
		}
	}
	return runs[from:]
}

// onePerEdge keeps the first line of an edge that has one for each of several outputs.
func onePerEdge(runs []Run) (kept []Run) {
	seen := map[Run]bool{}
	for _, r := range runs {
		if edge := (Run{Start: r.Start, End: r.End, hash: r.hash}); !seen[edge] {
			seen[edge] = true
			kept = append(kept, r)
		}
	}
	return kept
}

// AllRuns returns every readable line of a log, of whichever build.
func AllRuns(text []byte) (runs []Run) {
	for line := range strings.Lines(string(text)) {
		if r, ok := parseRun(line); ok {
			runs = append(runs, r)
		}
	}
	return runs
}
