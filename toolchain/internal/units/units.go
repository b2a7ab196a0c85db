// Package units says which members make a unit: the thing that trials pick and that gets a share.
//
// The libraries of a phase and the members of one library are each a Division.
// Each is posed to the experiment, and read back from its requests, in the same way.
package units

import (
	"errors"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Ref is a loaded member, by its library's place in the description and its own in that.
type Ref struct{ Library, Member int }

// A Unit is a named set of members.
type Unit struct {
	Name    string
	Members []Ref
}

// A Division is units that share no member. An experiment numbers them by their places.
type Division []Unit

// Libraries has a unit for each library of which something is loaded.
func Libraries(d *survey.Description) Division {
	libraries := make(Division, d.Used())
	for l := range libraries {
		libraries[l].Name = d.Libraries[l].Name
		for m := range d.Libraries[l].Members {
			libraries[l].Members = append(libraries[l].Members, Ref{l, m})
		}
	}
	return libraries
}

// MembersOf has a unit for each member of another.
func MembersOf(d *survey.Description, unit Unit) Division {
	members := make(Division, len(unit.Members))
	for i, ref := range unit.Members {
		members[i] = Unit{Name: ref.in(d).Name, Members: []Ref{ref}}
	}
	return members
}

func (r Ref) in(d *survey.Description) survey.Member { return d.Libraries[r.Library].Members[r.Member] }

var errUnknown = errors.New("the trial names a library or member that the link does not have")

// Select gives the members that a request asks for: a unit for each of its own, or one for those within another.
func (v Division) Select(r bisect.Request) (Division, error) {
	if r.Within != nil {
		part, err := v.part(*r.Within, r.Units)
		return Division{part}, err
	}
	selected := make(Division, len(r.Units))
	for i, u := range r.Units {
		if u < 0 || u >= len(v) {
			return nil, errUnknown
		}
		selected[i] = v[u]
		if only, narrowed := r.Only[u]; narrowed {
			var err error
			if selected[i], err = v.part(u, only); err != nil {
				return nil, err
			}
		}
	}
	return selected, nil
}

// part is some of a unit's members, by their places in it.
func (v Division) part(u int, places []int) (Unit, error) {
	if u < 0 || u >= len(v) {
		return Unit{}, errUnknown
	}
	part := Unit{Name: v[u].Name}
	for _, i := range places {
		if i < 0 || i >= len(v[u].Members) {
			return Unit{}, errUnknown
		}
		part.Members = append(part.Members, v[u].Members[i])
	}
	return part, nil
}

// Holders maps each library that lies wholly in one unit to that unit.
func (v Division) Holders(d *survey.Description) map[int]int {
	holders := map[int]int{}
	for u, unit := range v {
		counts := map[int]int{}
		for _, ref := range unit.Members {
			counts[ref.Library]++
			if counts[ref.Library] == len(d.Libraries[ref.Library].Members) {
				holders[ref.Library] = u
			}
		}
	}
	return holders
}
