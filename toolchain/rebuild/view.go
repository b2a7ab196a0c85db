// Package rebuild changes and builds a project in private, and writes neither its sources nor its build.
//
// A View is one state of both. For CMake and Meson it is a stack of overlays at the same paths, so that only what
// changes is built again; where the kernel allows none, it is a copy, which is moved into one place whenever something
// runs in it. For Bazel, and for a build of which only the commands are known, it is a folder of outputs.
package rebuild

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A workspace is what all views of a project share.
type workspace struct {
	*Project
	scratch string
	// sources and build are where commands find them in every view.
	sources, build string
	// roots lists the folders that are overlaid. It is nil where views are of another kind.
	roots  []string
	isCopy bool
	// BuildsAfresh, unless empty, says why the first view cannot begin with the user's build.
	BuildsAfresh string
	// close, unless nil, ends what the system has started.
	close  func()
	views  int
	opened time.Time
	// inPlace is the copy that lies where commands find it.
	inPlace *View
}

// A View is one state of the sources and the build.
type View struct {
	*workspace
	parent *View
	// dir has its layers or its outputs, or is its copy while that is not in place.
	dir string
	// files and changes are those of its Setup.
	files   map[string]string
	changes []Applied
	// made has the command by which a replay has last made each file.
	made map[string][]string
}

// A Setup is how a view differs from the user's project.
type Setup struct {
	// Files has the text of some build files, which are given from the top of the sources.
	Files map[string]string
	// Options are for configuring.
	Options []string
	Changes []Applied
}

// Applied is a change with the targets whose compiles or links it is for.
type Applied struct {
	change.Change
	Targets []string
}

// Open makes the first view, in which nothing has changed. scratch is an empty folder outside the project. Unless the
// view is nil, it must be closed.
func Open(ctx context.Context, p *Project, scratch string) (*View, error) {
	if p.System != change.Commands && (proc.Within(scratch, p.Sources) || proc.Within(scratch, p.Build)) {
		return nil, fault.Input("", "the scratch folder lies inside the project", "Choose another with --scratch.")
	}
	w := &workspace{Project: p, scratch: scratch, sources: p.Sources, build: p.Build, opened: time.Now()}
	return p.system.open(ctx, w)
}

// Close ends all views of the project.
func (v *View) Close() {
	if v.close != nil {
		v.close()
	}
}

// Prepare builds the goals in the first view. It gives an error if the user's build folder is out of date.
func (v *View) Prepare(ctx context.Context) (Model, error) { return v.system.prepare(ctx, v) }

// Generate has the build system work out a view's commands.
func (v *View) Generate(ctx context.Context, s Setup) error {
	defer func() { v.files = s.Files }()
	return v.system.generate(ctx, v, s)
}

// Make builds some targets.
func (v *View) Make(ctx context.Context, targets ...string) error {
	if len(targets) == 0 {
		return nil
	}
	_, err := v.system.build(ctx, v, targets, false)
	return err
}

// MakeInputs builds what the links of some targets read. It reports whether it has had to link them too.
func (v *View) MakeInputs(ctx context.Context, targets ...string) (hasLinked bool, err error) {
	return v.system.build(ctx, v, targets, true)
}

// Links is where capture finds the view's links, from inside it.
func (v *View) Links() capture.Source { return v.system.source(v) }

// UsersLinks is where capture finds the first view's links as the user has built them.
func (v *View) UsersLinks() capture.Source {
	s := v.Links()
	if v.isCopy {
		s.Name, s.Dir = v.Build, v.Build
	}
	return s
}

// Place gives the path that a target's output has in the view.
func (v *View) Place(output string) string { return v.system.placeOf(v, output) }

// Users is that of the model, with those that the model of a Bazel label lacks. It counts the ones that it leaves out.
func (v *View) Users(ctx context.Context, m Model, targets []string) (users []string, leftOut int, _ error) {
	if b, isBazel := v.system.(*bazel); isBazel && len(targets) > 0 {
		return b.users(ctx, v, targets)
	}
	return m.Users(targets), 0, nil
}

func (w *workspace) newView(parent *View) (*View, error) {
	w.views++
	v := &View{workspace: w, parent: parent, dir: filepath.Join(w.scratch, "view-"+strconv.Itoa(w.views))}
	v.made = map[string][]string{}
	if w.isCopy {
		return v, nil
	}
	err := os.MkdirAll(v.dir, 0o755)
	for i := range w.roots {
		err = errors.Join(err, os.MkdirAll(v.layer(i), 0o755), os.MkdirAll(v.layer(i)+".work", 0o755))
	}
	return v, err
}

func (v *View) layer(root int) string { return filepath.Join(v.dir, strconv.Itoa(root)) }

// Fork makes a view that begins as this one is. What this one links afterwards, the fork must link for itself.
func (v *View) Fork(ctx context.Context) (*View, error) {
	fork, err := v.newView(v)
	if err != nil {
		return nil, err
	}
	fork.files, fork.made = v.files, maps.Clone(v.made)
	if v.roots != nil {
		return fork, nil
	} else if !v.isCopy {
		return fork, linkTree(v.dir, fork.dir)
	}
	if err := v.place(); err != nil {
		return nil, err
	}
	return fork, copyTree(ctx, v.site(), fork.dir)
}

// Discard frees the space of a view that has no fork.
func (v *View) Discard() {
	if v.inPlace == v {
		v.inPlace = nil
		_ = os.RemoveAll(v.site()) // the scratch folder goes in the end
	}
	_ = os.RemoveAll(v.dir)
}

// Run runs a job in the view.
func (v *View) Run(ctx context.Context, job proc.Job) (proc.Result, error) {
	if err := v.place(); err != nil {
		return proc.Result{}, err
	}
	for i, root := range v.roots {
		o := proc.Overlay{Folder: text.Path(root), Upper: text.Path(v.layer(i)), Work: text.Path(v.layer(i) + ".work")}
		for lower := v.parent; lower != nil; lower = lower.parent {
			o.Lower = append(o.Lower, text.Path(lower.layer(i)))
		}
		job.Overlays = append(job.Overlays, o)
	}
	return proc.Run(ctx, job)
}

// job keeps commands from writing anywhere but in the view and the scratch folder.
func (v *View) job(commands ...link.Command) proc.Job {
	writable := append(proc.Writable(v.Sources, v.Build), text.Path(v.scratch))
	for _, root := range v.roots {
		writable = append(writable, text.Path(root))
	}
	return proc.Job{Commands: commands, Temp: text.Path(v.scratch), Writable: writable}
}

// Output runs a program in the view's build folder, which must succeed, and returns its standard output.
func (v *View) Output(ctx context.Context, args ...string) ([]byte, error) {
	job := v.job(link.Command{Args: args, Dir: v.build})
	job.Stdout = text.Path(filepath.Join(v.scratch, "stdout"))
	r, err := v.Run(ctx, job)
	if err != nil {
		return nil, err
	} else if !r.OK() {
		return nil, fault.Tool(filepath.Base(args[0])+" fails in the private view of the build", r.Output, "")
	}
	return os.ReadFile(string(job.Stdout))
}
