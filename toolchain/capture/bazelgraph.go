package capture

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

var mainRepository = regexp.MustCompile(`^@+//`)

func (g *actionGraph) paths(root string) map[int]string {
	fragments := map[int]fragment{}
	for _, f := range g.Fragments {
		fragments[f.ID] = f
	}
	paths := map[int]string{}
	for _, a := range g.Artifacts {
		var parts []string
		for id := a.Fragment; id != 0 && len(parts) <= len(fragments); id = fragments[id].Parent {
			parts = append(parts, fragments[id].Label)
		}
		slices.Reverse(parts)
		paths[a.ID] = filepath.Join(root, filepath.Join(parts...))
	}
	return paths
}

// labels maps each target to its label. One of the main repository loses its leading "@".
func (g *actionGraph) labels() map[int]string {
	labels := map[int]string{}
	for _, t := range g.Targets {
		labels[t.ID] = mainRepository.ReplaceAllString(t.Label, "//")
	}
	return labels
}

func (g *actionGraph) steps(root string, s Source) *found {
	f := s.newFound(s.Name, root)
	paths, labels := g.paths(root), g.labels()
	trees := map[string]bool{}
	for _, a := range g.Artifacts {
		trees[paths[a.ID]] = a.Tree
	}
	// actionOf gives the index of each step's action.
	var actionOf []int
	for i, a := range g.Actions {
		label := labels[a.Target]
		for _, id := range a.Outputs {
			f.targets[paths[id]] = label
		}
		if len(a.Arguments) == 0 {
			continue
		}
		f.add(a.command(root), label, label, cmdline.Context{Read: a.reader(root), Links: a.Mnemonic == "CppLink"})
		for len(actionOf) < len(f.steps) {
			f.expandTrees(f.steps[len(actionOf)].Command, trees)
			actionOf = append(actionOf, i)
		}
	}
	reach := g.newReach(f.steps, actionOf)
	for i, step := range f.steps {
		if step.Kind == link.HostLink {
			f.steps[i].Reads = reach.ofSets(g.Actions[actionOf[i]].Inputs)
		}
	}
	// The graph holds the links of tools and shared libraries too.
	name := s.Name[strings.LastIndexAny(s.Name, ":/")+1:]
	short := !strings.HasPrefix(s.Name, "//") || !strings.Contains(s.Name, ":")
	f.wanted = func(i int) bool {
		return f.steps[i].Target == s.Name || (short && strings.HasSuffix(f.steps[i].Target, ":"+name))
	}
	return f
}

// expandTrees puts the files of each tree artifact in its place, as Bazel does when it runs an action.
func (f *found) expandTrees(c *link.Command, trees map[string]bool) {
	var args []string
	for _, a := range c.Args {
		tree := c.Abs(a)
		if !trees[tree] || !text.Exists(tree) {
			args = append(args, a)
			continue
		}
		var toLinker []string
		if last := len(args) - 1; last > 0 && args[last] == cmdline.ToLinker {
			args, toLinker = args[:last], []string{cmdline.ToLinker}
		}
		// What cannot be listed is left out, and the linker then reports what is missing.
		_ = fs.WalkDir(os.DirFS(tree), ".", func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() && filepath.Ext(name) != ".d" {
				args = append(append(args, toLinker...), filepath.Join(a, name))
				f.targets[filepath.Join(tree, name)] = f.targets[tree]
			}
			return err
		})
	}
	c.Args = args
}

func (a action) command(root string) link.Command {
	c := link.Command{Args: a.Arguments, Dir: root, Env: link.NoLocale()}
	for _, v := range a.Env {
		c.Env = append(c.Env, v.Key+"="+v.Value)
	}
	return c
}

func (a action) reader(root string) cmdline.Reader {
	return func(path string) ([]byte, error) {
		for _, p := range a.ParamFiles {
			if filepath.Join(root, p.Path) == path {
				return cmdline.JoinResponse(p.Arguments), nil
			}
		}
		return cmdline.FromDisk(path)
	}
}

// A reach tells which device links lead to an action's inputs. Commands alone do not show it: a
// rule may name its fatbin inside a source file that it generates.
type reach struct {
	graph *actionGraph
	sets  map[int]fileSet
	// maker maps an artifact to its action.
	maker map[int]int
	// byAction and bySet hold the answers so far: outputs of device links.
	byAction, bySet map[int][]string
}

func (g *actionGraph) newReach(steps []link.Step, actionOf []int) *reach {
	r := &reach{graph: g, sets: map[int]fileSet{}, maker: map[int]int{}}
	r.byAction, r.bySet = map[int][]string{}, map[int][]string{}
	for _, set := range g.Sets {
		r.sets[set.ID] = set
	}
	for i, a := range g.Actions {
		for _, id := range a.Outputs {
			r.maker[id] = i
		}
	}
	for i, s := range steps {
		switch action := actionOf[i]; {
		case !isLink(s) || isPartial(s):
		case s.Kind == link.DeviceLink:
			r.byAction[action] = append(r.byAction[action], s.Output)
		case r.byAction[action] == nil:
			// A tool or a shared library keeps its device links to itself.
			r.byAction[action] = []string{}
		}
	}
	return r
}

func (r *reach) ofSets(sets []int) (outputs []string) {
	for _, id := range sets {
		if _, known := r.bySet[id]; !known {
			r.bySet[id] = nil
			own := r.ofSets(r.sets[id].Sets)
			for _, file := range r.sets[id].Files {
				own = append(own, r.ofFile(file)...)
			}
			r.bySet[id] = own
		}
		outputs = append(outputs, r.bySet[id]...)
	}
	slices.Sort(outputs)
	return slices.Compact(outputs)
}

func (r *reach) ofFile(file int) []string {
	action, made := r.maker[file]
	if !made {
		return nil
	}
	if _, known := r.byAction[action]; !known {
		r.byAction[action] = nil
		r.byAction[action] = r.ofSets(r.graph.Actions[action].Inputs)
	}
	return r.byAction[action]
}
