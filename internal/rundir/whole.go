package rundir

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// The files of a whole build's run, beside its result and its report.
const (
	ForecastFile = "plan.json"
	TimingsFile  = "timings.json"
	// SamplesDir has a run for each link that was taken apart.
	SamplesDir = "samples"
)

var wholeDerived = []string{ResultFile, ReportFile, TimingsFile, SamplesDir, SourceFile}

// A Forecast is what was known of a whole build before any link ran. It is written once.
type Forecast struct {
	Format   int       `json:"format"`
	Created  time.Time `json:"created"`
	Identity Identity  `json:"identity"`
	forecast.Forecast
}

// Timings is all else that a whole build's run has done. With the forecast and the samples, it gives the result.
type Timings struct {
	Format int `json:"format"`
	// Budget, Thorough and Machine are those of the last start. Complete says that it finished.
	Budget   string `json:"budget"`
	Thorough bool   `json:"thorough,omitempty"`
	Machine  string `json:"machine"`
	Complete bool   `json:"complete"`
	// ElapsedSeconds is the time of all starts, by the clock.
	ElapsedSeconds float64 `json:"elapsed_seconds,omitempty"`
	// FreeBytes is the memory that was free then, or 0 if that was not recorded.
	FreeBytes int64 `json:"free_bytes,omitempty"`
	// Warnings are only in older runs, where links could write the build.
	Warnings []string `json:"warnings,omitempty"`
	Samples  []Sample `json:"samples"`
	Links    []Timing `json:"links"`
}

// A Sample is a link that has a run of its own.
type Sample struct {
	Link   int    `json:"link"`
	Folder string `json:"folder"`
	// Budget is in full links. Abandoned says why its run gave no answer.
	Budget    float64 `json:"budget"`
	Abandoned string  `json:"abandoned,omitempty"`
}

// The purposes of a Timing.
const (
	// ForFit and ForTest are of a step as the build runs it. The fit is tested on the latter before it sees them.
	ForFit  = "fit"
	ForTest = "test"
	// Changed is of a step under a remedy, AsBuilt of that step beside it, and Once of what the remedy links once.
	Changed = "changed"
	AsBuilt = "as built"
	Once    = "once"
)

// A Timing is one run of one step of a link.
type Timing struct {
	Purpose string `json:"purpose"`
	Link    int    `json:"link"`
	Step    int    `json:"step"`
	// Batch numbers the timings that were asked for together. Remedy names the one that they try.
	Batch  int    `json:"batch"`
	Remedy string `json:"remedy,omitempty"`
	// Holds lists what a link that is made once takes out of its consumers.
	Holds []forecast.Load `json:"holds,omitempty"`
	// Imported marks one of an earlier run: evidence, but not spent here.
	Imported bool `json:"imported,omitempty"`
	bisect.Measurement
}

// IsWhole reports whether the folder holds a whole build's run.
func (d Dir) IsWhole() bool { return d.has(ForecastFile) && !d.has(SurveyFile) }

// HasTimings reports whether the folder holds a whole build's timings, as it does even if its forecast is lost.
func (d Dir) HasTimings() bool { return d.has(TimingsFile) }

func (d Dir) notOfOneLink() error {
	return fault.Input(string(d), "this is the run of a whole build, and not of one link", "Add --all, "+
		"or choose another folder. The links that it took apart have runs of their own in "+d.File(SamplesDir)+".")
}

func (d Dir) notWhole() error {
	const remedy = "Leave out --all, or choose another folder."
	return fault.Input(string(d), "this is the run of one link, and not of a whole build", remedy)
}

// LockWhole is Lock for a whole build's run.
func (d Dir) LockWhole() (unlock func(), err error) {
	switch {
	case d.has(SurveyFile):
		err = d.notWhole()
	case !d.IsWhole():
		err = d.hasNone(wholeDerived)
	}
	if err != nil {
		return nil, err
	}
	return d.lock()
}

// RetireWhole is Retire for a whole build's run.
func (d Dir) RetireWhole(f *Forecast) (string, error) {
	return d.retire(f.Created, append(slices.Clone(wholeDerived), ForecastFile))
}

// WholeResult reads the result of a whole build's run.
func (d Dir) WholeResult() (*result.Whole, error) { return readResult[result.Whole](d) }

// Forecast reads the forecast.
func (d Dir) Forecast() (*Forecast, error) {
	f, err := readJSON[Forecast](d.File(ForecastFile), Format)
	if err == nil && !f.Valid() {
		err = damaged(d.File(ForecastFile), errors.New("a link or a library is incomplete"))
	}
	if err != nil {
		return nil, err
	}
	upgradeForecast(f)
	return f, nil
}

// A WholeRecord is all that a whole build's run has measured.
type WholeRecord struct {
	Forecast *Forecast
	Timings  *Timings
	// Samples is parallel to those of the timings, with nil for one that has no result.
	Samples []*Saved
}

// LoadWhole reads a whole build's run, whether it has a result or not.
func (d Dir) LoadWhole() (w *WholeRecord, err error) {
	if !d.IsWhole() {
		return nil, d.notWhole()
	}
	w = &WholeRecord{Timings: &Timings{Format: Format}}
	if w.Forecast, err = d.Forecast(); err != nil {
		return nil, err
	}
	if d.has(TimingsFile) {
		if w.Timings, err = readJSON[Timings](d.File(TimingsFile), Format); err != nil {
			return nil, err
		}
	}
	if !w.timingsFit() {
		return nil, damaged(d.File(TimingsFile), errors.New("it does not fit the plan"))
	}
	w.Samples = make([]*Saved, len(w.Timings.Samples))
	for i, s := range w.Timings.Samples {
		if dir := d.Sample(s); dir.has(ResultFile) && s.Abandoned == "" {
			if w.Samples[i], err = dir.Load(); err != nil {
				return nil, err
			}
		}
	}
	return w, nil
}

// Sample is the folder of a sample's run.
func (d Dir) Sample(s Sample) Dir { return Dir(d.File(s.Folder)) }

func (w *WholeRecord) timingsFit() bool {
	links := w.Forecast.Links
	strayTiming := func(t Timing) bool {
		if t.Link < 0 || t.Link >= len(links) || t.Step < 0 || t.Step >= len(links[t.Link].Steps) || t.Seconds < 0 {
			return true
		}
		family := w.Forecast.Families[links[t.Link].Steps[t.Step].Family]
		return slices.ContainsFunc(t.Holds, func(load forecast.Load) bool { return !family.Holds(load) })
	}
	straySample := func(s Sample) bool { return s.Link < 0 || s.Link >= len(links) || !filepath.IsLocal(s.Folder) }
	return !slices.ContainsFunc(w.Timings.Links, strayTiming) && !slices.ContainsFunc(w.Timings.Samples, straySample)
}
