package run

import (
	"context"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/size"
	"github.com/linkbisect/linkbisect/toolchain"
)

// addSize gives a survey each library's part of the image. If that is near its limit, it adds the full account.
func addSize(ctx context.Context, target string, phase *toolchain.Phase, surveyed *rundir.SurveyedPhase) error {
	tally, err := phase.Tally(ctx)
	if tally == nil {
		return err
	}
	overflowed := phase.Observation.Failure == bisect.Overflow
	places := map[string]int{}
	for i, l := range tally.Libraries {
		places[l.Name] = i
	}
	for i := range surveyed.Description.Libraries {
		library := &surveyed.Description.Libraries[i]
		library.ImageBytes = new(int64)
		if place, adds := places[library.Name]; adds {
			*library.ImageBytes = tally.Libraries[place].ImageBytes
			if overflowed && tally.Overflows() {
				library.Load = tally.Load(tally.Libraries[place])
			}
		}
	}
	if !overflowed && !diagnose.NearLimit(&tally.Account) {
		return nil
	}
	account, err := tally.Finish(ctx)
	if err != nil {
		return err
	}
	// 'linkbisect size' lists them all.
	const maxMembers = 5
	for i, l := range account.Libraries {
		account.Libraries[i].Members = l.Members[:min(len(l.Members), maxMembers)]
	}
	surveyed.Size = size.Document(target, account, phase.Observation.ImageBytes)
	return nil
}
