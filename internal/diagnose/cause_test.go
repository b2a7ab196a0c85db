package diagnose

import (
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestACauseIsAFeatureOfTheCostlyMember(t *testing.T) {
	// The fit blames strings, which only the second member has. The first has the sections.
	for costly, want := range []string{cause.Unexplained, cause.Strings} {
		members := make([]bisect.Share, 2)
		members[costly] = bisect.Share{Seconds: bisect.Estimate{Value: 0.9}, Alone: bisect.Estimate{Value: 0.9}}
		surveyed := []survey.Member{{Values: []float64{1, 0}}, {Values: []float64{0, 1e6}}}
		e := Evidence{
			Name: link.Host,
			Description: &survey.Description{
				Features:  []string{survey.Sections, survey.Strings},
				Libraries: []survey.Library{{Members: surveyed}},
			},
			Problem: &bisect.Problem{Features: []bisect.Feature{{Name: survey.Sections}, {Name: survey.Strings}}},
			Answer: &bisect.Answer{Rates: []float64{0.3, 0.5e-6}, Shares: []bisect.Share{{
				Seconds: bisect.Estimate{Value: 1}, Members: members,
				Sources: map[string]float64{survey.Sections: 0.3, survey.Strings: 0.5},
			}}},
		}
		if c := e.cause(0, nil); c.Kind != want {
			t.Errorf("with the cost in member %d, the cause is %s (%s), want %s", costly, c.Kind, c.Text, want)
		}
	}
}

func TestTheCompilersNameIsNoCause(t *testing.T) {
	values := []float64{40}
	library := survey.Library{Members: []survey.Member{{Values: values}}}
	d := &survey.Description{Features: []string{survey.Strings}, Libraries: []survey.Library{library}}
	problem := &bisect.Problem{Units: 1, Features: []bisect.Feature{{Name: survey.Strings, Rate: 1, Values: values}}}
	if kind, text := Guess(d, problem, 0, false); kind != cause.Size {
		t.Errorf("an object with 40 bytes of strings has the cause %s (%s)", kind, text)
	}
}
