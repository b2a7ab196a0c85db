package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

type document interface {
	Survey | result.Result | link.Link | Forecast | Timings | result.Whole | Source
}

func readJSON[T document](path string, newest int) (*T, error) {
	data, err := text.Read(path)
	if err != nil {
		return nil, err
	}
	data, _ = secret.RevealJSON(data) // a run opens without its credentials too
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, damaged(path, err)
	}
	if head.Format > newest {
		cause := fmt.Sprintf("it has format %d, and this linkbisect reads up to %d", head.Format, newest)
		return nil, fault.Input(path, cause, "Upgrade linkbisect.")
	}
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		return nil, damaged(path, err)
	}
	if head.Format < 1 {
		return nil, damaged(path, errors.New("it has no format"))
	}
	return &value, nil
}

func damaged(path string, err error) error {
	const remedy = "Run again with another --out folder; nothing was changed."
	return fault.Input(path, "it is damaged, or not linkbisect's: "+err.Error(), remedy)
}

// Damaged is the error for a run whose survey and trials make no sense together.
func (d Dir) Damaged(err error) error { return damaged(d.File(SurveyFile), err) }

// Save writes one of the run's documents.
func Save[T document](d Dir, name string, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteFile(d.File(name), append(show.JSON(data), '\n'))
}

// WriteFile replaces a file atomically.
func WriteFile(path string, data []byte) error {
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".linkbisect-partial")
	file, err := os.Create(partial)
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial)
		return unwritable(path, err)
	}
	return nil
}

func unwritable(path string, err error) error {
	const remedy = "Free some space or mend the path, then run the same command again; finished trials are kept."
	return fault.Tool(path+" cannot be written: "+err.Error(), "", remedy)
}
