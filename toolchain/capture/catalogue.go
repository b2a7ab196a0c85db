package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Catalogue is every link of a build. Each command is in one entry only, so their times add up.
type Catalogue struct {
	Entries []Entry
	LeftOut []LeftOut
	// Targets maps absolute paths to the build's names for them. The entries' links have none of their own.
	Targets map[string]string
	// Compilers is a Link's, for every archive.
	Compilers map[string][]string
	Notes     []string
	// MayHaveTimes says that the source is a build folder, or has timed steps.
	MayHaveTimes bool
}

// The kinds of entry. Results carry them.
const (
	Program       = "program"
	SharedLibrary = "shared library"
	PartialLink   = "partial link"
	DeviceLink    = "device link"
)

// An Entry is a host link with the device links that only it reads, or device links by themselves.
type Entry struct {
	// Link's Target is unique in the catalogue.
	Link *link.Link
	Kind string
	// Steps holds the build's record of each command: its kind, output and time, but not the command itself.
	Steps []link.Step
	// Unmade says that its output does not exist, as when the link has failed.
	Unmade bool
}

// A LeftOut is a link that cannot be measured.
type LeftOut struct {
	Target string `json:"target"`
	Reason string `json:"reason"`
}

// LeftOutFor records a link as left out, with an error as the reason.
func LeftOutFor(target string, err error) LeftOut {
	if known := new(fault.Error); errors.As(err, &known) {
		return LeftOut{target, strings.TrimSpace(known.Cause + "\n" + known.Output)}
	}
	return LeftOut{target, err.Error()}
}

// All finds every link whose target or output matches one of the patterns. With none, it finds all.
func All(ctx context.Context, s Source, patterns []string) (*Catalogue, error) {
	f, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	if l := f.saved; l != nil {
		return &Catalogue{Entries: []Entry{{Link: l, Kind: kindOf(l)}}, Targets: l.Targets, Notes: l.Notes}, nil
	}
	groups := f.groups(newFlow(f.steps))
	if len(groups) == 0 {
		return nil, f.noLink()
	}
	f.nameUniquely(groups)
	wanted, err := f.matching(groups, patterns)
	if err != nil {
		return nil, err
	}
	all := &link.Link{Targets: f.targets}
	f.nameCompilers(all)
	c := &Catalogue{Targets: f.targets, Compilers: all.Compilers, Notes: f.problemNotes()}
	c.MayHaveTimes = f.tree != "" || slices.ContainsFunc(f.steps, func(s link.Step) bool { return s.Seconds > 0 })
	for _, g := range wanted {
		entry, err := f.entry(ctx, g)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			c.LeftOut = append(c.LeftOut, LeftOutFor(g.name, err))
			continue
		}
		c.Entries = append(c.Entries, entry)
		c.Notes = slices.Concat(c.Notes, entry.Link.Notes, f.launcherNotes(g.steps), f.guessNotes(g.steps))
	}
	c.Notes = slices.Compact(slices.Sorted(slices.Values(c.Notes)))
	return c, nil
}

// A group is the steps of one entry: its device links, and last its host link.
type group struct {
	name  string
	steps []int
}

func (f *found) groups(fl *flow) (groups []group) {
	hosts := slices.DeleteFunc(fl.links(link.HostLink), f.isIdle)
	devices := slices.DeleteFunc(fl.links(link.DeviceLink), f.isIdle)
	readers := map[int][]int{}
	for _, host := range hosts {
		if len(devices) == 0 {
			break
		}
		for _, device := range fl.deviceLinksOf(host) {
			readers[device] = append(readers[device], host)
		}
	}
	// A device link that several links read runs once, and so is an entry by itself.
	own, apart := map[int][]int{}, map[string][]int{}
	for _, device := range devices {
		s := f.steps[device]
		sameTarget := func(host int) bool { return s.Target != "" && f.steps[host].Target == s.Target }
		owners := narrow(readers[device], sameTarget)
		if len(owners) == 1 {
			own[owners[0]] = append(own[owners[0]], device)
		} else {
			key := cmp.Or(s.Target, s.Output)
			apart[key] = append(apart[key], device)
		}
	}
	for _, host := range hosts {
		groups = append(groups, group{steps: append(own[host], host)})
	}
	for _, key := range slices.Sorted(maps.Keys(apart)) {
		groups = append(groups, group{steps: apart[key]})
	}
	return groups
}

