// Package rundir keeps a run's files: the capture, the survey, the trials and the result.
package rundir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/link"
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
	objects  = "device-link-[0-9]*.o"
	lockFile = ".lock"
	spoolDir = ".linkbisect-slurm"
)

// A Dir is a run's folder.
type Dir string

// File is the path of one of the run's files.
func (d Dir) File(name string) string { return filepath.Join(string(d), name) }

// NameFor turns a target into the name of a folder.
func NameFor(target string) string {
	name := strings.Map(func(r rune) rune {
		if r == '/' || r == ':' || r < ' ' {
			return '_'
		}
		return r
	}, target)
	return cmp.Or(strings.Trim(name, "_.@"), "link")
}

// Find accepts a run's folder or any of its files.
func Find(path string) (Dir, error) {
	d := Dir(path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		d = Dir(filepath.Dir(path))
	}
	if !d.IsRun() {
		return d, fault.Input(path, "this is not the folder of a run",
			"Give the --out folder of 'linkbisect run'; by default it is linkbisect-out/TARGET.")
	}
	return d, nil
}

// IsRun reports whether the folder holds a survey, a forecast or a result.
func (d Dir) IsRun() bool { return d.has(SurveyFile) || d.IsWhole() || d.has(ResultFile) }

func (d Dir) has(name string) bool {
	_, err := os.Lstat(d.File(name))
	return err == nil
}

// Lock makes the folder and keeps other linkbisect processes out of it until unlock is
// called, or this process ends in any way.
func (d Dir) Lock() (unlock func(), err error) {
	if _, err := d.Existing(); err != nil {
		return nil, err
	}
	return d.lock()
}

func (d Dir) lock() (unlock func(), err error) {
	// NFS locks a file for all machines, but a folder only for this one.
	var file *os.File
	if err = os.MkdirAll(string(d), 0o755); err == nil {
		file, err = os.OpenFile(d.File(lockFile), os.O_CREATE|os.O_WRONLY, 0o666)
	}
	if err != nil {
		return nil, fault.Input("", "the run's folder cannot be written: "+err.Error(), "Choose another with --out.")
	}
	// Some network file systems have no locks; a run there is unguarded, not refused.
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		_ = file.Close()
		return nil, fault.Input(string(d), "another linkbisect is using this folder",
			"Wait for it to end, or choose another folder with --out.")
	}
	return func() { _ = file.Close() }, nil
}

// Spool is the folder of the run's Slurm jobs: in scratch if that is given, and otherwise in the
// run's own, whose path must be absolute. Every start of the run gets the same one.
func (d Dir) Spool(scratch string) string {
	if scratch == "" {
		return d.File(spoolDir)
	}
	return filepath.Join(scratch, fmt.Sprintf("%s-%016x", spoolDir, xxhash.Sum64String(string(d))))
}

// Existing returns the survey of the run that the folder holds, or nil if it holds none. It is
// an error if a run's files would overwrite someone else's.
func (d Dir) Existing() (*Survey, error) {
	if d.has(SurveyFile) || d.IsWhole() {
		return d.Survey()
	}
	return nil, d.hasNone(d.derived())
}

// hasNone gives an error if a folder that is no run's has one of the files.
func (d Dir) hasNone(names []string) error {
	if i := slices.IndexFunc(names, d.has); i >= 0 {
		return fault.Input(string(d), "the folder is not a run's, and already has a "+names[i],
			"Choose another with --out; nothing was changed.")
	}
	return nil
}

// derived lists the files that a run writes after its survey.
func (d Dir) derived() []string {
	names, _ := fs.Glob(os.DirFS(string(d)), objects) // the pattern is valid
	return append(names, ResultFile, ReportFile, TrialsFile, CaptureFile, SourceFile)
}

// Retire moves the run into a folder of its own under EarlierDir, and returns that folder.
func (d Dir) Retire(s *Survey) (string, error) {
	return d.retire(s.Created, append(d.derived(), SurveyFile))
}

// retire moves the files in order. The last one marks the folder as a run's, so after a crash the move is repeated.
func (d Dir) retire(created time.Time, names []string) (string, error) {
	to := d.File(filepath.Join(EarlierDir, created.UTC().Format("20060102-150405.000")))
	if err := os.MkdirAll(to, 0o755); err != nil {
		return "", err
	}
	for _, name := range names {
		if err := os.Rename(d.File(name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return to, nil
}

// Survey reads the survey.
func (d Dir) Survey() (*Survey, error) {
	if d.IsWhole() {
		return nil, d.notOfOneLink()
	}
	s, err := readJSON[Survey](d.File(SurveyFile), Format)
	if err != nil {
		return nil, err
	}
	isIncomplete := func(p SurveyedPhase) bool {
		return p.Observation == nil || p.Description == nil || !p.Description.Valid()
	}
	if slices.ContainsFunc(s.Phases, isIncomplete) {
		return nil, d.Damaged(errors.New("a phase is incomplete"))
	}
	upgrade(s)
	return s, nil
}

// Result reads the result.
func (d Dir) Result() (*result.Result, error) {
	if d.IsWhole() {
		return nil, d.notOfOneLink()
	}
	return readResult[result.Result](d)
}

func readResult[T result.Result | result.Whole](d Dir) (*T, error) {
	if !d.has(ResultFile) {
		return nil, fault.Input(string(d), "the run has no result yet",
			"Repeat its 'linkbisect run' command to finish it. 'linkbisect report --refit' gives the answer so far.")
	}
	return readJSON[T](d.File(ResultFile), result.Format)
}

// Saved is all that a run has recorded and found.
type Saved struct {
	Survey  *Survey
	Records []Record
	Result  *result.Result
	// Link is nil if the capture cannot be read.
	Link *link.Link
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
	if s.Link, err = d.Link(); err == nil {
		deriveCommands(s.Survey, s.Link)
	}
	s.Records, err = d.Records(s.Survey)
	return s, err
}

// Link reads the capture, and runs nothing that it names.
func (d Dir) Link() (*link.Link, error) { return readJSON[link.Link](d.File(CaptureFile), Format) }
