package capture

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
)

// add records a command if it is a link, or may lead from one link to another.
func (f *found) add(c link.Command, place, target string, read cmdline.Reader) {
	step := cmdline.Describe(c, read)
	if step.Command == nil {
		return
	}
	step.Place, step.Target = place, target
	f.steps = append(f.steps, step)
	if target != "" {
		f.name(step.Output, target)
	}
}

func (f *found) name(path, target string) {
	if f.targets == nil {
		f.targets = map[string]string{}
	}
	f.targets[path] = target
}

func isLink(s link.Step) bool {
	return s.Command != nil && len(s.Command.Args) > 0 && cmdline.Classify(s.Command.Args).IsLink()
}

// A flow knows which step makes each file.
type flow struct {
	steps  []link.Step
	makers map[string][]int
}

func newFlow(steps []link.Step) *flow {
	fl := &flow{steps: steps, makers: map[string][]int{}}
	for i, s := range steps {
		if s.Command == nil || len(s.Command.Args) == 0 {
			continue
		}
		if isLink(s) {
			// Of several builds in one log, the last counts.
			fl.makers[s.Output] = []int{i}
			continue
		}
		_, outputs := cmdline.Flow(*s.Command)
		for _, output := range outputs {
			fl.makers[output] = append(fl.makers[output], i)
		}
	}
	return fl
}

func inputsOf(s link.Step) []string {
	if !isLink(s) {
		inputs, _ := cmdline.Flow(*s.Command)
		return inputs
	}
	line := cmdline.Parse(*s.Command)
	inputs := line.Inputs()
	for _, name := range line.Values("-l") {
		for _, dir := range line.Values("-L") {
			inputs = append(inputs, s.Command.Abs(filepath.Join(dir, "lib"+name+".a")), s.Command.Abs(filepath.Join(dir, "lib"+name+".so")))
		}
	}
	return inputs
}

// feeding lists the links whose outputs a step reads, directly or through archives.
func (fl *flow) feeding(step int) []int {
	var links []int
	seen := map[int]bool{step: true}
	for queue := []int{step}; len(queue) > 0; queue = queue[1:] {
		for _, input := range inputsOf(fl.steps[queue[0]]) {
			for _, maker := range fl.makers[input] {
				if seen[maker] {
					continue
				}
				if seen[maker] = true; isLink(fl.steps[maker]) {
					links = append(links, maker)
				} else {
					queue = append(queue, maker)
				}
			}
		}
	}
	slices.Sort(links)
	return links
}

func (fl *flow) links(kind string) []int {
	var links []int
	for i, s := range fl.steps {
		if s.Kind == kind && isLink(s) && slices.Contains(fl.makers[s.Output], i) {
			links = append(links, i)
		}
	}
	return links
}

// assemble chooses the final link, and gathers the device links that feed it.
func (f *found) assemble(ctx context.Context, target string) (*link.Link, error) {
	fl := newFlow(f.steps)
	hosts, devices := fl.links(link.HostLink), fl.links(link.DeviceLink)
	if len(hosts)+len(devices) == 0 {
		return nil, f.noLink()
	}
	l := &link.Link{Format: link.Format, Device: []link.Command{}, Tree: f.tree}
	var chosen []int
	if len(hosts) == 0 && target == "" {
		chosen = devices
	} else {
		final, err := f.choose(fl, hosts, devices, target)
		if err != nil {
			return nil, err
		}
		chosen = slices.DeleteFunc(fl.feeding(final), func(i int) bool { return f.steps[i].Kind != link.DeviceLink })
		// A file with one host link may leave out the step that archives the device link's output.
		if len(hosts) == 1 && f.tree == "" && len(chosen) == 0 && f.steps[final].Kind == link.HostLink {
			chosen = devices
		}
		chosen = append(chosen, final)
	}
	last := f.steps[chosen[len(chosen)-1]]
	if l.Target = cmp.Or(last.Target, filepath.Base(last.Output)); f.build != nil {
		l.Build = f.build(last)
	}
	for _, i := range chosen {
		if err := f.check(f.steps[i], l); err != nil {
			return nil, err
		}
		if err := addCommand(ctx, l, *f.steps[i].Command); err != nil {
			return nil, err
		}
		for _, input := range inputsOf(f.steps[i]) {
			if name := f.targets[input]; name != "" {
				if l.Targets == nil {
					l.Targets = map[string]string{}
				}
				l.Targets[input] = name
			}
		}
	}
	for _, doubt := range f.doubts {
		l.Notes = append(l.Notes, doubt.Place+": "+doubt.Cause+"; it was passed over.")
	}
	return l, nil
}

