package rebuild

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Compile is the command that makes one object.
type Compile struct {
	link.Command
	// Object is the same in every view.
	Object, Target string
}

// Compiles has all of a build, by their objects.
type Compiles map[string]Compile

// Compiles reads those that the view has generated.
func (v *View) Compiles(ctx context.Context) (Compiles, error) { return v.system.compiles(ctx, v) }

// Where lists the compiles for which a condition holds, by their objects' names.
func (all Compiles) Where(holds func(Compile) bool) []Compile {
	sorted := lists.Map(slices.Sorted(maps.Keys(all)), func(object string) Compile { return all[object] })
	return lists.Where(sorted, holds)
}

// ChangedSince lists the compiles that are new, or other than they were.
func (all Compiles) ChangedSince(earlier Compiles) []Compile {
	return all.Where(func(c Compile) bool { return !slices.Equal(c.Args, earlier[c.Object].Args) })
}

var ofDevice = regexp.MustCompile(`(?:^| )(?:-x ?(?:cu|cuda|hip)|\S+\.(?:cu|hip)|--offload-arch=\S+)(?: |$)`)

// IsOfDevice reports whether it may compile device code.
func (c Compile) IsOfDevice() bool { return ofDevice.MatchString(strings.Join(c.Args[1:], " ")) }

// Source is the file that it compiles, as the command has it.
func (c Compile) Source() (path string) {
	for _, item := range cmdline.Parse(c.Command).Items {
		if item.Role == cmdline.Path {
			path = item.Value
		}
	}
	return path
}

// into gives the command with another object. It writes nothing outside that one's folder.
func (c Compile) into(object string) link.Command {
	// Kbuild names its list of dependencies in this way.
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return strings.HasPrefix(arg, "-Wp,-M") })
	line := cmdline.Parse(c.With(args...))
	return line.Render(line.Items, filepath.Dir(object), filepath.Base(object))
}

// TimeCompile runs a compile again, with its object in scratch.
func (v *View) TimeCompile(ctx context.Context, c Compile) (bisect.Measurement, error) {
	return v.measure(ctx, v.job(c.into(filepath.Join(v.scratch, "compiled.o"))), "it does not compile again")
}

// StepSeconds maps each object and shared library to the time of the step that last made it, but for what some
// commands make. It is empty but for Ninja, which alone keeps a log.
func (v *View) StepSeconds(ctx context.Context, but []link.Command) map[string]float64 {
	log, _ := v.Output(ctx, "cat", ".ninja_log")
	seconds := map[string]float64{}
	for _, run := range ninja.AllRuns(log) {
		if kind := filepath.Ext(run.Output); kind == ".o" || kind == ".so" {
			seconds[run.Output] = run.End - run.Start
		}
	}
	for _, c := range but {
		delete(seconds, strings.TrimPrefix(OutputOf(c), v.build+"/"))
	}
	return seconds
}
