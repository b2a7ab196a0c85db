package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/text"
)

// forms is one command's findings in each form that it has.
type forms struct {
	document func() *report.Document
	table    func() *report.Table
	json     func(io.Writer) error
	html     func(io.Writer) error
	junit    func(io.Writer) error
}

// formsOf gives the forms of findings whose page is their document.
func formsOf[T any](findings *T, document func(*T) *report.Document, table func(*T) *report.Table) forms {
	return forms{
		document: func() *report.Document { return document(findings) },
		table:    func() *report.Table { return table(findings) },
		json:     jsonOf(findings),
		html:     func(w io.Writer) error { return document(findings).Page(w) },
	}
}

func jsonOf[T any](value *T) func(io.Writer) error {
	return func(w io.Writer) error { return report.JSON(w, value) }
}

// firstScreen is the format of text without --details.
const firstScreen = "first screen"

// detailsFlag is of the commands whose text has a first screen.
type detailsFlag struct {
	Details bool `help:"As text, print all of the findings, and not only the first screen."`
}

// form is what to write for a --format.
func (f detailsFlag) form(format string) string {
	if format == "text" && !f.Details {
		return firstScreen
	}
	return format
}

// write prints one form. Each command's --format admits only those that it has.
func (f forms) write(w io.Writer, format string) error {
	switch format {
	case "json":
		return f.json(w)
	case "html":
		return f.html(w)
	case "junit":
		return f.junit(w)
	case "csv":
		return f.table().CSV(w)
	case firstScreen:
		return f.document().FirstScreen(w)
	case "markdown":
		return f.document().Markdown(w)
	}
	return f.document().Text(w)
}

// A pipe drops what its reader no longer wants.
type pipe struct{ io.Writer }

func (p pipe) Write(data []byte) (int, error) {
	n, err := p.Writer.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		return len(data), nil
	}
	return n, err
}

// writeTo writes a file that the user named, atomically where it is a regular one.
func writeTo(path string, write func(io.Writer) error) error {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data.Bytes(), 0o644) // /dev/stdout, a pipe or a link must not be replaced
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return usage(path+" cannot be written: "+err.Error(), "Choose another path.")
	}
	return rundir.WriteFile(path, data.Bytes())
}

const chooseAnotherOut = "Choose another place with --out; nothing was changed."

// mayReplace gives an error if writing the files would destroy what linkbisect did not write. All count as
// linkbisect's if the first is JSON with a format and one of the fields.
func mayReplace(files []string, fields ...string) error {
	taken := slices.IndexFunc(files, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.Size() > 0
	})
	if taken < 0 {
		return nil
	}
	var document map[string]json.RawMessage
	has := func(field string) bool { return document[field] != nil }
	data, err := text.Read(files[0])
	if err == nil && json.Unmarshal(data, &document) == nil && has("format") && slices.ContainsFunc(fields, has) {
		return nil
	}
	return fault.Input(files[taken], "this file exists, and this command did not write it", chooseAnotherOut)
}
