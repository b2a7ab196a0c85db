package fix

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

func (f *Fix) allows(price change.Price) bool {
	return price == change.None || slices.Contains(f.Allow, price)
}

// addressed is the seconds of the best link that a change can touch.
func (f *Fix) addressed(c candidate) float64 { return c.share * f.best.seconds(c.phase) }

func (f *Fix) expected(c candidate) float64 { return c.Gain() * f.addressed(c) }

// waiting lists the changes that apply to the best state and have not been tried: first those that may be kept, and of
// each kind the likeliest to save much.
func (f *Fix) waiting() []candidate {
	if f.best.candidates == nil {
		f.best.candidates = f.candidates(f.best)
	}
	var all []candidate
	for _, c := range f.best.candidates {
		// One library may have been what broke it, or what gave it a price.
		row := f.rows[c.key]
		if row != nil && (row.Outcome == Rejected || row.Outcome == Offered && f.allows(c.price)) {
			all = append(all, c.parts...)
		}
		all = append(all, c)
	}
	all = slices.DeleteFunc(all, func(c candidate) bool {
		isOriginal := c.ID == change.UseLinker && strings.HasPrefix(f.original.diagnosis.phase(final).Tool, c.Value)
		return f.rows[c.key] != nil || isOriginal
	})
	lists.SortLargestFirst(all, f.expected)
	return slices.Concat(
		lists.Where(all, func(c candidate) bool { return f.allows(c.price) }),
		lists.Where(all, func(c candidate) bool { return !f.allows(c.price) }))
}

// next is the change to try now, or nil if none is left that is worth it and within the budget.
func (f *Fix) next() *candidate {
	return lists.Find(f.waiting(), func(c candidate) bool { return f.obstacle(c) == "" })
}

// obstacle says why a change is not to be tried now, or is empty.
func (f *Fix) obstacle(c candidate) string {
	// The table's gain is a guess, so a change that costs only a link gets the benefit of the doubt.
	likely := f.addressed(c)
	if !c.IsLinkFlag() {
		likely *= c.Gain()
	}
	switch {
	case f.earlier(c) != nil:
		return ""
	case likely < leastSaving(f.best.total()):
		return "it could save too little"
	case (len(f.rows) > 0 || f.Budget.Wall > 0) && !f.hasRoom(f.cost(c)+f.reserve(c)):
		return fmt.Sprintf("the budget of %s has ended", f.budget())
	}
	return ""
}

// cost is the least seconds that trying a change is likely to take: a control, and a link of its own. Compiles count
// only against a time.
func (f *Fix) cost(c candidate) float64 {
	phases := bothSteps
	if c.phase == final && c.IsLinkFlag() {
		phases = []string{final}
	}
	seconds := estimateOf(lists.First(f.sampled(f.best.all()), minSampled), phases...).Value
	if f.Budget.Wall == 0 || !c.Recompiles() {
		return 2 * seconds
	}
	compiles := f.best.compiles.Where(func(of rebuild.Compile) bool { return slices.Contains(c.targets, of.Target) })
	return 2*seconds + f.best.compileSeconds(compiles)/float64(min(f.Project.Jobs, max(len(compiles), 1)))
}

// reserve is the seconds that must be left after a change: to time the whole patch, and to try a change with a price
// that promises far more.
func (f *Fix) reserve(c candidate) (seconds float64) {
	if f.best != f.original || f.allows(c.price) {
		seconds = confirmingPairs * (f.original.total() + f.best.total())
		if f.Project.IsWhole {
			seconds = min(seconds, confirmingLinks*(f.original.total()+2*f.best.total())/float64(len(f.best.links)))
		}
	}
	const far = 1.5
	promisesMore := func(other candidate) bool {
		return !f.allows(other.price) && f.expected(other) > far*f.expected(c)
	}
	if other := lists.Find(f.waiting(), promisesMore); other != nil {
		seconds += f.cost(*other)
	}
	return seconds
}

// budget is the user's, or else ten full links. Links so short that ten take no time are given half a minute.
//
// For a whole build it is two relinks of all, or more where that is few links.
func (f *Fix) budget() run.Budget {
	const links, leastSeconds = 10, 30
	const relinks, ofSlowest, ofMean = 2, 8, 30
	total := f.original.total()
	switch {
	case !f.Budget.IsZero():
		return f.Budget
	case !f.Project.IsWhole:
		return run.Budget{Links: max(links, math.Ceil(leastSeconds/total))}
	}
	slowest := slices.Max(lists.Map(f.original.all(), func(l *stateLink) float64 { return l.guess() }))
	guessed := lists.Sum(f.original.all(), func(l *stateLink) float64 { return l.guess() })
	return run.Budget{Links: math.Ceil(max(relinks, ofSlowest*slowest/guessed, ofMean/float64(len(f.original.links))))}
}

func (f *Fix) budgetSeconds() float64 {
	return cmp.Or(f.budget().Wall.Seconds(), f.budget().Links*f.original.total())
}

// hasRoom reports whether the budget has so many seconds of links left.
func (f *Fix) hasRoom(seconds float64) bool {
	if budget := f.budget(); budget.Wall > 0 {
		return time.Until(budget.Deadline(f.Began)).Seconds() > seconds
	}
	// Links take longer than expected about as often as not, and a budget is a limit.
	const planned = 0.9
	return f.ledger().QuietSeconds()-f.forVerify+seconds <= planned*f.budgetSeconds()
}

// earlier gives what came of a change before this command was stopped, or nil.
func (f *Fix) earlier(c candidate) *Change {
	if f.Earlier == nil || f.Earlier.Complete || f.Earlier.Identity != f.findings.Identity {
		return nil
	}
	return lists.Find(f.Earlier.Changes, func(row Change) bool {
		return row.Key == c.key && row.Outcome != NotTried
	})
}
