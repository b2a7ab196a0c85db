package stage

import (
	"fmt"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// Record lists, for each library, the indexes of its marked members.
func Record(libraries []*inventory.Library, marked map[*inventory.Member]bool) (lists [][]int) {
	for _, lib := range libraries {
		indexes := []int{}
		for i, m := range lib.Members {
			if marked[m] {
				indexes = append(indexes, i)
			}
		}
		lists = append(lists, indexes)
	}
	return lists
}

// Recall undoes Record, for lists that may have been saved.
func Recall(lists [][]int, libraries []*inventory.Library) ([][]*inventory.Member, error) {
	if len(lists) != len(libraries) {
		return nil, fmt.Errorf("the survey lists %d libraries, and the command has %d", len(lists), len(libraries))
	}
	loaded := make([][]*inventory.Member, len(libraries))
	for i, lib := range libraries {
		for _, index := range lists[i] {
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
