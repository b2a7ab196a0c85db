// Package text reads files as people save them: compressed, in UTF-16, with a byte-order
// mark, or with any line ends.
package text

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/linkbisect/linkbisect/internal/fault"
)

// maxBytes is several times the verbose log of a very large build.
const maxBytes = 2 << 30

// maxLineBytes holds a link of several hundred thousand inputs.
const maxLineBytes = 64 << 20

var errTooLarge = fmt.Errorf("it is over %d GiB", maxBytes>>30)

// Unreadable is the error for a file whose reading failed.
func Unreadable(path string, err error) error {
	switch {
	case errors.Is(err, errTooLarge):
		return fault.Input(path, "cannot be read: "+err.Error(), "Give only the part that holds the link.")
	case errors.Is(err, bufio.ErrTooLong):
		cause := fmt.Sprintf("cannot be read: a line is over %d MiB", maxLineBytes>>20)
		return fault.Input(path, cause, "Check that this is a build log or a list of commands.")
	}
	return fault.Input(path, "cannot be read: "+err.Error(), "Check the path, and that the file is whole.")
}

// Exists reports whether a path leads to a file or a folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Open returns a file's text in UTF-8, with its line ends as they are.
func Open(path string) (io.ReadCloser, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxBytes {
		return nil, Unreadable(path, errTooLarge)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	decoded, err := decoder(file)
	if err != nil {
		return nil, Unreadable(path, errors.Join(err, file.Close()))
	}
	return struct {
		io.Reader
		io.Closer
	}{decoded, file}, nil
}

// Read returns a file's text in UTF-8, with a line feed at each line's end.
func Read(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := All(file)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	return data, nil
}

// ReadSmall is Read for a file that people write by hand.
func ReadSmall(path string) ([]byte, error) {
	const maxSmallBytes = 16 << 20
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rest := &io.LimitedReader{R: file, N: maxSmallBytes + 1}
	data, err := All(rest)
	if rest.N == 0 {
		err = fmt.Errorf("it is over %d MiB", maxSmallBytes>>20)
	}
	if err != nil {
		return nil, Unreadable(path, err)
	}
	return data, nil
}

func decoder(r io.Reader) (io.Reader, error) {
	content := bufio.NewReader(r)
	if head, _ := content.Peek(2); string(head) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(content)
		if err != nil {
			return nil, err
		}
		content = bufio.NewReader(unpacked)
	}
	decode := unicode.BOMOverride(transform.Nop)
	if head, _ := content.Peek(4); len(head) == 4 && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0 {
		decode = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(&limited{Reader: content}, decode), nil
}

// A limited reader fails once more than maxBytes have come through it.
type limited struct {
	io.Reader
	read int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.read += int64(n)
	if l.read > maxBytes {
		return n, errTooLarge
	}
	return n, err
}

// All reads the rest of what Open has opened, with a line feed at each line's end.
func All(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(r)
	if bytes.IndexByte(data, '\r') >= 0 {
		for _, end := range lineEnds {
			data = bytes.ReplaceAll(data, []byte(end), []byte("\n"))
		}
	}
	// Old Windows tools end a file with Ctrl-Z.
	return bytes.TrimRight(data, "\x1a\x00"), err
}

// lineEnds has the longest first.
var lineEnds = []string{"\r\r\n", "\r\n", "\r", "\n"}

// Lines reads what Open has opened line by line.
func Lines(r io.Reader) *bufio.Scanner {
	const usualLine = 1 << 20
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, usualLine), maxLineBytes)
	// searched keeps a long line from being searched again each time that more of it arrives.
	var searched int
	scanner.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		end := searched + lineLength(data[searched:])
		if !atEnd && end+len(lineEnds[0]) > len(data) {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		if len(data) == 0 {
			return 0, nil, nil
		}
		for _, mark := range lineEnds {
			if bytes.HasPrefix(data[end:], []byte(mark)) {
				return end + len(mark), data[:end], nil
			}
		}
		return end, data, nil
	})
	return scanner
}

// lineLength is the index of the first line end, or the data's length if it has none.
func lineLength(data []byte) int {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		data = data[:end]
	}
	if end := bytes.IndexByte(data, '\r'); end >= 0 {
		return end
	}
	return len(data)
}
