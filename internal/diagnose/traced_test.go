package diagnose

import (
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestATraceShowsACauseWhereItStandsForMostOfTheShare(t *testing.T) {
	for _, c := range []struct {
		name         string
		kind         string
		traced, rate float64
		want         bool
	}{
		{"all passes are timed", cause.IR, 0.6, 1, true},
		{"only some passes are timed", cause.IR, 0.45, 1.7, true},
		{"most is not compiling", cause.IR, 0.45, 1, false},
		{"its code is dropped", cause.IR, 0.05, 1.7, false},
		{"the cause is not compiling", cause.Sections, 0.6, 1.7, false},
	} {
		library := survey.Library{Members: []survey.Member{{Traced: c.traced}}}
		e := Evidence{
			Description: &survey.Description{Libraries: []survey.Library{library}, TracedRate: c.rate},
			Answer:      &bisect.Answer{Shares: []bisect.Share{{Seconds: bisect.Estimate{Value: 1}}}},
		}
		if got := e.traceShows(0, c.kind); got != c.want {
			t.Errorf("where %s, the cause counts as traced: %v", c.name, got)
		}
	}
}
