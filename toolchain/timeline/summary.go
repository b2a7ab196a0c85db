package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/internal/jobpool"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A Summary is where a build's time went.
type Summary struct {
	Format int `json:"format"`
	// Seconds is the elapsed time, to which the kinds' wall weights add up.
	Seconds float64 `json:"seconds"`
	// Scope is "full rebuild", "incremental build", "relink", or "build" where the whole
	// build's size is not known.
	Scope string `json:"scope"`
	Kinds []Kind `json:"kinds"`
	// Links lists the slowest links.
	Links []SlowLink `json:"links"`
	// Memory is nil for a build with no link.
	Memory *jobpool.Memory `json:"memory,omitempty"`
	// Nvcc splits the time of the compiles that nvcc timed.
	Nvcc     *NvccTimes `json:"nvcc"`
	Verdict  string     `json:"verdict"`
	Warnings []string   `json:"warnings"`
	// RunAll is the command that measures all links. It is empty unless many of them add up.
	RunAll string `json:"run_all,omitempty"`
}

// A Kind is all steps of one kind.
type Kind struct {
	Kind  string `json:"kind"`
	Steps int    `json:"steps"`
	// Summed adds the steps' times. Wall divides each moment among the steps then running;
	// moments with none count as other.
	Summed float64 `json:"summed_seconds"`
	Wall   float64 `json:"wall_seconds"`
}

// A SlowLink is one link step.
type SlowLink struct {
	Output  string  `json:"output"`
	Kind    string  `json:"kind"`
	Seconds float64 `json:"seconds"`
	// PeakBytes is left out where it is not known.
	PeakBytes int64 `json:"peak_bytes,omitempty"`
	// Run is the command that measures it, where that is known.
	Run string `json:"run"`
}

var kinds = []string{link.Compile, link.DeviceLink, link.HostLink, link.Other}

func kindIndex(kind string) int {
	if i := slices.Index(kinds, kind); i >= 0 {
		return i
	}
	return len(kinds) - 1
}

// Summarize weighs the steps. nvccTimes names tables from nvcc --time, beyond those that the
// commands name themselves.
func (t *Timeline) Summarize(nvccTimes []string) (*Summary, error) {
	s := &Summary{Format: 1, Seconds: t.Seconds, Links: t.slowest(), Warnings: append([]string{}, t.Notes...)}
	for _, kind := range kinds {
		s.Kinds = append(s.Kinds, Kind{Kind: kind})
	}
	t.weigh(s.Kinds)
	s.Memory = t.memory()
	compiles := s.Kinds[0].Steps
	switch {
	case compiles == 0 && s.Kinds[1].Steps+s.Kinds[2].Steps > 0:
		s.Scope = "relink"
	case compiles == 0 || t.compiles == 0:
		s.Scope = "build"
	case 10*compiles >= 9*t.compiles:
		s.Scope = "full rebuild"
	default:
		s.Scope = "incremental build"
	}
	tables := map[string]bool{}
	var lto, both int
	for _, step := range t.Steps {
		if step.Times != "" && text.Exists(step.Times) {
			tables[step.Times] = true
		}
		if step.LTO {
			lto++
		}
		if step.BothLinks {
			both++
		}
	}
	if s.Kinds[1].Steps > 0 && s.Kinds[2].Steps == 0 {
		const warning = "No host link is recorded. " +
			"If the build failed or was stopped, linking takes longer than is shown."
		s.Warnings = append(s.Warnings, warning)
	}
	if lto > 0 {
		const warning = "LTO moves compile work into the link: %d of the links optimise and generate code."
		s.Warnings = append(s.Warnings, fmt.Sprintf(warning, lto))
	}
	if both > 0 {
		const warning = "In %d of the host links the compiler runs the device link too; 'linkbisect run' splits them."
		s.Warnings = append(s.Warnings, fmt.Sprintf(warning, both))
	}
	for _, path := range nvccTimes {
		abs, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		tables[abs] = true
	}
	var err error
	s.Nvcc, err = readNvccTimes(slices.Sorted(maps.Keys(tables)))
	s.Verdict, s.RunAll = s.verdict(), t.runAll(s)
	return s, err
}

// linkSteps leaves out the steps that only pass a device link's output on.
func (t *Timeline) linkSteps() []link.Step {
	return slices.DeleteFunc(slices.Clone(t.Steps), func(s link.Step) bool {
		return !s.IsLink() || (s.Command != nil && !cmdline.Classify(*s.Command).IsLink())
	})
}

