package forecast

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

// A Build is a build whose inputs have been read, each of them once.
type Build struct {
	Forecast *Forecast
	// Digest changes when a byte of the commands, the tools' versions or the inputs does.
	Digest string
	// Relinks says that the source is a build system's own, which links again when a command changes.
	Relinks bool

	catalogue *capture.Catalogue
	// entries gives the catalogue's entry for each link of the forecast, and families gathers each of its families.
	entries   []int
	families  []*family
	inventory *inventory.Inventory
	keys      stage.KeyMaker
	scratch   string
	probes    map[string]survey.Probe
	hash      *xxhash.Digest
	recipes   packer
	// unmade maps each output that a later stage reads, and that does not exist, to its command.
	unmade map[string]link.Command
}

// Options say which links of a build to forecast.
type Options struct {
	// Patterns choose links by their targets or outputs. With none, all are taken.
	Patterns []string
	// Timeline names what ReadTimeline should read. If it is empty, the source's own is taken, where it has one.
	Timeline string
	// Scratch is an existing folder for the questions to the tools.
	Scratch string
}

// Read finds every link in a source, and works out what each will load. It runs none of them, and leaves out
// one that cannot be read.
func Read(ctx context.Context, s toolchain.Source, o Options) (*Build, error) {
	c, err := capture.All(ctx, capture.Source(s), o.Patterns)
	if err != nil {
		return nil, err
	}
	var t *timeline.Timeline
	if o.Timeline != "" {
		if t, err = timeline.Read(o.Timeline, s.Config); err != nil {
			return nil, err
		}
	} else if c.MayHaveTimes {
		t, _ = timeline.Read(s.Name, s.Config) // most sources have none
	}
	p := &Build{
		Forecast: &Forecast{LeftOut: slices.Clone(c.LeftOut), Notes: c.Notes}, catalogue: c,
		inventory: inventory.New(), scratch: o.Scratch, probes: map[string]survey.Probe{}, hash: xxhash.New(),
		unmade: map[string]link.Command{},
	}
	if len(c.Entries) > 0 {
		p.Relinks = c.Entries[0].Link.Tree != ""
		p.keys = stage.NewKeyMaker(c.Entries[0].Link)
		p.Forecast.Top = p.keys.Top
	}
	for e, entry := range c.Entries {
		predicted, err := p.addLink(ctx, entry)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			p.Forecast.LeftOut = append(p.Forecast.LeftOut, capture.LeftOutFor(entry.Link.Target, err))
			continue
		}
		p.Forecast.Links = append(p.Forecast.Links, predicted)
		p.entries = append(p.entries, e)
	}
	if len(p.Forecast.Links) == 0 {
		first := p.Forecast.LeftOut[0]
		cause := "no link can be measured. Of " + first.Target + ": " + first.Reason
		return nil, fault.Input("", cause, "Build everything first.")
	}
	p.nameLibraries()
	p.addRecords(t)
	p.Digest = fmt.Sprintf("%016x%016x", p.hash.Sum64(), p.inventory.Digest())
	return p, nil
}

// A predictedStage is one stage of a link, before it has a place in the forecast.
type predictedStage struct {
	link.Stage
	family    *family
	flags     []string
	libraries []stage.PredictedLibrary
	// output is its last command's, and unmade lists its outputs that do not exist.
	output string
	unmade []string
}

// addLink adds to the families only if all of the link can be read.
func (p *Build) addLink(ctx context.Context, entry capture.Entry) (Link, error) {
	l := entry.Link
	stages, err := p.predict(ctx, l)
	if err != nil {
		return Link{}, err
	}
	predicted := Link{Target: l.Target, Kind: entry.Kind, Unmade: entry.Unmade, OutputBytes: p.builtBytes(stages)}
	if top := stage.NewKeyMaker(l).Top; top != p.Forecast.Top {
		predicted.Top = top
	}
	for _, s := range stages {
		step := Step{Family: slices.Index(p.families, s.family), Class: s.family.class(s.flags)}
		for _, lib := range s.libraries {
			step.Loads = append(step.Loads, s.family.load(lib, l, p.keys))
		}
		p.recipes.pack(p.Forecast, &step, s.Commands)
		predicted.Steps = append(predicted.Steps, step)
		fmt.Fprintln(p.hash, l.Target, s.family.key, step.Directives)
	}
	for _, c := range l.ForSaving().Commands() {
		fmt.Fprintln(p.hash, link.Redact(c.Args...), c.Dir)
	}
	return predicted, nil
}

