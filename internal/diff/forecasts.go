package diff

import (
	"cmp"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Link is one target of either forecast, with how it differs.
type Link struct {
	Pair
	Loads []Load
}

// Setup stands in a Load for a step's flags, scripts or tool, and for a step that only one side has.
const Setup = ""

// A Load is one library that a link loads otherwise than before.
type Load struct {
	Phase, Library string
	// Family is the head's, or -1 where that has no such step.
	Family int
	// Added and Removed are first guesses of the seconds of the members that only one side has.
	Added, Removed float64
	// Kind is New where the base's step loads nothing of it, Gone where the head's does not, and else Changed.
	Kind string
}

// Forecasts lists every link of two builds. Links are paired by their targets, and members by what they hold.
func Forecasts(head, base *forecast.Forecast) (links []Link) {
	known := loadCache{}
	target := func(l forecast.Link) string { return l.Target }
	for _, pair := range ByName(lists.Map(head.Links, target), lists.Map(base.Links, target)) {
		l := Link{Pair: pair}
		for _, phase := range link.Phases() {
			now, then := stepOf(head, pair.Head, phase), stepOf(base, pair.Base, phase)
			l.Loads = append(l.Loads, known.compareSteps(phase, now, then)...)
		}
		links = append(links, l)
	}
	return links
}

// A step is one phase of one side's link.
type step struct {
	forecast.Step
	family *forecast.Family
}

// stepOf is nil where the side has no such link or phase.
func stepOf(f *forecast.Forecast, link int, phase string) *step {
	for i := 0; link >= 0 && i < len(f.Links[link].Steps); i++ {
		if s := f.Links[link].Steps[i]; f.Families[s.Family].Phase == phase {
			return &step{s, f.Families[s.Family]}
		}
	}
	return nil
}

func (s *step) libraryNames() []string {
	return lists.Map(s.Loads, func(load int32) string { return s.family.Libraries[s.family.Loads[load].Library].Name })
}

// load gives the family's number for one of the step's loads, and -1 for -1.
func (s *step) load(i int) int32 {
	if i < 0 {
		return -1
	}
	return s.Loads[i]
}

// library has only the members that are loaded. search is the guess of the seconds of searching it.
func (s *step) library(load int32) (lib survey.Library, search float64) {
	if load < 0 {
		return survey.Library{}, 0
	}
	l := s.family.Loads[load]
	lib = s.family.Libraries[l.Library]
	lib.Members = nil
	for i := range l.Each() {
		lib.Members = append(lib.Members, s.family.Libraries[l.Library].Members[i])
	}
	return lib, float64(l.Search)
}

func (s *step) weigh(lib survey.Library, members []int) float64 {
	return lists.Sum(members, func(i int) float64 { return s.family.Weigh(lib.Members[i]) })
}

func (s *step) weight() (seconds float64) {
	for _, load := range s.Loads {
		lib, search := s.library(load)
		seconds += s.weigh(lib, lib.All()) + search
	}
	return seconds
}

func (s *step) isSetUpAs(o *step) bool {
	f, g := s.family, o.family
	return f.Tool == g.Tool && slices.Equal(f.Archs, g.Archs) && s.Directives == o.Directives &&
		slices.Equal(f.Classes[s.Class], g.Classes[o.Class])
}

// A loadPair is a library as the two sides load it. A number is -1 where that side does not name it.
type loadPair struct {
	headFamily, baseFamily int
	head, base             int32
}

// A loadCache remembers how each pair of loads differs, since most links have the same ones.
type loadCache map[loadPair]Load

func (c loadCache) compareSteps(phase string, now, then *step) (loads []Load) {
	switch {
	case now == nil && then == nil:
		return nil
	case now == nil:
		return []Load{{Phase: phase, Family: -1, Removed: then.weight(), Kind: Gone}}
	case then == nil:
		return []Load{{Phase: phase, Family: now.Family, Added: now.weight(), Kind: New}}
	case !now.isSetUpAs(then):
		return []Load{{Phase: phase, Family: now.Family, Added: now.weight(), Removed: then.weight(), Kind: Changed}}
	}
	for _, pair := range ByName(now.libraryNames(), then.libraryNames()) {
		key := loadPair{now.Family, then.Family, now.load(pair.Head), then.load(pair.Base)}
		if _, known := c[key]; !known {
			c[key] = compareLoads(now, then, key)
		}
		if d := c[key]; d.Added+d.Removed != 0 {
			loads = append(loads, d)
		}
	}
	return loads
}

func compareLoads(now, then *step, pair loadPair) Load {
	head, headSearch := now.library(pair.head)
	base, baseSearch := then.library(pair.base)
	d := Load{Phase: now.family.Phase, Family: now.Family, Library: cmp.Or(head.Name, base.Name), Kind: Changed}
	// Members that each pass for the same may have grown together.
	ofHead, ofBase := now.family.Describe(head), then.family.Describe(base)
	likeHead, likeBase := ofHead.Like(ofBase).Libraries[0], ofBase.Like(ofHead).Libraries[0]
	d.Added = now.weigh(head, likeHead.MembersNotIn(likeBase)) + max(headSearch-baseSearch, 0)
	d.Removed = then.weigh(base, likeBase.MembersNotIn(likeHead)) + max(baseSearch-headSearch, 0)
	if len(base.Members) == 0 {
		d.Kind = New
	} else if len(head.Members) == 0 {
		d.Kind = Gone
	}
	return d
}
