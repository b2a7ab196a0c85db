package toolchain_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

// ninjaLine is a step of a build that began at the given second.
func ninjaLine(began, start, end int, output string) string {
	return fmt.Sprintf("%d\t%d\t%d\t%s\t%x\n",
		start*1000, end*1000, int64(1_700_000_000+began+start)*1e9, output, start)
}

func summarize(t *testing.T, log string) (*timeline.Timeline, *timeline.Summary) {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{".ninja_log": log})
	timeline, err := timeline.Read(filepath.Join(dir, ".ninja_log"), "")
	if err != nil {
		t.Fatal(err)
	}
	s, err := timeline.Summarize(nil)
	if err != nil {
		t.Fatal(err)
	}
	return timeline, s
}

var fullBuild = ninjaLine(0, 0, 4, "a.o") + ninjaLine(0, 2, 5, "gen.h") + ninjaLine(0, 2, 5, "gen.cc") +
	ninjaLine(0, 1, 8, "b.o") +
	ninjaLine(0, 9, 11, "cmake_device_link.o") + ninjaLine(0, 11, 12, "app")

func TestEachMomentIsDividedAmongItsSteps(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5", "6", "7"} {
		timeline, s := summarize(t, "# ninja log v"+version+"\n"+fullBuild)
		var got []string
		for _, k := range s.Kinds {
			got = append(got, fmt.Sprintf("%s: %d steps, %.2f summed, %.2f wall", k.Kind, k.Steps, k.Summed, k.Wall))
		}
		equal(t, "kinds", got, []string{
			"compile: 2 steps, 11.00 summed, 6.83 wall", "device link: 1 steps, 2.00 summed, 2.00 wall",
			"host link: 1 steps, 1.00 summed, 1.00 wall", "other: 1 steps, 3.00 summed, 2.17 wall",
		})
		equal(t, "elapsed time", s.Seconds, 12)
		equal(t, "scope", s.Scope, "full rebuild")
		namesLevers := strings.Contains(s.Verdict, "--threads") && strings.Contains(s.Verdict, "ctadvisor")
		equal(t, "the levers are named", namesLevers, true)
		var out bytes.Buffer
		var trace struct {
			TraceEvents []struct{ Tid int } `json:"traceEvents"`
		}
		if err := timeline.WriteTrace(&out, nil); err != nil || json.Unmarshal(out.Bytes(), &trace) != nil {
			t.Fatalf("the trace: %v\n%s", err, &out)
		}
		equal(t, "rows of the trace", fmt.Sprint(trace.TraceEvents), "[{0} {1} {2} {3} {1} {1}]")
	}
}

func TestOnlyTheLastBuildCounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		log, scope string
		seconds    float64
	}{
		"a quick relink":                   {fullBuild + ninjaLine(100, 0, 2, "app"), "relink", 2},
		"a relink that outlasts the build": {ninjaLine(0, 0, 4, "a.o") + ninjaLine(100, 0, 30, "app"), "relink", 30},
		"one file": {
			fullBuild + ninjaLine(100, 0, 3, "a.o") + ninjaLine(100, 3, 4, "app"),
			"incremental build",
			4,
		},
		"a compacted log": {
			ninjaLine(100, 3, 4, "app") + ninjaLine(100, 0, 3, "a.o") + ninjaLine(0, 1, 8, "b.o"),
			"incremental build",
			4,
		},
		"a torn last line": {fullBuild + "12000\t13", "full rebuild", 12},
		"a step that left its output as was": {
			ninjaLine(0, 0, 1, "a.o") + "1000\t2000\t1600000000000000000\tversion.h\tab\n" + ninjaLine(0, 2, 3, "app"),
			"full rebuild",
			3,
		},
	} {
		_, s := summarize(t, "# ninja log v5\r\n"+c.log)
		equal(t, name, fmt.Sprint(s.Scope, s.Seconds), fmt.Sprint(c.scope, c.seconds))
	}
}

func TestBadNinjaLogs(t *testing.T) {
	t.Parallel()
	for log, saying := range map[string]string{
		"# ninja log v4\n":       "version 5, 6 or 7",
		"# ninja log v5\n":       "no step",
		"# ninja log v5\n1\t2\n": ".ninja_log:2",
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, map[string]string{".ninja_log": log})
		_, err := timeline.Read(dir, "")
		refuses(t, err, saying)
	}
}
