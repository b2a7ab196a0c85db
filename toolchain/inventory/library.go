package inventory

import (
	"fmt"
	"math/bits"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
)

// A Library is what gets blamed: an archive, a shared library, a --start-lib block, or the loose
// objects of one target.
type Library struct {
	// Path is as the command has it, and Target is the build's name for the library.
	Name, Path, Target string
	// Folder tells apart the loose objects of targets that have one name. It may be empty.
	Folder string
	// File is nil unless the library is an archive or a shared library.
	File    *File
	Members []*Member
	// Forced says that the command loads every member, needed or not.
	Forced bool
	// DeviceLink marks the library made of device-link objects.
	DeviceLink bool
	// AddedBy is ByDriver or a linker script's name, for a library that the command does not name.
	AddedBy string
	// Discovered marks a library that only the linker's own account of its inputs shows.
	Discovered bool
}

// ByDriver stands for the compiler driver, with its specs and any wrapper around it.
const ByDriver = "the compiler driver"

// The kinds of library. Results carry them.
const (
	KindArchive    = "archive"
	KindObjects    = "objects"
	KindShared     = "shared"
	KindDeviceLink = "device-link"
)

// Kind says what the library is made of.
func (l *Library) Kind() string {
	switch {
	case l.DeviceLink:
		return KindDeviceLink
	case l.File == nil:
		return KindObjects
	case l.File.Kind == SharedLibrary:
		return KindShared
	}
	return KindArchive
}

// Files lists the paths of the files that hold the library.
func (l *Library) Files() []string {
	if l.File != nil && !l.File.Thin {
		return []string{l.File.Path}
	}
	return lists.Map(l.Members, func(m *Member) string { return m.Path })
}

// DeviceLinkName is the name of the library of device-link objects.
const DeviceLinkName = "device-link object"

// A LibrarySet sorts the inputs of one phase's commands into libraries.
type LibrarySet struct {
	Libraries []*Library

	inventory *Inventory
	targets   map[string]string
	byKey     map[string]*Library
	byFile    map[*File]*Library
	bundles   map[string]*bundle
}

// NewLibrarySet returns an empty set. targets maps absolute paths to the build's names.
func (v *Inventory) NewLibrarySet(targets map[string]string) *LibrarySet {
	return &LibrarySet{inventory: v, targets: targets, byKey: map[string]*Library{}, byFile: map[*File]*Library{}}
}

// An Input is an item of a command with the file that it names. File and Library are nil for an item that trials
// pass on unchanged.
type Input struct {
	Item    cmdline.Item
	File    *File
	Library *Library
}

// objectFolder finds the target in the paths at which CMake, Bazel and Meson put objects.
var objectFolder = regexp.MustCompile(`^(.*?(?:CMakeFiles/([^/]+)\.dir|_objs/([^/]+)|([^/]+)\.p))/`)

// findObjectFolder spares most paths the regular expression, which is slow.
func findObjectFolder(path string) []string {
	if !strings.Contains(path, ".dir/") && !strings.Contains(path, "_objs/") && !strings.Contains(path, ".p/") {
		return nil
	}
	return objectFolder.FindStringSubmatch(path)
}

// AddAll adds the objects and archives that pathOf finds for a command's items, and returns an Input for each item.
// With lenient, it passes over an unreadable file that -l finds: that may be for another machine, and so not the
// linker's choice.
func (s *LibrarySet) AddAll(items []cmdline.Item, pathOf func(cmdline.Item) string, lenient bool) ([]Input, error) {
	inputs := make([]Input, len(items))
	for i, item := range items {
		inputs[i].Item = item
		path := pathOf(item)
		if path == "" {
			continue
		}
		switch f, err := s.inventory.Load(path); {
		case err != nil && (item.Role == cmdline.Path || !lenient):
			return nil, err
		case err == nil && (f.Kind == Object || f.Kind == Archive):
			inputs[i] = s.Put(item, path, f)
		}
	}
	return inputs, nil
}

