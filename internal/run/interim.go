package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/show"
)

// The answer so far is saved at most every minPause, and takes no more than a part in pauseFactor of the time.
const minPause, pauseFactor = 5 * time.Second, 20

// An interim keeps a run's result current while its trials go on.
type interim struct {
	*Run
	// fits has one entry for each phase. One that has no answer yet is still open.
	fits []fit
	next time.Time
	// keepSaved says that a finished run is being extended, so its result stays until there is a better one.
	keepSaved bool
}

// A refreshing is a Linker that saves the answer so far before each batch, when no link is running.
type refreshing struct {
	bisect.Linker
	*interim
}

func (r refreshing) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	if err := r.refresh(); err != nil {
		return err
	}
	return r.Linker.Link(ctx, batch, done)
}

// refresh saves the answer so far, unless that was done a moment ago. The first time, it also tells of it.
func (i *interim) refresh() error {
	began, isFirst := time.Now(), i.next.IsZero()
	if i.keepSaved || began.Before(i.next) {
		return nil
	}
	fits := slices.Clone(i.fits)
	for n, f := range fits {
		if f.answer != nil {
			continue
		}
		answer, err := f.QuickFit()
		if err != nil {
			return i.Dir.Damaged(err)
		}
		fits[n].answer = answer
	}
	soFar := record{dir: i.Dir, survey: i.survey, trials: i.log.Records}.result(fits, i.ending(fits, false))
	if isFirst {
		i.tellFirst(soFar)
	}
	i.next = time.Now().Add(max(minPause, pauseFactor*time.Since(began)))
	return errors.Join(rundir.Save(i.Dir, rundir.ResultFile, soFar), i.Interim(soFar))
}

func (i *interim) tellFirst(r *result.Result) {
	const maxNamed = 3
	for _, p := range r.Phases {
		var parts []string
		for _, l := range p.Libraries[:min(len(p.Libraries), maxNamed)] {
			if l.Basis != result.Unused {
				parts = append(parts, fmt.Sprintf("%s %s", l.Name, show.Percent(p.Part(l).Value, 1)))
			}
		}
		if parts == nil {
			continue
		}
		basis := "a guess from sizes and counts"
		if top := p.Libraries[0]; top.Basis == result.Measured {
			basis = "from earlier trials"
		} else if top.CauseBasis == result.Traced {
			basis = "traced"
		}
		i.Console.Log.Info().Msgf("First answer for the %s link (%s): %s", p.Phase, basis, strings.Join(parts, ", "))
	}
	i.Console.Log.Info().Msgf("%s is kept current while the trials run", i.Dir.File(rundir.ReportFile))
}
