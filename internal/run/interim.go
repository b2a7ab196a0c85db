package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
)

// The answer so far is saved at most every minPause, and takes no more than a part in pauseFactor of the time.
const minPause, pauseFactor = 5 * time.Second, 20

// An interim keeps a run's result current while its trials go on.
type interim struct {
	*Run
	// ended lists the phases that have their answer.
	ended []fit
	next  time.Time
	// told counts the phases whose first answer has been told, and saved those that the saved result has.
	told, saved int
	// keepSaved says that a finished run is being extended, so its result stays until there is a better one.
	keepSaved bool
}

// refresh saves the answer so far, unless that was done a moment ago. It tells of each phase's first.
func (i *interim) refresh(current *fit) error {
	began := time.Now()
	fits := append(slices.Clone(i.ended), *current)
	for _, p := range i.phases[len(fits):] {
		if current.forecast == nil && p.isReady() && p.linker != nil {
			later := fit{PhaseEnding: rundir.PhaseEnding{Name: p.name}, Experiment: &bisect.Experiment{Seed: i.Seed}}
			i.takeUp(p, &later)
			fits = append(fits, later)
		}
	}
	hasNews := len(fits) > i.told || (len(fits) > i.saved && current.forecast == nil)
	if i.keepSaved || (began.Before(i.next) && !hasNews) {
		return nil
	}
	var err error
	for n := len(i.ended); n < len(fits); n++ {
		e := fits[n].Experiment
		fits[n].Experiment = &bisect.Experiment{Problem: e.Problem, Trials: e.TrialsSoFar()}
		if fits[n].answer, err = e.QuickFit(); err != nil {
			return i.Dir.Damaged(err)
		}
	}
	soFar, _ := i.resultOf(fits, false)
	i.tellFirst(soFar)
	if current.forecast == nil {
		i.saved, err = len(fits), rundir.Save(i.Dir, rundir.ResultFile, soFar)
	}
	err = errors.Join(err, i.Interim(soFar))
	i.next = time.Now().Add(max(minPause, pauseFactor*time.Since(began)))
	return err
}

func (i *interim) tellFirst(r *result.Result) {
	const maxNamed, mostOfLink = 3, 0.5
	isFirst := i.told == 0
	for _, p := range r.Phases[min(i.told, len(r.Phases)):] {
		i.told++
		var parts []string
		for _, l := range p.Libraries[:min(len(p.Libraries), maxNamed)] {
			if l.Basis != result.Unused {
				parts = append(parts, fmt.Sprintf("%s %s", l.Name, show.Percent(p.Part(l).Value, 1)))
			}
		}
		if parts == nil {
			continue
		}
		basis := "modelled from sizes and counts"
		if top := p.Libraries[0]; top.Basis == result.Measured {
			basis = "from earlier trials"
		} else if top.CauseBasis == result.Traced {
			basis = "traced"
		}
		// One name that has nearly everything says little.
		if top := p.Libraries[0]; p.Part(top).Value > mostOfLink && len(top.Members) > 1 {
			members := lists.Map(lists.First(top.Members, maxNamed), func(m result.Member) string { return m.Name })
			parts[0] += " (led by " + show.List(members) + ")"
		}
		i.Console.Log.Info().Msgf("First answer for the %s link (%s): %s", p.Phase, basis, strings.Join(parts, ", "))
	}
	if isFirst {
		i.Console.Log.Info().Msgf("%s is kept current while the trials run", i.Dir.File(rundir.ReportFile))
	}
}
