package why

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
)

// A Use is the libraries that one link of a whole build names: those of which it loads something, and the others.
type Use struct{ Loaded, Unused []string }

// Uses gives each link's, by its target. Each list is sorted.
func Uses(f *forecast.Forecast) map[string]Use {
	uses := map[string]Use{}
	for _, l := range f.Links {
		var loaded, named []string
		for _, step := range l.Steps {
			family := f.Families[step.Family]
			for _, number := range step.Loads {
				load := family.Loads[number]
				name := family.Libraries[load.Library].Name
				named = append(named, name)
				if len(load.Members) > 0 {
					loaded = append(loaded, name)
				}
			}
		}
		loaded = lists.SortedSet(loaded)
		unused := lists.Where(lists.SortedSet(named), func(name string) bool {
			_, isLoaded := slices.BinarySearch(loaded, name)
			return !isLoaded
		})
		uses[l.Target] = Use{loaded, unused}
	}
	return uses
}
