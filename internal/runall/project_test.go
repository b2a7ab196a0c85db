package runall_test

import (
	"context"
	"slices"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/simulated"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// unusedLibrary is a library that every link of a project names and none loads. It has all of the linker's Search.
const unusedLibrary = "libunused.a"

// A project is a whole build, whose links each load some of the libraries in one step. It implements runall.Linker.
type project struct {
	simulated.Build
	// Targets lists the libraries of each link.
	Targets [][]int
	// Broken lists the links that fail.
	Broken []int
	// AfterLink, unless nil, is called once a link has been recorded.
	AfterLink func()
	// Timed counts the links that Time has run.
	Timed int

	// variants holds all that has been given out to time. A command's only word is its place here.
	variants []variant
}

type variant struct {
	link    int
	request bisect.Request
}

// Forecast predicts just what the links load.
func (p *project) Forecast() *forecast.Forecast {
	d := p.Describe()
	f := &forecast.Family{Phase: simulated.Phase, Tool: d.Tool, Features: d.Rates, Classes: [][]string{p.Flags}}
	f.Libraries = d.Libraries
	for u := range f.Libraries {
		f.Loads = append(f.Loads, forecast.Load{Library: u, Members: []byte{1}})
	}
	unused := len(f.Libraries)
	archive := survey.Library{Name: unusedLibrary, Path: unusedLibrary, Kind: inventory.KindArchive}
	f.Libraries = append(f.Libraries, archive)
	// The features guess at about a second for each library.
	f.Loads = append(f.Loads, forecast.Load{Library: unused, Search: float32(p.Linker.Search) * float32(unused)})
	build := &forecast.Forecast{Families: []*forecast.Family{f}}
	for l, libraries := range p.Targets {
		var step forecast.Step
		for _, u := range append(slices.Clone(libraries), unused) {
			step.Loads = append(step.Loads, int32(u))
		}
		build.Links = append(build.Links, forecast.Link{Target: simulated.Target(l), Steps: []forecast.Step{step}})
	}
	return build
}

// Link has only a target.
func (p *project) Link(l int) *link.Link { return &link.Link{Format: 1, Target: simulated.Target(l)} }

// Tools plays one of the links, for a run of its own. It is an error if that link is broken.
func (p *project) Tools(l *link.Link) (*simulated.Tools, error) {
	for link, libraries := range p.Targets {
		if simulated.Target(link) == l.Target && !slices.Contains(p.Broken, link) {
			return &simulated.Tools{Build: p.Build, Units: libraries, AfterLink: p.AfterLink}, nil
		}
	}
	return nil, &fault.Error{Tool: true, Cause: l.Target + " does not link"}
}

func (p *project) commands(l int, purpose bisect.Purpose, libraries []int) []link.Command {
	p.variants = append(p.variants, variant{l, bisect.Request{Purpose: purpose, Units: libraries}})
	return []link.Command{{Args: []string{strconv.Itoa(len(p.variants) - 1)}}}
}

// Commands are those of the real link.
func (p *project) Commands(l, _ int) []link.Command { return p.commands(l, bisect.Real, p.Targets[l]) }

// Without saves the search, since only unusedLibrary can be taken off a link.
func (p *project) Without(_ context.Context, l, _ int, _ []int) ([]link.Command, error) {
	return p.commands(l, "", p.Targets[l]), nil
}

// WithLinker finds no other linker installed.
func (*project) WithLinker(int, int, change.Change) []link.Command { return nil }

// Prelink leaves nothing of the libraries' cost to the consumer.
func (p *project) Prelink(_ context.Context, l, _ int, libraries []int) (once, consumer []link.Command, err error) {
	rest := slices.DeleteFunc(slices.Clone(p.Targets[l]), func(u int) bool { return slices.Contains(libraries, u) })
	return p.commands(l, "", libraries), p.commands(l, bisect.Real, rest), nil
}

// Holdings finds nothing beyond the libraries themselves.
func (p *project) Holdings(context.Context, int, int, []link.Command) ([]forecast.Load, error) {
	return nil, nil
}

// Time runs the commands in order.
func (p *project) Time(ctx context.Context, rawLinks []toolchain.RawLink, _ toolchain.Options,
	done func(rawLink int, m bisect.Measurement) error) error {
	for i, raw := range rawLinks {
		number, err := strconv.Atoi(raw.Commands[0].Args[0])
		if err != nil {
			return err
		}
		m, err := p.Measure(ctx, p.variants[number].request)
		if err != nil {
			return err
		}
		if slices.Contains(p.Broken, p.variants[number].link) {
			m.Failure, m.Output = bisect.Failed, "undefined reference to main"
		}
		p.Timed++
		if err := done(i, m); err != nil {
			return err
		}
		if p.AfterLink != nil {
			p.AfterLink()
		}
	}
	return nil
}
