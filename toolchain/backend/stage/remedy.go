package stage

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Remedy is a change as it is timed: by an edit of a phase's commands.
type Remedy struct {
	change.Change
	// Edit may be nil.
	Edit Edit
	// Without lists libraries to leave out, by their indexes among the used ones. Stubs stand for them.
	Without []int
	// Prepare makes, in Folder, the files that Edit names. Only a remedy for a link that fails has any.
	Prepare []link.Command
	Folder  string
}

// NewRemedy times a change by an edit alone.
func NewRemedy(id change.ID, edit Edit) Remedy {
	return Remedy{Change: change.Change{ID: id}, Edit: edit}
}

// With gives the remedy's change its Value.
func (r Remedy) With(value string) Remedy {
	r.Value = value
	return r
}

// An Edit rewrites the items of one command, which is given by its index in the phase.
type Edit func(command int, items []cmdline.Item) []cmdline.Item

// Replace returns a copy of some items without the named options, and with others added at the end.
func Replace(items []cmdline.Item, names []string, added ...cmdline.Item) []cmdline.Item {
	isNamed := func(item cmdline.Item) bool { return slices.Contains(names, item.Name) }
	return append(slices.DeleteFunc(slices.Clone(items), isNamed), added...)
}

// Removing is Replace as an edit.
func Removing(names []string, added ...cmdline.Item) Edit {
	return func(_ int, items []cmdline.Item) []cmdline.Item { return Replace(items, names, added...) }
}

// Adding returns the edit that adds items at the end.
func Adding(added ...cmdline.Item) Edit { return Removing(nil, added...) }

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
