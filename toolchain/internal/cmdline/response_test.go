package cmdline

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func expandIn(files map[string]string, args ...string) ([]string, error) {
	c, err := Expand(link.Command{Args: args, Dir: "/build"}, func(path string) ([]byte, error) {
		if text, ok := files[filepath.Base(path)]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
	return c.Args, err
}

func FuzzResponseFile(f *testing.F) {
	f.Add(`a.o "b c.o" 'd e' f\ g @b -Wl,@c,-x`, "-Xlinker @c\r\n--options-file c,c", "\ufeff\"unclosed \\")
	f.Add("@b @b @b -optf=b", "@c @c", "@a")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		bounded.Run(t, func() {
			for _, program := range []string{"gcc", "nvcc"} {
				_, _ = expandIn(map[string]string{"a": a, "b": b, "c": c}, program, "@a")
			}
			words := SplitResponse(a, true)
			if !slices.Equal(SplitResponse(string(JoinResponse(words)), false), words) {
				t.Fatalf("%q does not survive a response file", words)
			}
		})
	})
}

func TestWordsSurviveNestedResponseFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringMatching(`([a-z"'\\ \n][ -~\té]*)?`))
		outer, inner := words.Draw(t, "outer"), words.Draw(t, "inner")
		files := map[string]string{"inner": string(JoinResponse(inner))}
		files["outer"] = string(JoinResponse(append(slices.Clone(outer), "@inner")))
		for _, args := range [][]string{{"gcc", "@outer"}, {"nvcc", "--options-file", "outer"}} {
			got, err := expandIn(files, args...)
			if err != nil || !slices.Equal(got, slices.Concat(args[:1], outer, inner)) {
				t.Fatalf("%s read %q, %v", args[0], got, err)
			}
		}
	})
}

func TestEndlessResponseFilesAreRefused(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"includes itself": {"a": "x.o @b", "b": "-Wl,@a"},
		"10000 files":     {"a": strings.Repeat("@b ", 1000), "b": strings.Repeat("@c ", 1000), "c": "x.o"},
		"words":           {"a": strings.Repeat("@b ", 3), "b": strings.Repeat("x ", maxResponseWords+1)},
	} {
		if _, err := expandIn(files, "gcc", "@a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := FromDisk(pipe); err != nil || len(data) > 0 {
		t.Errorf("a pipe with no writer gave %q, %v", data, err)
	}
}