func (f *found) noLink() error {
	if len(f.doubts) > 0 {
		return f.doubts[len(f.doubts)-1]
	}
	for _, s := range f.steps {
		if s.Unreadable != "" {
			return fault.Input(s.Place, s.Unreadable, "")
		}
		if s.Command != nil && cmdline.Classify(s.Command.Args) == cmdline.CompileAndLink {
			return fault.Input(s.Place, "this command compiles sources as well as linking, so its time is not a link's", "Compile the sources with -c first, and give the command that links the objects.")
		}
	}
	if f.tree != "" {
		return fault.Input(f.place, "the build links no program or shared library", "Give the build folder of the final target.")
	}
	return fault.Input(f.place, "there is no link command here",
		"A log must show whole commands, and the link must have run: remove the program, and build with 'ninja -v', 'make VERBOSE=1' or 'bazel build -s'.")
}

// choose picks the named link, or the only sensible one: one that is built, and that no other link reads.
func (f *found) choose(fl *flow, hosts, devices []int, target string) (int, error) {
	candidates := hosts
	narrow := func(keep func(int) bool) {
		if kept := slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !keep(i) }); len(kept) > 0 {
			candidates = kept
		}
	}
	if target != "" {
		named := func(i int) bool {
			s := f.steps[i]
			return s.Target == target || s.Output == s.Command.Abs(target) || strings.HasSuffix(s.Output, "/"+filepath.Clean(target))
		}
		if !slices.ContainsFunc(hosts, named) {
			if candidates = devices; !slices.ContainsFunc(devices, named) {
				return 0, fault.Input(f.place, fmt.Sprintf("no link makes %q", target), "Choose one with --target:\n"+f.list(hosts))
			}
		}
		narrow(named)
		narrow(func(i int) bool { return f.steps[i].Target == target })
	} else if len(hosts) > 1 {
		consumed := map[int]bool{}
		for _, i := range hosts {
			for _, feeder := range fl.feeding(i) {
				consumed[feeder] = true
			}
		}
		narrow(func(i int) bool { return !consumed[i] })
		narrow(func(i int) bool { return exists(f.steps[i].Output) })
	}
	if len(candidates) > 1 {
		if target == "" {
			candidates = hosts
		}
		return 0, fault.Input(f.place, fmt.Sprintf("there are %d links", len(candidates)), "Choose one with --target:\n"+f.list(candidates))
	}
	return candidates[0], nil
}

func (f *found) list(links []int) string {
	const most = 25
	links = slices.Clone(links)
	slices.SortStableFunc(links, func(a, b int) int { return cmp.Compare(f.steps[b].Seconds, f.steps[a].Seconds) })
	names := map[string]int{}
	for _, i := range links {
		names[cmp.Or(f.steps[i].Target, filepath.Base(f.steps[i].Output))]++
	}
	var lines []string
	for _, i := range links[:min(len(links), most)] {
		s := f.steps[i]
		name := cmp.Or(s.Target, filepath.Base(s.Output))
		if names[name] > 1 {
			name = s.Output
		}
		if name = "  --target " + quote.Command(name); s.Seconds > 0 {
			name += fmt.Sprintf("   (last took %.2fs)", s.Seconds)
		}
		lines = append(lines, name)
	}
	if len(links) > most {
		lines = append(lines, fmt.Sprintf("  and %d more", len(links)-most))
	}
	return strings.Join(lines, "\n")
}

// check names the place of a command that cannot be replayed.
func (f *found) check(s link.Step, l *link.Link) error {
	if s.Unreadable != "" {
		return fault.Input(s.Place, s.Unreadable, "")
	}
	for _, input := range cmdline.Parse(*s.Command).Inputs() {
		made := slices.ContainsFunc(l.Device, func(c link.Command) bool { return cmdline.Parse(c).Output() == input })
		if _, err := os.Stat(input); err == nil || made {
			continue
		}
		remedy := "Build it first. If the command runs in another folder, give that with -C; if the line was cut off, give the whole command."
		if l.Build != "" {
			remedy = "Build it first: " + l.Build
		}
		return fault.Input(s.Place, "the link's input "+input+" does not exist", remedy)
	}
	return nil
}
