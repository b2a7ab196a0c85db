package timers

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// moldRow is user, system and real time, and a name that is indented by its depth.
var moldRow = regexp.MustCompile(`^ *-?[\d.]+ +-?[\d.]+ +([\d.]+)  ( *)(\S.*?)\s*$`)

// Mold reads the table that --perf prints last. Its passes are the rows that have none under them, down
// to the third level; those further down overlap.
func Mold(r io.Reader) (*survey.Timing, error) {
	const indent, deepest = 2, 3
	type row struct {
		survey.Pass
		depth int
	}
	var rows []row
	var inTable bool
	var err error
	for lines := bufio.NewReader(r); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if !inTable {
			inTable = strings.HasSuffix(line, "Real  Name\n")
		} else if m := moldRow.FindStringSubmatch(line); m != nil && len(m[2]) <= indent*deepest {
			seconds, _ := strconv.ParseFloat(m[1], 64) // one that is no number counts as none
			rows = append(rows, row{survey.Pass{Name: m[3], Seconds: seconds}, len(m[2]) / indent})
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	t := &survey.Timing{}
	for i, r := range rows {
		if i == len(rows)-1 || rows[i+1].depth <= r.depth {
			t.AddPass(r.Name, r.Seconds)
		}
	}
	return t, nil
}
