package slurm

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// The files of a batch.
const (
	batchPrefix  = "linkbisect-batch-"
	manifestFile = "batch.json"
	scriptFile   = "job.sh"
	resultSuffix = ".result"
	logSuffix    = ".log"
)

// An entry is one staged task.
type entry struct {
	Task int      `json:"task"`
	Lane int      `json:"lane"`
	Job  proc.Job `json:"job"`

	seconds float64
	memory  int64
	cores   int
}

// A batch is one job array, and the folder through which it is given work and returns results.
type batch struct {
	// Lanes is indexed by the array's element.
	Lanes [][]entry `json:"lanes"`

	dir string
	// pinned says that we have tied the jobs to one node, and so can free them of it.
	pinned bool
	// inherited says that another process has submitted the jobs.
	inherited bool
	// read holds the tasks whose results have been taken.
	read map[int]bool
}

// newBatch puts several lanes into one job where there are more than maxJobs.
func newBatch(start string, entries []entry, maxJobs int) (*batch, error) {
	b := &batch{dir: filepath.Join(start, batchPrefix+strings.ToLower(rand.Text()[:12])), read: map[int]bool{}}
	lanes := lists.SortedSet(lists.Map(entries, func(e entry) int { return e.Lane }))
	b.Lanes = make([][]entry, min(len(lanes), maxJobs))
	for i, lane := range lanes {
		job := i % len(b.Lanes)
		b.Lanes[job] = append(b.Lanes[job], lists.Where(entries, func(e entry) bool { return e.Lane == lane })...)
	}
	if err := os.Mkdir(b.dir, 0o755); err != nil {
		return nil, err
	}
	script := "#!/bin/sh\nexec " + quote.Command(filepath.Join(start, workerName), b.dir) + "\n"
	return b, errors.Join(os.WriteFile(b.file(scriptFile), []byte(script), 0o644), writeJSON(b.file(manifestFile), b))
}

func readBatch(dir string) (*batch, error) {
	b := &batch{dir: dir, inherited: true, read: map[int]bool{}}
	return b, readJSON(b.file(manifestFile), b)
}

// name is the jobs' name in the queue.
func (b *batch) name() string { return filepath.Base(b.dir) }

func (b *batch) file(name string) string { return filepath.Join(b.dir, name) }

func (b *batch) entries() []entry { return slices.Concat(b.Lanes...) }

func (e entry) resultFile() string { return strconv.Itoa(e.Task) + resultSuffix }

// unread lists the entries that have a new result. It lists the folder, since NFS remembers for
// a while that a single name was missing.
func (b *batch) unread() []entry {
	files, _ := os.ReadDir(b.dir) // a folder that cannot be read shows nothing yet
	return slices.DeleteFunc(b.entries(), func(e entry) bool {
		isResult := func(f os.DirEntry) bool { return f.Name() == e.resultFile() }
		return b.read[e.Task] || !slices.ContainsFunc(files, isResult)
	})
}

// take hands over each new result, and reports whether all are in.
func (b *batch) take(done func(entry, proc.Result) error) (complete bool, err error) {
	for _, e := range b.unread() {
		var r proc.Result
		if readJSON(b.file(e.resultFile()), &r) != nil {
			continue // its node died before the data had reached the disk, so the task is lost
		}
		if err := done(e, r); err != nil {
			return false, err
		}
		b.read[e.Task] = true
	}
	return len(b.read) == len(b.entries()), nil
}

// output is what the jobs printed.
func (b *batch) output() string {
	var output []byte
	for element := range b.Lanes {
		log, _ := os.ReadFile(b.file(strconv.Itoa(element) + logSuffix)) // a job that never ran has none
		output = append(output, log...)
	}
	return string(output)
}

type message interface{ batch | proc.Result }

// writeJSON makes a file appear complete or not at all.
func writeJSON[T message](path string, value *T) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path+".partial", secret.ConcealJSON(data), 0o644)
	}
	if err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}

func readJSON[T message](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data, missing := secret.RevealJSON(data)
	if len(missing) > 0 {
		const unset = "the link holds the value of %s, which is not set here; pass it on with --sbatch --export=ALL"
		return fmt.Errorf(unset, missing[0])
	}
	return json.Unmarshal(data, into)
}
