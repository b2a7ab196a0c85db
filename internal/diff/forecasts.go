package diff

import (
	"cmp"
	"math"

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

// Setup stands in a Load for a step's command, scripts or tool, and for a step that only one side has.
const Setup = ""

// A Load is one library that a link loads otherwise than before.
type Load struct {
	Phase, Library string
	// Family is the head's, or -1 where that has no such step.
	Family int
	// Added and Removed are first guesses of the seconds of the members that only one side has. For a change of
	// setup, both are of all the step.
	Added, Removed float64
	// Kind is New where the base's step loads nothing of it, Gone where the head's does not, and else Changed.
	Kind string
	// Now and Then are the library on each side, with the members that only that side has. One is zero where its side
	// does not name the library. Head and Base give their features.
	Now, Then  survey.Library
	Head, Base *survey.Description
	// Setup lists the changes of flags, scripts, architectures and tools, and Rearranged the other changes of the
	// command.
	Setup, Rearranged []string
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
	forecast *forecast.Forecast
	family   *forecast.Family
}

// stepOf is nil where the side has no such link or phase.
func stepOf(f *forecast.Forecast, link int, phase string) *step {
	if link < 0 || f.StepOf(link, phase) == nil {
		return nil
	}
	s := *f.StepOf(link, phase)
	return &step{s, f, f.Families[s.Family]}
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

// weight is a first guess of the step's seconds.
func (s *step) weight() float64 {
	const ofEmptyLink = 0.02
	seconds := ofEmptyLink
	for _, number := range s.Loads {
		load := s.family.Loads[number]
		seconds += float64(load.Search)
		for i := range load.Each() {
			seconds += s.family.Weigh(s.family.Libraries[load.Library].Members[i])
		}
	}
	return seconds
}

// compareSetups has no change in it where the two steps are run alike. namesOthers says that they differ in some
// library.
func compareSetups(now, then *step, namesOthers bool) Load {
	head, base := now.forecast.SetupOf(now.Step), then.forecast.SetupOf(then.Step)
	d := Load{Phase: now.family.Phase, Family: now.Family, Kind: Changed, Head: head, Base: base}
	d.Setup, d.Rearranged = head.SetupChanges(base), head.Command.Rearrangements(base.Command)
	if (head.Gaps.Scripts || base.Gaps.Scripts) && now.Directives != then.Directives {
		d.Setup = append(d.Setup, "its scripts changed")
	}
	if !namesOthers && len(head.Command.InputsNotIn(base.Command))+len(base.Command.InputsNotIn(head.Command)) > 0 {
		d.Rearranged = append(d.Rearranged, "the command names other inputs")
	}
	return d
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
	if d := compareSetups(now, then, len(loads) > 0); len(d.Setup)+len(d.Rearranged) > 0 {
		d.Added = now.weight()
		d.Removed = d.Added
		loads = append(loads, d)
	}
	return loads
}

func compareLoads(now, then *step, pair loadPair) Load {
	head, headSearch := now.library(pair.head)
	base, baseSearch := then.library(pair.base)
	d := Load{Phase: now.family.Phase, Family: now.Family, Library: cmp.Or(head.Name, base.Name), Kind: Changed}
	// Members that each pass for the same may have grown together.
	d.Head, d.Base = now.family.Describe(head), then.family.Describe(base)
	likeHead, likeBase := d.Head.Like(d.Base).Libraries[0], d.Base.Like(d.Head).Libraries[0]
	d.Now, d.Then = only(head, likeHead.MembersNotIn(likeBase)), only(base, likeBase.MembersNotIn(likeHead))
	d.Added, d.Removed = lists.Sum(d.Now.Members, now.family.Weigh), lists.Sum(d.Then.Members, then.family.Weigh)
	// The sizes of the members that are not loaded hold paths.
	const sameSearch = 0.03
	if math.Abs(headSearch-baseSearch) > sameSearch*baseSearch {
		d.Added += max(headSearch-baseSearch, 0)
		d.Removed += max(baseSearch-headSearch, 0)
	}
	if len(base.Members) == 0 && (len(head.Members) > 0 || pair.base < 0) {
		d.Kind = New
	} else if len(head.Members) == 0 && (len(base.Members) > 0 || pair.head < 0) {
		d.Kind = Gone
	}
	return d
}

// only gives a library with some of its members.
func only(lib survey.Library, members []int) survey.Library {
	lib.Members = lists.Map(members, func(i int) survey.Member { return lib.Members[i] })
	return lib
}
