package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
)

// maxRuns bounds how many earlier runs a chain of priors carries along. What only an older
// one measured is measured again.
const maxRuns = 4

// A prior is an earlier run. Its Result is nil if it did not get that far.
type prior rundir.Saved

func readPrior(path rundir.Dir) (*prior, error) {
	if path == "" {
		return nil, nil
	}
	dir, err := rundir.Find(string(path))
	if err != nil {
		return nil, err
	}
	p := &prior{}
	if p.Survey, err = dir.Survey(); err != nil {
		return nil, err
	}
	p.Result, _ = dir.Result()
	p.Records, err = dir.Records(p.Survey)
	return p, err
}

// trialsFor returns the earlier trials that linked only libraries which are unchanged,
// renumbered for this run, or says why there are none.
func (p *prior) trialsFor(now *rundir.SurveyedPhase) (trials []bisect.Trial, note string) {
	if p == nil {
		return nil, ""
	}
	then := p.Survey.Phase(now.Name)
	if then == nil {
		return nil, fmt.Sprintf("--prior has no %s link, so that was measured afresh.", now.Name)
	}
	if changes := now.Description.SetupChanges(then.Description); len(changes) > 0 {
		return nil, fmt.Sprintf("--prior was ignored for the %s link: %s.", now.Name, strings.Join(changes, "; "))
	}
	if then.Description.Gaps.Inputs {
		return nil, fmt.Sprintf("--prior was ignored for the %s link: "+
			"its trials all held the shared libraries and the driver's own, which these leave out.", now.Name)
	}
	renumbered := then.Description.Match(now.Description)
	// A prior that reused none of its imported trials had found them contradicted.
	contradicted := p.Result != nil && p.Result.Phase(now.Name) != nil && p.Result.Phase(now.Name).Reused == 0
	var runs []string
	// The prior's own trials go before those that it imported: anchors look for an earlier time from the newest run on.
	old := rundir.Trials(p.Records, now.Name)
	own := lists.Where(old, func(t bisect.Trial) bool { return !t.Imported })
	imported := lists.Where(old, func(t bisect.Trial) bool { return t.Imported && !contradicted })
	for _, t := range append(own, imported...) {
		if !t.Timed() || t.Purpose == bisect.Real || t.Purpose == bisect.Hunt || len(t.Added) > 0 {
			continue
		}
		if !t.Imported {
			t.Imported, t.Run = true, p.Survey.Created.Format("20060102T150405.000")
		}
		runs = lists.AppendNew(runs, t.Run)
		if len(runs) > maxRuns {
			break
		}
		if t, ok := toolchain.Renumber(t, renumbered); ok {
			trials = append(trials, t)
		}
	}
	if !slices.ContainsFunc(trials, func(t bisect.Trial) bool { return len(t.Units) > 0 }) {
		const note = "--prior timed no subset of the %s link that is still the same, so that was measured afresh."
		return nil, fmt.Sprintf(note, now.Name)
	}
	return trials, ""
}
