package phase

import (
	"fmt"

	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
)

// Record notes which members of the libraries were loaded.
func Record(o *Observation, libraries []*inventory.Library, loaded map[*inventory.Member]bool) {
	for _, lib := range libraries {
		indexes := []int{}
		for i, m := range lib.Members {
			if loaded[m] {
				indexes = append(indexes, i)
			}
		}
		o.Loaded = append(o.Loaded, indexes)
	}
}

// Recall returns the loaded members of each library, from an observation that may have been saved.
func Recall(o *Observation, libraries []*inventory.Library) ([][]*inventory.Member, error) {
	if len(o.Loaded) != len(libraries) {
		return nil, fmt.Errorf("the survey lists %d libraries, and the command has %d", len(o.Loaded), len(libraries))
	}
	loaded := make([][]*inventory.Member, len(libraries))
	for i, lib := range libraries {
		for _, index := range o.Loaded[i] {
			if index < 0 || index >= len(lib.Members) {
				return nil, fmt.Errorf("the survey lists a member that %s does not have", lib.Name)
			}
			loaded[i] = append(loaded[i], lib.Members[index])
		}
	}
	return loaded, nil
}

// Picked is the set of the picks' members.
func Picked(picks []Pick) map[*inventory.Member]bool {
	picked := map[*inventory.Member]bool{}
	for _, pick := range picks {
		for _, m := range pick.Members {
			picked[m] = true
		}
	}
	return picked
}
