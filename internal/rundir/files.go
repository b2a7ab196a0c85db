package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

type document interface {
	Survey | result.Result | link.Link | Forecast | Timings | result.Whole
}

func readJSON[T document](d Dir, name string, newest int) (*T, error) {
	data, err := text.Read(d.File(name))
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
		return nil, &fault.Error{
			Place:  d.File(name),
			Cause:  fmt.Sprintf("it has format %d, and this linkbisect reads up to %d", head.Format, newest),
			Remedy: "Upgrade linkbisect.",
		}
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
	return &fault.Error{
		Place: path, Cause: "it is damaged, or not linkbisect's: " + err.Error(),
		Remedy: "Run again with another --out folder; nothing was changed.",
	}
}

// Damaged is the error for a run whose survey and trials make no sense together.
func (d Dir) Damaged(err error) error { return damaged(d.File(SurveyFile), err) }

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
	return &fault.Error{
		Tool: true, Cause: path + " cannot be written: " + err.Error(),
		Remedy: "Free some space or mend the path, then run the same command again; finished trials are kept.",
	}
}
