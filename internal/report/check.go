package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/diff"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

const maxChanges = 15

// Check lays out a verdict.
func Check(f *check.Findings) *Document {
	d := &Document{more: measuresAgain}
	d.Title(checkHeadline(f))
	if f.BudgetToDecide > 0 {
		d.Say("A --budget of about %.0fx should decide it.", f.BudgetToDecide)
	}
	if f.Verdict == check.Undecided && !f.Limits[0].Unmeasured {
		d.Say("So far the change %s.", increaseAndLimit(f, baseOf(f)))
	}
	d.Output(f.Output)
	d.headingFor(len(f.Setup), "The link itself changed")
	d.list(len(f.Setup), minLeading, func(i int) { d.Item("%s.", show.Capital(f.Setup[i])) })
	d.changedLibraries(f.Changes)
	culprit := blamed(f)
	if culprit != nil {
		d.whatPullsIn(f, culprit)
	}
	d.limits(f)
	d.Warnings(f.Warnings)
	d.gap()
	if culprit != nil && culprit.Advice != nil {
		d.hint("For " + culprit.Library + ": " + culprit.Advice.Change)
	}
	d.suggestion(f.Fix)
	if len(f.Changes)+len(f.Setup) > 0 || f.Verdict != check.Pass {
		d.endFirstScreen()
	}
	if culprit != nil && culprit.Advice != nil {
		d.Heading("By hand")
		d.snippets(culprit.Advice)
	}
	d.gap()
	if f.Links > 0 {
		d.Say("Spent %.2fx the time of linking each once%s.", f.Spent.FullLinks, byTheClock(f.ElapsedSeconds))
		if len(f.Checked) > 0 {
			d.Say("Timed against the base: %s.", show.List(f.Checked))
		}
	} else if f.Spent.Trials > 0 {
		d.Say("Spent %.1f full links (%s beyond the surveys)%s.",
			f.Spent.FullLinks, show.Count(f.Timed, "timed link"), byTheClock(f.ElapsedSeconds))
	}
	return d
}

func (d *Document) changedLibraries(changes []check.Change) {
	if len(changes) == 0 {
		return
	}
	d.Heading("Libraries that differ")
	t := d.Table("lllrl", "library", "phase", "change", "adds", "why")
	t.few = maxLeading - 1
	for _, c := range lists.First(changes, maxChanges) {
		t.Row(changeRow(c)...)
	}
	if more := len(changes) - maxChanges; more > 0 {
		d.Say("%d more are only in the JSON and CSV forms.", more)
	}
}

// limits leaves off the first screen those that were kept, and one alone, which the headline has.
func (d *Document) limits(f *check.Findings) {
	isMeasured := slices.ContainsFunc(f.Limits, func(l check.Limit) bool { return !l.Unmeasured })
	if len(f.Changes)+len(f.Setup) == 0 && (f.Verdict == check.Pass || !isMeasured) {
		return
	}
	tabulate := func(limits []check.Limit) {
		d.Heading("Limits")
		t := d.Table("lrrl", "limit on", "allows", "increase", "verdict")
		t.few = minLeading
		for _, l := range limits {
			name, allowed, increase := limitCells(l)
			if l.Target != "" {
				name += " of " + l.Target
			}
			t.Row(name, allowed, increase, l.Verdict)
		}
	}
	notKept := lists.Where(f.Limits, func(l check.Limit) bool { return l.Verdict != check.Pass })
	if len(notKept) > 1 || (len(notKept) == 1 && f.Limits[0].Verdict == check.Pass && f.Verdict != check.Fail) {
		d.except(fullText|onPage, func() { tabulate(notKept) })
	}
	d.except(firstScreen, func() { tabulate(f.Limits) })
}

func (d *Document) suggestion(s *check.Suggestion) {
	if s == nil {
		return
	}
	changes := show.List(lists.Map(s.Changes, func(c check.Suggested) string { return c.Name + " for " + c.Library }))
	outcome := "That may take back only a part."
	if s.IsEnough {
		outcome = "That is likely to bring the link back under the limit."
	}
	d.Next(s.Command, "It builds, checks and times "+changes+", among others. "+outcome)
}

func (d *Document) whatPullsIn(f *check.Findings, c *check.Change) {
	for _, other := range f.Changes {
		if other.Library == c.Library && len(other.PulledInBy) > 0 {
			d.Heading("About " + c.Library)
			d.pulledInBy(other.PulledInBy)
			return
		}
	}
}

// blamed is the costliest library of a failed check, or nil.
func blamed(f *check.Findings) *check.Change {
	i := slices.IndexFunc(f.Changes, func(c check.Change) bool {
		return c.Waived == "" && c.Kind != diff.Gone && !c.IsOfCommand
	})
	if f.Verdict != check.Fail || i < 0 || (len(f.Setup) > 0 && f.Changes[i].Seconds.Value < f.Increase.Value/4) {
		return nil
	}
	return &f.Changes[i]
}

