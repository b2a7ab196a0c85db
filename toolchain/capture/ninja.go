package capture

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// NinjaFile finds the build file of a folder, or returns "" if Ninja does not build there.
// Of several configurations it takes the one asked for, or the only one that has been built.
func NinjaFile(dir, config string) (path, chosen string, err error) {
	var configs []string
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed has no build file either
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), "build-"); ok && strings.HasSuffix(name, ".ninja") {
			configs = append(configs, strings.TrimSuffix(name, ".ninja"))
		}
	}
	if len(configs) == 0 {
		if path = filepath.Join(dir, "build.ninja"); !exists(path) {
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
		return "", "", fault.Input(dir, "several configurations have been built", "Choose one with --config: "+strings.Join(built, ", "))
	default:
		return "", "", fault.Input(dir, fmt.Sprintf("there is no configuration %q", config), "Choose one with --config: "+strings.Join(configs, ", "))
	}
	return filepath.Join(dir, "build-"+chosen+".ninja"), chosen, nil
}

var (
	cmakeTarget = regexp.MustCompile(`CMakeFiles/([^/]+)\.dir`)
	// CMake and Meson end a rule's kind in LINKER; CMake puts the target's name after it.
	linkRule = regexp.MustCompile(`^[A-Za-z_]*(?:EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY|DEVICE)_LINK|^[a-z]+_LINKER|^(?:\w+_)?(?:ld|link|solink)$`)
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
	return shell.Commands(g.Dir, e.Value("command")), cmdline.Context{Read: read, Links: links(g, e)}
}

// links reports whether an edge is a link by its rule's name, or by what it has made.
func links(g *ninja.Graph, e *ninja.Edge) bool {
	return linkRule.MatchString(e.Rule) || (len(e.Outputs) > 0 && object.IsLinked(g.Abs(e.Outputs[0])))
}

// plainlyCompiles spares the shell parser most edges of a build.
func plainlyCompiles(e *ninja.Edge, command string) bool {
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

func (s Source) fromNinja(path, config string) (*found, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	g, err := ninja.Read(path)
	if err != nil {
		return nil, err
	}
	f := &found{tree: g.Dir, place: g.Dir, drivers: s.Drivers}
	meson := mesonTargets(g.Dir)
	for _, e := range g.Edges {
		command := e.Value("command")
		if command == "" || len(e.Outputs) == 0 || plainlyCompiles(e, command) {
			continue
		}
		target := EdgeTarget(e) + meson[g.Abs(e.Outputs[0])]
		commands, known := EdgeCommands(g, e)
		before, doubts := len(f.steps), len(f.doubts)
		for _, c := range commands {
			f.add(c, e.Place, target, known)
		}
		// A link that a post-build step runs is not the edge's own.
		own := func(s link.Step) bool {
			return !isLink(s) || slices.ContainsFunc(e.Outputs, func(o string) bool { return g.Abs(o) == s.Output })
		}
		if added := f.steps[before:]; slices.ContainsFunc(added, func(s link.Step) bool { return isLink(s) && own(s) }) {
			f.steps = append(f.steps[:before], slices.DeleteFunc(added, func(s link.Step) bool { return !own(s) })...)
		} else if len(added) > 0 || len(f.doubts) > doubts {
			continue
		} else if strings.ContainsAny(command, "`(") && looksLikeLink(command) {
			f.doubts = append(f.doubts, fault.Input(e.Place, "a link depends on a command substitution, which is never run to read a file", "Record the build instead:\n"+watchIt))
		} else if linkRule.MatchString(e.Rule) {
			f.doubts = append(f.doubts, notUnderstood(e.Place, e.Outputs[0]))
		}
	}
	f.addLoggedTimes(g)
	f.build = func(s link.Step) string {
		args := []string{"ninja", "-C", g.Dir}
		if config != "" || filepath.Base(path) != "build.ninja" {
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
		seconds[g.Abs(run.Outputs[0])] = run.End - run.Start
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
	names := map[string]string{}
	data, err := os.ReadFile(filepath.Join(dir, "meson-info", "intro-targets.json"))
	if err != nil || json.Unmarshal(data, &targets) != nil {
		return names
	}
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
