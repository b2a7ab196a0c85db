package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fix"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// FixPlaces is where a patch, its page and its build lie. IsApplied says that it is in the sources already.
type FixPlaces struct {
	Patch, Page, Build string
	IsApplied          bool
}

// Fix lays out a patch, or the flags that stand for one.
func Fix(f *fix.Findings, at FixPlaces) *Document {
	d := &Document{more: "in that page"}
	switch before := show.Seconds(f.Relink.Before.Value); {
	case f.Patch != nil:
		d.Title("With this patch " + gain(f) + ".")
	case f.HasFix():
		d.Title("With these flags " + gain(f) + ".")
	case f.Links > 0:
		const none = "No change that was tried and allowed makes the %s of %s shorter, so there is no patch."
		d.Title(fmt.Sprintf(none, before, show.Count(f.Links, "link")))
	default:
		const none = "No change that was tried and allowed makes the %s link of %s faster, so there is no patch."
		d.Title(fmt.Sprintf(none, before, f.Target))
	}
	if !f.Complete {
		d.Say("This is what was found before the command was stopped.")
	}
	if f.HasFix() {
		d.except(allText, func() { d.beforeAndAfter(f) })
	}
	d.changesOf(f, fix.Kept, map[bool]string{true: "in the patch", false: "kept"}[f.Patch != nil], "relink saves")
	d.changesOf(f, fix.Offered, "at a price", "saves another")
	if !f.HasFix() {
		d.notInPatch(f)
	}
	d.Warnings(f.Warnings)
	d.gap()
	if f.HasFix() {
		d.except(onPage, func() { d.evidence(f) })
	}
	d.nextAfterFix(f, at)
	d.pageAt(at.Page)
	d.endFirstScreen()
	d.flags(f.Flags)
	if f.HasFix() {
		d.except(allText, func() { d.checks(f) })
		d.linksBuilt(f)
		d.notInPatch(f)
	}
	d.ownOptions(f)
	if f.Patch != nil {
		d.except(allText, func() {
			d.Heading("The patch")
			d.add(block{kind: patch, text: f.Diff})
		})
	}
	return d
}

func (d *Document) nextAfterFix(f *fix.Findings, at FixPlaces) {
	if at.IsApplied {
		d.Field("Applied", "It is in "+f.Sources+" now.")
	} else if f.Patch != nil {
		d.Next(quote.Command("patch", "-p1", "-d", f.Sources, "-i", at.Patch), "")
	}
	for _, e := range editsOf(f.Flags) {
		d.except(fullText|onPage, func() { d.Field("Next", "For "+firstFew(e.files)+": "+e.what) })
	}
	d.reconfigure(f, at.Build)
	var prices []string
	for _, c := range f.Changes {
		if c.Outcome == fix.Offered {
			prices = lists.AppendNew(prices, c.ToAllow()...)
		}
	}
	if prices != nil {
		flag := "--allow " + strings.Join(prices, ",")
		d.Field("Offered", "To keep those at a price too, repeat your command with "+flag+".")
	}
}

// beforeAndAfter sets each time with the patch under that without it.
func (d *Document) beforeAndAfter(f *fix.Findings) {
	for _, pair := range []struct {
		name  string
		times *fix.BeforeAfter
	}{
		{"relink", &f.Relink}, {"serial rebuild", f.Rebuild},
		{"rebuild by the clock", f.Wall}, {"your benchmark", f.RunTime},
	} {
		if pair.times == nil {
			continue
		}
		t := d.Table("lr", pair.name, "")
		t.class = "pair"
		before := t.add(plain("before"), plain(timeOf(pair.times.Before)))
		before.bar, before.class = &pair.times.Before, "rest"
		after := t.add(plain("after"), plain(timeOf(pair.times.After)))
		after.bar, after.class = &pair.times.After, "culprit"
	}
}

func (d *Document) checks(f *fix.Findings) {
	d.Heading("Checks")
	t := d.Table("lll", "check", "outcome", "detail")
	for _, c := range f.Checks {
		outcome := "passed"
		if !c.Passed {
			outcome = "differs, at a price that you allowed"
		}
		t.Row(c.Name, outcome, c.Detail)
	}
}

