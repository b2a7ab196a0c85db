package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
)

const (
	// Beside the culprits, up to maxListed libraries are listed if each has listedShare. With
	// no culprit, the first minListed are listed whatever they have.
	maxListed, minListed      = 10, 3
	listedShare, listedSaving = 0.02, 0.25
)

// Run lays out a run's findings. dir is its folder, or empty.
func Run(r *result.Result, dir string) *Document {
	d := &Document{}
	d.Title(headline(r))
	d.Say("%s", diagnose.Lead(r))
	var links []string
	var trials int
	for i := range r.Phases {
		p := &r.Phases[i]
		d.phase(p)
		links, trials = append(links, fmt.Sprintf("%.1f %s", p.Spent.FullLinks, p.Phase)), trials+p.Spent.Trials
	}
	d.Warnings(r.Warnings)
	d.Heading("")
	d.Say("Spent %s links (%s). Each ± is a 95%% interval.", strings.Join(links, " and "), show.Count(trials, "trial"))
	if slices.ContainsFunc(r.Phases, func(p result.Phase) bool { return p.WantsThorough() }) {
		d.Say("It stopped when the verdict was firm; --thorough goes on, for narrower intervals.")
	}
	if dir != "" {
		d.Say("Report: %s/report.html", dir)
	}
	return d
}

// headline is the first line of a run's findings.
func headline(r *result.Result) string {
	whole := r.Seconds().Value
	var parts []string
	var libraries int
	for _, p := range r.Phases {
		took := show.Seconds(p.Seconds.Value)
		if p.Wall != nil {
			took += " of work"
		}
		parts = append(parts, fmt.Sprintf("%s %s (%s)", p.Phase, took, show.Percent(p.Seconds.Value, whole)))
		libraries = max(libraries, len(p.Libraries))
	}
	line := fmt.Sprintf("%s: %s. ", r.Target, show.Libraries(libraries))
	if len(r.Phases) == 1 {
		return line + fmt.Sprintf("%s %s.", phaseTitle(r.Phases[0].Phase), show.Estimate(r.Phases[0].Seconds))
	}
	return line + fmt.Sprintf("Link %s = %s.", show.Seconds(whole), strings.Join(parts, " + "))
}

// phaseTitle names a phase at the start of a sentence.
func phaseTitle(phase string) string { return show.Capital(phase) + " link" }

// setup names the phase's tool, targets and mode.
func setup(p *result.Phase) string {
	parts := []string{p.Tool}
	var archs []string
	for _, a := range p.Architectures {
		archs = append(archs, a.Name)
	}
	for _, part := range []string{strings.Join(archs, ", "), p.Mode} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "; ")
}

func growth(g *bisect.GrowthLaw) string {
	if g == nil {
		return "growth not determined"
	}
	span := fmt.Sprintf("[%.1f, %.1f]", g.Exponent.Low, g.Exponent.High)
	switch g.Model {
	case "linear":
		return fmt.Sprintf("grows linearly in %s, exponent %s", g.In, span)
	case "n log n":
		return fmt.Sprintf("grows as n log n in %s, exponent %s", g.In, span)
	}
	return fmt.Sprintf("grows as %s^%.1f %s", g.In, g.Exponent.Value, span)
}

func (d *Document) phase(p *result.Phase) {
	d.Heading(fmt.Sprintf("%s (%s)   %s   peak %s", phaseTitle(p.Phase), setup(p), growth(p.Growth), show.Bytes(p.PeakBytes)))
	if p.Failure != nil {
		d.Say("%s", failure(p))
		if p.Failure.Output != "" {
			d.Code(p.Failure.Output)
		}
		if size := overflow(p).blocks; len(size) > 0 {
			d.blocks = append(d.blocks, size...)
			d.Heading("The time of the " + p.Phase + " link")
		}
	}
	d.shares(p)
	for _, line := range findings(p, " (*)") {
		d.Say("%s", line)
	}
	d.groups(p)
	d.inside(p)
}

func failure(p *result.Phase) string {
	found := "The smallest set found to fail that way: " + show.List(p.Failure.Libraries) + "."
	if !slices.ContainsFunc(p.Libraries, func(l result.Library) bool {
		return l.Basis != result.Unused && !slices.Contains(p.Failure.Libraries, l.Name)
	}) {
		found = "No smaller set was found to fail that way."
	}
	if p.Size != nil && p.Size.Overflows() {
		found = "The fewest libraries found to fail that way, beside those under 1% of the size: " + show.List(p.Failure.Libraries) + "."
	}
	if len(p.Failure.Libraries) == 0 {
		found = "No few libraries were found to fail that way."
	}
	return fmt.Sprintf("The real link does not finish (%s), so its time is extrapolated from smaller ones. %s", p.Failure.Kind, found)
}

// label is a library's name, with its target where the name does not show it.
func label(name, target string) string {
	if target == "" || strings.Contains(name, target) {
		return name
	}
	return name + " (" + target + ")"
}

