package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// bazel is the system of a label. All views take turns in one private Bazel. Each keeps its action graph, and hard
// links to all outputs, which is safe since Bazel removes a file before it makes it again.
type bazel struct {
	privateBazel
	model Model
	// unbuilt names the few users that are built though the user has not.
	unbuilt []string
}

func (p *Project) readBazel() (err error) {
	b := &bazel{}
	if b.program, err = capture.BazelProgram(); err != nil {
		return err
	}
	isTop := func(name string) bool { return text.Exists(filepath.Join(p.Sources, name)) }
	markers := []string{"MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel"}
	if p.Source.Dir, err = filepath.EvalSymlinks(p.Source.Dir); err != nil {
		return err
	}
	for p.Sources = p.Source.Dir; !slices.ContainsFunc(markers, isTop); p.Sources = filepath.Dir(p.Sources) {
		if p.Sources == "/" {
			return fault.Input(p.Source.Dir, "this is in no Bazel workspace", "Run in one, or give it with -C.")
		}
	}
	if pkg, _ := filepath.Rel(p.Sources, p.Source.Dir); strings.HasPrefix(p.Source.Name, ":") {
		p.Source.Name = "//" + strings.TrimSuffix(pkg, ".") + p.Source.Name
	}
	if !p.IsWhole && !strings.Contains(p.Source.Name, ":") {
		p.Source.Name += ":" + filepath.Base(p.Source.Name)
	}
	p.System, p.system, p.Build = change.Bazel, b, p.Sources
	return nil
}

func (b *bazel) open(ctx context.Context, w *workspace) (*View, error) {
	v, err := w.newView(nil)
	if err == nil {
		err = b.start(ctx, w)
	}
	w.close, w.build = b.stop, b.workspace
	return v, err
}

func (*bazel) root(v *View) string { return filepath.Join(v.dir, "root") }

func (b *bazel) source(v *View) capture.Source {
	s := capture.Source{Name: filepath.Join(v.dir, "actions.json"), Dir: b.root(v)}
	if !v.IsWhole {
		s.Target = v.Source.Name
	}
	return s
}

// beforeShell builds, since the workspace and bazel-bin are those of the view that Bazel has built last.
func (*bazel) beforeShell(ctx context.Context, v *View) error { return v.Make(ctx, v.Goals...) }

func (b *bazel) placeOf(v *View, output string) string {
	return link.Command{Dir: b.root(v)}.Abs(output)
}

func (b *bazel) prepare(ctx context.Context, v *View) (Model, error) {
	if err := b.generate(ctx, v, Setup{}); err != nil {
		return nil, err
	}
	if _, err := b.build(ctx, v, []string{v.Source.Name}, false); err != nil {
		return nil, err
	}
	rules, err := b.rules(v)
	b.model = Model{}
	for _, r := range rules {
		b.model[r.Label] = b.target(v, r)
	}
	if err != nil {
		return nil, err
	}
	return b.model, v.findGoals(ctx, b.source(v))
}

func (b *bazel) target(v *View, r capture.Rule) Target {
	t := Target{Name: r.Label, Kind: Archive, Needs: r.Needs}
	if slices.Contains(linkedRules, r.Kind) {
		t.Kind = Linked
	}
	for _, output := range lists.Where(r.Linked, text.Exists) {
		t.Output = strings.TrimPrefix(output, b.root(v)+"/")
	}
	t.HasDeviceLink = r.HasDeviceLink
	t.Sources = lists.Map(r.Compiles, func(s link.Step) string { return Compile{Command: *s.Compile}.Source() })
	pkg, _, _ := strings.Cut(r.Label, ":")
	for _, name := range []string{"BUILD", "BUILD.bazel"} {
		file := filepath.Join(strings.TrimPrefix(pkg, "//"), name)
		if strings.HasPrefix(pkg, "//") && cmdline.IsFile(filepath.Join(v.Sources, file)) {
			t.File = file
		}
	}
	return t
}

var linkedRules = []string{"cc_binary", "cc_test", "cc_shared_library"}

