package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func (c *reportCommand) export(a *app, dir rundir.Dir, number int) error {
	survey, err := dir.Survey()
	if err != nil {
		return err
	}
	records, err := dir.Records(survey)
	if err != nil {
		return err
	}
	if number < 1 || number > len(records) {
		remedy := fmt.Sprintf("Its trials are numbered from 1 to %d in %s.", len(records), dir.File(rundir.TrialsFile))
		return usage(fmt.Sprintf("the run has no trial %d", number), remedy)
	}
	record := records[number-1]
	phase, err := reopen(a, dir, survey, record.Phase)
	if err != nil {
		return err
	}
	if c.Bundle != "" {
		return c.bundle(a, phase, survey, record)
	}
	out := c.Out
	if out == "" {
		out = dir.File(fmt.Sprintf("trial-%d", number))
	} else if entries, _ := os.ReadDir(out); len(entries) > 0 {
		return usage(out+" is not empty", "Choose a new folder with --out; nothing was changed.")
	}
	if out, err = filepath.Abs(out); err == nil {
		err = os.MkdirAll(out, 0o755)
	}
	if err != nil {
		return usage("the trial's folder cannot be made: "+err.Error(), "Choose another with --out.")
	}
	script, err := phase.Export(record.Request, out)
	if err != nil {
		return err
	}
	command := show.Text(quote.Command("sh", script))
	_, err = fmt.Fprintf(a.stdout, "%s To link it:\n  %s\n", show.Text(describeTrial(survey, record)), command)
	return err
}

func describeTrial(survey *rundir.Survey, record rundir.Record) string {
	what := show.Libraries(len(record.Units))
	if record.Within != nil {
		library := survey.Phase(record.Phase).Description.Libraries[*record.Within]
		what = show.Count(len(record.Units), "member") + " of " + library.Name
	}
	if record.Ablated != "" {
		what += " without " + record.Ablated
	}
	outcome := "took " + show.Seconds(record.Seconds)
	if record.Failure != "" {
		outcome = fmt.Sprintf("failed (%s)", record.Failure)
	}
	return fmt.Sprintf("Trial %d: the %s link of %s, which %s.", record.Number, record.Phase, what, outcome)
}

// reopen reads a run's inputs again. The saved probes stand in for the tools, so nothing that
// the run names is started.
func reopen(a *app, dir rundir.Dir, surveyed *rundir.Survey, phase string) (*toolchain.Phase, error) {
	l, err := dir.Link()
	if err != nil {
		return nil, err
	}
	keep, err := filepath.Abs(string(dir))
	if err != nil {
		return nil, err
	}
	probes := append([]survey.Probe{}, surveyed.Probes...) // never nil, which would have the tools probed
	bench, err := toolchain.Open(a.ctx, l, toolchain.Options{Keep: keep, Probes: probes})
	if err != nil {
		return nil, err
	}
	if !bench.HasDigest(surveyed.Identity.Digest) || bench.Changed(surveyed.Phase(phase).Observation) != "" {
		return nil, usage("the link's inputs have changed since this run, so its trials cannot be made again",
			"Run 'linkbisect run' on the build as it is now.")
	}
	return bench.Pin(phase, surveyed.Phase(phase).Observation)
}

const holdsCode = "It holds the build's compiled code, with its names, paths and any debug information, " +
	"and other makers' libraries that the link names. Pass it on only to those who may have all that."

// bundleFacts is a bundle's trial.json.
type bundleFacts struct {
	Format  int    `json:"format"`
	Machine string `json:"machine"`
	// Tools has the version of each linker of the link.
	Tools []string      `json:"tools"`
	Trial rundir.Record `json:"trial"`
	// PhaseSeconds is the survey's time of the phase, with all libraries.
	PhaseSeconds float64 `json:"whole_seconds"`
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
	phaseSeconds := survey.Phase(record.Phase).Observation.Seconds
	facts := bundleFacts{Format: 1, Machine: survey.Machine, Trial: record, PhaseSeconds: phaseSeconds}
	for _, p := range survey.Probes {
		facts.Tools = append(facts.Tools, p.Tool())
	}
	facts.Tools = slices.Compact(facts.Tools)
	d := &report.Document{}
	d.Title(describeTrial(survey, record))
	d.Say("To link it again: sh link.sh. That needs the compiler and the linker, and nothing of the build.")
	d.Item("Tools: %s", strings.Join(facts.Tools, ", "))
	d.Item("Machine: %s", facts.Machine)
	d.Item("This trial: %s, %s of processor time, peak memory %s",
		show.Seconds(record.Seconds), show.Seconds(record.CPUSeconds), show.Bytes(record.PeakBytes))
	d.Item("The whole %s link: %s", record.Phase, show.Seconds(phaseSeconds))
	d.Say("files/ has the inputs at their original paths, and trial/ the stubs for what is left out. " +
		"trial.json has these figures.")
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
