package capture

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A SourceMap says from which source file each object of a build was compiled. All its paths are absolute.
type SourceMap struct {
	// Root is the top of the sources, or "" if the build does not say.
	Root string
	// Files holds the source of each object. One in an archive is spelt archive(name), and a later
	// one of that name archive(name)#2.
	Files map[string]string
}

// MapSources reads a build folder of Ninja or of CMake's Makefiles. Any other gives an empty map.
func MapSources(tree string) SourceMap {
	m := SourceMap{Root: sourceRoot(tree), Files: map[string]string{}}
	files, _ := fs.Glob(os.DirFS(tree), "build*.ninja") // the pattern is valid
	for _, name := range files {
		m.addNinja(filepath.Join(tree, name))
	}
	if len(m.Files) == 0 && m.Root != "" {
		m.addMakefiles(tree)
	}
	return m
}

var cmakeHome = regexp.MustCompile(`(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)$`)

func sourceRoot(tree string) string {
	cache, _ := os.ReadFile(filepath.Join(tree, "CMakeCache.txt")) // only CMake has one
	if m := cmakeHome.FindSubmatch(cache); m != nil {
		return string(m[1])
	}
	var meson struct {
		Directories struct {
			Source string `json:"source"`
		} `json:"directories"`
	}
	info, err := os.ReadFile(filepath.Join(tree, "meson-info", "meson-info.json"))
	if err != nil || json.Unmarshal(info, &meson) != nil {
		return ""
	}
	return meson.Directories.Source
}

func (m SourceMap) addNinja(path string) {
	g, err := ninja.Read(path)
	if err != nil {
		return
	}
	archives := map[string][]string{}
	for _, e := range g.Edges {
		if len(e.Outputs) == 0 || len(e.Inputs) == 0 {
			continue
		}
		output := g.Abs(e.Outputs[0])
		switch filepath.Ext(output) {
		case ".o":
			m.Files[output] = g.Abs(e.Inputs[0])
		case ".a":
			archives[output] = append(archives[output], text.Each(g.Abs, e.Inputs)...)
		}
	}
	m.addMembers(archives)
}

// sourceAndObject is the start of a line of CMake's DependInfo.cmake.
var sourceAndObject = regexp.MustCompile(`(?m)^\s*"([^"]+)" "([^"]+\.o)"`)

func (m SourceMap) addMakefiles(tree string) {
	archives := map[string][]string{}
	reader := Source{}.newFound("", "")
	for _, folder := range targetFolders(tree) {
		info, _ := os.ReadFile(filepath.Join(folder, "DependInfo.cmake")) // a target may compile nothing
		for _, pair := range sourceAndObject.FindAllStringSubmatch(string(info), -1) {
			m.Files[link.Command{Dir: tree}.Abs(pair[2])] = pair[1]
		}
		// A target may link nothing, too.
		commands, _ := reader.addLinkScript(filepath.Join(folder, "link.txt"), filepath.Dir(filepath.Dir(folder)))
		for _, c := range commands {
			if inputs, outputs := cmdline.Flow(c); len(outputs) > 0 {
				archives[outputs[0]] = append(archives[outputs[0]], inputs...)
			}
		}
	}
	m.addMembers(archives)
}

func (m SourceMap) addMembers(archives map[string][]string) {
	for archive, objects := range archives {
		seen := map[string]int{}
		for _, object := range objects {
			member := archive + "(" + filepath.Base(object) + ")"
			seen[member]++
			if count := seen[member]; count > 1 {
				member += "#" + strconv.Itoa(count)
			}
			if source := m.Files[object]; source != "" {
				m.Files[member] = source
			}
		}
	}
}
