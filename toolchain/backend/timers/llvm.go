// Package timers reads what linkers say of their own time.
package timers

import (
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A span is one event of LLVM's time trace. Its times are in microseconds.
type span struct {
	Phase    string  `json:"ph"`
	Name     string  `json:"name"`
	Thread   int     `json:"tid"`
	Start    float64 `json:"ts"`
	Duration float64 `json:"dur"`
	Args     struct {
		Detail string `json:"detail"`
	} `json:"args"`
	// module is the one in which a function's span lies.
	module string
}

const microseconds = 1e6

// outermost is the spans of one thread that lie in no other of them. LLVM writes each span as it ends, so
// those inside one come just before it.
type outermost []span

func (spans outermost) with(s span) outermost {
	for len(spans) > 0 && spans[len(spans)-1].Start >= s.Start {
		spans = spans[:len(spans)-1]
	}
	return append(spans, s)
}

// A thread is what one thread did.
type thread struct{ passes, functions outermost }

var (
	// A span's detail names a function, a module, a pass or a loop. Spans of loops lie within their functions'.
	functionName = regexp.MustCompile(`^[A-Za-z_$][\w$.]*$`)
	moduleName   = regexp.MustCompile(`\.(?:o|obj|bc)$| at \d+\)$`)
	// The details of these spans name a pass or an attribute, in a word that could be a function's name.
	ofAnalyses = []string{"RunPass", "updateAA", "initialize"}
)

// The two spans that cover all of a link, and that of its LTO.
const linkerSpan, linkSpan, lto = "ExecuteLinker", "Link", "LTO"

func (t *thread) add(s span) {
	if s.Name != linkerSpan && s.Name != linkSpan {
		t.passes = t.passes.with(s)
	}
	// The inliner's spans name a group of functions that call each other, which is mostly one.
	if inner, isGroup := strings.CutPrefix(s.Args.Detail, "("); isGroup {
		s.Args.Detail = strings.TrimSuffix(inner, ")")
	}
	switch detail := s.Args.Detail; {
	case moduleName.MatchString(detail):
		for i := len(t.functions) - 1; i >= 0 && t.functions[i].Start >= s.Start; i-- {
			t.functions[i].module = detail
		}
	case functionName.MatchString(detail) && !slices.Contains(ofAnalyses, s.Name):
		t.functions = t.functions.with(s)
	}
}

// readThreads sorts the spans of a trace by their threads, and shows each to visit.
func readThreads(r io.Reader, visit func(span)) (map[int]*thread, error) {
	threads := map[int]*thread{}
	return threads, eachSpan(r, func(s span) {
		if s.Phase != "X" || strings.HasPrefix(s.Name, "Total ") {
			return
		}
		if threads[s.Thread] == nil {
			threads[s.Thread] = &thread{}
		}
		threads[s.Thread].add(s)
		visit(s)
	})
}

// LLVM reads the file of lld's --time-trace, which may be far larger than what is kept of it.
func LLVM(r io.Reader) (*survey.Timing, error) {
	var mainThread int
	threads, err := readThreads(r, func(s span) {
		if s.Name == linkerSpan {
			mainThread = s.Thread
		}
	})
	if err != nil || threads[mainThread] == nil {
		return &survey.Timing{}, err
	}
	t := &survey.Timing{}
	var compiling span
	for _, pass := range threads[mainThread].passes {
		t.AddPass(pass.Name, pass.Duration/microseconds)
		if pass.Name == lto {
			compiling = pass
		}
	}
	t.Compiling = compiling.Duration / microseconds
	t.SetFunctions(functionTimes(threads, mainThread, compiling))
	return t, nil
}

// functionTimes lists the functions' spans that lie within the LTO.
func functionTimes(threads map[int]*thread, mainThread int, compiling span) (times []survey.Timed) {
	within := func(s span) bool { return s.Start >= compiling.Start && s.Start < compiling.Start+compiling.Duration }
	// Under ThinLTO, other threads compile modules side by side.
	var busy float64
	for id, t := range threads {
		for _, s := range t.passes {
			if id != mainThread && within(s) {
				busy += s.Duration
			}
		}
	}
	scale := compiling.Duration / max(busy, compiling.Duration, 1)
	for _, id := range slices.Sorted(maps.Keys(threads)) {
		for _, s := range threads[id].functions {
			if within(s) {
				seconds := scale * s.Duration / microseconds
				times = append(times, survey.Timed{Symbol: s.Args.Detail, Module: s.module, Seconds: seconds})
			}
		}
	}
	return times
}

// eachSpan reads a document that begins {"traceEvents": [.
func eachSpan(r io.Reader, visit func(span)) error {
	const opening = 3
	decoder := json.NewDecoder(r)
	for range opening {
		if _, err := decoder.Token(); err != nil {
			return err
		}
	}
	for decoder.More() {
		var s span
		if err := decoder.Decode(&s); err != nil {
			return err
		}
		visit(s)
	}
	return nil
}

// A DeviceLink is the time of one architecture's link.
type DeviceLink struct {
	Seconds float64
	// Compiling is the part of that in LTO, and Generating the part of that in making machine code.
	Compiling, Generating float64
	Functions             []survey.Timed
}

// The spans of clang-linker-wrapper that stand for lld's, and the one in which any linker makes machine code.
const wrappedLink, wrappedLTO, generating = "Link device input", "Link bitcode files", "OptModule"

// DeviceLinks reads the trace of lld, which has one, or that of clang-linker-wrapper, which has one for each
// architecture in the order in which they ran.
func DeviceLinks(r io.Reader) (links []DeviceLink, err error) {
	var compiling []span
	var current DeviceLink
	var currentLTO span
	// A span ends after all that lie in it.
	var generated []span
	threads, err := readThreads(r, func(s span) {
		switch s.Name {
		case generating:
			generated = append(generated, s)
		case lto, wrappedLTO:
			currentLTO = s
			current.Compiling = s.Duration / microseconds
			for _, g := range generated {
				current.Generating += g.Duration / microseconds
			}
		case linkerSpan, wrappedLink:
			current.Seconds = s.Duration / microseconds
			links = append(links, current)
			compiling = append(compiling, currentLTO)
			current, currentLTO, generated = DeviceLink{}, span{}, nil
		}
	})
	for i, s := range compiling {
		links[i].Functions = functionTimes(threads, s.Thread, s)
	}
	return links, err
}
