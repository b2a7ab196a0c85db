package ninja

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
)

func readGraph(dir, text string) (*Graph, error) {
	path := filepath.Join(dir, "build.ninja")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		return nil, err
	}
	return Read(path)
}

func FuzzNinja(f *testing.F) {
	f.Add("# ninja log v5\n0\t20\t1700000000000000000\ta.o\tabc\n0\t20\t1700000000000000000\ta.d\tabc\n" +
		"20\t90\t1700000000090000000\tapp\tdef\n5\t9\t1800000000000000000\tapp\td")
	f.Add("cc = g++\nrule link\n  command = $cc ${flags} $in -o $out @$rspfile\n  rspfile = $out.rsp\n" +
		"build app | map: link a$ b.o $\n  c.o | d || e\n  flags = -s $$x\ndefault app\nsubninja build.ninja\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		bounded.Run(t, func() {
			runs, _ := ReadLog("log", []byte(text))
			if slices.ContainsFunc(runs, func(r Run) bool { return r.End < r.Start }) {
				t.Fatalf("read %+v", runs)
			}
			if g, err := readGraph(dir, text); err == nil {
				for _, e := range g.Edges {
					e.Value("command")
					e.Value("rspfile")
				}
			}
		})
	})
}

func TestOnlyTheLastBuildOfALogIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := "# ninja log v5\n"
		var last, got []string
		for build := range rapid.IntRange(1, 4).Draw(t, "builds") {
			var end int
			last = rapid.SliceOfNDistinct(rapid.StringMatching(`[a-e]( x)?\.o`), 1, -1, rapid.ID).Draw(t, "outputs")
			for _, output := range last {
				end += rapid.IntRange(1, 5000).Draw(t, "wait")
				start := rapid.IntRange(0, end).Draw(t, "start")
				written := (1_700_000_000_000 + build*3_600_000 + end) * 1_000_000
				log += fmt.Sprintf("%d\t%d\t%d\t%s\thash\n", start, end, written, output)
			}
		}
		runs, err := ReadLog("log", []byte(log))
		for _, r := range runs {
			got = append(got, r.Output)
		}
		if err != nil || !slices.Equal(got, last) {
			t.Fatalf("read %q, %v from\n%s", got, err, log)
		}
	})
}

func TestEndlessGraphsAreRefused(t *testing.T) {
	for want, text := range map[string]string{
		"nest more than":     "include build.ninja\n",
		"not a regular file": "include .\n",
		"expand beyond":      "a = x\n" + strings.Repeat("a = $a$a\n", 60),
	} {
		if _, err := readGraph(t.TempDir(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	// A rule's variables are expanded only when an edge is asked, and these add no byte.
	text := "rule r\n  command = $v0\n"
	for i := range 60 {
		text += fmt.Sprintf("  v%d = $v%d$v%[2]d\n", i, i+1)
	}
	if g, err := readGraph(t.TempDir(), text+"build a: r\n"); err != nil || g.Edges[0].Value("command") != "" {
		t.Errorf("got %v", err)
	}
}

func TestAFirstStepThatWroteNothingIsPartOfTheBuild(t *testing.T) {
	const rest = "3008\t3074\t1798699590515310158\tmain.o\tb\n3074\t3131\t1798699590568516303\tapp\tc\n"
	for _, stamp := range []string{"0", "1790000000000000000"} {
		runs, err := ReadLog("log", []byte("# ninja log v5\n1\t3008\t"+stamp+"\tgenerate\ta\n"+rest))
		if err != nil || len(runs) != 3 {
			t.Errorf("with the stamp %s the build is %+v, with %v", stamp, runs, err)
		}
	}
}
