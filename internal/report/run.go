package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/lists"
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
	lead := diagnose.Lead(r)
	for _, text := range lead {
		d.Say("%s", text)
	}
	for _, p := range r.Phases {
		d.phase(&p, lead)
	}
	links := lists.Map(r.Phases, func(p result.Phase) string {
		return fmt.Sprintf("%.1f %s", p.Spent.FullLinks, p.Phase)
	})
	trials := lists.Sum(r.Phases, func(p result.Phase) int { return p.Spent.Trials })
	d.Warnings(r.Warnings)
	d.Heading("")
	d.Say("Spent %s links (%s)%s. Each ± is a 95%% interval.",
		strings.Join(links, " and "), show.Count(trials, "trial"), byTheClock(r.ElapsedSeconds))
	if slices.ContainsFunc(r.Phases, func(p result.Phase) bool { return p.WantsThorough() }) {
		d.Say("It stopped when the verdict was firm; --thorough goes on, for narrower intervals.")
	}
	if dir != "" {
		d.Say("Report: %s/report.html", dir)
	}
	return d
}

// byTheClock follows what was spent. It is empty for a document that does not hold its elapsed time.
func byTheClock(seconds float64) string {
	if seconds == 0 {
		return ""
	}
	return ", in " + show.Seconds(seconds) + " by the clock"
}

// headline is the first line of a run's findings.
func headline(r *result.Result) string {
	total := r.Seconds().Value
	var parts []string
	var libraries int
	for _, p := range r.Phases {
		took := show.Seconds(p.Seconds.Value)
		if p.Wall != nil {
			took += " of work"
		}
		if diagnose.IsUnfinished(&p) {
			took = "over " + show.Seconds(p.Failure.AtLeast)
		}
		parts = append(parts, fmt.Sprintf("%s %s (%s)", p.Phase, took, show.Percent(p.Seconds.Value, total)))
		libraries = max(libraries, len(p.Libraries))
	}
	line := fmt.Sprintf("%s: %s. ", r.Target, show.Libraries(libraries))
	if len(r.Phases) == 1 && diagnose.IsUnfinished(&r.Phases[0]) {
		p := r.Phases[0]
		return line + fmt.Sprintf("%s over %s.", phaseTitle(p.Phase), show.Seconds(p.Failure.AtLeast))
	} else if len(r.Phases) == 1 {
		return line + fmt.Sprintf("%s %s.", phaseTitle(r.Phases[0].Phase), show.Estimate(r.Phases[0].Seconds))
	}
	return line + fmt.Sprintf("Link %s = %s.", show.Seconds(total), strings.Join(parts, " + "))
}

// phaseTitle names a phase at the start of a sentence.
func phaseTitle(phase string) string { return show.Capital(phase) + " link" }