// isIdle reports whether a step is a device link or a shared library that Bazel declares but has not had to build.
func (f *found) isIdle(step int) bool {
	s := f.steps[step]
	if f.wanted == nil || text.Exists(s.Output) {
		return false
	}
	return s.Kind == link.DeviceLink || cmdline.Parse(*s.Command).Has(sharedOptions...)
}

var sharedOptions = []string{"-shared", "-Bshareable"}

func (f *found) last(steps []int) link.Step { return f.steps[steps[len(steps)-1]] }

// nameUniquely gives each group its target's name, or its output's path where several have that name.
func (f *found) nameUniquely(groups []group) {
	counts := map[string]int{}
	for i, g := range groups {
		groups[i].name = nameOf(f.last(g.steps))
		counts[groups[i].name]++
	}
	for i, g := range groups {
		if s := f.last(g.steps); counts[g.name] > 1 {
			groups[i].name = strings.TrimPrefix(s.Output, cmp.Or(f.tree, s.Command.Dir)+"/")
		}
	}
}

// matching lists the groups that the patterns choose. Each pattern must choose one.
func (f *found) matching(groups []group, patterns []string) ([]group, error) {
	const maxShown = 8
	for _, pattern := range patterns {
		if slices.ContainsFunc(groups, func(g group) bool { return f.matches(pattern, g) }) {
			continue
		}
		var names []string
		for _, g := range groups[:min(len(groups), maxShown)] {
			names = append(names, g.name)
		}
		remedy := "A pattern is a target or an output, with * and ? as in the shell, or a Bazel package and /... " +
			"Among the links are: " + strings.Join(names, ", ")
		return nil, fault.Input(f.place, fmt.Sprintf("no link matches %q", pattern), remedy)
	}
	return slices.DeleteFunc(groups, func(g group) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(p string) bool { return f.matches(p, g) })
	}), nil
}

// matches tries a pattern on a link's name, and on each ending of its output's path.
func (f *found) matches(pattern string, g group) bool {
	s := f.last(g.steps)
	if folder, below := strings.CutSuffix(pattern, "/..."); below {
		return strings.HasPrefix(s.Target, folder+"/") || strings.HasPrefix(s.Target, folder+":")
	}
	spellings := []string{g.name, s.Target, s.Output}
	for i, r := range s.Output {
		if r == filepath.Separator {
			spellings = append(spellings, s.Output[i+1:])
		}
	}
	return slices.ContainsFunc(spellings, func(spelling string) bool {
		matched, _ := path.Match(pattern, spelling) // what is no pattern may still be a name
		return spelling != "" && (matched || pattern == spelling)
	})
}

func (f *found) entry(ctx context.Context, g group) (Entry, error) {
	l, err := f.commandsOf(ctx, g.steps)
	if err != nil {
		return Entry{}, err
	}
	l.Target = g.name
	e := Entry{Link: l, Kind: kindOf(l), Unmade: !text.Exists(f.last(g.steps).Output)}
	for _, i := range g.steps {
		s := f.steps[i]
		record := link.Step{Kind: s.Kind, Output: s.Output, Target: s.Target, Seconds: s.Seconds}
		record.BothLinks = s.BothLinks || len(l.Commands()) > len(g.steps)
		e.Steps = append(e.Steps, record)
	}
	return e, nil
}

func kindOf(l *link.Link) string {
	if l.Host == nil {
		return DeviceLink
	}
	switch line := cmdline.Parse(*l.Host); {
	case line.Partial():
		return PartialLink
	case line.Has(sharedOptions...):
		return SharedLibrary
	}
	return Program
}

// Single returns an entry's link as Capture would give it, with the names of its inputs.
func (c *Catalogue) Single(entry int) *link.Link {
	l := *c.Entries[entry].Link
	l.Targets = map[string]string{}
	for _, command := range l.Commands() {
		nameInputs(&l, linkInputs(command), c.Targets)
	}
	return &l
}
