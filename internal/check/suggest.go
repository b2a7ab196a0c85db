package check

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// A Suggestion is the changes of the table that address what a failed check has found. None of them has been timed.
type Suggestion struct {
	Changes []Suggested `json:"changes"`
	// IsEnough says that they would bring the link back under its limits on time, if they save what they usually do.
	IsEnough bool `json:"enough"`
	// Command tries them.
	Command string `json:"command"`
}

// Suggested is one change, for one library.
type Suggested struct {
	ID      change.ID    `json:"id"`
	Name    string       `json:"name"`
	Library string       `json:"library"`
	Price   change.Price `json:"price"`
}

// Suggest gives a check that has failed on time its Suggestion, if the table has one. fix is the command for its
// source, in two parts: the flags go between them.
func (f *Findings) Suggest(fix, after []string) {
	var excess float64
	for _, l := range f.Limits {
		if l.Verdict == Fail && l.Quantity == ofTime {
			excess = max(excess, l.Increase.Value-l.Allowed)
		}
	}
	s := &Suggestion{}
	var prices []string
	for _, c := range f.Changes {
		if excess <= 0 || c.Advice == nil || c.Waived != "" || c.Seconds.Value <= 0 {
			continue
		}
		tried := lists.Find(c.Advice.Changes, func(by change.Change) bool { return by.Gain() > 0 })
		if tried == nil {
			continue
		}
		s.Changes = append(s.Changes, Suggested{tried.ID, tried.Name(), c.Library, tried.PriceToAllow()})
		excess -= tried.Gain() * c.Seconds.Value
		if price := tried.PriceToAllow(); price != change.None {
			prices = lists.AppendNew(prices, string(price))
		}
	}
	if s.Changes == nil {
		return
	}
	if prices != nil {
		fix = append(slices.Clone(fix), "--allow", strings.Join(prices, ","))
	}
	s.IsEnough, s.Command = excess <= 0, quote.Command(append(fix, after...)...)
	f.Fix = s
}