func (b *bazel) rules(v *View) ([]capture.Rule, error) {
	data, err := os.ReadFile(b.source(v).Name)
	if err != nil {
		return nil, err
	}
	return capture.BazelRules(data, b.root(v))
}

func (b *bazel) generate(ctx context.Context, v *View, s Setup) error {
	if err := b.show(s.Files); err != nil {
		return err
	}
	query := "deps(" + v.Source.Name + ")"
	graph, err := b.run(ctx, "Bazel does not analyse the build", "aquery", b.with("--output=jsonproto",
		"--include_param_files", query)...)
	if err != nil {
		return err
	}
	return replaceFile(b.source(v).Name, graph)
}

// compiles leaves out an object that is not built because another of its source is, such as one with -fPIC.
func (b *bazel) compiles(_ context.Context, v *View) (Compiles, error) {
	rules, err := b.rules(v)
	compiles := Compiles{}
	for _, r := range rules {
		isBuilt := map[string]bool{}
		for _, s := range lists.Where(r.Compiles, func(s link.Step) bool { return text.Exists(s.Output) }) {
			isBuilt[Compile{Command: *s.Compile}.Source()] = true
		}
		for _, s := range r.Compiles {
			c := Compile{*s.Compile, strings.TrimPrefix(s.Output, b.root(v)+"/"), r.Label}
			if text.Exists(s.Output) || !isBuilt[c.Source()] {
				compiles[c.Object] = c
			}
		}
	}
	return compiles, err
}

func (b *bazel) build(ctx context.Context, v *View, targets []string, onlyInputs bool) (bool, error) {
	if err := b.show(v.files); err != nil {
		return false, err
	}
	labels := lists.Map(targets, func(name string) string { return cmp.Or(b.model.Named(name).Name, name) })
	listing := filepath.Join(v.scratch, "labels")
	if err := replaceFile(listing, strings.Join(labels, "\n")); err != nil {
		return false, err
	}
	args := b.with("--jobs="+strconv.Itoa(v.Jobs), "--target_pattern_file="+listing)
	if onlyInputs {
		args = append(args, "--aspects=//"+aspectPackage+":inputs.bzl%inputs", "--output_groups=link_inputs")
	}
	if _, err := b.run(ctx, doesNotBuild, "build", args...); err != nil {
		return false, err
	}
	return !onlyInputs, errors.Join(os.RemoveAll(b.root(v)), linkTree(b.executionRoot, b.root(v)))
}

// users asks for those outside the label's own graph too. A workspace may have thousands that nobody builds here, so
// it takes those that have been built, and a few more.
func (b *bazel) users(ctx context.Context, v *View, targets []string) (users []string, leftOut int, _ error) {
	if err := b.show(v.files); err != nil {
		return nil, 0, err
	}
	file := filepath.Join(v.scratch, "query")
	const linkedUsers = `kind("^(%s) ", rdeps(//..., set("%s")))`
	query := fmt.Sprintf(linkedUsers, strings.Join(linkedRules, "|"), strings.Join(targets, `" "`))
	if err := replaceFile(file, query); err != nil {
		return nil, 0, err
	}
	// Part of a workspace may not load here, which makes the query fail after it has printed the rest.
	labels, err := b.run(ctx, "", "query", "--keep_going", "--repository_cache="+b.downloads, "--query_file="+file)
	if IsFailure(err) {
		err = nil
	}
	isBuilt := func(label string) bool {
		pattern := path.Join("bazel-out/*/bin", strings.ReplaceAll(label, ":", "/"))
		outputs, _ := fs.Glob(os.DirFS(b.executionRoot), pattern) // an odd name is taken as not built
		return outputs != nil
	}
	const maxUnbuilt = 3
	all := strings.Fields(labels)
	users = lists.Where(all, isBuilt)
	if b.unbuilt == nil {
		b.unbuilt = lists.First(slices.DeleteFunc(slices.Clone(all), isBuilt), maxUnbuilt)
	}
	isUser := func(label string) bool { return slices.Contains(all, label) }
	users = lists.AppendNew(users, lists.Where(b.unbuilt, isUser)...)
	return users, len(all) - len(users), err
}
