package rebuild

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// replay is the system of a build of which only the commands are known. It runs those itself. What they make lies
// under a view's folder, at the path that it has in the user's build.
type replay struct{ *recording }

func (replay) open(_ context.Context, w *workspace) (*View, error) { return w.newView(nil) }

func (replay) source(v *View) capture.Source {
	s := capture.Source{Name: filepath.Join(v.dir, "steps.json"), Dir: v.Build}
	if !v.IsWhole {
		s.Target = v.Goals[0]
	}
	return s
}

func (r replay) prepare(ctx context.Context, v *View) (Model, error) {
	model := r.model()
	if err := r.generate(ctx, v, Setup{}); err != nil {
		return nil, err
	}
	var unmade []string
	for name, commands := range r.links {
		if err := r.borrowOutputs(v, commands); err != nil {
			return nil, err
		}
		isMissing := func(c link.Command) bool { return !text.Exists(OutputOf(c)) }
		if slices.Contains(v.Goals, name) && slices.ContainsFunc(commands, isMissing) {
			unmade = append(unmade, name)
		}
	}
	return model, v.Make(ctx, unmade...)
}

// borrowOutputs gives a view the user's outputs of a link, until it makes its own.
func (replay) borrowOutputs(v *View, commands []link.Command) error {
	last := len(commands) - 1
	err := openUp(v.linked(""), filepath.Dir(OutputOf(commands[last])))
	for _, output := range lists.Map(commands[:last], OutputOf) {
		if _, missing := os.Lstat(v.own(output)); missing != nil {
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(v.own(output)), 0o755), os.Symlink(output, v.own(output)))
		}
	}
	return err
}

// own is a view's path for an input of the user's build.
func (v *View) own(path string) string { return filepath.Join(v.dir, "files", path) }

// linked is its path for a program or a shared library. That lies among symbolic links to the user's other files, so
// that $ORIGIN finds what it did.
func (v *View) linked(path string) string { return filepath.Join(v.dir, "linked", path) }

func (replay) placeOf(v *View, output string) string { return v.linked(output) }

// beforeShell copies what is borrowed, so that the user's command cannot change their own program through a link.
func (r replay) beforeShell(_ context.Context, v *View) (err error) {
	for _, name := range v.Goals {
		output := OutputOf(r.links[name][len(r.links[name])-1])
		if target, _ := os.Readlink(v.linked(output)); target != "" {
			err = cmp.Or(err, os.Remove(v.linked(output)), copyFile(output, v.linked(output)))
		}
	}
	return err
}

// generate writes the steps as a watched build has them.
func (r replay) generate(ctx context.Context, v *View, s Setup) error {
	v.changes = s.Changes
	build := link.Build{Format: link.Format}
	compiles, _ := r.compiles(ctx, v)
	for object, c := range compiles {
		build.Steps = append(build.Steps, link.Step{Kind: link.Compile, Output: r.path(v, object), Target: c.Target})
	}
	for path, a := range r.archives {
		step := link.Step{Kind: link.Other, Output: r.path(v, path), Target: a.name}
		step.Command = new(r.archiver(v, path, a.objects()))
		build.Steps = append(build.Steps, step)
	}
	for _, name := range r.names {
		for _, c := range r.commands(v, name) {
			step := cmdline.Describe(c, cmdline.FromDisk)
			step.Target = name
			build.Steps = append(build.Steps, step)
		}
	}
	data, err := json.Marshal(build)
	if err != nil {
		return err
	}
	return replaceFile(r.source(v).Name, string(data))
}

func (r replay) compiles(_ context.Context, v *View) (Compiles, error) {
	compiles := Compiles{}
	for object := range r.recording.compiles {
		compiles[object] = r.compile(v, object)
	}
	return compiles, nil
}

func (r replay) compile(v *View, object string) Compile {
	c := r.recording.compiles[object]
	for _, a := range v.changes {
		if a.Recompiles() && slices.Contains(a.Targets, c.Target) && (!a.IsOfDevice() || c.IsOfDevice()) {
			c.Command = edited(c.Command, a.Change)
		}
	}
	return c
}

func edited(c link.Command, by change.Change) link.Command {
	return c.With(by.Edited(c.Args, cmdline.ProgramOf(c) == cmdline.Nvcc)...)
}

// isOwn reports whether a view has a file of its own for an input: a device link's output, an object that it compiles
// otherwise, or an archive of such.
func (r replay) isOwn(v *View, path string) bool {
	isOwn := func(object string) bool { return r.isOwn(v, object) }
	return r.isDeviceOutput[path] || !slices.Equal(r.compile(v, path).Args, r.recording.compiles[path].Args) ||
		r.archives[path] != nil && slices.ContainsFunc(r.archives[path].objects(), isOwn) && len(v.changes) > 0
}

func (r replay) path(v *View, input string) string {
	if r.isOwn(v, input) {
		return v.own(input)
	}
	return input
}

