package capture

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// foldVariables moves the flags that nvcc takes from the environment into its arguments.
func foldVariables(c link.Command) (link.Command, error) {
	before, after := cmdline.SplitResponse(c.Getenv("NVCC_PREPEND_FLAGS"), false), cmdline.SplitResponse(c.Getenv("NVCC_APPEND_FLAGS"), false)
	if compiler := c.Getenv("NVCC_CCBIN"); compiler != "" && !cmdline.Parse(c).Has("-ccbin", "-compiler-bindir") {
		before = append([]string{"-ccbin", compiler}, before...)
	}
	c = c.With(slices.Concat(c.Args[:1], before, c.Args[1:], after)...)
	c.Env = link.Needed(append(c.Env, "NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS="))
	return cmdline.Expand(c, cmdline.FromDisk)
}

func unwrapKokkos(ctx context.Context, c link.Command) (link.Command, error) {
	words, _, err := ask(ctx, func(string) link.Command { return c.With(slices.Concat(c.Args[:1], []string{"--show"}, c.Args[1:])...) })
	if err != nil {
		return c, err
	}
	for line := range strings.Lines(words) {
		if shown := c.With(cmdline.SplitResponse(line, true)...); len(shown.Args) > 0 {
			if shown = cmdline.Unwrap(shown); cmdline.Classify(shown).IsLink() && cmdline.Identify(shown.Args[0]) != cmdline.NvccWrapper {
				return shown, nil
			}
		}
	}
	return c, fault.Tool("nvcc_wrapper --show printed no link command", words, "Record the build instead:\n"+watchIt)
}

// splitNvcc turns a one-step nvcc link into a device link and the host link that nvcc would run.
func splitNvcc(ctx context.Context, l *link.Link, c link.Command) error {
	line := cmdline.Parse(c)
	words, temp, err := ask(ctx, func(temp string) link.Command {
		return line.Render(cmdline.DryRun(line.Items), temp, "out")
	})
	if err != nil {
		return err
	}
	steps, env := cmdline.DryRunSteps(words)
	// nvcc's last step is the host compiler's, whatever -ccbin calls that.
	var host link.Command
	for _, step := range steps {
		if slices.Contains(step, filepath.Join(temp, "out")) {
			host = cmdline.Assume(cmdline.Unwrap(link.Command{Args: step, Dir: c.Dir, Env: c.Env}))
		}
	}
	if cmdline.Classify(host) != cmdline.HostLink {
		return fault.Tool("nvcc --dryrun shows no host link", words, "Give the device link and the host link as two commands in a file.")
	}
	object := deviceObject(line)
	var linked bool
	for i, a := range host.Args {
		switch {
		case a == filepath.Join(temp, "out"):
			host.Args[i] = line.Output()
		case strings.HasPrefix(a, temp) && strings.HasSuffix(a, "_dlink.o"):
			host.Args[i], linked = object, true
		case strings.Contains(a, temp):
			return fault.Input("", "nvcc passes the host linker a temporary file, "+filepath.Base(a)+", so the two links cannot be run apart", "Give them as two commands: nvcc -dlink, then the host compiler.")
		}
	}
	if path, err := (link.Command{Args: host.Args, Dir: c.Dir, Env: env}).Program(); err == nil {
		host.Args[0] = path
	}
	if host, err = cmdline.Expand(host, cmdline.FromDisk); err != nil {
		return err
	}
	if l.Host = &host; linked {
		args := []string{c.Args[0], "-dlink"}
		for _, item := range line.Items {
			if item.Role == cmdline.Output || item.Name == "-link" {
				continue
			}
			for _, w := range item.Words {
				if w.Via != "" {
					args = append(args, w.Via)
				}
				args = append(args, w.Text)
			}
		}
		l.Device = append(l.Device, c.With(append(args, "-o", object)...))
	}
	return nil
}