// setup names the phase's tool, targets and mode.
func setup(p *result.Phase) string {
	archs := lists.Map(p.Architectures, func(a result.Architecture) string { return a.Name })
	details := lists.Where([]string{strings.Join(archs, ", "), p.Mode}, func(s string) bool { return s != "" })
	return strings.Join(append([]string{p.Tool}, details...), "; ")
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

// phase does not repeat what the lead has said of a linker, a flag or a common cause.
func (d *Document) phase(p *result.Phase, lead []string) {
	peak := show.Bytes(p.PeakBytes)
	d.Heading(fmt.Sprintf("%s (%s)   %s   peak %s", phaseTitle(p.Phase), setup(p), growth(p.Growth), peak))
	if diagnose.IsUnfinished(p) {
		d.Say("%s", failure(p))
	} else if p.Failure != nil {
		d.Say("%s", failure(p))
		d.Code(p.Failure.Output)
		if size := overflow(p).blocks; len(size) > 0 {
			d.blocks = append(d.blocks, size...)
			d.Heading("The time of the " + p.Phase + " link")
		}
	}
	d.shares(p)
	for i, line := range findings(p, " (*)") {
		isSaid := slices.ContainsFunc(lead, func(said string) bool { return strings.HasPrefix(said, line) })
		if isLibraries := i == 0 && len(p.Flags) == 0; isLibraries || !isSaid {
			d.Say("%s", line)
		}
	}
	if t := phaseGroups(p); t != nil {
		d.Table(t.Align, t.Header...).Rows = t.Rows
	}
	d.copies(p.Copies, p.Seconds.Value)
	d.inside(p)
}

func failure(p *result.Phase) string {
	if diagnose.IsUnfinished(p) {
		return diagnose.UnfinishedText(p)
	}
	failing := p.Failure.Libraries
	isSpared := func(l result.Library) bool { return !slices.Contains(failing, l.Name) }
	found := "No smaller set was found to fail that way"
	switch {
	case len(failing) == 0:
		found = "No few libraries were found to fail that way"
	case p.Size != nil && p.Size.Overflows():
		found = "The fewest libraries found to fail that way, beside those under 1% of the size: " + show.List(failing)
	case slices.ContainsFunc(p.Used(), isSpared):
		found = "The smallest set found to fail that way: " + show.List(failing)
	}
	const format = "The real link does not finish (%s), so its time is extrapolated from smaller ones. %s."
	return fmt.Sprintf(format, p.Failure.Kind, found)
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
	culprits := len(p.Culprits())
	listed, unlisted, others := rank(p, func(i int) bool { return worthListing(p, i, culprits) })
	for _, l := range listed {
		name, why, part := label(l.Name, l.Target), causeText(l), p.Part(l)
		if l.Culprit {
			name += " *"
		} else if l.Basis == result.Modelled {
			why += " (modelled)"
		}
		t.Row(name, show.Seconds(l.Seconds.Value), show.Margin(l.Seconds),
			show.Percent(part.Value, 1), show.Points(part), saving(l), why)
	}
	if len(unlisted) > 0 {
		largest := max(unlisted[0].Seconds.Value, 0)
		row(show.Count(len(unlisted), "other"), others, "the largest has "+show.Percent(largest, p.Seconds.Value))
	}
	deviceOnly := len(lists.Where(p.Libraries, func(l result.Library) bool { return l.DeviceOnly }))
	if deviceOnly > 0 {
		t.Row(fmt.Sprintf("%d device-only", deviceOnly), "", "", "", "", "", "only their device code is linked")
	}
	if unused := len(p.Libraries) - len(p.Used()) - deviceOnly; unused > 0 {
		t.Row(fmt.Sprintf("%d unused", unused), "", "", "", "", "", "nothing is taken from them")
	}
	for _, f := range p.Flags {
		saves, why := show.Seconds(f.Saving.Value), "tested: a flag"
		if f.Share.Value < f.Saving.Value/2 {
			why += ", whose cost lies mostly within the other rows"
		}
		if f.Share.Value == 0 {
			t.Row(f.Name, "", "", "", "", saves, why)
		} else {
			part := show.Percent(f.Share.Value, p.Seconds.Value)
			t.Row(f.Name, show.Seconds(f.Share.Value), show.Margin(f.Share), part, "", saves, why)
		}
	}
	empty := "an empty link"
	if len(p.Kept) > 0 {
		empty += ", with " + show.List(p.Kept)
	}
	row("fixed", p.Fixed, empty)
	row("search", p.Search, "looking through archives")
	row("unattributed", p.Unattributed, "")
}

// rank divides the used libraries into those that get a row and those that do not, whose shares add up to others.
// Every culprit gets one, and so does any of the first maxListed for whose rank wanted holds.
func rank(p *result.Phase, wanted func(rank int) bool) (listed, unlisted []result.Library, others bisect.Estimate) {
	others = p.Others
	for i, l := range p.Libraries {
		switch {
		case l.Basis == result.Unused:
		case l.Culprit:
			listed = append(listed, l)
		case i < maxListed && wanted(i):
			listed = append(listed, l)
			// Taking the library out of the sum narrows the interval in proportion.
			if others.Value > l.Seconds.Value {
				others = others.Times(1 - l.Seconds.Value/others.Value)
			} else {
				others = bisect.Estimate{}
			}
		default:
			unlisted = append(unlisted, l)
		}
	}
	return listed, unlisted, others
}

// worthListing reports whether a library that is no culprit gets a row. A small share may go with a large saving.
func worthListing(p *result.Phase, rank, culprits int) bool {
	l, total := p.Libraries[rank], p.Seconds.Value
	if rank >= culprits+minListed {
		return l.Saving.Value > listedSaving*total
	}
	return culprits == 0 || l.Seconds.Value > listedShare*total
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
	for _, v := range p.Alternatives {
		lines = append(lines, diagnose.AlternativeText(p, v))
	}
	if p.Common != nil {
		lines = append(lines, diagnose.CommonText(p)+" "+p.Common.Advice.Change)
	}
	for _, i := range p.Interactions {
		const format = "%s cost %s only together; their shares include it."
		lines = append(lines, fmt.Sprintf(format, show.List(i.Libraries), show.Estimate(i.Seconds)))
	}
	if len(p.Architectures) > 1 && p.Architectures[0].Seconds > 0 {
		parts := lists.Map(p.Architectures, func(a result.Architecture) string {
			return a.Name + " " + show.Seconds(a.Seconds) + " (" + show.Bytes(a.Bytes) + " of code)"
		})
		lines = append(lines, "By architecture, from one link: "+strings.Join(parts, ", ")+".")
	}
	needsNoLink := func(name string) bool { return !slices.Contains(p.NeedOwnLink, name) }
	if free := lists.Where(p.CouldLeave, needsNoLink); len(free) > 0 {
		const format = "No device call crosses the border of these, so they could leave the device link, by %s: %s."
		lines = append(lines, fmt.Sprintf(format, backend.Of(p.Tool).Phrases().Leaving, show.List(free)))
	}
	if len(p.NeedOwnLink) > 0 && len(p.Used()) > 1 {
		const format = "Device calls stay among the members of each of these, so each could be device-linked alone: %s."
		lines = append(lines, fmt.Sprintf(format, show.List(p.NeedOwnLink)))
	}
	if len(p.Culprits()) > 0 {
		lines = append(lines, confirmation(p, mark))
	}
	return lines
}

// confirmation says what came of timing the link without the culprits.
func confirmation(p *result.Phase, mark string) string {
	c, them := p.Confirmation, "the culprit"+mark
	if culprits := len(p.Culprits()); culprits > 1 {
		them = "the " + show.Count(culprits, "culprit") + mark
	}
	verdict := map[string]string{
		bisect.Agrees: "Confirmed", bisect.Disagrees: "Not confirmed", bisect.Inconclusive: "Confirmation inconclusive",
	}[c.Verdict]
	switch {
	case c.Measured == nil:
		return fmt.Sprintf("The link without %s was not timed.", them)
	case c.Full == nil:
		// An older result holds the measured ratio, but not the full link's time.
		return fmt.Sprintf("%s by %s of links with and without %s.", verdict, show.Count(c.Pairs, "pair"), them)
	}
	const format = "%s: without %s a trial took %s, against %s with all libraries " +
		"(%s; the model expected a saving of %s).%s"
	return fmt.Sprintf(format, verdict, them, show.Seconds(c.Measured.Value), show.Seconds(c.Full.Value),
		show.Count(c.Pairs, "pair"), show.Percent(c.Full.Value-c.Predicted.Value, c.Full.Value), recheck(c.Recheck))
}

// recheck describes the pair of small links, if one was timed.
func recheck(pair *bisect.SmallPair) string {
	if pair == nil {
		return ""
	}
	const format = " That is within a full link's noise, so a small link with %s was timed too: " +
		"%s without, against %s (expected saving %s)."
	return fmt.Sprintf(format, show.Count(pair.Units, "other"), show.Seconds(pair.Without), show.Seconds(pair.With),
		show.Percent(pair.With-pair.Predicted.Value, pair.With))
}

// RunTable lists every library of every phase, or every group where there are groups.
func RunTable(r *result.Result) *Table {
	if slices.ContainsFunc(r.Phases, func(p result.Phase) bool { return p.GroupedBy != "" }) {
		return groupTable(r)
	}
	t := csvTable("llllrrrrrrllllrrrlrrrlr", `phase name path target seconds seconds_low seconds_high
		saving saving_low saving_high basis culprit cause_kind cause bytes peak_bytes output_bytes kind
		fraction fraction_low fraction_high cause_basis image_bytes`)
	for _, p := range r.Phases {
		for _, l := range p.Libraries {
			var image string
			if l.ImageBytes != nil {
				image = integer(*l.ImageBytes)
			}
			row := slices.Concat([]string{p.Phase, l.Name, l.Path, l.Target}, interval(l.Seconds), interval(l.Saving))
			row = append(row, l.Basis, strconv.FormatBool(l.Culprit), l.CauseKind, l.Cause)
			row = append(row, integer(l.Bytes), integer(l.PeakBytes), integer(l.OutputBytes), l.Kind)
			t.estimateRow(row, p.Part(l), l.CauseBasis, image)
		}
	}
	return t
}
