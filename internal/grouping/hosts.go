package grouping

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/linkbisect/linkbisect/internal/text"
)

// Each host looks in its first three folders, in this order. The fourth is the other host's.
var (
	gitHubFolders = []string{".github", ".", "docs", ".gitlab"}
	gitLabFolders = []string{".", "docs", ".gitlab", ".github"}
)

// isOnGitLab goes by a repository's remotes, and where those name neither host, by its pipeline.
func isOnGitLab(repository string) bool {
	remotes, _ := os.ReadFile(filepath.Join(repository, ".git", "config")) // a worktree has none of its own
	onGitLab, onGitHub := strings.Contains(string(remotes), "gitlab"), strings.Contains(string(remotes), "github")
	if onGitLab != onGitHub {
		return onGitLab
	}
	return text.Exists(filepath.Join(repository, ".gitlab-ci.yml"))
}

// isGitLabs tells by whose rules a file is read.
func isGitLabs(file, repository, content string) bool {
	switch filepath.Base(filepath.Dir(file)) {
	case ".gitlab":
		return true
	case ".github":
		return false
	}
	return isOnGitLab(repository) || slices.ContainsFunc(strings.Split(content, "\n"), heading.MatchString)
}

var (
	// entry is a pattern, in which a backslash keeps a space, and the rest of its line.
	entry = regexp.MustCompile(`^((?:\\.|\S)+)\s*(.*)`)
	// heading has a section's name, its number of approvals, and the owners of its entries that name none.
	heading = regexp.MustCompile(`^\s*\^?\[([^\]]+)\](?:\[[\s\d]*\])?(\s.*)?$`)
	owner   = regexp.MustCompile(`^(?:@@?[\pL\pN_][\pL\pN_./-]*|[^@\s]+@[^@\s]+\.[^@\s]+)$`)
	// Neither host has alternatives in braces.
	plainBraces = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)
)

// eachLine passes on the lines that are no comments, and returns the numbers of those that read refuses.
func eachLine(content string, read func(line string) bool) (unread []string) {
	for i, line := range strings.Split(content, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !read(line) {
			unread = append(unread, strconv.Itoa(i+1))
		}
	}
	return unread
}

// parseGitHub follows .gitignore, without negation and classes. A line with a word that is no owner does not count.
func parseGitHub(content string) (_ []section, unread []string) {
	var only section
	unread = eachLine(content, func(line string) bool {
		m := entry.FindStringSubmatch(line)
		pattern := m[1]
		names, _, _ := strings.Cut(m[2], "#")
		r := rule{globs: gitHubGlobs(pattern), owners: ownersIn(names)}
		isRule := len(r.owners) == len(strings.Fields(names)) && pattern[0] != '!' && !strings.Contains(pattern, "[")
		if isRule {
			only.rules = append(only.rules, r)
		}
		return isRule
	})
	return []section{only}, unread
}

func gitHubGlobs(pattern string) []string {
	glob, isFolder := strings.CutSuffix(plainBraces.Replace(pattern), "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimPrefix(glob, "/")
	switch {
	case isFolder:
		return []string{glob + "/**/*"}
	case strings.HasSuffix(pattern, "/*"):
		return []string{glob}
	}
	return []string{glob, glob + "/**/*"}
}

// parseGitLab joins the sections of one name, whatever their case.
func parseGitLab(content string) (sections []section, unread []string) {
	sections = []section{{name: "codeowners"}}
	var current int
	var defaults []string
	unread = eachLine(content, func(line string) bool {
		if m := heading.FindStringSubmatch(line); m != nil {
			current = slices.IndexFunc(sections, func(s section) bool { return strings.EqualFold(s.name, m[1]) })
			if current < 0 {
				current = len(sections)
				sections = append(sections, section{name: m[1]})
			}
			defaults = ownersIn(m[2])
			return true
		}
		m := entry.FindStringSubmatch(line)
		pattern, excludes := strings.CutPrefix(m[1], "!")
		r := rule{globs: []string{gitLabGlob(pattern)}, owners: ownersIn(m[2]), excludes: excludes}
		if m[2] == "" {
			r.owners = defaults
		}
		// What begins with a bracket is taken for a faulty heading.
		isRule := doublestar.ValidatePattern(r.globs[0]) && !strings.HasPrefix(strings.TrimPrefix(line, "^"), "[")
		if isRule {
			sections[current].rules = append(sections[current].rules, r)
		}
		return isRule
	})
	return sections, unread
}

// gitLabGlob matches at any depth without a leading slash, and a folder's files only with a trailing one.
func gitLabGlob(pattern string) string {
	glob, isAnchored := strings.CutPrefix(plainBraces.Replace(pattern), "/")
	if !isAnchored {
		glob = "**/" + glob
	}
	if strings.HasSuffix(pattern, "/") {
		return glob + "**/*"
	}
	// At the end, two stars are no more than one.
	if strings.HasSuffix(glob, "**") {
		return strings.TrimSuffix(glob, "*")
	}
	return glob
}

func ownersIn(words string) (owners []string) {
	for word := range strings.FieldsSeq(words) {
		if word = strings.TrimRight(word, ","); owner.MatchString(word) {
			owners = append(owners, word)
		}
	}
	return owners
}