// FixRequest describes a patch to those who review it. It has no path of the machine that made it.
func FixRequest(f *fix.Findings) *Document {
	d := &Document{}
	d.Title("Link faster: " + gain(f))
	d.changesOf(f, fix.Kept, "change", "relink saves")
	for _, c := range f.Changes {
		if caveat := (change.Change{ID: c.ID}).Caveat(); c.Outcome == fix.Kept && caveat != "" {
			d.Item("To %s has a price: %s.", c.Text, caveat)
		}
	}
	d.evidence(f)
	d.linksBuilt(f)
	d.Say("Each change was built, and timed in pairs against the link without it, by linkbisect fix. "+
		"Before: %s. After: %s. These are 95%% intervals, on one machine.",
		show.Estimate(f.Relink.Before), show.Estimate(f.Relink.After))
	d.flags(f.Flags)
	d.reconfigure(f, "BUILD")
	d.changesOf(f, fix.Offered, "left out for its price", "saves another")
	return d
}

func gain(f *fix.Findings) string {
	before, after := show.Seconds(f.Relink.Before.Value), show.Seconds(f.Relink.After.Value)
	switch {
	case f.Links == 0:
		return fmt.Sprintf("%s links in %s, not %s", f.Target, after, before)
	case f.Relink.Before == f.Relink.After:
		return fmt.Sprintf("the build's %s fit into memory", show.Count(f.Links, "link"))
	}
	return fmt.Sprintf("the build's %s %s, not %s", show.Count(f.Links, "link takes|links take"), after, before)
}

// evidence says what was checked, and what else the patch does.
func (d *Document) evidence(f *fix.Findings) {
	if len(f.Checks) > 0 {
		text := show.Capital(checked(f.Checks)) + "."
		if f.Links > 0 && len(f.Built) > 0 {
			text += fmt.Sprintf(" That is of %d of the %s.", len(f.Built), show.Count(f.Links, "link"))
		}
		d.Field("Checked", text)
	}
	times := func(label, of string, t *fix.BeforeAfter) {
		if t != nil {
			d.Field(label, fmt.Sprintf("%s before, %s after, %s.", timeOf(t.Before), timeOf(t.After), of))
		}
	}
	times("Rebuild", "one step after another", f.Rebuild)
	times("Rebuild", "by the clock of the recorded build", f.Wall)
	times("Run time", "by your benchmark", f.RunTime)
}

func (d *Document) linksBuilt(f *fix.Findings) {
	const maxNamed = 12
	if f.Links == 0 || len(f.Built) == 0 {
		return
	}
	built := slices.Clip(lists.First(f.Built, maxNamed))
	if more := len(f.Built) - len(built); more > 0 {
		built = append(built, fmt.Sprint(more, " more, which fix.json names"))
	}
	d.gap()
	d.Say("The links that were built and checked: %s. The others were not linked with the patch; "+
		"where it gives them other inputs, their symbols were resolved.", strings.Join(built, ", "))
}

// An edit is what to do to the commands of some files.
type edit struct {
	what  string
	files []string
}

// editsOf lists together the files whose commands change alike.
func editsOf(all []rebuild.Flags) (edits []edit) {
	for _, f := range all {
		var parts []string
		if len(f.Add) > 0 {
			parts = append(parts, "add "+quote.Args(f.Add...))
		}
		if len(f.Remove) > 0 {
			parts = append(parts, "take out "+quote.Args(f.Remove...))
		}
		what := strings.Join(parts, ", and ")
		if same := lists.Find(edits, func(e edit) bool { return e.what == what }); same != nil {
			same.files = append(same.files, f.File)
		} else {
			edits = append(edits, edit{what, []string{f.File}})
		}
	}
	return edits
}

func (d *Document) flags(all []rebuild.Flags) {
	for _, e := range editsOf(all) {
		d.gap()
		d.Say("At the end of the command for each of these, %s", e.what)
		d.Code(strings.Join(lists.Map(e.files, show.Text), "\n"))
	}
}

