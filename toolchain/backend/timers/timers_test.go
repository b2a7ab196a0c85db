package timers

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func event(thread, start, duration int, name, detail string) string {
	const form = `{"ph":"X","tid":%d,"ts":%d,"dur":%d,"name":%q,"args":{"detail":%q}}`
	return fmt.Sprintf(form, thread, start, duration, name, detail)
}

// Two threads compile for a second each, side by side.
var thinLTO = `{"traceEvents":[` + strings.Join([]string{
	event(1, 0, 100_000, "Parse input files", "libc.so"),
	event(1, 100_000, 1_000_000, "LTO", ""),
	event(1, 1_100_000, 50_000, "Write sections", "not_a_function"),
	event(1, 0, 1_200_000, "ExecuteLinker", ""),
	event(2, 110_000, 100_000, "LICMPass", "for.body"),
	event(2, 100_000, 200_000, "GVNPass", "f"),
	event(2, 100_000, 600_000, "OptFunction", "f"),
	event(2, 700_000, 200_000, "OptFunction", "f"),
	event(2, 100_000, 1_000_000, "OptModule", "liba.a(a.o at 72)"),
	event(3, 100_000, 400_000, "OptFunction", "g"),
	event(3, 100_000, 1_000_000, "OptModule", "b.o"),
	event(4, 0, 1_200_000, "Total OptFunction", ""),
}, ",") + `]}`

func TestNestedSpansCountOnceAndThreadsShareTheClock(t *testing.T) {
	got, err := LLVM(strings.NewReader(thinLTO))
	want := &survey.Timing{
		Passes: []survey.Pass{
			{Name: "Parse input files", Seconds: 0.1},
			{Name: "LTO", Seconds: 1},
			{Name: "Write sections", Seconds: 0.05},
		},
		Compiling: 1,
		Functions: []survey.Timed{
			{Symbol: "f", Module: "liba.a(a.o at 72)", Seconds: 0.4}, {Symbol: "g", Module: "b.o", Seconds: 0.2},
		},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; (-want +got):\n%s", err, diff)
	}
}

const perf = `0x1000 8 1 a.o:(.text)
     User   System     Real  Name
   -0.001    0.011    0.042  all
    0.008    0.006    0.024    read_input_files
    0.001    0.005    0.014    total
    0.001    0.001    0.005      before_copy
    0.000    0.000    0.002        resolve_symbols
    0.000    0.000    0.002          extract_archive_members
    0.000    0.004    0.009      copy
`

func TestMoldsPassesDoNotOverlap(t *testing.T) {
	got, err := Mold(strings.NewReader(perf))
	want := []survey.Pass{
		{Name: "read_input_files", Seconds: 0.024},
		{Name: "resolve_symbols", Seconds: 0.002},
		{Name: "copy", Seconds: 0.009},
	}
	if diff := cmp.Diff(want, got.Passes); err != nil || diff != "" {
		t.Errorf("error %v; (-want +got):\n%s", err, diff)
	}
}

func FuzzTimers(f *testing.F) {
	f.Add(thinLTO)
	f.Add(perf)
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []func(io.Reader) (*survey.Timing, error){LLVM, Mold} {
			if timing, err := read(strings.NewReader(text)); err == nil && timing == nil {
				t.Error("there is neither a timing nor an error")
			}
		}
	})
}