func (d *Document) shares(p *result.Phase) {
	t := d.Table("lrrrrrl", "library", "share", "", "part", "", "saves", "why")
	row := func(name string, e bisect.Estimate, why string) {
		t.Row(name, show.Seconds(e.Value), show.Margin(e), show.Percent(e.Value, p.Seconds.Value), "", "", why)
	}
	library := func(l result.Library, mark, note string) {
		part := p.Part(l)
		t.Row(label(l.Name, l.Target)+mark, show.Seconds(l.Seconds.Value), show.Margin(l.Seconds), show.Percent(part.Value, 1), show.Points(part), saving(l), causeText(l)+note)
	}
	culprits := len(p.Culprits())
	others, largest := p.Others, 0.0
	var unlisted, unused, deviceOnly int
	for i, l := range p.Libraries {
		switch {
		case l.DeviceOnly:
			deviceOnly++
		case l.Basis == result.Unused:
			unused++
		case l.Culprit:
			library(l, " *", "")
		case i < maxListed && worthListing(p, i, culprits):
			library(l, "", map[string]string{result.Modelled: " (modelled)"}[l.Basis])
			others = without(others, l)
		default:
			unlisted, largest = unlisted+1, max(largest, l.Seconds.Value)
		}
	}
	if unlisted > 0 {
		row(show.Count(unlisted, "other"), others, "the largest has "+show.Percent(largest, p.Seconds.Value))
	}
	if deviceOnly > 0 {
		t.Row(fmt.Sprintf("%d device-only", deviceOnly), "", "", "", "", "", "only their device code is linked")
	}
	if unused > 0 {
		t.Row(fmt.Sprintf("%d unused", unused), "", "", "", "", "", "nothing is taken from them")
	}
	empty := "an empty link"
	if len(p.Kept) > 0 {
		empty += ", with " + show.List(p.Kept)
	}
	row("fixed", p.Fixed, empty)
	row("search", p.Search, "looking through archives")
	row("unattributed", p.Unattributed, "")
}

// without takes one library out of the sum of several, and narrows the interval in proportion.
func without(sum bisect.Estimate, l result.Library) bisect.Estimate {
	if sum.Value <= l.Seconds.Value {
		return bisect.Estimate{}
	}
	return sum.Times(1 - l.Seconds.Value/sum.Value)
}

// worthListing judges the library of a rank that is no culprit. One with a small share may still pull in much.
func worthListing(p *result.Phase, rank, culprits int) bool {
	l, whole := p.Libraries[rank], p.Seconds.Value
	if rank >= culprits+minListed {
		return l.Saving.Value > listedSaving*whole
	}
	return culprits == 0 || l.Seconds.Value > listedShare*whole
}

func saving(l result.Library) string {
	if l.Permanent {
		return "-"
	}
	return show.Seconds(l.Saving.Value)
}

// causeText says how a library's cause is known, unless the cause is that nothing is known.
func causeText(l result.Library) string {
	switch {
	case l.CauseBasis == result.Tested:
		return "tested: " + l.Cause
	case l.CauseKind == cause.Unexplained || l.Basis == result.Unused:
		return l.Cause
	case l.CauseBasis == result.Traced:
		return "traced: " + l.Cause
	}
	return "guess: " + l.Cause
}

// findings is what is said under a phase's table. mark points to how that shows the culprits.
func findings(p *result.Phase, mark string) []string {
	lines := []string{diagnose.Judge(p).Text}
	for _, i := range p.Interactions {
		lines = append(lines, fmt.Sprintf("%s cost %s only together; their shares include it.", show.List(i.Libraries), show.Estimate(i.Seconds)))
	}
	if len(p.Architectures) > 1 && p.Architectures[0].Seconds > 0 {
		var parts []string
		for _, a := range p.Architectures {
			parts = append(parts, fmt.Sprintf("%s %s (%s of code)", a.Name, show.Seconds(a.Seconds), show.Bytes(a.Bytes)))
		}
		lines = append(lines, "By architecture, from one link: "+strings.Join(parts, ", ")+".")
	}
	if len(p.CouldLeave) > 0 {
		how := backend.Of(p.Tool).Phrases().Leaving
		lines = append(lines, "No device call crosses the border of these, so they could leave the device link, by "+how+": "+show.List(p.CouldLeave)+".")
	}
	if len(p.Culprits()) > 0 {
		lines = append(lines, confirmation(p, mark))
	}
	return lines
}

// RunTable lists every library of every phase, or every group where there are groups.
func RunTable(r *result.Result) *Table {
	if isGrouped(r) {
		return groupTable(r)
	}
	t := &Table{Align: "llllrrrrrrllllrrrlrrrlr", Header: strings.Fields(
		"phase name path target seconds seconds_low seconds_high saving saving_low saving_high basis culprit cause_kind cause bytes peak_bytes output_bytes kind " +
			"fraction fraction_low fraction_high cause_basis image_bytes")}
	for _, p := range r.Phases {
		for _, l := range p.Libraries {
			var image string
			if l.ImageBytes != nil {
				image = integer(*l.ImageBytes)
			}
			t.Row(p.Phase, l.Name, l.Path, l.Target, number(l.Seconds.Value), number(l.Seconds.Low), number(l.Seconds.High),
				number(l.Saving.Value), number(l.Saving.Low), number(l.Saving.High), l.Basis, strconv.FormatBool(l.Culprit), l.CauseKind, l.Cause,
				integer(l.Bytes), integer(l.PeakBytes), integer(l.OutputBytes), l.Kind,
				number(p.Part(l).Value), number(p.Part(l).Low), number(p.Part(l).High), l.CauseBasis, image)
		}
	}
	return t
}
