package rebuild

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A buildFolder is what CMake and Meson share: a folder of their own, which lists its compiles.
type buildFolder struct {
	// ninja is empty for Makefiles.
	ninja string
	model Model
	// targetOf gives that of an object, from the top of the build.
	targetOf func(object string) string
}

// open makes a stack of overlays, or else a copy.
func (*buildFolder) open(ctx context.Context, w *workspace) (*View, error) {
	w.roots = slices.Compact([]string{w.Sources, w.Build})
	if proc.Within(w.Build, w.Sources) {
		w.roots = []string{w.Sources}
	} else if proc.Within(w.Sources, w.Build) {
		w.roots = []string{w.Build}
	}
	v, err := w.newView(nil)
	if err != nil {
		return nil, err
	}
	if r, err := v.Run(ctx, v.job(link.Command{Args: []string{"true"}, Dir: v.build})); err == nil && r.OK() {
		return v, nil
	}
	return w.openCopy(ctx)
}

func (*buildFolder) source(v *View) capture.Source {
	s := capture.Source{Name: v.build, Dir: v.build}
	if !v.IsWhole {
		s.Target = cmp.Or(v.Source.Target, v.Goals[0])
	}
	return s
}

func (*buildFolder) beforeShell(context.Context, *View) error { return nil }

func (*buildFolder) placeOf(v *View, output string) string {
	return link.Command{Dir: v.build}.Abs(output)
}

// step runs a program of the build system. what is the Step of the Failure that it gives if that does not succeed.
func (v *View) step(ctx context.Context, what string, args ...string) (output string, err error) {
	// A project may write the time into a header. With the same in every view, that compiles nothing again.
	epoch := cmp.Or(os.Getenv("SOURCE_DATE_EPOCH"), strconv.FormatInt(v.opened.Unix(), 10))
	r, err := v.Run(ctx, v.job(link.Command{Args: args, Dir: v.build, Env: []string{"SOURCE_DATE_EPOCH=" + epoch}}))
	if err == nil && !r.OK() {
		return "", &Failure{what, link.RedactOutput(r.Output)}
	}
	return r.Output, err
}

const doesNotBuild = "it does not build"

var compiling = regexp.MustCompile(`(?:Building|Compiling) \S+ object `)

// requireCurrent gives an error if the user's build would compile something for the goals.
func (v *View) requireCurrent(ctx context.Context, build []string, remedy string) error {
	if v.isCopy {
		return nil
	}
	output, err := v.step(ctx, doesNotBuild, build...)
	if err != nil || !compiling.MatchString(output) {
		return err
	}
	cause := "the build is out of date"
	if !v.IsWhole {
		cause = "the build of " + v.Goals[0] + " is out of date"
	}
	return fault.Input(v.Build, cause, "Build it first: "+remedy)
}

// writeSources replaces some files, which are given from the top of the sources.
func (v *View) writeSources(ctx context.Context, files map[string]string) error {
	staged := filepath.Join(v.scratch, "source")
	for name, content := range files {
		if was, isWritten := v.files[name]; isWritten && was == content {
			continue
		}
		if err := os.WriteFile(staged, []byte(content), 0o644); err != nil {
			return err
		}
		// A symbolic link may lead out of the view.
		if _, err := v.Output(ctx, "cp", "--remove-destination", staged, filepath.Join(v.sources, name)); err != nil {
			return err
		}
	}
	return nil
}

func (b *buildFolder) compiles(ctx context.Context, v *View) (Compiles, error) {
	// A project that compiles nothing has no such file.
	data, err := v.Output(ctx, "sh", "-c", `cat "$0" || echo []`, capture.CompileDatabase)
	if err != nil {
		return nil, err
	}
	steps, err := capture.ReadCompileDatabase(capture.CompileDatabase, data)
	compiles := Compiles{}
	for _, s := range steps {
		object, _ := filepath.Rel(v.build, s.Output) // both are absolute
		if target := b.targetOf(object); target != "" {
			compiles[object] = Compile{*s.Compile, object, target}
		}
	}
	return compiles, err
}

func (b *buildFolder) ninjaCommand(v *View, targets []string) []string {
	return append([]string{b.ninja, "-j", strconv.Itoa(v.Jobs), "--"}, targets...)
}

// ninjaInput matches one in the answer to a query, and ninjaOutputs the part of that which follows them.
var (
	ninjaInput   = regexp.MustCompile(`(?m)^    (?:\|+ )?(.+)$`)
	ninjaOutputs = regexp.MustCompile(`(?m)^  (?:outputs|validations).*\n(?:    .*\n)*`)
)

// buildInputs has Ninja make all that the links of some targets read, but for their own device links.
func (b *buildFolder) buildInputs(ctx context.Context, v *View, targets []string) error {
	outputs := b.model.outputs(targets)
	answer, err := v.Output(ctx, append([]string{b.ninja, "-t", "query"}, outputs...)...)
	if err != nil {
		return err
	}
	var inputs []string
	for _, m := range ninjaInput.FindAllStringSubmatch(ninjaOutputs.ReplaceAllString(string(answer), ""), -1) {
		if !strings.HasSuffix(m[1], "cmake_device_link.o") {
			inputs = append(inputs, m[1])
		}
	}
	const perCommand = 2000
	for some := range slices.Chunk(lists.SortedSet(inputs), perCommand) {
		if _, err := v.step(ctx, doesNotBuild, b.ninjaCommand(v, some)...); err != nil {
			return err
		}
	}
	return nil
}

// HasJobPools reports whether Ninja runs the project's build.
func (p *Project) HasJobPools() bool {
	c, isCMake := p.system.(*cmake)
	return p.System == change.Meson || isCMake && c.ninja != ""
}

// RequirePool gives a Failure unless the view's links run in a job pool.
func (v *View) RequirePool(ctx context.Context) error {
	_, err := v.step(ctx, "its links get no job pool", "grep", "-Eq", "^ +pool = .*link", "build.ninja")
	return err
}
