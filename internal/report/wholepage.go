package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// allLinks labels the part of a view that lists them.
const allLinks = "All links"

// WholePage writes a whole build's run as one HTML file, with a view for each link, each library and each run.
func WholePage(out io.Writer, w ShownWhole) error {
	d := Whole(w)
	d.linkListing(w.Whole)
	d.wholeLibraryListing(w.Whole)
	d.matrix(w.Whole)
	p := &page{note: dated(w.Created)}
	p.add(address{}, d)
	loadedBy, unusedIn := map[string][]*result.WholeLink{}, map[string][]string{}
	for i, l := range w.Links {
		p.add(address{link: l.Target}, linkView(w, l))
		for _, name := range w.Uses[l.Target].Loaded {
			loadedBy[name] = append(loadedBy[name], &w.Links[i])
		}
		for _, name := range w.Uses[l.Target].Unused {
			unusedIn[name] = append(unusedIn[name], l.Target)
		}
	}
	for _, l := range w.Libraries {
		p.add(address{library: l.Name}, wholeLibraryView(w, l, loadedBy[l.Name], unusedIn[l.Name]))
	}
	for _, target := range slices.Sorted(maps.Keys(w.Runs)) {
		p.addRun(target, w.Runs[target])
	}
	return p.write(out, "the whole build")
}

func (d *Document) linkListing(w *result.Whole) {
	d.part(allLinks, allLinks)
	d.wholeLinks(w.Links).class = listing
}

func (d *Document) wholeLibraryListing(w *result.Whole) {
	d.part(allLibraries, allLibraries)
	t := d.Table("lrrrrrl", "library", "time", "part", "wall", "links", "unused in", "why")
	t.class = listing
	for _, l := range w.Libraries {
		var time, part cell
		if l.Basis != result.Unused {
			time = cell{text: timeOf(l.Seconds), value: l.Seconds.Value}
			part = cell{text: show.Percent(l.Fraction.Value, 1), value: l.Fraction.Value}
		}
		name, why := libraryCell(l.Name, l.Target), plain(whyOverAll(w, l))
		t.add(name, time, part, timeCell(l.Wall), countCell(l.Links), countCell(l.UnusedIn), why).path = l.Path
	}
	t.dropIfEmpty("wall")
}

func (d *Document) matrix(w *result.Whole) {
	const maxLibraries, maxLinks = 12, 500
	d.part("Libraries against links", "Libraries against links")
	d.Say("Each cell is a library's share of a link, and a larger one has more colour. " +
		"A filled column costs a little everywhere; one strong cell is one slow link.")
	t, columns := d.Table("lr", "link", "time"), lists.First(w.Used(), maxLibraries)
	t.class = matrix
	var largest float64
	for _, library := range columns {
		t.Align, t.Header = t.Align+"r", append(t.Header, library.Name)
		for _, l := range w.Links {
			largest = max(largest, l.Libraries[library.Name])
		}
	}
	t.Align, t.Header = t.Align+"r", append(t.Header, "all else")
	for _, l := range lists.First(w.Links, maxLinks) {
		cells, rest := []cell{linkCell(l.Target), timeCell(l.Seconds.Value)}, l.Seconds.Value
		for _, library := range columns {
			// The root keeps a moderate share visible beside the largest, and the cap keeps the text legible.
			const maxHeat = 0.5
			c := timeCell(l.Libraries[library.Name])
			if c.value > 0 {
				c.heat = maxHeat * math.Sqrt(c.value/largest)
			}
			cells, rest = append(cells, c), rest-c.value
		}
		t.add(append(cells, timeCell(rest))...)
	}
	if len(w.Links) > maxLinks {
		d.Say("Those are the %d slowest links.", maxLinks)
	}
}

// A view of a link or a library lists at most maxRelated of the other kind.
const maxRelated = 25

func linkView(w ShownWhole, l result.WholeLink) *Document {
	d, use := &Document{}, w.Uses[l.Target]
	d.Title(fmt.Sprintf("%s takes %s to link (%s).", l.Target, timeOf(l.Seconds), l.Basis))
	if _, hasRun := w.Runs[l.Target]; hasRun {
		const text = "Open its own run, in which it was taken apart."
		d.add(block{kind: field, label: "Next", text: text, to: &address{run: l.Target}})
	} else {
		d.Next(Place{Source: w.Source.Only(l.Target)}.onSource("run"), "It takes this link apart, in a run of its own.")
	}
	names := slices.SortedFunc(maps.Keys(l.Libraries), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.Libraries[b], l.Libraries[a]), cmp.Compare(a, b))
	})
	d.Heading("Its costliest libraries, of " + integer(max(len(use.Loaded), len(names))))
	t := d.Table("lrr", "library", "share", "of the link")
	for _, name := range names {
		share := l.Libraries[name]
		t.add(libraryCell(name, ""), timeCell(share), plain(show.Percent(share, l.Seconds.Value))).bar = exactly(share)
	}
	unused := lists.Map(use.Unused, func(name string) cell { return libraryCell(name, "") })
	d.related("It loads nothing of "+show.Libraries(len(unused)), "library", unused)
	return d
}

// related lists some links or libraries under a heading, if there are any.
func (d *Document) related(heading, noun string, names []cell) {
	if len(names) == 0 {
		return
	}
	d.Heading(heading)
	t := d.Table("l", noun)
	for _, name := range lists.First(names, maxRelated) {
		t.add(name)
	}
	if more := len(names) - maxRelated; more > 0 {
		t.Row(fmt.Sprintf("and %d more", more))
	}
}

func wholeLibraryView(w ShownWhole, l result.WholeLibrary, loadedBy []*result.WholeLink, unusedIn []string) *Document {
	d := &Document{}
	if l.Basis == result.Unused {
		d.Title("No link loads anything of " + l.Name + ".")
	} else {
		const format = "%s takes %s over %s: %s of all links' time."
		part := show.Percent(l.Fraction.Value, 1)
		d.Title(fmt.Sprintf(format, l.Name, timeOf(l.Seconds), show.Count(l.Links, "link"), part))
	}
	d.Field("Why", whyOverAll(w.Whole, l))
	for _, r := range worthwhile(w.Whole) {
		if slices.Contains(r.Libraries, l.Name) && (r.Kind != change.DropUnused || l.UnusedIn > 0) {
			d.Field(basisOf(r), remedyText(w, r))
		}
	}
	// A redacted result names no folder, so there any run serves that has the library.
	name := cmp.Or(l.NameInSample, l.Name)
	saysMost := func(s result.Sample) bool {
		isIt := func(in why.Library) bool { return in.Library == name }
		return s.Folder == l.Sample && slices.ContainsFunc(w.Runs[s.Target].Libraries, isIt)
	}
	if s := lists.Find(w.Samples, saysMost); s != nil {
		text := "Open it in the run of " + s.Target + ", for its cause, its members and what pulls it in."
		d.add(block{kind: field, label: "Next", text: text, to: &address{run: s.Target, library: name}})
	}
	d.headingFor(len(loadedBy), "The slowest links that load it")
	if len(loadedBy) > 0 {
		t := d.Table("lrr", "link", "time", "its share")
		for _, link := range lists.First(loadedBy, maxRelated) {
			t.add(linkCell(link.Target), timeCell(link.Seconds.Value), timeCell(link.Libraries[l.Name]))
		}
		t.dropIfEmpty("its share")
	}
	d.related("It is unused in "+show.Count(len(unusedIn), "link"), "link", lists.Map(unusedIn, linkCell))
	return d
}
