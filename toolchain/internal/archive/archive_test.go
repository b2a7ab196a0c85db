package archive

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
)

func header(name string, size int) string { return fmt.Sprintf("%-16s%-32s%-10d`\n", name, "", size) }

func read(data string) (*Archive, error) { return Read(strings.NewReader(data), int64(len(data))) }

func FuzzArchive(f *testing.F) {
	f.Add(magic + header("/", 4) + "\x00\x00\x00\x00" + header("a.o/", 3) + "abc\n" + header("b.o/", 0))
	f.Add(magic + header("//", 20) + "a-very-long-name.o/\n" + header("/0", 2) + "ab")
	f.Add(magic + header("#1/8", 10) + "name.o\x00\x00ab")
	f.Add(thinMagic + header("//", 10) + "../x/a.o/\n" + header("/0", 5000))
	f.Fuzz(func(t *testing.T, data string) {
		bounded.Run(t, func() {
			a, err := read(data)
			for i := 0; err == nil && i < len(a.Entries); i++ {
				if e := a.Entries[i]; e.Size < 0 || (!a.Thin && e.Offset+e.Size > int64(len(data))) {
					t.Fatalf("%+v lies outside %d bytes", e, len(data))
				}
			}
		})
	})
}

func TestWhatIsWrittenIsReadWithNoPathInItsNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.StringMatching(`(\.\./|/|\n|#1| |[a-zé.]){1,30}`)).Draw(t, "names")
		var sources []Source
		var contents []string
		for _, name := range names {
			content := rapid.String().Draw(t, "content")
			contents = append(contents, content)
			open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
			sources = append(sources, Source{name, int64(len(content)), open})
		}
		var file bytes.Buffer
		if err := Write(&file, sources); err != nil {
			t.Fatal(err)
		}
		a, err := read(file.String())
		if err != nil || len(a.Entries) != len(names) {
			t.Fatalf("read %+v, %v", a, err)
		}
		for i, e := range a.Entries {
			content := file.String()[e.Offset : e.Offset+e.Size]
			if strings.Contains(e.Name, "/") || len(e.Name) != len(names[i]) || content != contents[i] {
				t.Fatalf("%q came back as %+v", names[i], e)
			}
		}
	})
}

func TestFalseClaimsAreRefused(t *testing.T) {
	long := strings.Repeat("n", maxNameLength-2) + "/\n"
	for want, data := range map[string]string{
		"claims 9999999999 bytes": magic + header("a.o/", 9999999999),
		"outside the table":       magic + header("/70", 0),
		"MiB of names":            magic + header("//", len(long)) + long + strings.Repeat(header("/0", 0), 70_000),
	} {
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
