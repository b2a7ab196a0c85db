package grouping

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hmarr/codeowners"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
)

const (
	nobody  = "(no owner)"
	outside = "(outside the repository)"
)

// ownersFolders are where GitHub and GitLab look, from a repository's top.
var ownersFolders = []string{".github", ".", "docs", ".gitlab"}

// owners is a CODEOWNERS file.
type owners struct {
	rules codeowners.Ruleset
	// sources is the top of the sources, from the repository's.
	sources  string
	warnings []string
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
	data, err := text.Read(file)
	if err != nil {
		return nil, err
	}
	o := &owners{sources: "."}
	if sources, inside := within(repositoryOf(file, here), root); inside {
		o.sources = sources
	}
	if unread := o.parse(string(data)); len(unread) > 0 {
		const format = "In %s, these lines are not understood and were passed over: %s."
		o.warnings = append(o.warnings, fmt.Sprintf(format, file, show.List(unread)))
	}
	if !slices.ContainsFunc(o.rules, func(r codeowners.Rule) bool { return len(r.Owners) > 0 }) {
		const remedy = "Each line is a pattern and its owners, as in: /src/solver/ @acme/numerics"
		return nil, fault.Input(file, "the file names no owner", remedy)
	}
	return o, nil
}

// findOwners looks in a folder and above it, as far as the top of its repository.
func findOwners(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		for _, folder := range ownersFolders {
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
	if slices.Contains(ownersFolders, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// section is GitLab's heading of some rules, with the owners of those that name none.
var section = regexp.MustCompile(`^\s*\^?\[[^\]]+\](?:\[\d+\])?(\s.*)?$`)

// anyOwner takes GitLab's nested groups too. It keeps the name as it is written.
func anyOwner(name string) (codeowners.Owner, error) {
	if !strings.Contains(name, "@") {
		return codeowners.Owner{}, codeowners.ErrNoMatch
	}
	return codeowners.Owner{Value: name}, nil
}

// parse adds the rules, and returns the numbers of the lines that are none. GitHub passes over those too.
func (o *owners) parse(content string) (unread []string) {
	matchers := codeowners.WithOwnerMatchers([]codeowners.OwnerMatcher{codeowners.OwnerMatchFunc(anyOwner)})
	var defaults []codeowners.Owner
	for i, line := range strings.Split(content, "\n") {
		heading := section.FindStringSubmatch(line)
		if heading != nil {
			line = "*" + heading[1]
		}
		rules, err := codeowners.ParseFile(strings.NewReader(line), matchers)
		switch {
		case err != nil:
			unread = append(unread, strconv.Itoa(i+1))
		case len(rules) == 0:
		case heading != nil:
			defaults = rules[0].Owners
		default:
			if len(rules[0].Owners) == 0 {
				rules[0].Owners = defaults
			}
			o.rules = append(o.rules, rules[0])
		}
	}
	return unread
}

// of names all owners of a path from the top of the sources.
func (o *owners) of(path string) string {
	inRepository := filepath.Join(o.sources, path)
	if filepath.IsAbs(path) || !filepath.IsLocal(inRepository) {
		return outside
	}
	rule, err := o.rules.Match(inRepository)
	if err != nil || rule == nil {
		return nobody
	}
	names := lists.Map(rule.Owners, func(owner codeowners.Owner) string { return owner.Value })
	slices.Sort(names)
	return cmp.Or(strings.Join(names, " "), nobody)
}
