package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/show"
)

// A Record is one line of the trials file.
type Record struct {
	// Number counts the run's trials from 1.
	Number int    `json:"trial"`
	Phase  string `json:"phase"`
	// Ended is when the line was written.
	Ended time.Time `json:"ended"`
	bisect.Trial
	// Ending is set on the last trial of each start that finished the run.
	Ending *Ending `json:"ending,omitempty"`
}

// An Ending is what only the command knew of its result: nothing in it comes from a fit.
type Ending struct {
	Budget   string `json:"budget"`
	Machine  string `json:"machine"`
	Complete bool   `json:"complete"`
	// ElapsedSeconds is the time of all starts so far, by the clock.
	ElapsedSeconds float64 `json:"elapsed_seconds,omitempty"`
	// Phases lists those that it fitted.
	Phases   []PhaseEnding `json:"phases"`
	Warnings []string      `json:"warnings,omitempty"`
}

// A PhaseEnding is one phase's part of an Ending.
type PhaseEnding struct {
	Name string `json:"name"`
	// Began counts the phase's trials that there were before this start planned any.
	Began int  `json:"began"`
	Firm  bool `json:"firm"`
	Early bool `json:"stopped_early,omitempty"`
}

// Records reads the trials. A last line that a crash tore is left out.
func (d Dir) Records(s *Survey) ([]Record, error) {
	records, _, err := d.readRecords(s)
	return records, err
}

// readRecords also gives the length of the file's complete lines.
func (d Dir) readRecords(s *Survey) (records []Record, size int64, err error) {
	data, err := os.ReadFile(d.File(TrialsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var r Record
		err := json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &r)
		if err == nil && !r.fits(s) {
			err = errors.New("the trial does not fit the survey")
		}
		if err != nil {
			return nil, 0, damaged(fmt.Sprintf("%s:%d", d.File(TrialsFile), i+1), err)
		}
		records = append(records, r)
	}
	return records, int64(len(data)), err
}

func (r Record) fits(s *Survey) bool {
	p := s.Phase(r.Phase)
	if p == nil || r.Seconds < 0 {
		return false
	}
	n := p.Description.Used()
	if r.Within != nil {
		if *r.Within < 0 || *r.Within >= n {
			return false
		}
		n = len(p.Description.Libraries[*r.Within].Members)
	}
	return !slices.ContainsFunc(r.Units, func(u int) bool { return u < 0 || u >= n })
}

// Trials selects one phase's trials.
func Trials(records []Record, phase string) []bisect.Trial {
	var trials []bisect.Trial
	for _, r := range records {
		if r.Phase == phase {
			trials = append(trials, r.Trial)
		}
	}
	return trials
}

// A Log appends to the trials file.
type Log struct {
	Records []Record
	file    *os.File
	// size is the length of the complete lines.
	size int64
	// lastLine is where the last line begins, or -1 if this start has written none.
	lastLine int64
}

// OpenLog reads the trials so far, and cuts off a torn last line.
func (d Dir) OpenLog(s *Survey) (*Log, error) {
	records, size, err := d.readRecords(s)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.File(TrialsFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, unwritable(d.File(TrialsFile), err)
	}
	if err := file.Truncate(size); err != nil {
		return nil, unwritable(d.File(TrialsFile), errors.Join(err, file.Close()))
	}
	return &Log{Records: records, file: file, size: size, lastLine: -1}, nil
}

// Append writes trials, all in one write.
func (l *Log) Append(phase string, trials ...bisect.Trial) error {
	var lines bytes.Buffer
	records, lastLine := l.Records, l.lastLine
	for _, t := range trials {
		lastLine = l.size + int64(lines.Len())
		records = append(records, Record{Number: len(records) + 1, Phase: phase, Ended: time.Now().UTC(), Trial: t})
		line, err := json.Marshal(records[len(records)-1])
		if err != nil {
			return err
		}
		lines.Write(append(show.JSON(line), '\n'))
	}
	if _, err := l.file.Write(lines.Bytes()); err != nil {
		// Another worker's trial may follow, and must not bury half a line in the file.
		return unwritable(l.file.Name(), errors.Join(err, l.file.Truncate(l.size)))
	}
	l.Records, l.lastLine = records, lastLine
	l.size += int64(lines.Len())
	return nil
}

// End records how this start ended, in the last line that it wrote. A line of an earlier start is never
// changed, so a start that added no trial records nothing. Nothing can be appended afterwards.
func (l *Log) End(ending Ending) error {
	if l.lastLine < 0 {
		return nil
	}
	last := &l.Records[len(l.Records)-1]
	last.Ending = &ending
	line, err := json.Marshal(last)
	if err != nil {
		return err
	}
	lines, err := os.ReadFile(l.file.Name())
	if err != nil {
		return err
	}
	earlier := lines[:min(l.lastLine, int64(len(lines)))]
	return WriteFile(l.file.Name(), slices.Concat(earlier, show.JSON(line), []byte("\n")))
}

// Close closes the file.
func (l *Log) Close() error { return l.file.Close() }
