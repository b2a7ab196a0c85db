package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const fixWritesPatch = "'linkbisect fix' builds and times it, and writes a patch"

// saved gives what the survey has of the variants under which a link was timed.
func (e Evidence) saved(t bisect.VariantTime) []survey.Variant {
	isOne := func(v survey.Variant) bool { return slices.Contains(t.Changes, v.Name) }
	return lists.Where(e.Description.Variants, isOne)
}

func (e Evidence) variant(t bisect.VariantTime, program string) result.Variant {
	advice := change.Advice{Next: fixWritesPatch}
	for _, v := range e.saved(t) {
		c := change.Change{ID: change.ID(v.Change), Target: change.NewTarget(program), Value: v.Name, Flags: v.Flags}
		advice.Changes = append(advice.Changes, c)
		advice.Text = strings.TrimSpace(advice.Text + " " + c.Text())
	}
	return result.Variant{
		Name: show.List(t.Changes), Seconds: t.Seconds, Saving: t.Saving, Saves: t.Saves, Differs: t.Differs,
		Advice: result.NewAdvice(advice, e.Description.System),
	}
}

// addVariants gives a phase its alternatives and its flags. A flag's share comes out of the search and
// the unattributed time.
func (e Evidence) addVariants(p *result.Phase, program string) {
	for _, t := range e.Answer.Alternatives {
		p.Alternatives = append(p.Alternatives, e.variant(t, program))
	}
	placed := p.Seconds.Value - p.Search.Value - p.Unattributed.Value
	for _, t := range e.Answer.Flags {
		flag := result.Flag{Variant: e.variant(t, program)}
		losses := lists.Map(e.saved(t), func(v survey.Variant) string { return v.Loss })
		flag.Loss = strings.Join(slices.DeleteFunc(losses, func(loss string) bool { return loss == "" }), "; ")
		// A flag may cost for what each library brings, so only what those cannot hold is known to be its own.
		own := t.Saving.Value - placed
		if slices.Contains(t.Changes, survey.AsNeeded) {
			own = t.Saving.Value
		}
		if rest := p.Search.Value + p.Unattributed.Value; own > 0 && rest > 0 {
			part := min(own/rest, 1)
			flag.Share, flag.OfSearch = t.Saving.Times(part*rest/t.Saving.Value), part*p.Search.Value
			p.Search, p.Unattributed = p.Search.Times(1-part), p.Unattributed.Times(1-part)
		}
		p.Flags = append(p.Flags, flag)
	}
	lists.SortLargestFirst(p.Flags, func(f result.Flag) float64 { return f.Saving.Value })
}

// FlagText says what a flag costs, and what is lost without it.
func FlagText(p *result.Phase, f result.Flag) string {
	const format = "%s takes %s of the %s link: without it that took %s, not %s."
	part, without := show.Percent(f.Saving.Value, p.Seconds.Value), show.Seconds(f.Seconds.Value)
	text := fmt.Sprintf(format, f.Name, part, p.Phase, without, show.Seconds(p.Seconds.Value))
	if f.Loss != "" {
		text += " The price: " + f.Loss + "."
	}
	return text
}

// AlternativeText says what came of linking in another way.
func AlternativeText(p *result.Phase, v result.Variant) string {
	took := fmt.Sprintf("With %s the %s link took %s", v.Name, p.Phase, show.Seconds(v.Seconds.Value))
	switch {
	case v.Differs != "":
		return took + ", but its output is not the same: " + v.Differs + "."
	case !v.Saves:
		return took + ", which is no clear gain."
	}
	return took + ", not " + show.Seconds(p.Seconds.Value) + ", and its output passed the checks."
}
