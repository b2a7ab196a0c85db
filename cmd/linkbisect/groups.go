package main

import (
	"cmp"

	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

type groupFlags struct {
	GroupBy *string `enum:"folder,owner" placeholder:"folder|owner" help:"Also add up the shares by source folder, or by owner in CODEOWNERS."`
	Owners  string  `placeholder:"FILE" help:"The CODEOWNERS file, if it does not lie in or above the sources. It implies --group-by owner."`
}

// by is "" unless groups were asked for.
func (f *groupFlags) by() string {
	if f.GroupBy == nil && f.Owners != "" {
		return grouping.Owner
	}
	return *cmp.Or(f.GroupBy, new(""))
}

// grouping is nil unless groups were asked for.
func (f *groupFlags) grouping(top string) (*grouping.Grouping, error) {
	switch {
	case f.by() == "":
		return nil, nil
	case f.by() == grouping.Folder && f.Owners != "":
		return nil, usage("--owners is of no use with --group-by folder", "Leave out one of them.")
	}
	return grouping.New(f.by(), top, f.Owners)
}

// topOf is the folder from which the keys of a link's members start.
func topOf(l *link.Link) string { return cmp.Or(l.Tree, l.Commands()[0].Dir) }
