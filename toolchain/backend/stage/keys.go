package stage

import (
	"cmp"
	"path/filepath"
	"strconv"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A KeyMaker gives members the keys that are the same in every link of a build, and in another build
// of the same project.
type KeyMaker struct {
	// Top is the build's folder, or else the one in which its link runs.
	Top string
}

// NewKeyMaker makes the keys of a link.
func NewKeyMaker(l *link.Link) KeyMaker {
	top := cmp.Or(l.Tree, l.Commands()[0].Dir)
	// Members' paths have their symbolic links resolved.
	if real, err := filepath.EvalSymlinks(top); err == nil {
		top = real
	}
	return KeyMaker{top}
}

// Of returns the key of each member that a library holds, loaded or not. An archive may hold several
// of one name; those after the first are numbered.
func (k KeyMaker) Of(lib *inventory.Library) map[*inventory.Member]string {
	keys, seen := map[*inventory.Member]string{}, map[string]int{}
	for _, m := range lib.Members {
		key := k.Plain(m)
		seen[key]++
		if seen[key] > 1 {
			key += "#" + strconv.Itoa(seen[key])
		}
		keys[m] = key
	}
	return keys
}

// Plain is the key of a member that is the first of its name.
func (k KeyMaker) Plain(m *inventory.Member) string {
	key := m.Path
	if relative, err := filepath.Rel(k.Top, m.Path); err == nil && filepath.IsLocal(relative) {
		key = relative
	}
	// A member that is a file of its own begins at the start of that.
	if m.Offset > 0 {
		key += "(" + m.Name + ")"
	}
	return text.Spell(key)
}
