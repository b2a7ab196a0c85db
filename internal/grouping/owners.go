package grouping

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
)

const (
	nobody  = "(no owner)"
	outside = "(outside the repository)"
)

// owners is a CODEOWNERS file.
type owners struct {
	sections []section
	// sources is the top of the sources, from the repository's.
	sources  string
	warnings []string
}

// A section is rules of which the last that matches counts. GitHub's files have one.
type section struct {
	name  string
	rules []rule
}

// A rule gives owners to the paths, from the repository's top, that one of its globs matches.
type rule struct {
	globs  []string
	owners []string
	// excludes takes those paths out of the whole section.
	excludes bool
}

func (r rule) matches(path string) bool {
	return slices.ContainsFunc(r.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}

func (s section) ownersOf(path string) (names []string) {
	for _, r := range s.rules {
		switch {
		case !r.matches(path):
		case r.excludes:
			return nil
		default:
			names = r.owners
		}
	}
	return names
}

func readOwners(file, root string) (*owners, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	file = cmp.Or(file, findOwners(root), findOwners(here))
	if file == "" {
		const remedy = "Name one with --owners FILE, or use --group-by folder."
		return nil, fault.Input("", "there is no CODEOWNERS file in or above "+root, remedy)
	}
	data, err := text.ReadSmall(file)
	if err != nil {
		return nil, err
	}
	o := &owners{sources: "."}
	if sources, inside := within(repositoryOf(file, here), root); inside {
		o.sources = sources
	}
	parse := parseGitHub
	if isGitLabs(file, repositoryOf(file, here), string(data)) {
		parse = parseGitLab
	}
	var unread []string
	if o.sections, unread = parse(string(data)); len(unread) > 0 {
		const format = "In %s, these lines are not understood and were passed over: %s."
		o.warnings = append(o.warnings, fmt.Sprintf(format, file, show.List(unread)))
	}
	hasOwner := func(s section) bool {
		return slices.ContainsFunc(s.rules, func(r rule) bool { return r.owners != nil })
	}
	if !slices.ContainsFunc(o.sections, hasOwner) {
		const remedy = "Each line is a pattern and its owners, as in: /src/solver/ @acme/numerics"
		return nil, fault.Input(file, "the file names no owner", remedy)
	}
	return o, nil
}

// findOwners looks in a folder and above it, as far as the top of its repository.
func findOwners(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		folders := gitHubFolders
		if isOnGitLab(dir) {
			folders = gitLabFolders
		}
		for _, folder := range folders {
			if file := filepath.Join(dir, folder, "CODEOWNERS"); text.Exists(file) {
				return file
			}
		}
		if text.Exists(filepath.Join(dir, ".git")) || filepath.Dir(dir) == dir {
			return ""
		}
	}
}

// repositoryOf is the folder from which a file's patterns start.
func repositoryOf(file, here string) string {
	dir := filepath.Dir(file)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(here, dir)
	}
	if slices.Contains(gitHubFolders, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// of names all owners of a path from the top of the sources.
func (o *owners) of(path string) string {
	inRepository := filepath.Join(o.sources, path)
	if filepath.IsAbs(path) || !filepath.IsLocal(inRepository) {
		return outside
	}
	var names []string
	for _, s := range o.sections {
		names = append(names, s.ownersOf(inRepository)...)
	}
	return cmp.Or(strings.Join(lists.SortedSet(names), " "), nobody)
}
