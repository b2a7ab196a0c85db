package stage

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// The effects that a remedy may have beyond the link's time.
const (
	// Changes marks a remedy that changes what the program holds or does.
	Changes = "changes"
	// MovesWork marks one whose saving is paid again each time the program starts.
	MovesWork = "moves-work"
)

// A Remedy is a change to a phase's commands.
type Remedy struct {
	Name string
	// How is the change as flags.
	How string
	// Effect is empty, Changes or MovesWork, and Caveat says what changes.
	Effect, Caveat string
	// Family is shared by remedies that exclude each other.
	Family string
	// Edit rewrites the items of one command, given by its number in the phase. It may be nil.
	Edit func(command int, items []cmdline.Item) []cmdline.Item
	// Without lists libraries to leave out, by their places among the used ones, with stubs in their place.
	Without []int
	// PlainGlue adds a module without IR to each device link.
	PlainGlue bool
	// Own marks the user's own flags.
	Own bool
	// Warms says that its first link only fills a cache, and is no sample.
	Warms bool
	// Prepare makes, in Folder, the files that Edit names. Only a remedy for a link that fails has any.
	Prepare []link.Command
	Folder  string
}

// Removing returns the edit that drops the named options and adds items at the end.
func Removing(names []string, added ...cmdline.Item) func(int, []cmdline.Item) []cmdline.Item {
	return func(_ int, items []cmdline.Item) []cmdline.Item {
		return append(slices.DeleteFunc(items, func(item cmdline.Item) bool { return slices.Contains(names, item.Name) }), added...)
	}
}

// Apply edits a copy of one command's items by each remedy in turn.
func Apply(remedies []Remedy, command int, items []cmdline.Item) []cmdline.Item {
	items = slices.Clone(items)
	for _, r := range remedies {
		if r.Edit != nil {
			items = r.Edit(command, items)
		}
	}
	return items
}
