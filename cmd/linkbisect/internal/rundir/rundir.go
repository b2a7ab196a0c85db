// Package rundir keeps a run's files: the capture, the survey, the trials and the result.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain"
)

// The files of a run.
const (
	CaptureFile = "capture.json"
	SurveyFile  = "survey.json"
	TrialsFile  = "trials.jsonl"
	ResultFile  = "result.json"
	ReportFile  = "report.html"
	// EarlierDir holds the runs that a change of inputs has replaced.
	EarlierDir = "earlier"
	// objects matches the device-link objects that the build did not have.
	objects = "device-link-*.o"
)

// Format is the version of the survey and of the trials.
const Format = 1

// A Survey is what was learned before the trials. With them, it is the run's record.
type Survey struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Identity is equal for two commands exactly when one may resume the other's run.
	Identity Identity          `json:"identity"`
	Probes   []toolchain.Probe `json:"probes"`
	Phases   []SurveyedPhase   `json:"phases"`
}

// An Identity is what a run's trials depend on.
type Identity struct {
	Digest  string        `json:"digest"`
	Seed    uint64        `json:"seed"`
	Timeout time.Duration `json:"timeout_ns"`
}

// A SurveyedPhase is one phase's part of a Survey.
type SurveyedPhase struct {
	Name        string                 `json:"name"`
	Observation *toolchain.Observation `json:"observation"`
	Description *toolchain.Description `json:"description"`
}

// Phase returns the named phase, or nil.
func (s *Survey) Phase(name string) *SurveyedPhase {
	if i := slices.IndexFunc(s.Phases, func(p SurveyedPhase) bool { return p.Name == name }); i >= 0 {
		return &s.Phases[i]
	}
	return nil
}

// A Dir is a run's folder.
type Dir string

// File is the path of one of the run's files.
func (d Dir) File(name string) string { return filepath.Join(string(d), name) }

// Find accepts a run's folder or any of its files.
func Find(path string) (Dir, error) {
	d := Dir(path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		d = Dir(filepath.Dir(path))
	}
	if !d.IsRun() {
		return d, &toolchain.Error{Place: path, Cause: "this is not the folder of a run", Remedy: "Give the --out folder of 'linkbisect run'; by default it is linkbisect-out/TARGET."}
	}
	return d, nil
}

// IsRun reports whether the folder holds a survey or a result.
func (d Dir) IsRun() bool { return d.has(SurveyFile) || d.has(ResultFile) }

func (d Dir) has(name string) bool {
	_, err := os.Lstat(d.File(name))
	return err == nil
}

// Lock makes the folder and keeps other linkbisect processes out of it until unlock is
// called, or this process ends in any way.
func (d Dir) Lock() (unlock func(), err error) {
	var file *os.File
	if err = os.MkdirAll(string(d), 0o755); err == nil {
		file, err = os.Open(string(d))
	}
	if err != nil {
		return nil, &toolchain.Error{Cause: "the run's folder cannot be made: " + err.Error(), Remedy: "Choose another with --out."}
	}
	// Some network file systems cannot lock a folder; a run there is unguarded, not refused.
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		_ = file.Close()
		return nil, &toolchain.Error{Place: string(d), Cause: "another linkbisect is using this folder", Remedy: "Wait for it to end, or choose another folder with --out."}
	}
	return func() { _ = file.Close() }, nil
}

// Existing returns the survey of the run that the folder holds, or nil if it holds none. It is
// an error if a run's files would overwrite someone else's.
func (d Dir) Existing() (*Survey, error) {
	if d.has(SurveyFile) {
		return d.Survey()
	}
	for _, name := range []string{CaptureFile, TrialsFile, ResultFile, ReportFile} {
		if d.has(name) {
			return nil, &toolchain.Error{Place: string(d), Cause: "the folder is not a run's, and already has a " + name, Remedy: "Choose another with --out; nothing was changed."}
		}
	}
	return nil, nil
}

