package rebuild

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// BuildFile is the name of each folder's.
const BuildFile = "CMakeLists.txt"

// A Project is a CMake build of one configuration, with its sources.
type Project struct {
	Sources, Build string
	// Jobs is the number of steps to build at once.
	Jobs  int
	cache map[string]setting
}

type setting struct{ kind, value string }

var cacheLine = regexp.MustCompile(`(?m)^"?([^#/"\n][^:"\n]*)"?:([A-Z]+)=(.*)$`)

// ReadProject reads a build folder.
func ReadProject(build string) (*Project, error) {
	file := filepath.Join(build, "CMakeCache.txt")
	if !text.Exists(file) {
		const remedy = "For another build, 'linkbisect whatif' times the changes that need no recompiling."
		return nil, fault.Input(build, "this is no build folder of CMake", remedy)
	}
	data, err := text.Read(file)
	if err != nil {
		return nil, err
	}
	p := &Project{Jobs: runtime.GOMAXPROCS(0), cache: map[string]setting{}}
	for _, m := range cacheLine.FindAllStringSubmatch(string(data), -1) {
		p.cache[m[1]] = setting{m[2], m[3]}
	}
	p.Sources, p.Build = p.cache["CMAKE_HOME_DIRECTORY"].value, p.cache["CMAKE_CACHEFILE_DIR"].value
	given, _ := os.Stat(build) // it holds the cache
	made, _ := os.Stat(p.Build)
	switch generator := p.cache["CMAKE_GENERATOR"].value; {
	case !os.SameFile(given, made) || !text.Exists(filepath.Join(p.Sources, BuildFile)):
		return nil, fault.Input(build, "the build or its sources have moved", "Configure and build it where it is now.")
	case generator != "Ninja" && generator != "Unix Makefiles":
		return nil, fault.Input(build, "the generator is "+generator, "Configure a build with Ninja or Unix Makefiles.")
	}
	return p, nil
}

// Variables maps the name of each cache variable that a user can set to its value.
func (p *Project) Variables() map[string]string {
	values := map[string]string{}
	for name, s := range p.cache {
		if s.kind == "BOOL" || s.kind == "STRING" || s.kind == "UNINITIALIZED" {
			values[name] = s.value
		}
	}
	return values
}

// A Failure is a step of the build that does not succeed.
type Failure struct{ Step, Output string }

// IsFailure tells a step that does not succeed from an error that must end the command.
func IsFailure(err error) bool {
	_, is := errors.AsType[*Failure](err)
	return is
}

func (f *Failure) Error() string { return strings.TrimSuffix(f.Step+": "+f.FirstError(), ": ") }

var errorLine = regexp.MustCompile(`(?im)^.*(?:\berror\b|\bfatal\b|undefined).*$`)

// cmakeError matches the first paragraph of one, which follows the line with its place.
var cmakeError = regexp.MustCompile(`(?m)^CMake Error.*:\n((?:  .+\n)+)`)

// FirstError is the line that most likely says why.
func (f *Failure) FirstError() string {
	if m := cmakeError.FindStringSubmatch(f.Output); m != nil {
		return fault.Excerpt(strings.TrimSuffix(strings.Join(strings.Fields(m[1]), " "), "."))
	}
	for _, line := range errorLine.FindAllString(f.Output, -1) {
		// A build system prints the failing command, whose flags may hold such words.
		if !strings.Contains(line, " -o ") {
			return fault.Excerpt(line)
		}
	}
	return fault.Excerpt(f.Output)
}

func (v *View) cmake(ctx context.Context, step string, args ...string) (output string, err error) {
	// A project may write the time into a header. With the same in every view, that compiles nothing again.
	epoch := cmp.Or(os.Getenv("SOURCE_DATE_EPOCH"), strconv.FormatInt(v.opened.Unix(), 10))
	r, err := v.Run(ctx, v.job(link.Command{
		Args: append([]string{v.cache["CMAKE_COMMAND"].value}, args...),
		Dir:  v.build,
		Env:  []string{"SOURCE_DATE_EPOCH=" + epoch},
	}))
	if err == nil && !r.OK() {
		return "", &Failure{step, link.RedactOutput(r.Output)}
	}
	return r.Output, err
}

// Configure generates the build again, with further options for CMake.
func (v *View) Configure(ctx context.Context, options ...string) error {
	_, err := v.cmake(ctx, "CMake does not generate the build", append(options, v.build)...)
	return err
}

var compiling = regexp.MustCompile(`Building \w+ object `)

// Make builds some targets, and counts the objects that it has compiled, as far as its output shows.
func (v *View) Make(ctx context.Context, targets ...string) (compiled int, err error) {
	jobs := strconv.Itoa(v.Jobs)
	args := append([]string{"--build", v.build, "--parallel", jobs, "--target"}, targets...)
	output, err := v.cmake(ctx, "it does not build", args...)
	return len(compiling.FindAllString(output, -1)), err
}

// Prepare readies the first view: it has CMake describe the project, and builds a target. It gives an error if the
// user's build of that is out of date.
func (v *View) Prepare(ctx context.Context, target string) error {
	if !v.IsCopy() {
		if compiled, err := v.Make(ctx, target); err != nil {
			return err
		} else if compiled > 0 {
			cause := "the build of " + target + " is out of date"
			command := quote.Command("cmake", "--build", v.Build, "--target", target)
			return fault.Input(v.Build, cause, "Build it first: "+command)
		}
	}
	query := filepath.Join(v.build, apiFolder, "query")
	const makeQuery = `mkdir -p "$1" && : >"$1/codemodel-v2"`
	if _, err := v.Output(ctx, "sh", "-c", makeQuery, "sh", query); err != nil {
		return err
	}
	args := []string{"-S", v.sources, "-B", v.build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"}
	if v.IsCopy() {
		args = append(v.settings(), args...)
	}
	if _, err := v.cmake(ctx, "CMake does not generate the build", args...); err != nil {
		return err
	}
	_, err := v.Make(ctx, target)
	return err
}

// settings gives the options that configure a copy as the user's build is.
func (v *View) settings() []string {
	moved := strings.NewReplacer(v.Build, v.build, v.Sources, v.sources)
	options := []string{"-G", v.cache["CMAKE_GENERATOR"].value}
	for _, name := range slices.Sorted(maps.Keys(v.cache)) {
		if s := v.cache[name]; s.kind != "INTERNAL" && s.kind != "STATIC" {
			options = append(options, "-D"+name+":"+s.kind+"="+moved.Replace(s.value))
		}
	}
	return options
}
