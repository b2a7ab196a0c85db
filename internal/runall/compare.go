package runall

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A LinkChange is one target of either plan. Head or Base is -1 where that plan lacks it.
type LinkChange struct {
	Head, Base  int
	Differences []Difference
}

// Setup stands in a Difference for a step's flags, scripts or tool, and for a step that only one side has.
const Setup = ""

// A Difference is one library that a link loads otherwise than before.
type Difference struct {
	Phase, Library string
	// Family is the head's, or -1 where that has no such step.
	Family int
	// Added and Removed are first guesses of the seconds of the members that only one side has.
	Added, Removed float64
	// IsNew says that the base's step loads nothing of it, and IsGone that the head's does not.
	IsNew, IsGone bool
}

// A side is one step of one plan.
type side struct {
	family *forecast.Family
	step   forecast.Step
}

func sideOf(p *forecast.Forecast, link int, phase string) (s side, exists bool) {
	for i := 0; link >= 0 && i < len(p.Links[link].Steps); i++ {
		if step := p.Links[link].Steps[i]; p.Families[step.Family].Phase == phase {
			return side{p.Families[step.Family], step}, true
		}
	}
	return side{}, false
}

func (s side) library(load int32) survey.Library {
	l := s.family.Loads[load]
	lib := s.family.Libraries[l.Library]
	lib.Members = nil
	for i := range l.Each() {
		lib.Members = append(lib.Members, s.family.Libraries[l.Library].Members[i])
	}
	return lib
}

func (s side) weigh(lib survey.Library, members []int) (seconds float64) {
	for _, i := range members {
		seconds += s.family.Weigh(lib.Members[i])
	}
	return seconds
}

func (s side) weight() (seconds float64) {
	for _, load := range s.step.Loads {
		lib := s.library(load)
		seconds += s.weigh(lib, lib.All()) + float64(s.family.Loads[load].Search)
	}
	return seconds
}

func (s side) isSetUpAs(o side) bool {
	f, g := s.family, o.family
	return f.Tool == g.Tool && slices.Equal(f.Archs, g.Archs) && s.step.Directives == o.step.Directives &&
		slices.Equal(f.Classes[s.step.Class], g.Classes[o.step.Class])
}

// A loadPair is a library as the two sides load it. A number is -1 where that side does not name it.
type loadPair struct {
	headFamily, baseFamily int
	head, base             int32
}

// A comparer remembers each pair of loads, since most links have the same ones.
type comparer map[loadPair]*Difference

// Compare lists every link of two plans, with how it differs. Links are the same by their targets, and members by what they hold.
func Compare(head, base *forecast.Forecast) (changes []LinkChange) {
	unpaired := map[string]int{}
	for l, link := range base.Links {
		unpaired[link.Target] = l
	}
	for l, link := range head.Links {
		earlier, paired := unpaired[link.Target]
		if delete(unpaired, link.Target); !paired {
			earlier = -1
		}
		changes = append(changes, LinkChange{Head: l, Base: earlier})
	}
	for l, link := range base.Links {
		if _, isGone := unpaired[link.Target]; isGone {
			changes = append(changes, LinkChange{Head: -1, Base: l})
		}
	}
	known := comparer{}
	for i, c := range changes {
		for _, phase := range link.Phases() {
			now, inHead := sideOf(head, c.Head, phase)
			then, inBase := sideOf(base, c.Base, phase)
			changes[i].Differences = append(changes[i].Differences, known.steps(phase, now, then, inHead, inBase)...)
		}
	}
	return changes
}

func (c comparer) steps(phase string, now, then side, inHead, inBase bool) (differences []Difference) {
	switch {
	case !inHead && !inBase:
		return nil
	case !inHead:
		return []Difference{{Phase: phase, Family: -1, Removed: then.weight(), IsGone: true}}
	case !inBase:
		return []Difference{{Phase: phase, Family: now.step.Family, Added: now.weight(), IsNew: true}}
	case !now.isSetUpAs(then):
		return []Difference{{Phase: phase, Family: now.step.Family, Added: now.weight(), Removed: then.weight()}}
	}
	earlier := map[string]int32{}
	for _, load := range then.step.Loads {
		earlier[then.family.Libraries[then.family.Loads[load].Library].Name] = load
	}
	add := func(head, base int32) {
		pair := loadPair{now.step.Family, then.step.Family, head, base}
		if _, known := c[pair]; !known {
			c[pair] = compareLoads(now, then, pair)
		}
		if c[pair] != nil {
			differences = append(differences, *c[pair])
		}
	}
	for _, load := range now.step.Loads {
		name := now.family.Libraries[now.family.Loads[load].Library].Name
		base, paired := earlier[name]
		if delete(earlier, name); !paired {
			base = -1
		}
		add(load, base)
	}
	for _, load := range then.step.Loads {
		if _, isGone := earlier[then.family.Libraries[then.family.Loads[load].Library].Name]; isGone {
			add(-1, load)
		}
	}
	return differences
}

// compareLoads is nil for two that are alike to a linker.
func compareLoads(now, then side, pair loadPair) *Difference {
	var head, base survey.Library
	var searched float64
	d := &Difference{Phase: now.family.Phase, Family: now.step.Family}
	if pair.base >= 0 {
		base, searched = then.library(pair.base), -float64(then.family.Loads[pair.base].Search)
		d.Library = base.Name
	}
	if pair.head >= 0 {
		head, searched = now.library(pair.head), searched+float64(now.family.Loads[pair.head].Search)
		d.Library = head.Name
	}
	// Members that each pass for the same may have grown together.
	ofHead, ofBase := now.family.Describe(head), then.family.Describe(base)
	likeHead, likeBase := ofHead.Like(ofBase).Libraries[0], ofBase.Like(ofHead).Libraries[0]
	d.Added = now.weigh(head, likeHead.MembersNotIn(likeBase)) + max(searched, 0)
	d.Removed = then.weigh(base, likeBase.MembersNotIn(likeHead)) + max(-searched, 0)
	d.IsNew, d.IsGone = len(base.Members) == 0, len(head.Members) == 0 && len(base.Members) > 0
	if d.Added+d.Removed == 0 {
		return nil
	}
	return d
}
