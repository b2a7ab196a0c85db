package capture

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
)

// actionGraph is the part of aquery's jsonproto output that is read.
type actionGraph struct {
	Artifacts []struct {
		ID       int `json:"id"`
		Fragment int `json:"pathFragmentId"`
	} `json:"artifacts"`
	Actions []action `json:"actions"`
	Targets []struct {
		ID    int    `json:"id"`
		Label string `json:"label"`
	} `json:"targets"`
	Fragments []fragment `json:"pathFragments"`
}

type fragment struct {
	ID     int    `json:"id"`
	Label  string `json:"label"`
	Parent int    `json:"parentId"`
}

type action struct {
	Target    int      `json:"targetId"`
	Mnemonic  string   `json:"mnemonic"`
	Arguments []string `json:"arguments"`
	Outputs   []int    `json:"outputIds"`
	Env       []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"environmentVariables"`
	ParamFiles []struct {
		Path      string   `json:"execPath"`
		Arguments []string `json:"arguments"`
	} `json:"paramFiles"`
}

// bazel runs the user's Bazel. Its server is theirs and must stay, so it is not supervised.
func bazel(ctx context.Context, s Source, command string, args ...string) ([]byte, error) {
	program := os.Getenv("BAZEL")
	for _, name := range []string{"bazel", "bazelisk"} {
		if _, err := exec.LookPath(name); err == nil {
			program = cmp.Or(program, name)
		}
	}
	if program == "" {
		return nil, fault.Tool("a Bazel label needs bazel, which is not on PATH", "", "Install it, or name it in the variable BAZEL.")
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat([]string{command}, s.BazelFlags, args)...)
	var words bytes.Buffer
	cmd.Dir, cmd.Stderr = s.Dir, &words
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	out, err := cmd.Output()
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failure := fault.Tool(fmt.Sprintf("bazel %s failed (%v)", command, err), words.String(), "Check the label, run in the workspace or give it with -C, and pass the build's flags with --bazel-flag.")
		failure.Tool = !strings.Contains(words.String(), "no such ") && !strings.Contains(words.String(), "within a workspace")
		return nil, failure
	}
	return out, nil
}

func fromBazel(ctx context.Context, s Source) (*found, error) {
	info, err := bazel(ctx, s, "info", "execution_root")
	if err != nil {
		return nil, err
	}
	out, err := bazel(ctx, s, "aquery", "--output=jsonproto", "--include_param_files", "deps("+s.Name+")")
	if err != nil {
		return nil, err
	}
	var g actionGraph
	if err := json.Unmarshal(out, &g); err != nil {
		return nil, fault.Tool("bazel aquery printed no action graph: "+err.Error(), "", "Bazel 6 or later is needed.")
	}
	root := strings.TrimSpace(string(info))
	f := g.steps(root, s.Name)
	f.build = func(link.Step) string {
		// A remote build fetches only the final outputs unless it is told otherwise.
		return quote.Command(slices.Concat([]string{"bazel", "build"}, s.BazelFlags, []string{"--remote_download_outputs=all", s.Name})...)
	}
	return f, nil
}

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

func (g *actionGraph) steps(root, label string) *found {
	f := &found{tree: root, place: label}
	paths, labels := g.paths(root), map[int]string{}
	for _, t := range g.Targets {
		labels[t.ID] = strings.TrimLeft(t.Label, "@")
		if !strings.HasPrefix(labels[t.ID], "//") {
			labels[t.ID] = t.Label
		}
	}
	for _, a := range g.Actions {
		for _, id := range a.Outputs {
			f.name(paths[id], labels[a.Target])
		}
		for _, c := range a.commands(root) {
			f.add(c, labels[a.Target], labels[a.Target], a.reader(root))
		}
	}
	// The graph holds the links of tools and shared libraries too.
	name := label[strings.LastIndexAny(label, ":/")+1:]
	own := func(s link.Step) bool {
		return s.Kind == link.HostLink && (s.Target == label || (!strings.HasPrefix(label, "//") || !strings.Contains(label, ":")) && strings.HasSuffix(s.Target, ":"+name))
	}
	if slices.ContainsFunc(f.steps, own) {
		f.steps = slices.DeleteFunc(f.steps, func(s link.Step) bool { return s.Kind == link.HostLink && !own(s) })
	}
	return f
}

// commands looks inside the shell of a run_shell action or a genrule.
func (a action) commands(root string) []link.Command {
	if len(a.Arguments) == 0 {
		return nil
	}
	c := link.Command{Args: a.Arguments, Dir: root}
	for _, v := range a.Env {
		c.Env = append(c.Env, v.Key+"="+v.Value)
	}
	if len(c.Args) != 3 || !strings.HasSuffix(c.Args[0], "sh") || c.Args[1] != "-c" {
		return []link.Command{c}
	}
	commands := shell.Commands(root, c.Args[2])
	for i := range commands {
		commands[i].Env = slices.Concat(c.Env, commands[i].Env)
	}
	return commands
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