func (d *Document) reconfigure(f *fix.Findings, build string) {
	if len(f.Options) > 0 {
		d.Next(quote.Command(append([]string{"meson", "configure", build}, f.Options...)...),
			"Meson reads default options only when it sets up a folder, so one that is set up already needs this.")
	}
}

// checked names together the checks that have only counted what is the same.
func checked(checks []fix.Check) string {
	var same, others []string
	for _, c := range checks {
		if c.Passed && unicode.IsDigit(rune(c.Detail[0])) {
			same = append(same, c.Name)
		} else {
			others = append(others, c.Detail)
		}
	}
	return strings.Join(append([]string{"the same " + strings.Join(same, ", ")}, others...), "; ")
}

func compileAdds(e *bisect.Estimate) string {
	switch {
	case e == nil:
		return ""
	case e.Holds(0):
		return "nothing clear"
	}
	return show.Estimate(*e)
}

// changesOf tabulates the changes of one outcome, and then gives each of their reasons once.
func (d *Document) changesOf(f *fix.Findings, outcome, title, saves string) {
	changes := lists.Where(f.Changes, func(c fix.Change) bool { return c.Outcome == outcome })
	if len(changes) == 0 {
		return
	}
	d.gap()
	t := d.Table("lrrl", title, saves, "compiling adds", "price")
	t.few, t.class = maxLeading-1, "changes"
	var reasons []string
	for _, c := range changes {
		price := string(c.Price)
		if outcome == fix.Offered {
			price = strings.Join(c.ToAllow(), ",")
		}
		t.Row(c.Text, timeOf(*c.Saves), compileAdds(c.CompileAdds), price)
		if c.Reason != "" {
			reasons = lists.AppendNew(reasons, c.Reason)
		}
	}
	t.dropIfEmpty("compiling adds")
	const fewReasons = 2
	d.list(len(reasons), fewReasons, func(i int) { d.Item("%s", show.Capital(reasons[i])) })
	const minBytes = 1 << 20
	for _, c := range changes {
		if c.DiskSaves >= minBytes {
			disk := show.Bytes(c.DiskSaves)
			d.except(firstScreen, func() { d.Item("To %s also saves about %s of disk.", c.Text, disk) })
		}
	}
}

// notInPatch gives a line to each reason for which changes are not in the patch.
func (d *Document) notInPatch(f *fix.Findings) {
	var reasons []string
	texts := map[string][]string{}
	for _, c := range f.Changes {
		if c.Outcome != fix.Kept && c.Outcome != fix.Offered {
			reason := c.Outcome + "; " + c.Reason
			reasons, texts[reason] = lists.AppendNew(reasons, reason), append(texts[reason], c.Text)
		}
	}
	d.headingFor(len(reasons), "Not in the patch")
	d.list(len(reasons), maxLeading, func(i int) {
		const maxNamed = 3
		reason := reasons[i]
		named := strings.Join(lists.First(texts[reason], maxNamed), "; ")
		if more := len(texts[reason]) - maxNamed; more > 0 {
			named += "; and " + show.Count(more, "more change")
		}
		d.Item("%s: %s.", show.Capital(named), reason)
	})
}

func (d *Document) ownOptions(f *fix.Findings) {
	switches := lists.Where(f.Changes, func(c fix.Change) bool {
		return c.Option != "" && (c.Outcome == fix.Kept || c.Outcome == fix.Offered)
	})
	d.headingFor(len(switches), "The project's own switches give the same flags, perhaps to more targets")
	for _, c := range switches {
		d.Item("cmake %s, to %s. That was generated, and not built.", quote.Args(c.Option), c.Text)
	}
}

// FixTable lists every change.
func FixTable(f *fix.Findings) *Table {
	t := csvTable("llllrrrl", "id text price outcome saves saves_low saves_high reason")
	for _, c := range f.Changes {
		saves := []string{"", "", ""}
		if c.Saves != nil {
			saves = interval(*c.Saves)
		}
		t.Row(slices.Concat([]string{string(c.ID), c.Text, string(c.Price), c.Outcome}, saves, []string{c.Reason})...)
	}
	return t
}
