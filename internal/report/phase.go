package report

import (
	"fmt"
	"math"
	"slices"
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

// phaseTitle names a phase at the start of a sentence.
func phaseTitle(phase string) string { return show.Capital(phase) + " link" }

// setup names the phase's tool, targets and mode.
func setup(p *result.Phase) string {
	archs := lists.Map(p.Architectures, func(a result.Architecture) string { return a.Name })
	details := lists.Where([]string{strings.Join(archs, ", "), p.Mode}, func(s string) bool { return s != "" })
	return strings.Join(append([]string{p.Tool}, details...), "; ")
}

// growth is empty where there is no law, or where a test has shown debug information to cost, which no law counts.
func growth(p *result.Phase) string {
	isOfDebug := func(l result.Library) bool { return l.CauseKind == cause.Debug && l.CauseBasis == result.Tested }
	g, c := p.Growth, p.Common
	if g == nil || slices.ContainsFunc(p.Culprits(), isOfDebug) {
		return ""
	} else if c != nil && c.Kind == cause.Debug && c.Basis == result.Tested {
		return ""
	}
	span := fmt.Sprintf("[%.1f, %.1f]", g.Exponent.Low, g.Exponent.High)
	switch g.Model {
	case "linear":
		return fmt.Sprintf(" It grows linearly in %s, exponent %s.", g.In, span)
	case "n log n":
		return fmt.Sprintf(" It grows as n log n in %s, exponent %s.", g.In, span)
	}
	return fmt.Sprintf(" It grows as %s^%.1f %s.", g.In, g.Exponent.Value, span)
}

// phase gives the details of one phase, but for the sentences that have been said.
func (d *Document) phase(p *result.Phase, said []string) {
	d.part(phaseTitle(p.Phase), phaseTitle(p.Phase)+": "+timeOf(p.Seconds))
	var peak string
	if p.PeakBytes > 0 {
		peak = "; peak memory " + show.Bytes(p.PeakBytes)
	}
	d.Say("%s%s.%s", setup(p), peak, growth(p))
	if diagnose.IsUnfinished(p) {
		d.Say("%s", diagnose.UnfinishedText(p))
	} else if p.Failure != nil {
		d.Output(p.Failure.Output)
		if p.Size != nil {
			d.overflow(p)
			d.Heading("The time of the " + p.Phase + " link")
		}
	}
	d.shares(p)
	for _, line := range findings(p) {
		if !slices.ContainsFunc(said, func(text string) bool { return strings.HasPrefix(text, line) }) {
			d.Say("%s", line)
		}
	}
	d.copies(p.Copies, p.Seconds.Value)
	d.inside(p)
	if p.Failure == nil {
		d.culpritsHints(p)
	}
	if len(p.Curve.Band) > 0 {
		d.add(block{kind: charts, charts: []chart{growthChart(p)}, omit: allText})
	}
}

// culpritsHints gives each hint once, with all the culprits that it is for.
func (d *Document) culpritsHints(p *result.Phase) {
	var hints []string
	names := map[string][]string{}
	for _, l := range p.Culprits() {
		if l.Advice != nil {
			hints = lists.AppendNew(hints, l.Advice.Change)
			names[l.Advice.Change] = append(names[l.Advice.Change], l.Name)
		}
	}
	for _, hint := range hints {
		d.Item("For %s, not tried: %s", show.List(names[hint]), hint)
	}
}

func failure(p *result.Phase) string {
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
	return found + ". The link's times are extrapolated from smaller ones."
}

// label is a library's name, with its target where the name does not show it.
func label(name, target string) string {
	if target == "" || strings.Contains(name, target) {
		return name
	}
	return name + " (" + target + ")"
}

func (d *Document) shares(p *result.Phase) {
	t := d.Table("lrrrl", "library", "share", "part", "saves", "why")
	var vague []string
	var ofVague float64
	rest := func(name cell, e bisect.Estimate, saves, why string) {
		part := show.Percent(e.Value, p.Seconds.Value)
		if saysSomething(e, p) {
			r := t.add(name, plain(timeOf(e)), plain(part), plain(saves), plain(why))
			r.bar, r.class = &e, "rest"
		} else if e.Value != 0 {
			vague, ofVague = append(vague, name.text), ofVague+e.Value
		}
	}
	culprits := len(p.Culprits())
	listed, unlisted, others := rank(p, func(i int) bool { return worthListing(p, i, culprits) })
	for _, l := range listed {
		name, why := libraryCell(l.Name, l.Target), causeText(l)
		if l.Culprit {
			name.text += " *"
		} else if l.Basis == result.Modelled {
			why += " (modelled)"
		}
		r := t.add(name, plain(timeOf(l.Seconds)), plain(partOf(p.Part(l))), plain(saving(l)), plain(why))
		r.bar, r.class = &l.Seconds, p.Phase+" "+culpritClass(l.Culprit)
	}
	if len(unlisted) > 0 {
		name := cell{text: show.Count(len(unlisted), "other"), to: &address{part: allLibraries}}
		rest(name, others, "", "the largest has "+show.Percent(max(p.Part(unlisted[0]).Value, 0), 1))
	}
	deviceOnly := len(lists.Where(p.Libraries, func(l result.Library) bool { return l.DeviceOnly }))
	if deviceOnly > 0 {
		t.Row(fmt.Sprintf("%d device-only", deviceOnly), "", "", "", "only their device code is linked")
	}
	if unused := len(p.Libraries) - len(p.Used()) - deviceOnly; unused > 0 {
		t.Row(fmt.Sprintf("%d unused", unused), "", "", "", "nothing is taken from them")
	}
	for _, f := range p.Flags {
		saves, why := show.Seconds(f.Saving.Value), "tested: a flag"
		if f.Share.Value < f.Saving.Value/2 {
			why += ", whose cost lies mostly within the other rows"
		}
		if f.Share.Value == 0 || isVague(f.Share) {
			t.Row(f.Name, "", "", saves, why)
		} else {
			rest(plain(f.Name), f.Share, saves, why)
		}
	}
	empty := "an empty link"
	if len(p.Kept) > 0 {
		empty += ", with " + show.List(p.Kept)
	}
	rest(plain("fixed"), p.Fixed, "", empty)
	rest(plain("search"), p.Search, "", "looking through archives")
	rest(plain("unattributed"), p.Unattributed, "", "")
	if math.Abs(ofVague) >= listedShare*p.Seconds.Value {
		part := "about " + show.Percent(ofVague, p.Seconds.Value)
		t.add(plain(show.List(vague)), cell{}, plain(part), cell{}, plain("within the noise")).class = "rest"
	}
}

// saysSomething holds for a time that is known, or else is too much of its phase to leave out.
func saysSomething(e bisect.Estimate, p *result.Phase) bool {
	const little, much = 0.005, 0.1
	part := math.Abs(e.Value) / p.Seconds.Value
	return (part >= little && !isVague(e)) || part >= much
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
	return culprits == 0 || (l.Seconds.Value > listedShare*total && saysSomething(l.Seconds, p))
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

// findings is what is said under a phase's table.
func findings(p *result.Phase) []string {
	lines := []string{diagnose.Judge(p).Text}
	for _, v := range p.Alternatives {
		lines = append(lines, diagnose.AlternativeText(p, v))
	}
	if p.Common != nil {
		lines = append(lines, diagnose.CommonText(p), "For those, not tried: "+p.Common.Advice.Change)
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
		lines = append(lines, confirmation(p))
	}
	return lines
}

// confirmation says what came of timing the link without the culprits. It gives parts and no times, since a trial is
// not quite the real link.
func confirmation(p *result.Phase) string {
	c, them := p.Confirmation, "the culprit (*)"
	if culprits := len(p.Culprits()); culprits > 1 {
		them = "the " + show.Count(culprits, "culprit") + " (*)"
	}
	verdict := map[string]string{
		bisect.Agrees: "Confirmed", bisect.Disagrees: "Not confirmed", bisect.Inconclusive: "Confirmation inconclusive",
	}[c.Verdict]
	saved := func(with, without, expected float64) string {
		const format = "saved %s, where the model expected %s"
		return fmt.Sprintf(format, show.Percent(with-without, with), show.Percent(with-expected, with))
	}
	var pairs []string
	if c.Measured != nil && c.Full != nil {
		full := saved(c.Full.Value, c.Measured.Value, c.Predicted.Value)
		pairs = append(pairs, fmt.Sprintf("of all libraries %s (%s)", full, show.Count(c.Pairs, "pair")))
	}
	if small := c.Recheck; small != nil {
		others := show.Count(small.Units, "other")
		pairs = append(pairs, "with "+others+" "+saved(small.With, small.Without, small.Predicted.Value))
	}
	switch {
	case pairs != nil:
		return fmt.Sprintf("%s: without %s, a trial %s.", verdict, them, strings.Join(pairs, "; and one "))
	case c.Measured != nil:
		// An older result holds the measured ratio, but not the full link's time.
		return fmt.Sprintf("%s by %s of links with and without %s.", verdict, show.Count(c.Pairs, "pair"), them)
	}
	return fmt.Sprintf("The link without %s was not timed.", them)
}

func growthChart(p *result.Phase) chart {
	c := chart{title: "Time of a subset against its part of the link's " + p.Curve.In, class: p.Phase}
	c.caption = "The line and band are the fit for a random subset; dots are trials, and rings the real link. " +
		"A dot far above the line holds a culprit."
	c.line = lists.Map(p.Curve.Band, func(b bisect.CurvePoint) point { return point{b.Fraction, b.Seconds} })
	for quarter := range 5 {
		c.ticks = append(c.ticks, tick{float64(quarter) / 4, fmt.Sprintf("%d%%", 25*quarter)})
	}
	for _, t := range p.Curve.Trials {
		class := "trial"
		if t.Purpose == bisect.Real {
			class = "real"
		}
		tooltip := fmt.Sprintf("%s trial: %s", t.Purpose, show.Seconds(t.Seconds))
		c.dots = append(c.dots, dot{t.Fraction, t.Seconds, class, tooltip})
	}
	return c
}
