package fix

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// ownOption finds a cache variable of the project under which CMake gives the flags of a change. It returns the option
// that sets it, or "". Nothing is built with it.
func (f *Fix) ownOption(ctx context.Context, c candidate) (string, error) {
	const maxTries = 3
	variables := f.Project.Variables()
	names := lists.Where(slices.Sorted(maps.Keys(variables)), c.MayBeOption)
	for _, name := range lists.First(names, maxTries) {
		option := "-D" + name + "=" + otherValue(variables[name], c)
		works, err := f.makes(ctx, option, c)
		if err != nil && !rebuild.IsFailure(err) {
			return "", err
		} else if works {
			return option, nil
		}
	}
	return "", nil
}

// otherValue turns a switch over, or names the change's linker.
func otherValue(value string, c candidate) string {
	switch value = strings.ToUpper(value); {
	case slices.Contains([]string{"OFF", "FALSE", "NO", "0"}, value):
		return "ON"
	case c.IsLinkFlag():
		return c.Value
	}
	return "OFF"
}

// makes reports whether an option for CMake gives all commands that a change is for its flags.
func (f *Fix) makes(ctx context.Context, option string, c candidate) (works bool, err error) {
	s := &state{}
	if s.view, err = f.original.view.Fork(ctx); err != nil {
		return false, err
	}
	defer s.view.Discard()
	if err := s.view.Generate(ctx, rebuild.Setup{Options: []string{option}}); err != nil {
		return false, err
	}
	if s.compiles, err = s.view.Compiles(ctx); err != nil {
		return false, err
	}
	if c.IsLinkFlag() {
		// An option may rename or remove the link's inputs, and is then no such switch.
		found, _ := f.inspect(ctx, s.view, s.view.Links(), commands)
		if found == nil || len(found.Links) < len(f.original.links) {
			return false, ctx.Err()
		}
		s.adopt(found.Links, nil)
	}
	return len(s.compiles) == len(f.original.compiles) && unmade(c, f.original) > 0 && unmade(c, s) == 0, nil
}
