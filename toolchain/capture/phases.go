package capture

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// addCommand puts a link command into its phase, or into both.
func (f *found) addCommand(ctx context.Context, l *link.Link, c link.Command) error {
	c, err := identify(ctx, c)
	if err != nil {
		return err
	}
	if cmdline.ProgramOf(c) == cmdline.NvccWrapper {
		if c, err = unwrapKokkos(ctx, c); err != nil {
			return err
		}
	}
	if c, err = f.unwrapHipcc(ctx, l, c); err != nil {
		return err
	}
	if cmdline.ProgramOf(c) == cmdline.Nvcc {
		if c, err = foldVariables(c); err != nil {
			return err
		}
	}
	// The capture must name the same tools, and find the same libraries, in another shell.
	if path, err := c.Program(); err == nil {
		c = c.With(append([]string{path}, c.Args[1:]...)...)
	}
	if path := c.Getenv("LIBRARY_PATH"); path != "" {
		c.Env = link.Needed(append(c.Env, "LIBRARY_PATH="+path))
	}
	switch cmdline.Classify(c) {
	case cmdline.DeviceLink:
		l.Device = append(l.Device, c)
		return nil
	case cmdline.BothLinks:
		return splitNvcc(ctx, l, c)
	}
	return f.addHostLink(ctx, l, c)
}

// identify asks a program that was taken for a compiler driver whether it is nvcc or a linker.
func identify(ctx context.Context, c link.Command) (link.Command, error) {
	if _, err := c.Program(); err != nil || c.ActsAs != link.AsDriver {
		return c, nil //nolint:nilerr // whoever runs the link says that its program is missing
	}
	temp, remove, err := scratch.Make("")
	if err != nil {
		return c, err
	}
	defer remove()
	r, err := proc.Ask(ctx, c.With(c.Args[0], "--version"), temp)
	if backend.IsLinker(r.Output) {
		c.ActsAs = link.AsLinker
	} else if strings.Contains(r.Output, "Cuda compilation tools") {
		c.ActsAs = link.AsNvcc
	}
	return c, err
}

// ask runs a tool's dry run, with its outputs in a folder that is then removed.
func ask(ctx context.Context, command func(temp string) link.Command) (words, temp string, err error) {
	temp, remove, err := scratch.Make("")
	if err != nil {
		return "", "", err
	}
	defer remove()
	c := command(temp)
	r, err := proc.Ask(ctx, c, temp)
	if err == nil && !r.OK() {
		err = fault.Tool(filepath.Base(c.Args[0])+" rejects the link's options", r.Output, "Check that the command works when run by hand.")
	}
	return r.Output, temp, err
}

// deviceObject names the output of the device link inside a command. It is never written there: the survey
// makes it under the run's folder.
func deviceObject(line *cmdline.Line) string { return line.Output() + ".linkbisect-device-link.o" }
