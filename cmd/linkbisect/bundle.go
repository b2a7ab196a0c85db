package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

const holdsCode = "It holds the build's compiled code, with its names, paths and any debug information, and other makers' " +
	"libraries that the link names. Pass it on only to those who may have all that."

// bundleFacts is a bundle's trial.json.
type bundleFacts struct {
	Format  int    `json:"format"`
	Machine string `json:"machine"`
	// Tools has the version of each linker of the link.
	Tools []string      `json:"tools"`
	Trial rundir.Record `json:"trial"`
	// WholeSeconds is the survey's time of the whole phase.
	WholeSeconds float64 `json:"whole_seconds"`
}

// bundle writes a trial as an archive.
func (c *reportCommand) bundle(a *app, phase *toolchain.Phase, survey *rundir.Survey, record rundir.Record) error {
	temp, done, err := scratch.Make("")
	if err != nil {
		return err
	}
	defer done()
	bundle, err := phase.Bundle(record.Request, temp)
	if err != nil {
		return err
	}
	notes, err := bundleNotes(survey, record)
	if err != nil {
		return err
	}
	top := fmt.Sprintf("trial-%d", record.Number)
	if err := create(c.Bundle, func(w io.Writer) error { return bundle.Write(w, top, notes) }); err != nil {
		return err
	}
	d := &report.Document{}
	d.Title(describeTrial(survey, record))
	d.Say("%s has it, with %s. %s To link it:", c.Bundle, show.Count(bundle.Files(), "file"), holdsCode)
	d.Code(quote.Command("tar", "-xzf", c.Bundle) + " && sh " + top + "/link.sh")
	return d.Text(a.stdout)
}

func bundleNotes(survey *rundir.Survey, record rundir.Record) (map[string]string, error) {
	record.Ending = nil
	facts := bundleFacts{Format: 1, Machine: survey.Machine, Trial: record, WholeSeconds: survey.Phase(record.Phase).Observation.Seconds}
	for _, p := range survey.Probes {
		facts.Tools = append(facts.Tools, p.Tool())
	}
	facts.Tools = slices.Compact(facts.Tools)
	d := &report.Document{}
	d.Title(describeTrial(survey, record))
	d.Say("To link it again: sh link.sh. That needs the compiler and the linker, and nothing of the build.")
	d.Item("Tools: %s", strings.Join(facts.Tools, ", "))
	d.Item("Machine: %s", facts.Machine)
	d.Item("This trial: %s, %s of processor time, peak memory %s", show.Seconds(record.Seconds), show.Seconds(record.CPUSeconds), show.Bytes(record.PeakBytes))
	d.Item("The whole %s link: %s", record.Phase, show.Seconds(facts.WholeSeconds))
	d.Say("files/ has the inputs at their original paths, and trial/ the stubs for what is left out. trial.json has these figures.")
	d.Say("%s", holdsCode)
	var readme, data strings.Builder
	err := errors.Join(d.Text(&readme), report.JSON(&data, &facts))
	return map[string]string{"README.txt": readme.String(), "trial.json": data.String()}, err
}

// create writes a new file that may be larger than memory, and leaves none if that fails.
func create(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return usage(path+" cannot be made: "+errors.Unwrap(err).Error(), "Choose another name; nothing was changed.")
	}
	buffered := bufio.NewWriter(file)
	if err = errors.Join(write(buffered), buffered.Flush(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
