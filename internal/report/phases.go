package report

import (
	"fmt"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/timeline"
)

// Phases lays out where a whole build's time went.
func Phases(s *timeline.Summary) *Document {
	d := &Document{}
	steps := lists.Sum(s.Kinds, func(k timeline.Kind) int { return k.Steps })
	d.Title(fmt.Sprintf("%s: %s in %s.", show.Capital(s.Scope), show.Count(steps, "step"), show.Seconds(s.Seconds)))
	d.Heading("Where the time went")
	t := d.Table("lrrrr", "kind", "steps", "summed", "wall clock", "")
	for _, k := range s.Kinds {
		t.Row(k.Kind, integer(k.Steps), show.Seconds(k.Summed), show.Seconds(k.Wall), show.Percent(k.Wall, s.Seconds))
	}
	d.Say("%s", s.Verdict)
	if n := s.Nvcc; n != nil {
		d.Heading(fmt.Sprintf("Inside nvcc: host %s, device %s", show.Seconds(n.Host), show.Seconds(n.Device)))
		t = d.Table("llr", "step", "side", "summed")
		for _, step := range n.Steps {
			t.Row(step.Name, map[bool]string{false: "host", true: "device"}[step.Device], show.Seconds(step.Seconds))
		}
	}
	if len(s.Links) > 0 {
		d.Heading("Slowest links")
		t = d.Table("rrll", "time", "peak memory", "kind", "output")
		for _, l := range s.Links {
			t.Row(show.Seconds(l.Seconds), peakCell(l.PeakBytes, false), l.Kind, l.Output)
		}
		t.dropIfEmpty("peak memory")
	}
	if m := s.Memory; m != nil && m.LargestBytes > 0 {
		d.Say("%s", memoryText(m))
	} else if m != nil && m.AtOnce > 1 {
		const measure = "The build has not recorded their memory: 'linkbisect run --all' measures it, for a job pool."
		d.Say("%s %s", memoryText(m), measure)
	}
	d.Warnings(s.Warnings)
	d.gap()
	if s.RunAll != "" {
		d.Next(s.RunAll, "The links' time is spread over many. This adds up what each library costs over all of them.")
	} else if len(s.Links) > 0 && s.Links[0].Run != "" {
		d.Next(s.Links[0].Run, "It names the libraries that make the slowest link slow.")
	}
	return d
}

// PhasesTable lists the kinds of step.
func PhasesTable(s *timeline.Summary) *Table {
	t := csvTable("lrrr", "kind steps summed_seconds wall_seconds")
	for _, k := range s.Kinds {
		t.Row(k.Kind, integer(k.Steps), number(k.Summed), number(k.Wall))
	}
	return t
}
