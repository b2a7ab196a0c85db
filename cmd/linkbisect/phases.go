package main

import (
	"io"
	"path/filepath"
	"runtime/debug"

	"github.com/linkbisect/linkbisect/internal/report"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

type phasesCommand struct {
	Source      string   `arg:"" optional:"" help:"A build folder of Ninja or with CMake's instrumentation, a .ninja_log, a Bazel profile or a watched build; or, after --, a build command to watch."`
	Config      string   `placeholder:"NAME" help:"The configuration of a multi-config build."`
	Dir         string   `short:"C" name:"directory" default:"." placeholder:"DIR" help:"Where a build command runs."`
	Trace       string   `placeholder:"FILE" help:"Also write a Chrome trace, for Perfetto."`
	NvccTime    []string `sep:"none" placeholder:"FILE" help:"A table from nvcc --time that the commands do not name; repeatable."`
	DeviceTrace []string `sep:"none" placeholder:"FILE" help:"A file from nvcc --fdevice-time-trace to join to the trace; repeatable."`
	Format      string   `default:"text" enum:"text,json,markdown,csv" help:"One of ${enum}."`
}

func (c *phasesCommand) Run(a *app) error {
	// Nearly all that is read stays in use, so collecting often would only cost time.
	debug.SetGCPercent(800)
	// The command that is printed must work from any folder. JSON keeps the path as it was given.
	if c.Source != "" && c.Format != "json" {
		c.Source = absolute(c.Source)
	}
	t, err := c.timeline(a)
	if err != nil {
		return err
	}
	t.SetPeaks(measuredPeaks(c.Source))
	s, err := t.Summarize(c.NvccTime)
	if err != nil {
		return err
	}
	if c.Trace != "" {
		if err := writeTo(c.Trace, func(w io.Writer) error { return t.WriteTrace(w, c.DeviceTrace) }); err != nil {
			return err
		}
	}
	return formsOf(s, report.Phases, report.PhasesTable).write(a.stdout, c.Format)
}

func (c *phasesCommand) timeline(a *app) (*timeline.Timeline, error) {
	if (c.Source == "") == (len(a.command) == 0) {
		return nil, usage("give one SOURCE",
			"That is a build folder, a .ninja_log, a Bazel profile, a watched build, or -- and a build command.")
	}
	if c.Source != "" {
		return timeline.Read(c.Source, c.Config)
	}
	build, err := watchBuild(a, c.Dir)
	if err != nil {
		return nil, err
	}
	const note = "To measure one of these links, save the build:\nlinkbisect capture --watch --out build.json -- BUILD"
	return &timeline.Timeline{Build: *build, Notes: []string{note}}, nil
}

// measuredPeaks gives the links' memory by target, where 'run --all' has been run on a build folder with no --out.
func measuredPeaks(source string) map[string]int64 {
	build, err := filepath.Abs(source)
	if err != nil || source == "" {
		return nil
	}
	dir := outFor("all", build)
	forecast, unplanned := dir.Forecast()
	w, unfinished := dir.WholeResult()
	real, _ := filepath.EvalSymlinks(build) // the timeline has been read from it
	if unplanned != nil || unfinished != nil || forecast.Top != real {
		return nil
	}
	peaks := map[string]int64{}
	for _, l := range w.Links {
		peaks[l.Target] = l.PeakBytes
	}
	return peaks
}
