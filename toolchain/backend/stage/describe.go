package stage

import (
	"cmp"
	"path/filepath"
	"strconv"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// IsPrebuilt reports whether a library has no target and lies outside the build. With no tree known, the build is
// taken to begin one level above the command's folder.
func IsPrebuilt(lib *inventory.Library, l *link.Link) bool {
	top := cmp.Or(l.Tree, filepath.Dir(l.Commands()[0].Dir))
	relative, err := filepath.Rel(top, lib.Path)
	return lib.Target == "" && filepath.IsAbs(lib.Path) && err == nil && !filepath.IsLocal(relative)
}

// Describe gives what is saved of a library, whatever is loaded of it.
func Describe(lib *inventory.Library) survey.Library {
	out := survey.Library{
		Name: text.Spell(lib.Name), Path: text.Spell(lib.Path), Target: lib.Target, Kind: lib.Kind(),
		AddedBy: text.Spell(lib.AddedBy), Discovered: lib.Discovered,
		Held: len(lib.Members), DeviceLink: lib.DeviceLink,
		WholeArchive: lib.Forced && lib.File != nil && lib.File.Kind == inventory.Archive,
	}
	for _, m := range lib.Members {
		out.Bytes += m.Size
		out.Searched += int64(len(m.Defines))
		out.OffloadBytes += m.Offload
		if m.Device == nil && !m.DeviceLink {
			out.LinkedDeviceBytes += m.DeviceCode
		}
	}
	return out
}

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
		key := k.Unnumbered(m)
		seen[key]++
		if seen[key] > 1 {
			key += "#" + strconv.Itoa(seen[key])
		}
		keys[m] = key
	}
	return keys
}

// Unnumbered is the key of a member that is the first of its name.
func (k KeyMaker) Unnumbered(m *inventory.Member) string {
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