// flagged gives a link's commands under a view's changes, with the user's paths.
func (r replay) flagged(v *View, name string) []link.Command {
	commands := slices.Clone(r.links[name])
	for _, a := range v.changes {
		for i, c := range commands {
			if a.ID == change.DropUnused {
				commands[i] = withoutUnused(c, name, a.Unused)
			} else if a.reaches(name, commands, i) {
				commands[i] = edited(c, a.Change)
			}
		}
	}
	return commands
}

// reaches reports whether the change's flags are for one of a link's commands.
func (a Applied) reaches(name string, commands []link.Command, i int) bool {
	isLast := i == len(commands)-1
	switch {
	case !a.ReachesLink() || a.IsLinkFlag() && !slices.Contains(a.Targets, name):
		return false
	case !a.IsOfDevice():
		return isLast
	}
	// A device link has commands of its own, or runs inside the only one.
	return (!isLast || len(commands) == 1) && a.IsForNvcc() == (cmdline.ProgramOf(commands[i]) == cmdline.Nvcc)
}

// withoutUnused leaves all other words as they are, since the user is told how they differ.
func withoutUnused(c link.Command, name string, unused []change.Unused) link.Command {
	u := lists.Find(unused, func(u change.Unused) bool { return u.Link == name })
	line, args := cmdline.Parse(c), slices.Clone(c.Args)
	for _, item := range line.Items {
		isOneWord := len(item.Words) == 1 && item.Words[0].Via == ""
		if u != nil && isOneWord && slices.Contains(u.Paths, inputOf(line, item)) {
			args = slices.DeleteFunc(args, func(arg string) bool { return arg == item.Words[0].Text })
		}
	}
	return c.With(args...)
}

// commands gives a link's commands as a view runs them.
func (r replay) commands(v *View, name string) []link.Command {
	return lists.Map(r.flagged(v, name), func(c link.Command) link.Command {
		line := cmdline.Parse(c)
		for i, item := range line.Items {
			if path := inputOf(line, item); path != "" && r.isOwn(v, path) {
				line.Items[i] = cmdline.Input(v.own(path))
			}
		}
		output := v.linked(line.Output())
		if r.isDeviceOutput[line.Output()] {
			output = v.own(line.Output())
		}
		return line.Render(line.Items, filepath.Dir(output), filepath.Base(output))
	})
}

func (r replay) build(ctx context.Context, v *View, targets []string, onlyInputs bool) (bool, error) {
	for _, name := range targets {
		for i, c := range r.commands(v, name) {
			if err := r.buildInputs(ctx, v, r.links[name][i]); err != nil {
				return false, err
			}
			if onlyInputs {
				continue
			}
			if err := v.makeFile(ctx, OutputOf(c), c); err != nil {
				return false, err
			}
			v.forgetArchivesOf(r.recording, OutputOf(r.links[name][i]))
		}
	}
	return !onlyInputs, nil
}

// forgetArchivesOf has those that hold an object made again.
func (v *View) forgetArchivesOf(r *recording, object string) {
	for path, a := range r.archives {
		if slices.Contains(a.objects(), object) {
			delete(v.made, path)
		}
	}
}

// buildInputs compiles and archives what a link command reads, where the view has yet to.
func (r replay) buildInputs(ctx context.Context, v *View, c link.Command) error {
	inputs := InputsOf(c)
	objects := slices.Clone(inputs)
	for _, input := range inputs {
		objects = append(objects, r.archives[input].objects()...)
	}
	var group errgroup.Group
	group.SetLimit(v.Jobs)
	for _, object := range lists.SortedSet(objects) {
		compile := r.compile(v, object)
		if compile.Args != nil && r.isOwn(v, object) && !slices.Equal(v.made[object], compile.Args) {
			v.made[object] = compile.Args
			v.forgetArchivesOf(r.recording, object)
			group.Go(func() error { return v.makeFile(ctx, v.own(object), compile.into(v.own(object))) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, path := range inputs {
		if r.archives[path] == nil || !r.isOwn(v, path) || v.made[path] != nil {
			continue
		}
		members, err := r.archives[path].files(filepath.Join(v.scratch, "members", path))
		if err != nil {
			return err
		}
		archiver := r.archiver(v, path, members)
		if err := v.makeFile(ctx, v.own(path), archiver); err != nil {
			return err
		}
		v.made[path] = archiver.Args
	}
	return nil
}

func (r replay) archiver(v *View, archive string, members []string) link.Command {
	paths := lists.Map(members, func(member string) string { return r.path(v, member) })
	return link.Command{Args: append([]string{"ar", "qcs", r.path(v, archive)}, paths...), Dir: v.Build}
}

// makeFile first removes the file, which another view may share.
func (v *View) makeFile(ctx context.Context, path string, c link.Command) error {
	if err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	// Compiles run side by side.
	temp, err := os.MkdirTemp(v.scratch, "arguments-")
	if err == nil {
		c, err = cmdline.Shorten(c, filepath.Join(temp, "all.rsp"))
	}
	if err == nil {
		_, err = v.measure(ctx, v.job(c), doesNotBuild)
	}
	return err
}
