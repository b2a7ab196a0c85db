package diff

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Undo gives what a survey of the base's link would have shown: the head's survey, with the loads of one phase taken
// back.
// A forecast alone would not do, since it lacks what the driver adds. names maps the forecast's name of each library
// that differs to the one that it has in the result.
func Undo(head *survey.Description, loads []Load) (base *survey.Description, names map[string]string) {
	base, names = new(*head), map[string]string{}
	base.Libraries = slices.Clone(head.Libraries)
	base.Terms, base.Suspects, base.Tests, base.Traced = nil, nil, nil, nil
	for _, load := range loads {
		if load.Library == Setup {
			continue
		}
		u := slices.IndexFunc(base.Libraries, load.isOf)
		if u < 0 {
			u = len(base.Libraries)
			base.Libraries = append(base.Libraries, survey.Library{Name: load.Library})
		}
		lib := &base.Libraries[u]
		names[load.Library] = lib.Name
		if load.Then.Name != "" {
			lib.Path, lib.Kind, lib.Target = load.Then.Path, load.Then.Kind, load.Then.Target
			lib.Bytes, lib.Searched, lib.Held = load.Then.Bytes, load.Then.Searched, load.Then.Held
		}
		lib.Members = load.undo(lib.Members, head)
	}
	isUsed := func(lib survey.Library) bool { return len(lib.Members) > 0 }
	base.Libraries = append(lists.Where(base.Libraries, isUsed), slices.DeleteFunc(base.Libraries, isUsed)...)
	return base, names
}

// isOf finds a survey's library by a member, since names are told apart within one link only.
func (l Load) isOf(lib survey.Library) bool {
	if len(l.Now.Members) == 0 {
		return lib.Name == l.Library || (l.Now.Path != "" && lib.Path == l.Now.Path)
	}
	return slices.ContainsFunc(lib.Members, func(m survey.Member) bool { return m.Key == l.Now.Members[0].Key })
}

// undo takes a survey's members of the library, and gives the base's.
func (l Load) undo(surveyed []survey.Member, d *survey.Description) []survey.Member {
	// What a shared library needs comes and goes with it.
	if l.Kind == New {
		return nil
	}
	added := map[string]survey.Member{}
	for _, m := range l.Now.Members {
		added[m.Key] = m
	}
	members := lists.Where(surveyed, func(m survey.Member) bool { return added[m.Key].Key == "" })
	for _, old := range l.Then.Members {
		values := lists.Map(d.Features, func(feature string) float64 { return l.Base.Value(old, feature) })
		// A survey counts some features otherwise than a forecast, so only the change is carried over.
		if now := lists.Find(surveyed, func(m survey.Member) bool { return m.Key == old.Key }); now != nil {
			for k := 0; k < len(values) && added[old.Key].Key != ""; k++ {
				values[k] = max(values[k]+now.Values[k]-l.Head.Value(added[old.Key], d.Features[k]), 0)
			}
		}
		old.Values = values
		members = append(members, old)
	}
	return members
}
