package capture

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// actionGraph is the part of aquery's jsonproto output that is read.
type actionGraph struct {
	Artifacts []struct {
		ID       int `json:"id"`
		Fragment int `json:"pathFragmentId"`
		// Tree marks a folder whose files are known only once it is built.
		Tree bool `json:"isTreeArtifact"`
	} `json:"artifacts"`
	Sets    []fileSet `json:"depSetOfFiles"`
	Actions []action  `json:"actions"`
	Targets []struct {
		ID        int    `json:"id"`
		Label     string `json:"label"`
		RuleClass int    `json:"ruleClassId"`
	} `json:"targets"`
	RuleClasses []struct {
		ID   int    `json:"id"`
		Name string `json:"name"`
	} `json:"ruleClasses"`
	Configurations []struct {
		ID     int  `json:"id"`
		IsTool bool `json:"isTool"`
	} `json:"configuration"`
	Fragments []fragment `json:"pathFragments"`
}

type fileSet struct {
	ID    int   `json:"id"`
	Files []int `json:"directArtifactIds"`
	Sets  []int `json:"transitiveDepSetIds"`
}

type fragment struct {
	ID     int    `json:"id"`
	Label  string `json:"label"`
	Parent int    `json:"parentId"`
}

type action struct {
	Target        int      `json:"targetId"`
	Configuration int      `json:"configurationId"`
	Mnemonic      string   `json:"mnemonic"`
	Arguments     []string `json:"arguments"`
	Inputs        []int    `json:"inputDepSetIds"`
	Outputs       []int    `json:"outputIds"`
	Env           []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"environmentVariables"`
	ParamFiles []struct {
		Path      string   `json:"execPath"`
		Arguments []string `json:"arguments"`
	} `json:"paramFiles"`
}

// BazelProgram finds the user's Bazel.
func BazelProgram() (string, error) {
	program := os.Getenv("BAZEL")
	for _, name := range []string{"bazel", "bazelisk"} {
		if _, err := exec.LookPath(name); err == nil {
			program = cmp.Or(program, name)
		}
	}
	if program == "" {
		const remedy = "Install it, or name it in the variable BAZEL."
		return "", fault.Tool("a Bazel label needs bazel, which is not on PATH", "", remedy)
	}
	return program, nil
}

// bazel runs that. Its server is theirs and must stay, so it is not supervised.
func bazel(ctx context.Context, s Source, command string, args ...string) ([]byte, error) {
	program, err := BazelProgram()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat([]string{command}, s.BazelFlags, args)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = s.Dir, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	out, err := cmd.Output()
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		failure := fault.Tool(fmt.Sprintf("bazel %s failed (%v)", command, err), stderr.String(),
			"Check the label, run in the workspace or give it with -C, and pass the build's flags with --bazel-flag.")
		// A wrong label or folder is the user's to mend, and no failure of the tool.
		failure.Tool = !hasAny(stderr.String(), "no such ", "within a workspace")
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
	g, err := readActionGraph(out)
	if err != nil {
		return nil, err
	}
	root := strings.TrimSpace(string(info))
	f := g.steps(root, s)
	f.build = func(link.Step) string {
		// A remote build fetches only the final outputs unless it is told otherwise.
		args := append([]string{"bazel", "build"}, s.BazelFlags...)
		return quote.Command(append(args, "--remote_download_outputs=all", s.Name)...)
	}
	return f, nil
}

var actionGraphStart = regexp.MustCompile(`^\s*\{\s*"(?:artifacts|actions|ruleClasses|depSetOfFiles|pathFragments)"`)

// fromActionGraph reads what aquery has printed. The source's folder is the execution root.
func (s Source) fromActionGraph(data []byte) (*found, error) {
	g, err := readActionGraph(data)
	if err != nil {
		return nil, err
	}
	s.Name = cmp.Or(s.Target, s.Name)
	return g.steps(s.Dir, s), nil
}
