package inventory

import (
	"math/bits"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
)

// Over maxLoose objects of no known target are put into about usualBundles. The fit's work grows with the
// number of libraries, and no trial could tell so many apart.
const maxLoose, usualBundles = 2000, 64

// A bundle is loose objects that count as one library.
type bundle struct {
	name, path string
	size       int
}

// Bundle tells the set of the loose objects that are to come, as the command spells them and in its order.
// If they are very many, they are grouped by folder, and a large folder in parts.
func (s *LibrarySet) Bundle(objects []string) {
	if len(objects) <= maxLoose {
		return
	}
	inFolder := map[string]int{}
	for _, path := range objects {
		inFolder[filepath.Dir(path)]++
	}
	usualSize := 1 << bits.Len(uint(len(objects)/usualBundles))
	current := map[string]*bundle{}
	s.bundles = map[string]*bundle{}
	for _, path := range objects {
		folder := filepath.Dir(path)
		fitsOne := len(inFolder) <= maxLoose && inFolder[folder] <= 2*usualSize
		if len(inFolder) > maxLoose {
			folder = "."
		}
		switch b := current[folder]; {
		case fitsOne && b == nil:
			current[folder] = &bundle{name: folder + "/ (objects)", path: folder}
		case !fitsOne && (b == nil || b.endsBefore(path, usualSize)):
			current[folder] = &bundle{name: path + " and the objects after it", path: path}
		}
		current[folder].size++
		s.bundles[path] = current[folder]
	}
}

// endsBefore cuts at a name with a rare hash, so that a new object moves few others. Parts stay
// near one size, or a large one would pass for a culprit.
func (b *bundle) endsBefore(path string, usualSize int) bool {
	leeway := usualSize / 4
	name := filepath.Base(filepath.Dir(path)) + filepath.Base(path)
	isRare := xxhash.Sum64String(name)%uint64(leeway/2) == 0
	return b.size >= usualSize+leeway || (b.size >= usualSize-leeway && isRare)
}
