package forecast

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A family gathers a Family, and keeps each class, library, member and load of it once.
type family struct {
	*Family
	key        string
	forecaster stage.Forecaster
	// libraries has what is not saved of each of the Family's.
	libraries  []*library
	byIdentity map[string]int
	classes    map[string]int
	loads      map[loadKey]int32
}

type library struct {
	identity string
	// first is the library as the first link that names it has it.
	first *inventory.Library
	// named holds every member that a link names, loaded or not. places gives the index of each saved one.
	named  map[*inventory.Member]bool
	places map[*inventory.Member]int
	keys   map[*inventory.Member]string
}

type loadKey struct {
	library int
	members string
	search  float32
}

func (f *family) class(flags []string) int {
	key := strings.Join(flags, "\x00")
	if _, known := f.classes[key]; !known {
		f.classes[key] = len(f.Classes)
		f.Classes = append(f.Classes, append([]string{}, flags...))
	}
	return f.classes[key]
}

// identity is the same for one library in every link.
func identity(lib *inventory.Library) string {
	switch {
	case lib.File != nil:
		return lib.File.Path
	case lib.DeviceLink:
		return inventory.DeviceLinkName
	case lib.Target != "":
		return "target " + lib.Folder + lib.Target
	}
	return lib.Members[0].Path
}

// place finds a library among the family's, or adds it.
func (f *family) place(lib *inventory.Library, l *link.Link) int {
	id := identity(lib)
	if _, known := f.byIdentity[id]; !known {
		f.byIdentity[id] = len(f.libraries)
		f.libraries = append(f.libraries, &library{
			identity: id, first: lib, named: map[*inventory.Member]bool{}, places: map[*inventory.Member]int{},
		})
		saved := stage.Describe(lib)
		saved.Prebuilt = stage.IsPrebuilt(lib, l)
		isProgramsOwn := lib.File == nil && (lib.Target == l.Target || lib.Target == filepath.Base(l.Target))
		saved.Permanent = isProgramsOwn || lib.DeviceLink || lib.AddedBy == inventory.ByDriver
		f.Libraries = append(f.Libraries, saved)
	}
	u := f.byIdentity[id]
	// A file has the same members in every link, and a target's objects may not.
	if lib.File == nil || lib == f.libraries[u].first {
		for _, m := range lib.Members {
			f.libraries[u].named[m] = true
		}
	}
	return u
}

// load returns the number of what a link takes from a library.
func (f *family) load(predicted stage.PredictedLibrary, l *link.Link, keys stage.KeyMaker) int32 {
	u := f.place(predicted.Library, l)
	load := Load{Library: u, Search: float32(predicted.Search)}
	for _, m := range predicted.Loaded {
		at, known := f.libraries[u].places[m]
		if !known {
			at = f.addMember(u, m, keys)
		}
		load.add(at)
	}
	key := loadKey{u, string(load.Members), load.Search}
	if _, known := f.loads[key]; !known {
		f.loads[key] = int32(len(f.Loads))
		f.Loads = append(f.Loads, load)
	}
	return f.loads[key]
}

func (f *family) addMember(u int, m *inventory.Member, keys stage.KeyMaker) int {
	lib := f.libraries[u]
	if lib.keys == nil {
		lib.keys = keys.Of(lib.first)
	}
	key, held := lib.keys[m]
	if !held {
		key = keys.Unnumbered(m) // a loose object that the first link does not have
	}
	saved := f.forecaster.Facts(m)
	saved.Key, saved.Name = key, text.Spell(m.Name)
	lib.places[m] = len(f.Libraries[u].Members)
	f.Libraries[u].Members = append(f.Libraries[u].Members, saved)
	return lib.places[m]
}

// finish gives the libraries their names in the whole build, and finds their device dependencies.
func (f *family) finish(named map[string]*inventory.Library) {
	members := make([][]*inventory.Member, len(f.libraries))
	for u, lib := range f.libraries {
		members[u] = slices.Collect(maps.Keys(lib.named))
		f.Libraries[u].Name = text.Spell(named[lib.identity].Name)
		f.Libraries[u].Held = max(f.Libraries[u].Held, len(lib.places))
	}
	f.DeviceDeps = f.forecaster.DeviceDeps(members)
}
