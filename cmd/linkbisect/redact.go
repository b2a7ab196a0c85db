package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/redact"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/text"
)

func (c *reportCommand) redactRun(a *app, dir rundir.Dir, s report.Shown) error {
	return c.withKey(a, dir, func(key *redact.Key) forms {
		key.Learn(s.Result)
		key.Libraries(s.Libraries)
		key.Run(s.Result)
		s.Dir = ""
		return runForms(s)
	})
}

func (c *reportCommand) redactWhole(a *app, dir rundir.Dir, w *result.Whole) error {
	var samples []*result.Result
	for _, s := range w.Samples {
		r, err := rundir.Dir(dir.File(s.Folder)).Result()
		if err != nil {
			return err
		}
		samples = append(samples, r)
	}
	return c.withKey(a, dir, func(key *redact.Key) forms {
		for _, r := range samples {
			key.Learn(r)
		}
		key.Whole(w)
		return wholeForms(w, "")
	})
}

// withKey prints what apply makes, once the key has been saved with all that it adds.
func (c *reportCommand) withKey(a *app, dir rundir.Dir, apply func(*redact.Key) forms) error {
	path := cmp.Or(c.Key, dir.File("redaction-key.json"))
	key, err := readKey(path)
	if err != nil {
		return err
	}
	redacted := apply(key)
	if err := writeTo(path, jsonOf(key)); err != nil {
		return err
	}
	a.tell("What the aliases stand for is in " + path + ". Keep that to yourself")
	return redacted.write(a.stdout, c.Format)
}

func readKey(path string) (*redact.Key, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return redact.NewKey(), nil
	}
	data, err := text.Read(path)
	if err != nil {
		return nil, err
	}
	key := &redact.Key{}
	if json.Unmarshal(data, key) != nil || key.Format != redact.NewKey().Format || key.Names == nil {
		return nil, &fault.Error{Place: path, Cause: "this file is no key that this linkbisect can read", Remedy: "Choose another with --key; nothing was changed."}
	}
	return key, nil
}
