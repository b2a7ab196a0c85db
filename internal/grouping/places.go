package grouping

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// places finds where a member's source lies.
type places struct {
	// top is the folder from which members' keys start, and root the top of the sources.
	top, root string
	sources   capture.SourceMap
}

func newPlaces(top string) places {
	sources := capture.MapSources(top)
	return places{top: top, root: cmp.Or(sources.Root, top), sources: sources}
}

var (
	// memberOfArchive is the end of a key, from the archive's own name.
	memberOfArchive = regexp.MustCompile(`[^/]*\(([^/]*)\)(?:#\d+)?$`)
	// CMake, Bazel and Meson put a target's objects in such a folder, inside the one that mirrors its sources'.
	objectFolder = regexp.MustCompile(`(?:CMakeFiles/[^/]+\.dir(?:/Unity)?|_objs/[^/]+|[^/]+\.p)/`)
	bazelOutputs = regexp.MustCompile(`^.*bazel-out/[^/]+/bin/`)
)

// of gives a member's source, from the root. One that is no part of the project has an absolute path.
// Where the source is generated or not known, its place in the build stands for it.
func (p places) of(lib survey.Library, m survey.Member) string {
	path := m.Key
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.top, path)
	}
	source, known := p.sources.Files[path]
	if !known {
		source = strings.TrimSuffix(memberOfArchive.ReplaceAllString(path, "$1"), ".o")
	}
	source = objectFolder.ReplaceAllString(source, "")
	if bazelOutputs.MatchString(source) {
		return bazelOutputs.ReplaceAllString(source, "")
	}
	// The build folder may lie inside the sources, or they inside it. The inner one counts.
	folders := []string{p.top, p.root}
	if holds(p.top, p.root) {
		folders = []string{p.root, p.top}
	}
	for _, folder := range folders {
		if relative, inside := within(folder, source); inside {
			return relative
		}
	}
	if relative, err := filepath.Rel(p.root, source); err == nil && !lib.Prebuilt {
		return relative
	}
	return source
}