// builtBytes is the size of a link's output, or 0 if that is missing or older than one of its inputs.
func (p *Build) builtBytes(stages []predictedStage) int64 {
	output, err := os.Stat(stages[len(stages)-1].output)
	if err != nil {
		return 0
	}
	isNewer := func(path string) bool { return p.inventory.Modified(path).After(output.ModTime()) }
	for _, s := range stages {
		if slices.ContainsFunc(p.recipes.scripts.Paths(s.Commands[0]), isNewer) {
			return 0
		}
		for _, lib := range s.libraries {
			if slices.ContainsFunc(lib.Files(), isNewer) {
				return 0
			}
		}
	}
	return output.Size()
}

func (p *Build) predict(ctx context.Context, l *link.Link) (stages []predictedStage, err error) {
	var pending []string
	all := l.Stages()
	for i, one := range all {
		s, err := p.predictStage(ctx, one, pending)
		if err != nil {
			return nil, err
		}
		stages = append(stages, s)
		pending = append(pending, s.unmade...)
		for _, c := range one.Commands {
			if i < len(all)-1 && slices.Contains(s.unmade, cmdline.Parse(c).Output()) {
				p.unmade[cmdline.Parse(c).Output()] = c
			}
		}
	}
	return stages, nil
}

// predictStage passes over the inputs in pending, which an earlier stage has yet to make.
func (p *Build) predictStage(ctx context.Context, one link.Stage, pending []string) (s predictedStage, err error) {
	s.Stage = one
	in := stage.Inputs{Commands: one.Commands, Inventory: p.inventory, Targets: p.catalogue.Targets, Pending: pending}
	for _, c := range one.Commands {
		line := cmdline.Parse(c)
		flags := classFlags(line)
		probe, err := p.probe(ctx, one, line, flags)
		if err != nil {
			return s, err
		}
		in.Probes = append(in.Probes, probe)
		s.flags = append(s.flags, flags...)
		s.output = line.Output()
		if _, err := os.Stat(s.output); err != nil {
			s.unmade = append(s.unmade, s.output)
		}
	}
	s.family = p.familyOf(one.Phase, in)
	s.libraries, err = s.family.forecaster.Forecast(in)
	return s, err
}

// classFlags begins with the program's name. It leaves out flags that only name the output or only a compile heeds.
func classFlags(line *cmdline.Line) []string {
	kept := *line
	kept.Items = stage.Replace(line.Items, []string{"-soname", "-h", "-std", "-start-group", "-end-group", "-pthread"})
	kept.Items = slices.DeleteFunc(kept.Items, func(item cmdline.Item) bool {
		isDirect := len(item.Words) > 0 && item.Words[0].Via == ""
		return isDirect && len(item.Name) > 1 && (item.Name[1] == 'D' || item.Name[1] == 'W')
	})
	return append([]string{filepath.Base(line.Command.Args[0])}, stage.Flags(&kept)...)
}

// probe asks the tools once for all commands with the same flags. Each command's own folders then go first.
func (p *Build) probe(ctx context.Context, s link.Stage, line *cmdline.Line, flags []string) (survey.Probe, error) {
	c := line.Command
	tools := line.Values("-B", "-sysroot", "-ld-path", "-ccbin")
	key := fmt.Sprintf("%q %q %q %q %q", s.Phase, c.Args[0], c.Env, flags, tools)
	if _, known := p.probes[key]; !known {
		items := stage.Replace(line.Items, []string{"-L", "-library-path"})
		probe, err := toolchain.Probe(ctx, s, line.Render(items, p.scratch, "probe"), p.scratch)
		if err != nil {
			return probe, err
		}
		p.probes[key] = probe
	}
	probe := p.probes[key]
	probe.Search = append(stage.SearchPath(line), probe.Search...)
	return probe, nil
}

