package fix

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/scratch"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// InspectCommand is the hidden command that calls Inspect.
const InspectCommand = "inspect"

// A depth is how far the links of a view are looked into. Each has all that the ones before it have.
type depth int

const (
	commands depth = iota
	// symbols resolves those of a whole build's links, and runs none.
	symbols
	// surveys runs a link or two, traced.
	surveys
)

// A request is what a process inside a view is asked.
type request struct {
	Source capture.Source
	Depth  depth
	// Goals names the links that are wanted. Of a whole build, so is any that Known lacks, unless that is nil.
	Goals, Known []string
	IsWhole      bool
	Timeline     string
}

// An inspection is its answer.
type inspection struct {
	Links []linkFacts
	// Known names all links of a whole build, and LeftOut those that cannot be read.
	Known   []string
	LeftOut []capture.LeftOut
	// Elapsed is the time of the build that its timeline has, or 0.
	Elapsed   float64
	Diagnosis *Diagnosis
}

// leftOutOf gives a Failure if one of a state's links cannot be read.
func (found *inspection) leftOutOf(s *state) error {
	for _, l := range found.LeftOut {
		if s.links[l.Target] != nil {
			return &rebuild.Failure{Step: l.Target + " no longer links", Output: l.Reason}
		}
	}
	return nil
}

// linkFacts is what is known of one link before it is timed.
type linkFacts struct {
	Target, Kind string
	// Commands are those that the build runs. The last makes the program.
	Commands []link.Command
	// Bytes is the size of the output that is there.
	Bytes int64
	// Guess has the likely seconds of each step, in proportion to those of the other links.
	Guess map[string]float64
	// Wall is its part of the build's elapsed time.
	Wall float64
	// Undefined lists the symbols that its inputs lack, and Loaded counts the members that it takes of each archive.
	Undefined []string
	Loaded    map[string]int
}

func factsOf(l *link.Link, name, kind string) linkFacts {
	facts := linkFacts{Target: name, Kind: kind, Commands: capture.AsBuilt(l), Guess: map[string]float64{}}
	if info, err := os.Stat(facts.output()); err == nil {
		facts.Bytes = info.Size()
	}
	return facts
}

func (l linkFacts) final() link.Command { return l.Commands[len(l.Commands)-1] }

func (l linkFacts) earlier() []link.Command { return l.Commands[:len(l.Commands)-1] }

func (l linkFacts) output() string { return rebuild.OutputOf(l.final()) }

// inspect looks into the links that a source has inside a view.
func (f *Fix) inspect(ctx context.Context, v *rebuild.View, s capture.Source, d depth) (*inspection, error) {
	s.Name, s.Dir = text.Protect(s.Name), text.Protect(s.Dir)
	r := request{Source: s, Depth: d, Goals: f.Project.Goals, Known: f.known, IsWhole: f.Project.IsWhole}
	if f.known == nil {
		r.Timeline = f.Timeline
	}
	data, err := json.Marshal(r)
	if err == nil {
		data, err = v.Self(ctx, InspectCommand, data)
	}
	if err != nil {
		return nil, err
	}
	var answer inspection
	return &answer, json.Unmarshal(data, &answer)
}

// Inspect answers the request in a file. fix runs it inside each private view of a build.
func Inspect(ctx context.Context, file string, out io.Writer, c *console.Console) error {
	var r request
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return err
	}
	r.Source.Name, r.Source.Dir = text.Restore(r.Source.Name), text.Restore(r.Source.Dir)
	temp, done, err := scratch.Make("")
	if err != nil {
		return err
	}
	defer done()
	inspect := r.oneLink
	if r.IsWhole {
		inspect = r.allLinks
	}
	answer, err := inspect(ctx, surveyor{temp, c})
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(answer)
}

func (r request) oneLink(ctx context.Context, s surveyor) (*inspection, error) {
	l, err := capture.Capture(ctx, r.Source)
	if err != nil {
		return nil, err
	}
	answer := &inspection{Links: []linkFacts{factsOf(l, r.Goals[0], capture.Program)}}
	if r.Depth < surveys {
		return answer, nil
	}
	if answer.Diagnosis, err = s.diagnose(ctx, l); err != nil {
		return nil, err
	}
	for _, p := range answer.Diagnosis.Phases {
		answer.Links[0].Guess[stepOf(p.Tool)] = p.Seconds
	}
	return answer, nil
}

func (r request) allLinks(ctx context.Context, s surveyor) (*inspection, error) {
	c, err := capture.All(ctx, r.Source, nil)
	if err != nil {
		return nil, err
	}
	answer := &inspection{LeftOut: c.LeftOut}
	for _, l := range c.LeftOut {
		answer.Known = append(answer.Known, l.Target)
	}
	for _, e := range c.Entries {
		name := e.Link.Target
		answer.Known = append(answer.Known, name)
		if slices.Contains(r.Goals, name) || r.Known != nil && !slices.Contains(r.Known, name) {
			answer.Links = append(answer.Links, factsOf(e.Link, name, e.Kind))
		}
	}
	if r.Depth == commands {
		return answer, nil
	}
	return answer, r.forecast(ctx, answer, s)
}
