package proc

import (
	"bufio"
	"errors"
	"io"
	"os"
	"regexp"

	"github.com/linkbisect/linkbisect/internal/text"
)

// A Log takes some lines of a job's words into a file, however many they are.
type Log struct {
	Path text.Path `json:"path"`
	// Lines is a regular expression that they match.
	Lines string `json:"lines"`
}

// divert copies what a command prints to words, but for the log's lines. The log may be nil. Whatever
// goes wrong, it reads to the end, so that the command never waits for it.
func (l *Log) divert(words io.Writer, printed io.Reader) (err error) {
	defer func() { _, _ = io.Copy(words, printed) }()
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
	const longestLine = 1 << 20
	log := bufio.NewWriter(file)
	for lines := bufio.NewReaderSize(printed, longestLine); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var line []byte
		line, err = lines.ReadSlice('\n')
		to := words
		if pattern.Match(line) {
			to = log
		}
		_, _ = to.Write(line) // Flush reports it
	}
	return errors.Join(log.Flush(), file.Close())
}