func (p *Build) familyOf(phase string, in stage.Inputs) *family {
	forecaster := backend.Of(in.Probes[0].Linker).Forecaster(in)
	saved := &Family{
		Phase: phase, Tool: in.Probes[0].Tool(), Archs: survey.Archs(in.Probes),
		System: p.catalogue.Entries[0].Link.System,
		Mode:   forecaster.Mode(), Features: forecaster.Features(), Parallel: in.Probes[0].Offload.Parallel(),
	}
	key := fmt.Sprint(saved.Phase, saved.Tool, saved.Archs, saved.Mode)
	if i := slices.IndexFunc(p.families, func(f *family) bool { return f.key == key }); i >= 0 {
		return p.families[i]
	}
	f := &family{
		Family: saved, key: key, forecaster: forecaster,
		byIdentity: map[string]int{}, classes: map[string]int{}, loads: map[loadKey]int32{},
	}
	p.families = append(p.families, f)
	p.Forecast.Families = append(p.Forecast.Families, saved)
	return f
}

// nameLibraries gives each library one name in all families, and no other library that name.
func (p *Build) nameLibraries() {
	var all []*inventory.Library
	byIdentity := map[string]*inventory.Library{}
	for _, f := range p.families {
		for _, lib := range f.libraries {
			if byIdentity[lib.identity] == nil {
				byIdentity[lib.identity] = lib.first
				all = append(all, lib.first)
			}
		}
	}
	inventory.Disambiguate(all)
	for _, f := range p.families {
		f.finish(byIdentity)
	}
}

// Link returns one link, as Capture would give it.
func (p *Build) Link(l int) *link.Link { return p.catalogue.Single(p.entries[l]) }

// unknownCrowding is taken for a step of an earlier build than the timeline's.
const unknownCrowding = 0.5

// addRecords gives each step the time that the build measured. The timeline may be nil.
func (p *Build) addRecords(t *timeline.Timeline) {
	recorded := map[string][]timeline.Weighed{}
	if t != nil {
		for _, w := range t.Links() {
			for _, key := range []string{filepath.Base(w.Output), w.Target} {
				recorded[key] = append(recorded[key], w)
			}
		}
	}
	for i := range p.Forecast.Links {
		for _, s := range p.catalogue.Entries[p.entries[i]].Steps {
			r := Recorded{Seconds: s.Seconds, Crowding: unknownCrowding}
			if w, found := find(recorded, s); found {
				r = Recorded{Seconds: w.Seconds, Wall: w.Wall, Crowding: w.Crowding, Start: &w.Start}
				p.Forecast.Elapsed = t.Seconds
			}
			// The time of one command that is both links is that of neither.
			if r.Seconds > 0 && !s.BothLinks {
				p.record(&p.Forecast.Links[i], s.Kind, r)
			}
		}
	}
}

// find goes by the end of the output's path, and then by the target, since a profile may name only that.
func find(recorded map[string][]timeline.Weighed, s link.Step) (timeline.Weighed, bool) {
	var best timeline.Weighed
	for _, w := range recorded[filepath.Base(s.Output)] {
		if strings.HasSuffix("/"+s.Output, "/"+strings.TrimPrefix(w.Output, "/")) && len(w.Output) >= len(best.Output) {
			best = w
		}
	}
	if best.Output != "" || s.Target == "" {
		return best, best.Output != ""
	}
	var count int
	for _, w := range recorded[s.Target] {
		if w.Target == s.Target && w.Kind == s.Kind {
			best = w
			count++
		}
	}
	return best, count == 1
}

// record adds the time of one command to its step, which may have several.
func (p *Build) record(l *Link, kind string, r Recorded) {
	step := &l.Steps[len(l.Steps)-1]
	if kind == link.DeviceLink {
		step = &l.Steps[0]
	}
	if step.Recorded != nil {
		r.Seconds += step.Recorded.Seconds
		r.Wall += step.Recorded.Wall
		r.Start = cmp.Or(step.Recorded.Start, r.Start)
	}
	step.Recorded = &r
}
