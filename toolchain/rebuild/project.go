package rebuild

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Project is a build of one configuration, with its sources and the links that are to be faster.
type Project struct {
	Source capture.Source
	// IsWhole says that every link is meant which matches one of Patterns, or any if there are none.
	IsWhole  bool
	Patterns []string
	// Jobs is the number of steps to build at once.
	Jobs int

	System         change.System
	Sources, Build string
	// Goals names the links. Under Bazel, Prepare finds them.
	Goals []string
	// Given names the options that the user has set in configuring.
	Given []string
	// Notes say what cannot be tried.
	Notes []string

	system system
}

// A system generates and builds a project in its views.
type system interface {
	// open makes the first view, and prepare builds the goals in it.
	open(ctx context.Context, w *workspace) (*View, error)
	prepare(ctx context.Context, v *View) (Model, error)
	generate(ctx context.Context, v *View, s Setup) error
	compiles(ctx context.Context, v *View) (Compiles, error)
	// build makes some targets, or only what their links read. It reports whether it has linked them.
	build(ctx context.Context, v *View, targets []string, onlyInputs bool) (hasLinked bool, err error)
	// source is where capture finds a view's links.
	source(v *View) capture.Source
	// beforeShell readies a view for a command of the user's, and placeOf gives the path that an output has in it.
	beforeShell(ctx context.Context, v *View) error
	placeOf(v *View, output string) string
}

// Read finds out how a project is built, from its Source.
func (p *Project) Read(ctx context.Context) (err error) {
	if p.Jobs <= 0 {
		p.Jobs = runtime.GOMAXPROCS(0)
	}
	if p.Source.Dir, err = filepath.Abs(p.Source.Dir); err != nil {
		return err
	}
	if capture.IsLabel(p.Source.Name) {
		return p.readBazel()
	}
	if p.Source.Name != "" {
		if p.Source.Name, err = filepath.Abs(p.Source.Name); err != nil {
			return err
		}
	}
	holds := func(name string) bool { return p.Source.Name != "" && text.Exists(filepath.Join(p.Source.Name, name)) }
	switch {
	case holds("CMakeCache.txt") && (holds("Makefile") || holds("CMakeFiles/rules.ninja") && !holds(multiConfig)):
		err = p.readCMake()
	case holds("meson-info"):
		err = p.readMeson()
	default:
		return p.readCommands(ctx)
	}
	if err != nil {
		return err
	}
	return p.findGoals(ctx, p.Source)
}

// multiConfig is a file that only CMake's generator for several configurations writes.
const multiConfig = "CMakeFiles/common.ninja"

// findGoals leaves out of a whole build the links that it has not made.
func (p *Project) findGoals(ctx context.Context, s capture.Source) error {
	if !p.IsWhole {
		l, err := capture.Capture(ctx, s)
		if err == nil {
			p.Goals = []string{p.nameOf(l)}
		}
		return err
	}
	c, err := capture.All(ctx, s, p.Patterns)
	if err != nil {
		return err
	}
	built := lists.Where(c.Entries, func(e capture.Entry) bool { return !e.Unmade })
	p.Goals = lists.Map(built, func(e capture.Entry) string { return e.Link.Target })
	if len(built) == 0 {
		return fault.Input(s.Name, "the build has made none of its links", "Build everything first.")
	}
	return nil
}

// nameOf takes a link's output for its name where Meson has several targets of that name.
func (p *Project) nameOf(l *link.Link) string {
	if m, isMeson := p.system.(*meson); isMeson && m.model[l.Target].Name == "" {
		return strings.TrimPrefix(OutputOf(l.Commands()[len(l.Commands())-1]), p.Build+"/")
	}
	return l.Target
}

// Name is what to call the links.
func (p *Project) Name() string {
	switch {
	case p.IsWhole:
		return "all links"
	case p.Goals == nil:
		return p.Source.Name
	}
	return p.Goals[0]
}