// SetPeaks gives the steps that have none the peak memory of their targets' links.
func (t *Timeline) SetPeaks(byTarget map[string]int64) {
	for i, s := range t.Steps {
		if s.IsLink() && s.PeakBytes == 0 {
			t.Steps[i].PeakBytes = cmp.Or(byTarget[s.Target], byTarget[s.Output])
		}
	}
}

func (t *Timeline) memory() *jobpool.Memory {
	links := lists.Map(t.linkSteps(), func(s link.Step) jobpool.Link {
		return jobpool.Link{Start: s.Start, Seconds: s.Seconds, PeakBytes: s.PeakBytes}
	})
	if links == nil {
		return nil
	}
	return new(jobpool.Of(links, proc.FreeMemory()))
}

func (t *Timeline) slowest() []SlowLink {
	const maxShown = 10
	steps := t.linkSteps()
	slices.SortStableFunc(steps, func(a, b link.Step) int { return cmp.Compare(b.Seconds, a.Seconds) })
	links := []SlowLink{}
	for _, s := range steps[:min(len(steps), maxShown)] {
		slow := SlowLink{Output: s.Output, Kind: s.Kind, Seconds: s.Seconds, PeakBytes: s.PeakBytes}
		if t.source != nil {
			target := []string{"--target", targetFor(s, steps)}
			slow.Run = quote.Command(slices.Concat([]string{"linkbisect", "run"}, t.source, target)...)
		} else if s.Target != "" {
			slow.Run = quote.Command("linkbisect", "run", s.Target)
		}
		links = append(links, slow)
	}
	return links
}

// runAll is for a build in which links matter, and no few of them hold most of that.
func (t *Timeline) runAll(s *Summary) string {
	const minLinks, minPartOfBuild, few = 5, 0.1, 2
	device, host := s.Kinds[kindIndex(link.DeviceLink)], s.Kinds[kindIndex(link.HostLink)]
	if max(device.Steps, host.Steps) < minLinks || device.Wall+host.Wall < minPartOfBuild*s.Seconds {
		return ""
	}
	var slowest float64
	for _, l := range s.Links[:min(len(s.Links), few)] {
		slowest += l.Seconds
	}
	if slowest > (device.Summed+host.Summed)/2 {
		return ""
	}
	if t.source == nil && t.profile == "" {
		return "linkbisect run --all SOURCE"
	}
	if t.source == nil {
		return quote.Command("linkbisect", "run", "--all", "//...", "--timeline", t.profile)
	}
	return quote.Command(append([]string{"linkbisect", "run", "--all"}, t.source...)...)
}

// targetFor is the value of --target that chooses a link: its target's name, unless another host
// link has that too.
func targetFor(s link.Step, links []link.Step) string {
	var hosts []string
	for _, other := range links {
		if other.Target == s.Target && other.Kind == link.HostLink {
			hosts = append(hosts, other.Output)
		}
	}
	if s.Target == "" || len(slices.Compact(hosts)) > 1 {
		return s.Output
	}
	return s.Target
}

func (s *Summary) verdict() string {
	part := func(seconds float64) float64 { return 100 * seconds / max(s.Seconds, 1e-9) }
	compile, linking, other := s.Kinds[0].Wall, s.Kinds[1].Wall+s.Kinds[2].Wall, s.Kinds[3].Wall
	switch {
	case s.Kinds[1].Steps+s.Kinds[2].Steps == 0:
		const verdict = "No link is recorded in this %s, so it says nothing of linking: " +
			"the build failed or was stopped before its link ended, or had nothing to link. " +
			"Compiling took %.0f%% of its time."
		return fmt.Sprintf(verdict, s.Scope, part(compile))
	case compile >= linking && compile >= other:
		const verdict = "Compiling dominates this %s: %.0f%% of its time, against %.0f%% for linking. " +
			"The levers are in the compiler: nvcc --threads compiles several architectures at once, " +
			"and NVIDIA's ctadvisor finds costly templates and headers."
		return fmt.Sprintf(verdict, s.Scope, part(compile), part(linking))
	case linking >= other:
		return fmt.Sprintf("Linking dominates this %s: %.0f%% of its time. "+
			"'linkbisect run' names the libraries that cause it.", s.Scope, part(linking))
	}
	const verdict = "Neither compiling nor linking dominates this %s: %.0f%% of its time is other steps, or none."
	return fmt.Sprintf(verdict, s.Scope, part(other))
}
