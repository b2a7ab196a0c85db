package report

import (
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

func confirmation(p *result.Phase, mark string) string {
	c, them := p.Confirmation, "the culprit"+mark
	if culprits := len(p.Culprits()); culprits > 1 {
		them = "the " + show.Count(culprits, "culprit") + mark
	}
	verdict := map[string]string{bisect.Agrees: "Confirmed", bisect.Disagrees: "Not confirmed", bisect.Inconclusive: "Confirmation inconclusive"}[c.Verdict]
	switch {
	case c.Measured == nil:
		return fmt.Sprintf("The link without %s was not timed.", them)
	case c.Full == nil:
		// Such a result holds a ratio that was measured, but no time.
		return fmt.Sprintf("%s by %s of links with and without %s.", verdict, show.Count(c.Pairs, "pair"), them)
	}
	expected := show.Percent(c.Full.Value-c.Predicted.Value, c.Full.Value)
	return fmt.Sprintf("%s: without %s a trial took %s, against %s with all libraries (%s; the model expected a saving of %s).%s",
		verdict, them, show.Seconds(c.Measured.Value), show.Seconds(c.Full.Value), show.Count(c.Pairs, "pair"), expected, recheck(c.Recheck))
}

// recheck tells of the small pair, if there was one.
func recheck(pair *bisect.SmallPair) string {
	if pair == nil {
		return ""
	}
	return fmt.Sprintf(" That is within a full link's noise, so a small link with %s was timed too: %s without, against %s (expected saving %s).",
		show.Count(pair.Units, "other"), show.Seconds(pair.Without), show.Seconds(pair.With), show.Percent(pair.With-pair.Predicted.Value, pair.With))
}
