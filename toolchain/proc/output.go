package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
)

// A Log takes some lines of a job's output into a file, however many they are.
type Log struct {
	Path text.Path `json:"path"`
	// Lines is a regular expression that they match.
	Lines string `json:"lines"`
}

// divert copies what a command prints to output, but for the log's lines. The log may be nil. Whatever
// goes wrong, it reads to the end, so that the command never waits for it.
func (l *Log) divert(output io.Writer, printed io.Reader) (err error) {
	defer func() { _, _ = io.Copy(output, printed) }()
	if l == nil {
		return nil
	}
	pattern, err := regexp.Compile(l.Lines)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(string(l.Path), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	const maxLineBytes = 1 << 20
	log := bufio.NewWriter(file)
	for lines := bufio.NewReaderSize(printed, maxLineBytes); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var line []byte
		line, err = lines.ReadSlice('\n')
		to := output
		if pattern.Match(line) {
			to = log
		}
		_, _ = to.Write(line) // Flush reports it
	}
	return errors.Join(log.Flush(), file.Close())
}

// headAndTail keeps both ends of an output of any length.
type headAndTail struct {
	head, tail []byte
	dropped    int
}

const keptBytes = 128 << 10

func (h *headAndTail) Write(p []byte) (int, error) {
	n := min(len(p), keptBytes-len(h.head))
	h.head = append(h.head, p[:n]...)
	h.tail = append(h.tail, p[n:]...)
	if over := len(h.tail) - keptBytes; over > keptBytes {
		h.tail = slices.Delete(h.tail, 0, over)
		h.dropped += over
	}
	return len(p), nil
}

func (h *headAndTail) String() string {
	if h.dropped > 0 {
		return fmt.Sprintf("%s\n(%d bytes left out)\n%s", h.head, h.dropped, h.tail)
	}
	return string(h.head) + string(h.tail)
}
