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
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A Catalogue is every link of a build. Each command is in one entry only, so their times add up.
type Catalogue struct {
	Entries []Entry
	LeftOut []LeftOut
	// Targets maps absolute paths to the build's names for them. The entries' links have none of their own.
	Targets map[string]string
	Notes   []string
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
	// Steps holds the build's own account of its commands, without those.
	Steps []link.Step
	// Unmade says that its output does not exist, as when the link has failed.
	Unmade bool
}

// A LeftOut is a link that cannot be measured.
type LeftOut struct {
	Target string `json:"target"`
	Reason string `json:"reason"`
}

// Leave turns the error of one link into its reason.
func Leave(target string, err error) LeftOut {
	if known := new(fault.Error); errors.As(err, &known) {
		return LeftOut{target, strings.TrimSpace(known.Cause + "\n" + known.Output)}
	}
	return LeftOut{target, err.Error()}
}

// All finds every link whose target or output matches one of the patterns. With none, it finds all.
func All(ctx context.Context, s Source, patterns []string) (*Catalogue, error) {
	f, saved, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	if saved != nil {
		return &Catalogue{Entries: []Entry{{Link: saved, Kind: kindOf(saved)}}, Targets: saved.Targets, Notes: saved.Notes}, nil
	}
	fl := newFlow(f.steps)
	groups := f.groups(fl)
	if len(groups) == 0 {
		return nil, f.noLink()
	}
	names := f.uniqueNames(groups)
	wanted, err := f.matching(groups, names, patterns)
	if err != nil {
		return nil, err
	}
	c := &Catalogue{Targets: f.targets, Notes: f.doubtNotes()}
	c.MayHaveTimes = f.tree != "" || slices.ContainsFunc(f.steps, func(s link.Step) bool { return s.Seconds > 0 })
	for _, g := range wanted {
		entry, err := f.entry(ctx, groups[g], names[g])
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			c.LeftOut = append(c.LeftOut, Leave(names[g], err))
			continue
		}
		c.Entries = append(c.Entries, entry)
		c.Notes = slices.Concat(c.Notes, entry.Link.Notes, f.launcherNotes(groups[g]), f.guessNotes(groups[g]))
	}
	c.Notes = slices.Compact(slices.Sorted(slices.Values(c.Notes)))
	return c, nil
}

// groups lists the steps of each entry: its device links, and last its host link.
func (f *found) groups(fl *flow) (groups [][]int) {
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
		owners := narrow(readers[device], func(host int) bool { return s.Target != "" && f.steps[host].Target == s.Target })
		if len(owners) == 1 {
			own[owners[0]] = append(own[owners[0]], device)
		} else {
			key := cmp.Or(s.Target, s.Output)
			apart[key] = append(apart[key], device)
		}
	}
	for _, host := range hosts {
		groups = append(groups, append(own[host], host))
	}
	for _, key := range slices.Sorted(maps.Keys(apart)) {
		groups = append(groups, apart[key])
	}
	return groups
}

// isIdle knows the device links and shared libraries that Bazel declares, and builds only if something asks.
func (f *found) isIdle(step int) bool {
	s := f.steps[step]
	if f.wanted == nil || exists(s.Output) {
		return false
	}
	return s.Kind == link.DeviceLink || cmdline.Parse(*s.Command).Has(sharedOptions...)
}

var sharedOptions = []string{"-shared", "-Bshareable"}

func (f *found) last(group []int) link.Step { return f.steps[group[len(group)-1]] }

// uniqueNames gives each group its target's name, or its output's path where several have that name.
func (f *found) uniqueNames(groups [][]int) []string {
	counts := map[string]int{}
	for _, group := range groups {
		counts[nameOf(f.last(group))]++
	}
	names := make([]string, len(groups))
	for g, group := range groups {
		s := f.last(group)
		if names[g] = nameOf(s); counts[names[g]] > 1 {
			names[g] = strings.TrimPrefix(s.Output, cmp.Or(f.tree, s.Command.Dir)+"/")
		}
	}
	return names
}

// matching lists the groups that the patterns choose. Each pattern must choose one.
func (f *found) matching(groups [][]int, names, patterns []string) (chosen []int, err error) {
	used := make([]bool, len(patterns))
	for g, group := range groups {
		wanted := len(patterns) == 0
		for i, pattern := range patterns {
			if matches(pattern, names[g], f.last(group)) {
				wanted, used[i] = true, true
			}
		}
		if wanted {
			chosen = append(chosen, g)
		}
	}
	if i := slices.Index(used, false); i >= 0 {
		const shown = 8
		remedy := "A pattern is a target or an output, with * and ? as in the shell, or a Bazel package and /... Among the links are: "
		return nil, fault.Input(f.place, fmt.Sprintf("no link matches %q", patterns[i]), remedy+strings.Join(names[:min(len(names), shown)], ", "))
	}
	return chosen, nil
}

// matches holds a pattern against a link's name, and against each ending of its output's path.
func matches(pattern, name string, s link.Step) bool {
	if folder, below := strings.CutSuffix(pattern, "/..."); below {
		return strings.HasPrefix(s.Target, folder+"/") || strings.HasPrefix(s.Target, folder+":")
	}
	spellings := []string{name, s.Target, s.Output}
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

func (f *found) entry(ctx context.Context, group []int, name string) (Entry, error) {
	l, err := f.commandsOf(ctx, group)
	if err != nil {
		return Entry{}, err
	}
	l.Target = name
	e := Entry{Link: l, Kind: kindOf(l), Unmade: !exists(f.last(group).Output)}
	for _, i := range group {
		s := f.steps[i]
		both := s.Both || len(l.Commands()) > len(group)
		e.Steps = append(e.Steps, link.Step{Kind: s.Kind, Output: s.Output, Target: s.Target, Seconds: s.Seconds, Both: both})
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
		for _, input := range linkInputs(command) {
			if name := c.Targets[input]; name != "" {
				l.Targets[input] = name
			}
		}
	}
	return &l
}