// Has reports whether a file is in the set.
func (s *LibrarySet) Has(f *File) bool { return s.byFile[f] != nil }

// Put adds a file that has members.
func (s *LibrarySet) Put(item cmdline.Item, path string, f *File) Input {
	lib, seen := s.byFile[f]
	if !seen {
		lib = s.place(item, path, f)
		lib.Members = append(lib.Members, f.Members...)
		s.byFile[f] = lib
	}
	lib.Forced = lib.Forced || item.WholeArchive || f.Kind == SharedLibrary || (f.Kind == Object && item.Block == 0)
	return Input{item, f, lib}
}

func (s *LibrarySet) place(item cmdline.Item, path string, f *File) *Library {
	lib := &Library{Name: filepath.Base(path), Path: item.Value, Target: s.targets[path]}
	if item.Role == cmdline.Search {
		lib.Path = path
	}
	if item.ByDriver {
		lib.AddedBy = ByDriver
	}
	key := f.Path
	if f.Kind != Object {
		lib.File = f
	} else if f.Members[0].DeviceLink {
		key = DeviceLinkName
		lib.Name, lib.Target, lib.DeviceLink = DeviceLinkName, "", true
	} else {
		if lib.Target != "" {
			key = "target " + lib.Target
		}
		if m := findObjectFolder(item.Value); m != nil {
			lib.Path = m[1]
			// Meson and Bazel may have targets of one name in several folders.
			if lib.Target == "" {
				lib.Target, lib.Folder = m[2]+m[3]+m[4], path[:strings.LastIndex(path, filepath.Base(m[1])+"/")+1]
				key = "target " + lib.Folder + lib.Target
			}
		}
		if lib.Target != "" {
			lib.Name = lib.Target + " (objects)"
		}
		if b := s.bundles[item.Value]; b != nil && lib.Target == "" && item.Block == 0 {
			key, lib.Name, lib.Path = "bundle "+b.path, b.name, b.path
		}
		if item.Block > 0 {
			key = "block " + strconv.Itoa(item.Block)
		}
	}
	// A Bazel label is the only name that its users know.
	if strings.Contains(lib.Target, "//") {
		lib.Name = lib.Target
	}
	if known := s.byKey[key]; known != nil {
		return known
	}
	s.byKey[key] = lib
	s.Libraries = append(s.Libraries, lib)
	return lib
}

// Disambiguate gives libraries of one name as much of their paths as tells them apart.
func Disambiguate(libraries []*Library) {
	byName := map[string][]*Library{}
	for _, lib := range libraries {
		byName[lib.Name] = append(byName[lib.Name], lib)
	}
	for name, same := range byName {
		if len(same) == 1 {
			continue
		}
		names := shortestTails(same)
		for i, lib := range same {
			lib.Name = fmt.Sprintf("%s (%d)", name, i+1)
			if names != nil && filepath.Base(lib.Path) == name {
				lib.Name = names[i]
			} else if names != nil && lib.Folder != "" {
				lib.Name = filepath.Join(filepath.Dir(names[i]), name)
			}
		}
	}
}

// shortestTails is nil where even the full paths are not distinct.
func shortestTails(libraries []*Library) []string {
	for depth, deeper := 2, true; deeper; depth++ {
		deeper = false
		var tails []string
		for _, lib := range libraries {
			parts := strings.Split(filepath.Clean(lib.Path), "/")
			tails = append(tails, strings.Join(parts[max(len(parts)-depth, 0):], "/"))
			deeper = deeper || len(parts) > depth
		}
		if len(slices.Compact(slices.Sorted(slices.Values(tails)))) == len(libraries) {
			return tails
		}
	}
	return nil
}

// Among lists those of some members that are in a set.
func Among(members []*Member, set map[*Member]bool) []*Member {
	return slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { return !set[m] })
}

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
