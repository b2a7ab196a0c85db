package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func about(value float64) bisect.Estimate {
	return bisect.Estimate{Value: value, Low: 0.9 * value, High: 1.1 * value}
}

// table is a host link of one second, with libraries lib0.a, lib1.a and so on. The first few are culprits.
func table(culprits int, shares ...float64) result.Phase {
	p := result.Phase{Phase: link.Host, Seconds: about(1)}
	for i, share := range shares {
		p.Libraries = append(p.Libraries, result.Library{
			Name: fmt.Sprintf("lib%d.a", i), Basis: result.Measured, Culprit: i < culprits,
			Seconds: about(share), Fraction: new(about(share)), Saving: about(share),
		})
	}
	return p
}

func edited(p result.Phase, edit func(p *result.Phase)) result.Phase {
	edit(&p)
	return p
}

func TestAVerdictAgreesWithItsTable(t *testing.T) {
	const budget = "larger --budget"
	searching := edited(table(1, 0.08), func(p *result.Phase) { p.Search = about(0.9) })
	someSearch := edited(table(1, 0.6), func(p *result.Phase) { p.Search = about(0.4) })
	empty := edited(table(0, 0.2), func(p *result.Phase) { p.Fixed = about(0.8) })
	likely := edited(table(0, 0.5, 0.3), func(p *result.Phase) { p.Libraries[0].CulpritChance = 0.9 })
	untimed := edited(table(0, 0.9), func(p *result.Phase) { p.Libraries[0].Basis = result.Modelled })
	unplaced := edited(table(0, 0.1), func(p *result.Phase) { p.Unattributed = about(0.6) })
	firm := edited(unplaced, func(p *result.Phase) { p.Firm = true })
	for name, c := range map[string]struct {
		result.Phase
		kind, says, never string
	}{
		"one culprit":         {table(1, 0.52, 0.3, 0.18), result.Culprits, "lib0.a takes 52%", "spread"},
		"many small ones":     {table(0, 0.1, 0.1, 0.1, 0.1), result.Spread, "the cost is spread", budget},
		"two large ones":      {table(0, 0.5, 0.48), result.Spread, "lib0.a (50%) and lib1.a (48%)", "is spread"},
		"a repeated list":     {searching, result.Search, "90% of the host link", "lib0.a"},
		"search is smaller":   {someSearch, result.Culprits, "lib0.a", "search"},
		"an empty link":       {empty, result.Fixed, "80% of the host link", budget},
		"a likely culprit":    {likely, result.Undecided, budget, "spread"},
		"nothing was timed":   {untimed, result.Undecided, "No subset was timed", "spread"},
		"unplaced, no budget": {unplaced, result.Undecided, budget, "spread"},
		"unplaced, and firm":  {firm, result.Undecided, "60%", budget},
	} {
		v := Judge(&c.Phase)
		if v.Kind != c.kind || !strings.Contains(v.Text, c.says) || strings.Contains(v.Text, c.never) {
			t.Errorf("%s: got %+v, want %s with %q and without %q", name, v, c.kind, c.says, c.never)
		}
	}
}

func TestTheHintIsForTheCulpritThatCostsMostOverAllPhases(t *testing.T) {
	advised := func(phase string, seconds float64, p result.Phase) result.Phase {
		p.Phase, p.Seconds = phase, about(seconds)
		for i, l := range p.Libraries {
			p.Libraries[i].Advice = &result.Advice{Change: "Change it in the " + phase + " link."}
			p.Libraries[i].Seconds = l.Seconds.Times(seconds)
		}
		return p
	}
	for want, phases := range map[string][]result.Phase{
		"For lib0.a: Change it in the host link.": {advised(link.Host, 1, table(2, 0.5, 0.3))},
		"For lib1.a: Change it in the device link.": {
			advised(link.Device, 2, table(2, 0.5, 0.45)), advised(link.Host, 1, table(0, 0.01, 0.4)),
		},
		"": {advised(link.Device, 1, table(1, 0.9)), advised(link.Host, 100, table(0, 0.01))},
	} {
		if got := LeadOf(&result.Result{Phases: phases}).Hint; got != want {
			t.Errorf("the hint is %q, want %q", got, want)
		}
	}
}

func TestTheLeadSaysWhatItsTableCannot(t *testing.T) {
	linker := func(saving float64, differs string) func(*result.Phase) {
		return func(p *result.Phase) {
			p.Alternatives = []result.Variant{{Name: "mold", Saving: about(saving), Saves: true, Differs: differs}}
			p.Alternatives[0].Advice.Change = "Link with -fuse-ld=mold."
			p.Alternatives[0].Breaks = strings.Contains(differs, "lacks")
		}
	}
	flag := func(p *result.Phase) {
		p.Flags = []result.Flag{{Variant: result.Variant{Name: "--icf=all", Saving: about(0.6), Saves: true}}}
	}
	common := func(p *result.Phase) {
		p.Common = &result.Common{Libraries: []string{"a", "b"}, Basis: result.Guessed, Seconds: about(0.9)}
	}
	search := func(p *result.Phase) { p.Search = about(0.8) }
	for name, c := range map[string]struct {
		result.Phase
		starts []string
	}{
		"a library":      {table(1, 0.66), nil},
		"a linker":       {edited(table(1, 0.33), linker(0.66, "")), []string{"With mold"}},
		"a small gain":   {edited(table(1, 0.66), linker(0.05, "")), nil},
		"another output": {edited(table(1, 0.33), linker(0.66, "it lacks f")), nil},
		"another order":  {edited(table(0, 0.1), linker(0.66, "it runs f first")), []string{"No library", "With mold"}},
		"a flag":         {edited(table(0, 0.1, 0.1), flag), []string{"--icf=all takes 60%"}},
		"a common cause": {edited(table(0, 0.1, 0.1), common), []string{"2 libraries have one cause"}},
		"the larger one": {edited(edited(table(0, 0.1), linker(0.4, "")), flag), []string{"--icf", "With mold"}},
		"the search":     {edited(edited(table(0, 0.1), search), linker(0.6, "")), []string{"80% of", "With mold"}},
	} {
		all := LeadOf(&result.Result{Phases: []result.Phase{c.Phase}})
		if lead := append(all.Findings, all.Measured...); !slices.EqualFunc(lead, c.starts, strings.HasPrefix) {
			t.Errorf("%s: the lead is %q", name, lead)
		}
		text := strings.Join(all.Measured, " ")
		if strings.Contains(text, "mold") != strings.Contains(text, "-fuse-ld") {
			t.Errorf("%s: %q does not say how", name, text)
		}
	}
}

func TestAFlagsShareIsOnlyWhatNoLibraryCanHold(t *testing.T) {
	for flag, want := range map[string]float64{survey.AsNeeded: 0.5, "--icf": 0.1} {
		p := edited(table(1, 0.4), func(p *result.Phase) { p.Search, p.Unattributed = about(0.3), about(0.3) })
		e := Evidence{Description: &survey.Description{}, Answer: &bisect.Answer{}}
		e.Answer.Flags = []bisect.VariantTime{{Changes: []string{flag}, Saving: about(0.5), Saves: true}}
		e.addVariants(&p, "app")
		share, rest := p.Flags[0].Share.Value, p.Search.Value+p.Unattributed.Value
		if math.Abs(share-want)+math.Abs(share+rest-0.6)+math.Abs(p.OnlyInRealLink().Value-0.3) > 1e-9 {
			t.Errorf("%s has %g, and leaves %v and %v", flag, share, p.Search, p.Unattributed)
		}
	}
}
