package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// What is said of a link that has not been seen to end.

// IsUnfinished reports whether a phase's real link ran out of time, or was still running.
func IsUnfinished(p *result.Phase) bool {
	return p.Failure != nil && p.Failure.Kind == bisect.OutOfTime
}

// addUnfinished gives such a phase its lower bound, and every change that was tried on it as a shortcut.
func (e Evidence) addUnfinished(p *result.Phase, program string) {
	if !IsUnfinished(p) {
		return
	}
	p.Failure.AtLeast, p.Alternatives = e.Observation.QuietSeconds(), nil
	for _, t := range slices.Concat(e.Answer.Shortcuts, e.Answer.Alternatives, e.Answer.Ablations) {
		v := e.variant(t, program)
		switch saved := e.saved(t)[0]; saved.Kind {
		case survey.Ablation:
			v.Name, v.Advice = "no "+v.Name, result.Advice{}
		case survey.Shortcut:
			how := change.Change{ID: change.ID(saved.Change)}.How()
			v.Advice = result.Advice{Change: fmt.Sprintf("%s; but %s.", show.Capital(how), saved.Loss)}
		}
		p.Failure.Shortcuts = append(p.Failure.Shortcuts, v)
	}
}

// ofUnfinished gives the growth and who drives it, and the changes under which the link ends, the quickest first.
func ofUnfinished(p *result.Phase) Lead {
	lead := Lead{Findings: []string{extrapolation(p)}}
	ended := lists.Where(p.Failure.Shortcuts, func(v result.Variant) bool { return v.Failure == "" })
	lists.SortLargestFirst(ended, func(v result.Variant) float64 { return -v.Seconds.Value })
	for _, v := range ended {
		text := fmt.Sprintf("With %s it ends, in %s. %s", v.Name, show.Seconds(v.Seconds.Value), v.Advice.Change)
		lead.Measured = append(lead.Measured, strings.TrimSpace(text))
	}
	return lead
}

// extrapolation says what smaller links have shown.
func extrapolation(p *result.Phase) string {
	if !timedSubsets(p) {
		return "The ranking is modelled from its inputs."
	}
	text := fmt.Sprintf("Smaller links put it at %s to %s.", show.Seconds(p.Seconds.Low), show.Seconds(p.Seconds.High))
	if g := p.Growth; g != nil && g.Model == "power" {
		const format = " %s grows as %s^%.1f: twice as much takes %.1f times as long."
		subject := "It"
		if p.Mode != "" {
			subject = "Under " + p.Mode + " it"
		}
		text += fmt.Sprintf(format, subject, g.In, g.Exponent.Value, math.Pow(2, g.Exponent.Value))
	}
	return text + drivers(p)
}

// drivers names, after a space, the costliest members of a library that has most of the link.
func drivers(p *result.Phase) string {
	const maxNamed, most = 5, 0.5
	used := p.Used()
	if len(used) == 0 {
		return ""
	}
	withTime := func(name string, seconds bisect.Estimate) string {
		return fmt.Sprintf("%s (%s)", name, show.Seconds(seconds.Value))
	}
	if top := used[0]; top.Seconds.Value > most*sum(used) && len(top.Members) > 1 {
		members := lists.Map(lists.First(top.Members, maxNamed), func(m result.Member) string {
			return withTime(m.Name, m.Seconds)
		})
		return fmt.Sprintf(" Most of it is %s, led by %s.", top.Name, show.List(members))
	}
	return ""
}

// UnfinishedText stands above such a phase's table, and tells of the shortcuts that did not help.
func UnfinishedText(p *result.Phase) string {
	text := "The real link was not seen to end, so these times are estimates."
	for _, v := range p.Failure.Shortcuts {
		switch v.Failure {
		case "":
		case string(bisect.OutOfTime):
			text += fmt.Sprintf(" With %s it had not ended either, after %s.", v.Name, show.Seconds(v.Seconds.Value))
		default:
			text += fmt.Sprintf(" With %s it fails: %s", v.Name, v.Failure)
		}
	}
	return text
}
