package diagnose

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
)

func TestTheLeadOfALinkThatDidNotEnd(t *testing.T) {
	cutOff := edited(table(0, 0.9), func(p *result.Phase) {
		p.Libraries[0].Basis = result.Modelled
		partial := result.Variant{Name: "partial LTO", Seconds: about(0.1)}
		p.Failure = &result.Failure{Kind: bisect.OutOfTime, AtLeast: 0.5, Shortcuts: []result.Variant{partial}}
	})
	// Only the members of its one library were linked.
	inParts := edited(table(1, 0.9), func(p *result.Phase) {
		p.Mode, p.Failure, p.Libraries[0].Basis = "device LTO", cutOff.Failure, result.Modelled
		p.Growth = &bisect.GrowthLaw{Model: "power", In: "members", Exponent: about(2)}
		p.Libraries[0].Members = []result.Member{{Name: "a.o", Seconds: about(0.6)}, {Name: "b.o", Seconds: about(0.3)}}
	})
	for name, c := range map[string]struct {
		result.Phase
		says []string
	}{
		"no subset": {cutOff, []string{"modelled", "With partial LTO it ends, in 100ms"}},
		"members":   {inParts, []string{"Under device LTO it grows as members^2.0", "led by a.o (600ms)"}},
	} {
		all := LeadOf(&result.Result{Phases: []result.Phase{c.Phase}})
		lead := strings.Join(append(all.Findings, all.Measured...), "\n")
		for _, part := range c.says {
			if !strings.Contains(lead, part) {
				t.Errorf("%s: %q does not say %q", name, lead, part)
			}
		}
	}
}
