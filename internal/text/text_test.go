package text

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	for name, saved := range map[string]string{
		"Unix":                 "a\nb\n",
		"Windows, with Ctrl-Z": "a\r\nb\r\n\x1a",
		"converted twice":      "a\r\r\nb\r",
		"a byte-order mark":    "\ufeffa\nb\n",
		"UTF-16, big-endian":   "\xfe\xff\x00a\x00\n\x00b\x00\n",
		"UTF-16 with no mark":  "a\x00\n\x00b\x00\n\x00",
		"gzip":                 gzipped(t, "a\r\nb\r\n"),
	} {
		if err := os.WriteFile(path, []byte(saved), 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path); err != nil || string(got) != "a\nb\n" {
			t.Errorf("%s: read %q, %v", name, got, err)
		}
	}
}

func TestALineEndMayArriveInPieces(t *testing.T) {
	var got []string
	for lines := Lines(iotest.OneByteReader(strings.NewReader("a\r\nb\r\r\nc\rd\n\ne"))); lines.Scan(); {
		got = append(got, lines.Text())
	}
	if want := []string{"a", "b", "c", "d", "", "e"}; !slices.Equal(got, want) {
		t.Errorf("the lines are %q, want %q", got, want)
	}
}

func TestAnyBytesSurviveJSONAndCanBeShown(t *testing.T) {
	for name, spelt := range map[string]string{"café": "café", "caf\xe9": `caf\xe9`, "\xff\x80é": `\xff\x80é`} {
		data, err := json.Marshal(Path(name))
		var back Path
		if err := errors.Join(err, json.Unmarshal(data, &back)); err != nil || string(back) != name {
			t.Errorf("%q came back as %q, %v", name, back, err)
		}
		if got := Spell(name); got != spelt {
			t.Errorf("%q is spelt %s, want %s", name, got, spelt)
		}
	}
}
