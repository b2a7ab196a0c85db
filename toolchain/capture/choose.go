package capture

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// choose lists the links to measure: the device links, and last the final link.
func (f *found) choose(fl *flow, target string) ([]int, error) {
	hosts, devices := fl.links(link.HostLink), fl.links(link.DeviceLink)
	built := func(i int) bool { return text.Exists(f.steps[i].Output) }
	if f.wanted != nil && slices.ContainsFunc(slices.Concat(hosts, devices), f.wanted) {
		hosts = slices.DeleteFunc(hosts, func(i int) bool { return !f.wanted(i) })
		devices = narrow(devices, f.wanted)
	}
	// A label chooses by itself, unless it has several links.
	if f.wanted != nil && len(f.named(hosts, target)) == 0 {
		target = ""
	}
	switch {
	case len(hosts)+len(devices) == 0:
		return nil, f.noLink()
	case len(hosts) == 0 && target == "" && f.tree != "":
		return narrow(devices, built), nil
	case len(hosts) == 0 && target == "":
		return devices, nil
	}
	candidates := f.named(hosts, target)
	if target == "" {
		candidates = narrow(narrow(f.unread(fl, hosts), built), f.hasInputs)
	} else if len(candidates) == 0 {
		// Bare nvlink runs once for each architecture of a target.
		if steps := f.named(devices, target); len(steps) > 0 && f.steps[steps[0]].Target == target {
			return steps, nil
		}
		candidates = f.named(devices, target)
	}
	switch {
	case len(candidates) == 0 && len(hosts) == 0:
		return nil, f.askToChoose(fmt.Sprintf("no link makes %q", target), devices)
	case len(candidates) == 0:
		return nil, f.askToChoose(fmt.Sprintf("no link makes %q", target), hosts)
	case len(candidates) > 1 && target == "":
		return nil, f.askToChoose(fmt.Sprintf("there are %d links", len(hosts)), hosts)
	case len(candidates) > 1:
		return nil, f.askToChoose(fmt.Sprintf("there are %d links", len(candidates)), candidates)
	}
	final := candidates[0]
	chosen := fl.deviceLinksOf(final)
	// A file with one host link may leave out the step that archives the device link's output.
	finals := narrow(hosts, func(i int) bool { return !isPartial(f.steps[i]) })
	if slices.Equal(finals, candidates) && f.tree == "" && len(chosen) == 0 {
		chosen = devices
	}
	return append(slices.Clone(chosen), final), nil
}

// hasInputs reports whether all that a link names by path exists.
func (f *found) hasInputs(step int) bool {
	isMissing := func(path string) bool { return !text.Exists(path) }
	return !slices.ContainsFunc(cmdline.Parse(*f.steps[step].Command).Inputs(), isMissing)
}

// named lists the links that a target or a path names; an exact name wins over the end of a path.
func (f *found) named(links []int, target string) []int {
	byTarget := func(i int) bool { return f.steps[i].Target == target }
	byPath := func(i int) bool { return f.steps[i].Output == f.steps[i].Command.Abs(target) }
	links = slices.DeleteFunc(slices.Clone(links), func(i int) bool {
		return !byTarget(i) && !byPath(i) && !strings.HasSuffix(f.steps[i].Output, "/"+filepath.Clean(target))
	})
	return narrow(narrow(links, byTarget), byPath)
}

// unread lists the links whose outputs are final: no other link reads them.
func (f *found) unread(fl *flow, hosts []int) []int {
	if len(hosts) == 1 {
		return hosts
	}
	read := map[int]bool{}
	for _, i := range hosts {
		for _, feeder := range fl.feeding(i) {
			read[feeder] = true
		}
	}
	hosts = narrow(hosts, func(i int) bool { return !isPartial(f.steps[i]) })
	return narrow(hosts, func(i int) bool { return !read[i] })
}

// askToChoose is the error that has the user choose among links.
func (f *found) askToChoose(cause string, links []int) error {
	const maxShown = 25
	links = slices.Clone(links)
	slices.SortStableFunc(links, func(a, b int) int { return cmp.Compare(f.steps[b].Seconds, f.steps[a].Seconds) })
	lines := []string{"Choose one with --target:"}
	for _, i := range links[:min(len(links), maxShown)] {
		line := "  --target " + quote.Command(f.targetFor(i))
		if seconds := f.steps[i].Seconds; seconds > 0 {
			line += fmt.Sprintf("   (last took %.2fs)", seconds)
		}
		lines = append(lines, line)
	}
	if len(links) > maxShown {
		lines = append(lines, fmt.Sprintf("  and %d more", len(links)-maxShown))
	}
	if len(links) > 1 {
		lines = append(lines, "Or take them all: 'linkbisect run --all' gives each library's cost over every link.")
	}
	lines = append(lines, f.firstProblems()...)
	return fault.Input(f.place, cause, strings.Join(lines, "\n"))
}

// targetFor is the shortest value of --target that chooses a link.
func (f *found) targetFor(step int) string {
	s := f.steps[step]
	name := nameOf(s)
	for _, other := range f.steps {
		rival := other.IsLink() && (other.Kind == s.Kind || other.Kind == link.HostLink) && other.Output != s.Output
		if rival && (other.Target == name || filepath.Base(other.Output) == name) {
			return s.Output
		}
	}
	return name
}

func nameOf(s link.Step) string { return cmp.Or(s.Target, filepath.Base(s.Output)) }
