package cmdline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// Limits on response files. The largest real links have some 100,000 arguments in
// files two deep.
const (
	maxNesting       = 32
	maxResponseFiles = 10_000
	maxResponseBytes = 256 << 20
	maxResponseWords = 4 << 20
)

// A Reader returns the content of a file that a command names.
type Reader func(path string) ([]byte, error)

// FromDisk is the Reader of files that exist.
func FromDisk(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe with no writer must not make us wait
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxResponseBytes+1))
}

// Expand replaces each response file of a command with its content.
func Expand(c link.Command, read Reader) (link.Command, error) {
	program := ProgramOf(c)
	e := expander{command: c, read: read, nvcc: program == Nvcc || program == Nvlink}
	args, err := e.expand(c.Args[1:], "")
	return c.With(append([]string{c.Args[0]}, args...)...), err
}

type expander struct {
	command             link.Command
	read                Reader
	nvcc                bool
	open                []string
	files, bytes, words int
}

// expand reads args; within a linker's response file, prefix hands each word on.
func (e *expander) expand(args []string, prefix string) ([]string, error) {
	var out []string
	for i := 0; i < len(args); i++ {
		var more []string
		var err error
		switch a := args[i]; {
		case e.nvcc && (a == "--options-file" || a == "-optf") && i+1 < len(args):
			i++
			more, err = e.include(strings.Split(args[i], ","), prefix, false)
		case e.nvcc && hasAnyPrefix(a, "--options-file=", "-optf="):
			_, list, _ := strings.Cut(a, "=")
			more, err = e.include(strings.Split(list, ","), prefix, false)
		case a == "-Xlinker" && i+1 < len(args) && strings.HasPrefix(args[i+1], "@"):
			i++
			more, err = e.include([]string{args[i][1:]}, "-Xlinker", true)
		case len(a) > 1 && a[0] == '@':
			more, err = e.include([]string{a[1:]}, prefix, true)
		case prefix == "" && strings.HasPrefix(a, "-Wl,") && strings.Contains(a, ",@"):
			more, err = e.expand(strings.Split(a, ",")[1:], "-Xlinker")
		case prefix != "":
			more = []string{prefix, a}
		default:
			more = []string{a}
		}
		if err != nil {
			return nil, err
		}
		out = append(out, more...)
	}
	return out, nil
}

func (e *expander) include(names []string, prefix string, gnu bool) ([]string, error) {
	var out []string
	for _, name := range names {
		path := e.command.Abs(name)
		if slices.Contains(e.open, path) || len(e.open) >= maxNesting {
			cause := fmt.Sprintf("the response file %s includes itself, or nests more than %d deep", name, maxNesting)
			return nil, fault.Input("", cause, "Remove the loop from the file.")
		}
		text, err := e.read(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Input("", fmt.Sprintf("the response file %s is gone (looked for %s)", name, path),
				"Builds delete these after a link. Give the build folder instead, rebuild with 'ninja -d keeprsp', "+
					"or record the link with 'linkbisect capture --watch --out build.json -- BUILD'.")
		} else if err != nil {
			cause := fmt.Sprintf("the response file %s cannot be read: %v", name, err)
			return nil, fault.Input("", cause, "Check the path and its permissions.")
		}
		e.files++
		e.bytes += len(text)
		for range bytes.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || r == ',' }) {
			e.words++
		}
		if e.files > maxResponseFiles || e.bytes > maxResponseBytes || e.words > maxResponseWords {
			cause := fmt.Sprintf("the command's response files pass %d files, %d MiB or %d words",
				maxResponseFiles, maxResponseBytes>>20, maxResponseWords)
			return nil, fault.Input("", cause, "Check that "+name+" is a response file.")
		}
		e.open = append(e.open, path)
		words, err := e.expand(SplitResponse(strings.TrimPrefix(string(text), "\ufeff"), gnu), prefix)
		if err != nil {
			return nil, err
		}
		e.open = e.open[:len(e.open)-1]
		out = append(out, words...)
	}
	return out, nil
}

// SplitResponse cuts a response file into words. Backslashes and double quotes work in
// both dialects; single quotes only in GNU's.
func SplitResponse(text string, gnu bool) (words []string) {
	var word []byte
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
			started = true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || (gnu && c == '\'')):
			quote, started = c, true
		case quote == 0 && strings.IndexByte(" \t\r\n\f\v", c) >= 0:
			if started {
				words = append(words, string(word))
			}
			word, started = word[:0], false
		default:
			word = append(word, c)
			started = true
		}
	}
	if started {
		words = append(words, string(word))
	}
	return words
}

// JoinResponse writes words as a response file that both dialects read.
func JoinResponse(words []string) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var text []byte
	for _, word := range words {
		text = append(text, `"`+escape.Replace(word)+"\"\n"...)
	}
	return text
}

// Shorten moves a long command's arguments into a response file at path.
func Shorten(c link.Command, path string) (link.Command, error) {
	// Linux takes 128 KiB in one argument, which is what a wrapper's shell makes of them.
	const maxLength = 96 << 10
	var length int
	for _, a := range c.Args {
		length += len(a) + 3
	}
	if length < maxLength {
		return c, nil
	}
	// A credential stays out of files, and in its place among the arguments.
	short, rest, redacted := c.With(c.Args[0]), c.Args[1:], link.Redact(c.Args[1:]...)
	for len(rest) > 0 {
		// public counts the arguments before the next credential.
		public := 0
		for public < len(rest) && rest[public] == redacted[public] {
			public++
		}
		// nvcc wants an option and its value in one place.
		if public < len(rest) && public > 0 && !strings.HasPrefix(rest[public], "-") {
			public--
		}
		if err := os.WriteFile(path, JoinResponse(rest[:public]), 0o644); err != nil {
			return c, err
		}
		if program := ProgramOf(c); public > 0 && (program == Nvcc || program == Nvlink) {
			short.Args = append(short.Args, "--options-file", path)
		} else if public > 0 {
			short.Args = append(short.Args, "@"+path)
		}
		end := public
		for end < len(rest) && (end == public || rest[end] != redacted[end]) {
			end++
		}
		short.Args = append(short.Args, rest[public:end]...)
		rest, redacted, path = rest[end:], redacted[end:], path+"+"
	}
	return short, nil
}
