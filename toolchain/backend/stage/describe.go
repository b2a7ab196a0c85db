package stage

import (
	"cmp"
	"path/filepath"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// IsPrebuilt goes by the folder, where the build has no name for a library. A command may run one level down in its build.
func IsPrebuilt(lib *inventory.Library, l *link.Link) bool {
	top := cmp.Or(l.Tree, filepath.Dir(l.Commands()[0].Dir))
	relative, err := filepath.Rel(top, lib.Path)
	return lib.Target == "" && filepath.IsAbs(lib.Path) && err == nil && !filepath.IsLocal(relative)
}

// Describe gives what is saved of a library, whatever is loaded of it.
func Describe(lib *inventory.Library) survey.Library {
	out := survey.Library{
		Name: text.Spell(lib.Name), Path: text.Spell(lib.Path), Target: lib.Target, Kind: lib.Kind(),
		AddedBy: text.Spell(lib.AddedBy), Discovered: lib.Discovered, Held: len(lib.Members), DeviceLink: lib.DeviceLink,
		WholeArchive: lib.Forced && lib.File != nil && lib.File.Kind == inventory.Archive,
	}
	for _, m := range lib.Members {
		out.Bytes, out.OffloadBytes = out.Bytes+m.Size, out.OffloadBytes+m.Offload
		if m.Device == nil && !m.DeviceLink {
			out.LinkedDeviceBytes += m.DeviceCode
		}
	}
	return out
}