// Retire moves the run into a folder of its own under EarlierDir, and returns that folder.
func (d Dir) Retire(s *Survey) (string, error) {
	to := d.File(filepath.Join(EarlierDir, s.Created.UTC().Format("20060102-150405.000")))
	if err := os.MkdirAll(to, 0o755); err != nil {
		return "", err
	}
	names, _ := fs.Glob(os.DirFS(string(d)), objects) // the pattern is valid
	// The survey goes last: while it is here, a start that follows a crash finishes the move.
	for _, name := range append(names, ResultFile, ReportFile, TrialsFile, CaptureFile, SurveyFile) {
		if err := os.Rename(d.File(name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return to, nil
}

// Survey reads the survey.
func (d Dir) Survey() (*Survey, error) {
	s, err := readJSON[Survey](d, SurveyFile, Format)
	if err == nil && slices.ContainsFunc(s.Phases, func(p SurveyedPhase) bool {
		return p.Observation == nil || p.Description == nil || !p.Description.Valid()
	}) {
		return nil, damaged(d.File(SurveyFile), errors.New("a phase is incomplete"))
	}
	return s, err
}

// Result reads the result.
func (d Dir) Result() (*result.Result, error) {
	if !d.has(ResultFile) {
		return nil, &toolchain.Error{Place: string(d), Cause: "the run has no result yet", Remedy: "Repeat its 'linkbisect run' command to finish it."}
	}
	return readJSON[result.Result](d, ResultFile, result.Format)
}

// Saved is all that a run has recorded and found.
type Saved struct {
	Survey  *Survey
	Records []Record
	Result  *result.Result
}

// Load reads a run that has a result.
func (d Dir) Load() (s *Saved, err error) {
	s = &Saved{}
	if s.Result, err = d.Result(); err != nil {
		return nil, err
	}
	if s.Survey, err = d.Survey(); err != nil {
		return nil, err
	}
	s.Records, err = d.Records(s.Survey)
	return s, err
}

// Link reads the capture, and runs nothing that it names.
func (d Dir) Link() (*toolchain.Link, error) { return readJSON[toolchain.Link](d, CaptureFile, Format) }

type document interface {
	Survey | result.Result | toolchain.Link
}

func readJSON[T document](d Dir, name string, newest int) (*T, error) {
	data, err := toolchain.ReadText(d.File(name))
	if err != nil {
		return nil, err
	}
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, damaged(d.File(name), err)
	}
	if head.Format > newest {
		return nil, &toolchain.Error{Place: d.File(name), Cause: fmt.Sprintf("it has format %d, and this linkbisect reads up to %d", head.Format, newest), Remedy: "Upgrade linkbisect."}
	}
	var value T
	if err = json.Unmarshal(data, &value); err == nil && head.Format < 1 {
		err = errors.New("it has no format")
	}
	if err != nil {
		return nil, damaged(d.File(name), err)
	}
	return &value, nil
}

func damaged(path string, err error) error {
	return &toolchain.Error{Place: path, Cause: "it is damaged, or not linkbisect's: " + err.Error(), Remedy: "Run again with another --out folder; nothing was changed."}
}

// Save writes one of the run's documents.
func Save[T document](d Dir, name string, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteFile(d.File(name), append(data, '\n'))
}

// WriteFile replaces a file whole, or leaves it as it was.
func WriteFile(path string, data []byte) error {
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".linkbisect-partial")
	file, err := os.Create(partial)
	if err == nil {
		_, err = file.Write(data)
		if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
			err = os.Rename(partial, path)
		}
	}
	if err != nil {
		_ = os.Remove(partial)
		return unwritable(path, err)
	}
	return nil
}

func unwritable(path string, err error) error {
	return &toolchain.Error{Tool: true, Cause: path + " cannot be written: " + err.Error(), Remedy: "Free some space or mend the path, then run the same command again; finished trials are kept."}
}
