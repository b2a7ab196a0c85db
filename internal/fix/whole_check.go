package fix

import (
	"context"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
)

// checkOthers looks at the links of a whole build that the timing has not reached. It resolves the symbols of all, and
// builds and checks the cheapest of each kind, and enough others to cover all that the symbols cast doubt on.
func (f *Fix) checkOthers(ctx context.Context, s *state, isToBeKept bool) error {
	doubts := map[*stateLink][]string{}
	if s.hasNewInputs() && isToBeKept {
		var err error
		if doubts, err = f.resolve(ctx, s); err != nil {
			return err
		}
	}
	links := s.touched()
	lists.SortLargestFirst(links, func(l *stateLink) float64 { return -l.total() })
	isCleared := map[string]bool{}
	isChecked := func(l *stateLink) bool { return l.facts != nil }
	// Those that are checked already go first.
	for _, l := range append(lists.Where(links, isChecked), links...) {
		own := append(doubts[l], l.kind())
		if slices.Contains(f.suspects, l.Target) {
			own = append(own, l.Target)
		}
		if slices.ContainsFunc(own, func(doubt string) bool { return !isCleared[doubt] }) {
			if err := f.checkLink(ctx, s, l); err != nil {
				return err
			}
		}
		for _, doubt := range own {
			isCleared[doubt] = true
		}
	}
	return nil
}

// resolve compiles all that a change alters. It lists for each link the symbols that it now lacks, and the archives of
// which it now takes less.
func (f *Fix) resolve(ctx context.Context, s *state) (doubts map[*stateLink][]string, err error) {
	unready := lists.Where(s.touched(), func(l *stateLink) bool { return !l.isReady })
	f.Console.Log.Info().Msgf("Resolving the symbols of %s", show.Count(len(s.touched()), "link"))
	if len(unready) > 0 {
		hasLinked, err := s.view.MakeInputs(ctx, names(unready)...)
		if err != nil {
			return nil, err
		} else if hasLinked {
			f.countBuilt(unready)
		}
	}
	found, err := f.inspect(ctx, s.view, s.view.Links(), symbols)
	if err != nil {
		return nil, err
	}
	if err := found.leftOutOf(s); err != nil {
		return nil, err
	}
	// Those that any link lacked before are the runtime's, which the driver adds.
	wasUndefined := map[string]bool{}
	for _, l := range f.original.links {
		for _, symbol := range l.Undefined {
			wasUndefined[symbol] = true
		}
	}
	s.readAgain(found.Links)
	doubts = map[*stateLink][]string{}
	for _, now := range found.Links {
		l, before := s.links[now.Target], f.original.links[now.Target]
		if l == nil {
			continue
		}
		doubts[l] = lists.Where(now.Undefined, func(symbol string) bool { return !wasUndefined[symbol] })
		for library, count := range now.Loaded {
			if s.last().leavesDeviceLink() && before != nil && count < before.Loaded[library] {
				doubts[l] = append(doubts[l], library)
			}
		}
	}
	return doubts, nil
}

// built names the links that have been built and checked with the whole patch.
func (s *state) built() []string {
	return names(lists.Where(s.all(), func(l *stateLink) bool { return l.facts != nil }))
}
