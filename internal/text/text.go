// Package text reads files as people save them: compressed, in UTF-16, with a byte-order
// mark, or with any line ends.
package text

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/linkbisect/linkbisect/internal/fault"
)

// mostBytes is several times the verbose log of a very large build.
const mostBytes = 2 << 30

// Read returns a file's text in UTF-8, with a line feed at each line's end.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = readAll(file)
	}
	if err == nil {
		data, err = Decode(data)
	}
	if err != nil {
		return nil, fault.Input(path, "cannot be read: "+err.Error(), "Check the path, and that the file is whole.")
	}
	return data, nil
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, mostBytes+1))
	if len(data) > mostBytes {
		return nil, fmt.Errorf("it is over %d GiB", mostBytes>>30)
	}
	return data, err
}

// Decode is Read for bytes at hand.
func Decode(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		if data, err = readAll(r); err != nil {
			return nil, err
		}
	}
	decoder := unicode.BOMOverride(transform.Nop)
	if len(data) >= 4 && data[0] != 0 && data[1] == 0 && data[2] != 0 && data[3] == 0 {
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	data, _, err := transform.Bytes(decoder, data)
	if bytes.IndexByte(data, '\r') >= 0 {
		for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
			data = bytes.ReplaceAll(data, []byte(end), []byte("\n"))
		}
	}
	// Old Windows tools end a file with Ctrl-Z.
	return bytes.TrimRight(data, "\x1a\x00"), err
}
