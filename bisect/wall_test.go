package bisect_test

import (
	"context"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
)

// A partitioned link takes a part of its work's time on the clock.
type partitioned struct{ *sim.Linker }

const wallPart = 0.4

func (l partitioned) Link(ctx context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	return l.Linker.Link(ctx, batch, func(t bisect.Trial) error {
		if t.Purpose == bisect.Wall {
			t.Seconds *= wallPart
		}
		return done(t)
	})
}

func TestTheWallTimeIsMeasuredBesideTheWork(t *testing.T) {
	t.Parallel()
	spec := sim.Spec{Units: 12, Law: sim.Linear, Seen: []float64{0.5}, Fixed: 0.01, Noise: 0.03, Workers: 1}
	for budget, wantedLinks := range map[float64]int{1: 0, 4: 1, 15: 2} {
		link := sim.New(spec, 1)
		link.Problem.Serial = true
		e := surveyed(link, budget)
		e.Linker = partitioned{link}
		e.UntilFirm = true
		a, err := e.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		links := purposes(e.Trials, bisect.Wall)
		if links != wantedLinks || (a.Wall != nil) != (links > 0) {
			t.Fatalf("at %gx: %d links for the wall time %+v", budget, links, a.Wall)
		}
		// The link is 100 seconds of work, of which the culprit has half.
		if !a.Seconds.Holds(100) || a.Spent.FullLinks > 1.1*budget {
			t.Errorf("at %gx the work is %v, after %+v", budget, a.Seconds, a.Spent)
		}
		if links > 0 && !a.Wall.Seconds.Holds(100*wallPart) {
			t.Errorf("at %gx the wall time is %v", budget, a.Wall.Seconds)
		}
		if links < 2 {
			continue
		}
		if !a.Wall.Saving.Holds(50*wallPart) || a.Wall.Saving.Low <= 0 || a.Wall.Without != link.Culprits[0] {
			t.Errorf("without unit %d the wall time saves %v", a.Wall.Without, a.Wall.Saving)
		}
	}
}
