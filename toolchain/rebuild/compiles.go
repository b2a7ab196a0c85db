package rebuild

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/internal/ninja"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Compile is the shell command that makes one object.
type Compile struct {
	Directory, Command string
	// Object is given from the top of the build.
	Object, Target string
}

// Compiles has all of a build, by their objects.
type Compiles map[string]Compile

var objectOption = regexp.MustCompile(` -o "?((?:[^"]*?/)?CMakeFiles/([^/]+)\.dir/.*?\.o)"?(?: |$)`)

// Compiles reads those that the view has generated.
func (v *View) Compiles(ctx context.Context) (Compiles, error) {
	// A project that compiles nothing has no such file.
	data, err := v.Output(ctx, "sh", "-c", "cat compile_commands.json || echo []")
	if err != nil {
		return nil, err
	}
	var list []Compile
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("reading compile_commands.json: %w", err)
	}
	compiles := Compiles{}
	for _, c := range list {
		if m := objectOption.FindStringSubmatch(c.Command); m != nil {
			c.Object, _ = filepath.Rel(v.build, filepath.Join(c.Directory, m[1])) // both are absolute
			c.Target = m[2]
			compiles[c.Object] = c
		}
	}
	return compiles, nil
}

// Where lists the compiles for which a condition holds, by their objects' names.
func (all Compiles) Where(holds func(Compile) bool) []Compile {
	sorted := lists.Map(slices.Sorted(maps.Keys(all)), func(object string) Compile { return all[object] })
	return lists.Where(sorted, holds)
}

// ChangedSince lists the compiles that are new, or other than they were.
func (all Compiles) ChangedSince(earlier Compiles) []Compile {
	return all.Where(func(c Compile) bool { return c != earlier[c.Object] })
}

// TimeCompile runs a compile again, with its object in scratch.
func (v *View) TimeCompile(ctx context.Context, c Compile) (bisect.Measurement, error) {
	option := " -o " + quote.Command(filepath.Join(v.scratch, "compiled.o")) + " "
	command := objectOption.ReplaceAllLiteralString(c.Command, option)
	// A compiler cache would answer from its store.
	uncached := []string{"CCACHE_DISABLE=1", "SCCACHE_RECACHE=1"}
	job := v.job(link.Command{Args: []string{"/bin/sh", "-c", command}, Dir: c.Directory, Env: uncached})
	return v.measure(ctx, job, "it does not compile again")
}

// StepSeconds maps each object and shared library to the time of the step that last made it, but for a target's own
// link. It is empty for Makefiles, which keep no log.
func (v *View) StepSeconds(ctx context.Context, target string, l *link.Link) map[string]float64 {
	log, _ := v.Output(ctx, "cat", ".ninja_log")
	seconds := map[string]float64{}
	for _, run := range ninja.AllRuns(log) {
		isOwnLink := filepath.Join(v.build, run.Output) == OutputOf(l) ||
			strings.Contains(run.Output, "CMakeFiles/"+target+".dir/") && strings.Contains(run.Output, "device_link")
		if kind := filepath.Ext(run.Output); !isOwnLink && (kind == ".o" || kind == ".so") {
			seconds[run.Output] = run.End - run.Start
		}
	}
	return seconds
}
