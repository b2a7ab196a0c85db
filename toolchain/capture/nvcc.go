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
	before := cmdline.SplitResponse(c.Getenv("NVCC_PREPEND_FLAGS"), false)
	after := cmdline.SplitResponse(c.Getenv("NVCC_APPEND_FLAGS"), false)
	if compiler := c.Getenv("NVCC_CCBIN"); compiler != "" && !cmdline.Parse(c).Has("-ccbin", "-compiler-bindir") {
		before = append([]string{"-ccbin", compiler}, before...)
	}
	c = c.With(slices.Concat(c.Args[:1], before, c.Args[1:], after)...)
	c.Env = link.Needed(append(c.Env, "NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS="))
	return cmdline.Expand(c, cmdline.FromDisk)
}

func unwrapKokkos(ctx context.Context, c link.Command) (link.Command, error) {
	question := c.With(slices.Insert(slices.Clone(c.Args), 1, "--show")...)
	output, _, err := ask(ctx, func(string) link.Command { return question })
	if err != nil {
		return c, err
	}
	for line := range strings.Lines(output) {
		if shown := c.With(cmdline.SplitResponse(line, true)...); len(shown.Args) > 0 {
			shown = cmdline.Unwrap(shown)
			if cmdline.Classify(shown).IsLink() && cmdline.Identify(shown.Args[0]) != cmdline.NvccWrapper {
				return shown, nil
			}
		}
	}
	return c, fault.Tool("nvcc_wrapper --show printed no link command", output, "Record the build instead:\n"+watchIt)
}

// splitNvcc turns a one-step nvcc link into a device link and the host link that nvcc would run.
func splitNvcc(ctx context.Context, l *link.Link, c link.Command) error {
	line := cmdline.Parse(c)
	output, temp, err := ask(ctx, func(temp string) link.Command {
		return line.Render(cmdline.DryRun(line.Items), temp, "out")
	})
	if err != nil {
		return err
	}
	steps, env := cmdline.DryRunSteps(output)
	// nvcc's last step is the host compiler's, whatever -ccbin calls that.
	var host link.Command
	for _, step := range steps {
		if slices.Contains(step, filepath.Join(temp, "out")) {
			host = cmdline.Assume(cmdline.Unwrap(link.Command{Args: step, Dir: c.Dir, Env: c.Env}))
		}
	}
	if cmdline.Classify(host) != cmdline.HostLink {
		const remedy = "Give the device link and the host link as two commands in a file."
		return fault.Tool("nvcc --dryrun shows no host link", output, remedy)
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
			cause := "nvcc passes the host linker a temporary file, " + filepath.Base(a) +
				", so the two links cannot be run apart"
			return fault.Input("", cause, "Give them as two commands: nvcc -dlink, then the host compiler.")
		}
	}
	if path, err := (link.Command{Args: host.Args, Dir: c.Dir, Env: env}).Program(); err == nil {
		host.Args[0] = path
	}
	if host, err = cmdline.Expand(host, cmdline.FromDisk); err != nil {
		return err
	}
	l.Host, l.ByNvcc = &host, true
	if linked {
		l.Device = append(l.Device, deviceLinkOf(line, object))
	}
	return nil
}

// deviceLinkOf makes a one-step link stop after its device link.
func deviceLinkOf(line *cmdline.Line, object string) link.Command {
	items := slices.DeleteFunc(slices.Clone(line.Items), func(item cmdline.Item) bool { return item.Name == "-link" })
	return line.Spell(slices.Insert(items, 0, cmdline.Option("-dlink")), object)
}
