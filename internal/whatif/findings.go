package whatif

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Findings is the document that whatif produces. Times are in seconds.
type Findings struct {
	Format   int        `json:"format"`
	Target   string     `json:"target"`
	Complete bool       `json:"complete"`
	Warnings []string   `json:"warnings"`
	Phases   []Baseline `json:"phases"`
	// Remedies is sorted by saving, largest first; those with no time come last.
	Remedies []Remedy `json:"remedies"`
	// Advice needs recompiling, and so has not been measured.
	Advice []Advice `json:"advice"`
	// ElapsedSeconds is how long the command took by the clock, or 0 if that is not known.
	ElapsedSeconds float64 `json:"elapsed_seconds,omitempty"`
}

// A Baseline is one phase of the unchanged link.
type Baseline struct {
	Phase       string          `json:"phase"`
	Tool        string          `json:"tool"`
	Seconds     bisect.Estimate `json:"seconds"`
	PeakBytes   int64           `json:"peak_bytes"`
	OutputBytes int64           `json:"output_bytes"`
	Spent       bisect.Spent    `json:"spent"`
	// Failure is set where it does not finish. Seconds is then 0.
	Failure bisect.Failure `json:"failure,omitempty"`
}

// The verdicts on a remedy.
const (
	Saves     = "saves"
	MovesWork = "moves work to start-up"
	NoChange  = "no clear change"
	Loses     = "loses"
	Fails     = "fails to link"
	Breaks    = "breaks the output"
	NotTimed  = "not timed"
	// These two are only for a link that fails as it is.
	Links    = "links"
	NotTried = "not tried"
)

// The outcomes of --verify.
const (
	Passed  = "passed"
	Failed  = "failed"
	Differs = "output differs"
)

// Together begins the name of the best remedies in one link.
const Together = "together: "

// A Remedy is the real link with one change, or the best ones together.
type Remedy struct {
	Name    string `json:"name"`
	Phase   string `json:"phase"`
	How     string `json:"how"`
	Verdict string `json:"verdict"`
	// Saving is negative for a loss, and Ratio is its time over the unchanged link's.
	Saving bisect.Estimate `json:"saving"`
	Ratio  bisect.Estimate `json:"ratio"`
	Links  int             `json:"links"`
	// Seconds is the time of its one link, where the unchanged one fails.
	Seconds     float64 `json:"seconds,omitempty"`
	PeakBytes   int64   `json:"peak_bytes"`
	OutputBytes int64   `json:"output_bytes"`
	// Changes says how it changes what the program does or holds; it is empty if it does not.
	Changes string `json:"changes"`
	// EndsDebugging marks one that makes a failing link work only by leaving out its debug information.
	EndsDebugging bool `json:"ends_debugging,omitempty"`
	// Verify is empty where the user's check was not run. Output holds what a failed link or
	// check printed.
	Verify string `json:"verify"`
	Output string `json:"words"`
}

// Advice is a change to how something is compiled.
type Advice struct {
	Phase string `json:"phase"`
	Cause string `json:"cause"`
	result.Advice
}

// minChange is the smallest change that is called one. Below it, the position in a round or
// a warm cache could be the cause.
const minChange = 0.02

func (p *phaseStudy) findings() (Baseline, []Remedy) {
	last, times := p.arms[compare.Control].last, p.times.Times(compare.Control)
	// The survey stands in only when no other link was run.
	if len(times) == 0 {
		last, times = p.phase.Observation.Measurement, []float64{p.phase.Observation.QuietSeconds()}
	}
	phase := p.baseline(last)
	phase.Seconds = compare.Typical(times)
	phase.Spent = p.ledger.Spent(phase.Seconds.Value)
	ratios := p.times.Ratios(len(p.arms))
	var remedies []Remedy
	for i, a := range p.arms[1:] {
		ratio := ratios[i+1]
		r := p.remedy(a, a.verdict(ratio))
		r.Ratio, r.Links = ratio, len(p.times.Times(i+1))
		if ratio.Value > 0 && !a.failed && !a.isBroken() {
			saved := bisect.Estimate{Value: 1 - ratio.Value, Low: 1 - ratio.High, High: 1 - ratio.Low}
			r.Saving = saved.Times(phase.Seconds.Value)
		}
		remedies = append(remedies, r)
	}
	return phase, remedies
}

func (p *phaseStudy) baseline(m bisect.Measurement) Baseline {
	return Baseline{
		Phase: p.phase.Name, Tool: p.description.Tool,
		PeakBytes: m.PeakBytes, OutputBytes: m.OutputBytes, Failure: m.Failure,
	}
}

func (p *phaseStudy) remedy(a *arm, verdict string) Remedy {
	return Remedy{
		Name: a.name, Phase: p.phase.Name, Verdict: verdict,
		How: a.join(stage.Remedy.How), Changes: a.changes(),
		Verify: a.verify, Output: a.output, PeakBytes: a.last.PeakBytes, OutputBytes: a.last.OutputBytes,
	}
}

func (a *arm) verdict(ratio bisect.Estimate) string {
	saves := ratio.High < 1 && ratio.Value < 1-minChange
	switch {
	case a.failed:
		return Fails
	case a.isBroken():
		return Breaks
	case ratio.Value == 0:
		return NotTimed
	case saves && a.movesWork():
		return MovesWork
	case saves:
		return Saves
	case ratio.Low > 1 && ratio.Value > 1+minChange:
		return Loses
	}
	return NoChange
}

// Best returns the remedy that saves most and leaves the program as it is, and one that saves clearly
// more by changing it. Either may be nil.
func (f *Findings) Best() (safe, changing *Remedy) {
	for i := range f.Remedies {
		r := &f.Remedies[i]
		switch {
		case r.Verdict != Saves || (r.Verify != "" && r.Verify != Passed):
		case r.Changes != "":
			changing = cmp.Or(changing, r)
		case changing != nil && changing.Saving.Value < r.Saving.High:
			return r, nil
		default:
			return r, changing
		}
	}
	return nil, changing
}

func rank(remedies []Remedy) {
	untimed := func(r Remedy) int { return slices.Index([]string{NotTimed, NotTried, Breaks, Fails}, r.Verdict) }
	slices.SortStableFunc(remedies, func(a, b Remedy) int {
		return cmp.Or(untimed(a)-untimed(b), cmp.Compare(b.Saving.Value, a.Saving.Value))
	})
}

// recompiles lists the causes that only compiling again can end, each from some total of a feature.
var recompiles = []struct {
	feature, kind, cause string
	minTotal             float64
}{
	{survey.AssembledPTX, cause.PTX, "PTX is assembled in the link", 1},
	{survey.IR, cause.IR, "LTO IR is compiled in the link", 1},
	{survey.Debug, cause.Debug, "debug information is copied in the link", 10 << 20},
}

// most gives a feature's total, and the library that has most of it.
func most(d *survey.Description, feature string) (total float64, largest survey.Library) {
	var maxAmount float64
	for _, l := range d.Libraries {
		amount := d.Total(l, feature)
		total += amount
		if amount > maxAmount {
			maxAmount, largest = amount, l
		}
	}
	return total, largest
}

// advise lists the recompiles that the survey suggests.
func advise(phase string, adviser diagnose.Adviser) (advice []Advice) {
	for _, c := range recompiles {
		if total, largest := most(adviser.Description, c.feature); total >= c.minTotal {
			reason := c.cause + ", most of all for " + largest.Name
			advice = append(advice, Advice{phase, reason, *adviser.Advise(largest.Name, c.kind, nil)})
		}
	}
	return advice
}