func checkHeadline(f *check.Findings) string {
	start := strings.ToUpper(f.Verdict) + ": "
	what := "link of " + f.Target
	if f.Links > 0 {
		what = "build's " + f.Target
	}
	switch {
	case f.Reason != "":
		return start + f.Reason + "."
	case len(f.Changes)+len(f.Setup) == 0 && f.Verdict == check.Pass:
		return start + "nothing in the " + what + " has changed."
	case f.Verdict == check.Pass && f.Increase == bisect.Estimate{}:
		return start + "nothing that counts against the limits has changed in the " + what + "."
	}
	line := start + "the change " + increaseAndLimit(f, baseOf(f))
	if c := blamed(f); c != nil {
		lead := ". The change that adds most time is "
		if f.Limits[0].Verdict == check.Fail && c.Seconds.Value > f.Increase.Value/2 {
			lead = ". Most of it is "
		}
		line += lead + label(c.Library, c.Target)
	} else if f.Verdict == check.Fail && len(f.Setup) > 0 {
		line += ". " + show.Capital(strings.Join(f.Setup, "; "))
	}
	return line + "."
}

// baseOf words the base with its time.
func baseOf(f *check.Findings) string {
	if f.Links > 0 {
		return show.Seconds(f.Base) + " of the build's " + f.Target
	}
	return show.Seconds(f.Base) + " link of " + f.Target
}

// increaseAndLimit gives the first limit that was broken, or else the first of all, which is on the total time.
func increaseAndLimit(f *check.Findings, base string) string {
	i := slices.IndexFunc(f.Limits, func(l check.Limit) bool { return l.Verdict == check.Fail })
	limit := f.Limits[max(i, 0)]
	name, allowed, increase := limitCells(limit)
	if i > 0 {
		target := cmp.Or(limit.Target, f.Target)
		return fmt.Sprintf("adds %s to the %s of %s; the limit is %s", increase, name, target, allowed)
	}
	if i < 0 {
		allowed = show.Seconds(limit.Allowed)
	}
	if saving := f.Increase.Times(-1); saving.Low > 0 {
		return fmt.Sprintf("takes %s (%s) off the %s", show.Estimate(saving), show.Percent(saving.Value, f.Base), base)
	} else if isVague(f.Increase) && f.Verdict == check.Pass {
		return fmt.Sprintf("adds at most %s to the %s; the limit is %s", show.Seconds(f.Increase.High), base, allowed)
	}
	part := show.Percent(f.Increase.Value, f.Base)
	return fmt.Sprintf("adds %s (%s) to the %s; the limit is %s", show.Estimate(f.Increase), part, base, allowed)
}

func limitCells(l check.Limit) (name, allowed, increase string) {
	name = l.Scope + " " + l.Quantity
	allowed, increase = show.Bytes(int64(l.Allowed)), show.Bytes(int64(l.Increase.Value))
	if l.Quantity == "time" {
		allowed, increase = show.Seconds(l.Allowed), show.Estimate(l.Increase)
	}
	switch {
	case l.Unmeasured:
		increase = "not measured"
	case l.Increase == bisect.Estimate{}:
		increase = "none"
	}
	return name, allowed, increase
}

func changeRow(c check.Change) []string {
	kind, adds, cause := c.Kind, "", c.Cause
	// A check tests no cause.
	if cause != "" {
		cause += " (a guess)"
	}
	if c.Kind == diff.PulledIn {
		kind = show.Count(c.Members, "more member")
	}
	if c.Links > 1 {
		kind += " in " + show.Count(c.Links, "link")
	}
	const shownAsZero = 0.0005
	if c.Seconds.HalfWidth() > shownAsZero {
		adds = timeOf(c.Seconds)
		if c.Basis == result.Modelled {
			adds += ", modelled"
		}
	}
	if isVague(c.Seconds) && math.Abs(c.Seconds.Value) < shownAsZero {
		adds, cause = "", ""
	}
	if c.Waived != "" {
		cause = "waived: " + c.Waived
	}
	return []string{label(c.Library, c.Target), c.Phase, kind, adds, cause}
}

// CheckTable lists every change.
func CheckTable(f *check.Findings) *Table {
	t := csvTable("lllrrrlll", "library phase kind seconds seconds_low seconds_high basis cause waived")
	for _, c := range f.Changes {
		t.estimateRow([]string{c.Library, c.Phase, c.Kind}, c.Seconds, c.Basis, c.Cause, c.Waived)
	}
	return t
}

// CheckJUnit writes the verdict as one test case. An undecided one is failed with strict, an error if it lacks
// evidence, and otherwise skipped.
func CheckJUnit(w io.Writer, f *check.Findings, strict bool) error {
	type outcome struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	var suite struct {
		XMLName  xml.Name `xml:"testsuite"`
		Name     string   `xml:"name,attr"`
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Errors   int      `xml:"errors,attr"`
		Skipped  int      `xml:"skipped,attr"`
		Case     struct {
			Class   string   `xml:"classname,attr"`
			Name    string   `xml:"name,attr"`
			Time    string   `xml:"time,attr"`
			Failure *outcome `xml:"failure"`
			Error   *outcome `xml:"error"`
			Skipped *outcome `xml:"skipped"`
		} `xml:"testcase"`
	}
	var text strings.Builder
	if err := Check(f).Text(&text); err != nil {
		return err
	}
	suite.Name, suite.Tests = "linkbisect", 1
	suite.Case.Class, suite.Case.Name = "linkbisect.check", show.Text(f.Target)
	suite.Case.Time = number(f.Spent.Seconds)
	told := &outcome{show.Text(checkHeadline(f)), text.String()}
	switch {
	case f.Verdict == check.Fail || (f.Verdict == check.Undecided && strict):
		suite.Failures, suite.Case.Failure = 1, told
	case f.LacksEvidence:
		suite.Errors, suite.Case.Error = 1, told
	case f.Verdict == check.Undecided:
		suite.Skipped, suite.Case.Skipped = 1, told
	}
	data, err := xml.MarshalIndent(suite, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}
