package capture

import (
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func isLink(s link.Step) bool { return s.Command != nil && cmdline.Classify(*s.Command).IsLink() }

// isPartial reports whether a step is a link whose output is an object for another link.
func isPartial(s link.Step) bool {
	return s.Kind == link.HostLink && cmdline.Parse(*s.Command).Partial()
}

// A flow knows which step makes each file.
type flow struct {
	steps  []link.Step
	isLink []bool
	makers map[string][]int
	// real caches paths with their symbolic links resolved.
	real map[string]string
	// archived caches the inputs of the steps that are no links, which many links lead to.
	archived map[int][]string
}

func newFlow(steps []link.Step) *flow {
	fl := &flow{
		steps: steps, isLink: make([]bool, len(steps)),
		makers: map[string][]int{}, real: map[string]string{}, archived: map[int][]string{},
	}
	for i, s := range steps {
		if s.Command == nil || len(s.Command.Args) == 0 {
			continue
		}
		fl.isLink[i] = isLink(s)
		if fl.isLink[i] {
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

func (fl *flow) inputsOf(step int) []string {
	s := fl.steps[step]
	if fl.isLink[step] {
		return append(linkInputs(*s.Command), s.Reads...)
	}
	if _, known := fl.archived[step]; !known {
		fl.archived[step], _ = cmdline.Flow(*s.Command)
	}
	return fl.archived[step]
}

// linkInputs lists the files that a link names, and those that its -l options may mean.
func linkInputs(c link.Command) []string {
	line := cmdline.Parse(c)
	inputs, folders := line.Inputs(), line.Values("-L")
	for _, name := range line.Values("-l") {
		for _, dir := range folders {
			stem := c.Abs(filepath.Join(dir, "lib"+name))
			inputs = append(inputs, stem+".a", stem+".so")
		}
	}
	return inputs
}

// makersOf follows a symbolic link too, as from libx.so to libx.so.1.2.
func (fl *flow) makersOf(path string) []int {
	if makers := fl.makers[path]; makers != nil || filepath.Ext(path) == ".o" {
		return makers
	}
	if _, known := fl.real[path]; !known {
		fl.real[path], _ = filepath.EvalSymlinks(path) // what does not exist has no maker
	}
	return fl.makers[fl.real[path]]
}

// feeding lists the links whose outputs a step reads: directly, or through archives and partial links.
func (fl *flow) feeding(step int) (links []int) {
	seen := map[int]bool{step: true}
	for queue := []int{step}; len(queue) > 0; queue = queue[1:] {
		for _, input := range fl.inputsOf(queue[0]) {
			for _, maker := range fl.makersOf(input) {
				if seen[maker] {
					continue
				}
				seen[maker] = true
				if fl.isLink[maker] {
					links = append(links, maker)
				}
				if !fl.isLink[maker] || isPartial(fl.steps[maker]) {
					queue = append(queue, maker)
				}
			}
		}
	}
	slices.Sort(links)
	return links
}

func (fl *flow) links(kind string) (links []int) {
	for i, s := range fl.steps {
		if s.Kind == kind && fl.isLink[i] && slices.Contains(fl.makers[s.Output], i) {
			links = append(links, i)
		}
	}
	return links
}

// deviceLinksOf lists the device links whose outputs go into a link.
func (fl *flow) deviceLinksOf(step int) []int {
	return slices.DeleteFunc(fl.feeding(step), func(i int) bool { return fl.steps[i].Kind != link.DeviceLink })
}

// narrow keeps the steps for which keep holds, unless there are none.
func narrow(steps []int, keep func(step int) bool) []int {
	if kept := slices.DeleteFunc(slices.Clone(steps), func(i int) bool { return !keep(i) }); len(kept) > 0 {
		return kept
	}
	return steps
}
