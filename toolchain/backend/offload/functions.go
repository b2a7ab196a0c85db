package offload

import (
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// A body is one member's copy of a function.
type body struct {
	member *inventory.Member
	bytes  int64
}

// bodies maps the name of each function to its copies. Templates have several, and so have static functions of one name.
type bodies map[string][]body

func (l *Stage) bodiesOf(members []*inventory.Member) bodies {
	all := bodies{}
	for _, m := range members {
		for _, f := range l.codes[m].Functions {
			all[f.Name] = append(all[f.Name], body{m, max(f.Bytes, 1)})
		}
	}
	return all
}

// nameOf undoes what LTO does to a name. It adds a number to a static function whose name is taken, and a word to
// a copy that it specialises.
func (all bodies) nameOf(renamed string) string {
	for name := renamed; ; {
		end := strings.LastIndexByte(name, '.')
		if all[name] != nil || end <= 0 {
			return name
		}
		name = name[:end]
	}
}

// of finds a function by the name that it has under LTO.
func (all bodies) of(renamed string) []body { return all[all.nameOf(renamed)] }
