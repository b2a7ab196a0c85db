package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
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
	if t.Differs != "" {
		advice.Next = "'linkbisect whatif --verify' runs a test of yours on the relinked program"
	}
	for _, v := range e.saved(t) {
		c := change.Change{ID: change.ID(v.Change), Target: change.NewTarget(program), Value: v.Name, Flags: v.Flags}
		c.ByNvcc = e.Description.ByNvcc
		advice.Changes = append(advice.Changes, c)
		advice.Text = strings.TrimSpace(advice.Text + " " + c.Text())
	}
	return result.Variant{
		Name: show.List(t.Changes), Seconds: t.Seconds, Saving: t.Saving, Saves: t.Saves,
		Differs: t.Differs, Breaks: t.Breaks, Failure: fault.Gist(t.Failure),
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
		if len(t.Changes) > 1 {
			flag.Name = "the set of " + flag.Name
			flag.Advice.Change = "'linkbisect whatif' times the link without each of them."
		}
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
	text := fmt.Sprintf(format, show.Capital(f.Name), part, p.Phase, without, show.Seconds(p.Seconds.Value))
	if f.Loss != "" {
		text += " But then " + f.Loss + "."
	}
	if f.Breaks {
		text += " " + show.Capital(f.Differs) + "."
	}
	return text
}

// AlternativeText says what came of linking in another way.
func AlternativeText(p *result.Phase, v result.Variant) string {
	took := fmt.Sprintf("With %s the %s link took %s", v.Name, p.Phase, show.Seconds(v.Seconds.Value))
	against := took + ", not " + show.Seconds(p.Seconds.Value)
	switch {
	case v.Failure != "":
		return fmt.Sprintf("With %s the %s link fails: %s", v.Name, p.Phase, v.Failure)
	case v.Breaks:
		return took + ", but its output is not whole: " + v.Differs + "."
	case !v.Saves && v.Saving.Value > worthLeading*p.Seconds.Value:
		return against + ". That may be noise; 'linkbisect whatif' times it in pairs."
	case !v.Saves:
		return took + ", which is no clear gain."
	case v.Differs != "":
		return against + ". Its output lacks nothing, but test it: " + v.Differs + "."
	}
	return against + ", and its output passed the checks."
}

// bestAlternative is the one to lead with, or nil: the first with the same output, or else the last that lacks nothing.
func bestAlternative(p *result.Phase) (best *result.Variant) {
	for i, v := range p.Alternatives {
		if v.Saves && !v.Breaks && (best == nil || best.Differs != "") {
			best = &p.Alternatives[i]
		}
	}
	return best
}
