package capture

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// NinjaFile finds the build file of a folder, or returns "" if Ninja does not build there.
// Of several configurations it takes the one asked for, or the only one that has been built.
func NinjaFile(dir, config string) (path, chosen string, err error) {
	const choose = "Choose one with --config: "
	configs, _ := fs.Glob(os.DirFS(dir), "build-*.ninja") // the pattern is valid
	for i, file := range configs {
		configs[i] = strings.TrimSuffix(strings.TrimPrefix(file, "build-"), ".ninja")
	}
	if len(configs) == 0 {
		if path = filepath.Join(dir, "build.ninja"); !text.Exists(path) {
			path = ""
		}
		return path, "", nil
	}
	log, _ := os.ReadFile(filepath.Join(dir, ".ninja_log")) // absent before the first build
	built := slices.DeleteFunc(slices.Clone(configs), func(c string) bool {
		return !strings.Contains(string(log), "/"+c+"/") && !strings.Contains(string(log), "\t"+c+"/")
	})
	i := slices.IndexFunc(configs, func(c string) bool { return strings.EqualFold(c, config) })
	switch {
	case i >= 0:
		chosen = configs[i]
	case config == "" && len(built) == 1:
		chosen = built[0]
	case config == "" && len(built) == 0:
		chosen = configs[0]
	case config == "":
		return "", "", fault.Input(dir, "several configurations have been built", choose+strings.Join(built, ", "))
	default:
		cause := fmt.Sprintf("there is no configuration %q", config)
		return "", "", fault.Input(dir, cause, choose+strings.Join(configs, ", "))
	}
	return filepath.Join(dir, "build-"+chosen+".ninja"), chosen, nil
}

var (
	cmakeTarget = regexp.MustCompile(`CMakeFiles/([^/]+)\.dir`)
	// CMake and Meson end a rule's kind in LINKER; CMake puts the target's name after it.
	linkRule = regexp.MustCompile(`^[A-Za-z_]*(?:EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY|DEVICE)_LINK|` +
		`^[a-z]+_LINKER|^(?:\w+_)?(?:ld|link|solink)$`)
	compiles = regexp.MustCompile(`^[^&;]* -d?c [^&;]*$`)
)

// EdgeCommands returns the commands of an edge, and what the graph knows of them.
func EdgeCommands(g *ninja.Graph, e *ninja.Edge) ([]link.Command, cmdline.Context) {
	read := func(path string) ([]byte, error) {
		if name := e.Value("rspfile"); name != "" && g.Abs(name) == path {
			return []byte(e.Value("rspfile_content")), nil
		}
		return cmdline.FromDisk(path)
	}
	// An edge is a link by its rule's name, or by what it has made.
	links := linkRule.MatchString(e.Rule) || (len(e.Outputs) > 0 && object.IsLinked(cmdline.Head(g.Abs(e.Outputs[0]))))
	return shell.Commands(g.Dir, e.Value("command")), cmdline.Context{Read: read, Links: links}
}

// onlyCompiles recognises a simple compile without the shell parser, which is too slow for every edge.
func onlyCompiles(e *ninja.Edge, command string) bool {
	return !linkRule.MatchString(e.Rule) && !strings.Contains(command, "sh -c") && compiles.MatchString(command)
}

// EdgeTarget is the CMake target that an edge belongs to, or "".
func EdgeTarget(e *ninja.Edge) string { return TargetInPath(e.Value("OBJECT_DIR")) }

// TargetInPath is the CMake target in whose folder a file lies, or "".
func TargetInPath(path string) string {
	matches := cmakeTarget.FindAllStringSubmatch(path, -1)
	if matches == nil {
		return ""
	}
	return matches[len(matches)-1][1]
}

func (s Source) fromNinja(path string) (*found, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	g, err := ninja.Read(path)
	if err != nil {
		return nil, err
	}
	f := s.newFound(g.Dir, g.Dir)
	meson := mesonTargets(g.Dir)
	if meson != nil {
		f.system = "meson"
	}
	for _, e := range g.Edges {
		command := e.Value("command")
		if command == "" || len(e.Outputs) == 0 || onlyCompiles(e, command) {
			continue
		}
		target := EdgeTarget(e) + meson[g.Abs(e.Outputs[0])]
		commands, known := EdgeCommands(g, e)
		before, problems := len(f.steps), len(f.problems)
		for _, c := range commands {
			f.add(c, e.Place, target, known)
		}
		// A link that a post-build step runs is not the edge's own.
		own := func(s link.Step) bool {
			return !isLink(s) || slices.ContainsFunc(e.Outputs, func(o string) bool { return g.Abs(o) == s.Output })
		}
		added := f.steps[before:]
		if slices.ContainsFunc(added, func(s link.Step) bool { return isLink(s) && own(s) }) {
			f.steps = append(f.steps[:before], slices.DeleteFunc(added, func(s link.Step) bool { return !own(s) })...)
		} else if len(added) > 0 || len(f.problems) > problems {
			continue
		} else if strings.ContainsAny(command, "`(") && looksLikeLink(command) {
			const cause = "a link depends on a command substitution, which is never run to read a file"
			f.problems = append(f.problems, fault.Input(e.Place, cause, "Record the build instead:\n"+watchIt))
		} else if linkRule.MatchString(e.Rule) {
			f.problems = append(f.problems, notUnderstood(e.Place, e.Outputs[0]))
		}
	}
	f.addLoggedTimes(g)
	f.build = func(s link.Step) string {
		args := []string{"ninja", "-C", g.Dir}
		if filepath.Base(path) != "build.ninja" {
			args = append(args, "-f", filepath.Base(path))
		}
		return quote.Command(append(args, strings.TrimPrefix(s.Output, g.Dir+"/"))...)
	}
	return f, nil
}

// addLoggedTimes lets a list of links be sorted. Any build's time will do, so it reads every line.
func (f *found) addLoggedTimes(g *ninja.Graph) {
	log, _ := os.ReadFile(g.LogPath()) // absent before the first build
	seconds := map[string]float64{}
	for _, run := range ninja.AllRuns(log) {
		seconds[g.Abs(run.Output)] = run.End - run.Start
	}
	for i := range f.steps {
		f.steps[i].Seconds = seconds[f.steps[i].Output]
	}
}

// mesonTargets maps files to Meson's names for them. It is empty for any other build.
func mesonTargets(dir string) map[string]string {
	var targets []struct {
		Name     string   `json:"name"`
		Filename []string `json:"filename"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "meson-info", "intro-targets.json"))
	if err != nil || json.Unmarshal(data, &targets) != nil {
		return nil
	}
	names := map[string]string{}
	for _, t := range targets {
		for _, file := range t.Filename {
			names[file] = t.Name
		}
	}
	return names
}

// ninjaResponseFiles is empty unless Ninja builds in the folder.
func ninjaResponseFiles(dir string) map[string][]byte {
	files := map[string][]byte{}
	path, _, err := NinjaFile(dir, "")
	if err != nil || path == "" {
		return files
	}
	if g, err := ninja.Read(path); err == nil {
		for _, e := range g.Edges {
			if name := e.Value("rspfile"); name != "" {
				files[g.Abs(name)] = []byte(e.Value("rspfile_content"))
			}
		}
	}
	return files
}
