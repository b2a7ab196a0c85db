package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

// worthwhile lists the remedies of a whole build that firmly save something, the best first.
func worthwhile(w *result.Whole) []result.Remedy {
	return lists.Where(w.Remedies, func(r result.Remedy) bool { return r.SavesSomethingOf(w.Seconds.Value) })
}

// basisOf labels a remedy as Measured or Modelled.
func basisOf(r result.Remedy) string { return show.Capital(r.Basis) }

// remedyText says what a remedy saves and where, and why if that is more than its libraries cost.
func remedyText(w ShownWhole, r result.Remedy) string {
	where := "over " + show.Count(r.Links, "link")
	if from := dropsFrom(w, r); from != nil {
		where = "in " + firstFew(lists.Map(from, func(d drop) string { return d.target }))
	}
	part := show.Percent(r.Saving.Value, w.Seconds.Value)
	text := fmt.Sprintf("%s: saves %s (%s) %s.", show.Capital(r.Name), timeOf(r.Saving), part, where)
	own := lists.Sum(w.Libraries, func(l result.WholeLibrary) float64 {
		if slices.Contains(r.Libraries, l.Name) {
			return l.Seconds.Value
		}
		return 0
	})
	switch {
	case r.Saving.Value <= own:
	case r.Kind == change.MakeShared:
		text += " That is more than its own share, since what it needs of other libraries leaves those links too."
	case r.Kind == change.DeviceLinkOnce:
		text += " That is more than its own share, since a device link that is left empty is not run at all."
	}
	return text
}

// A drop is the unused libraries that a remedy takes off one link.
type drop struct {
	target    string
	libraries []string
}

// dropsFrom lists the slowest link first. It is nil for any other kind of remedy.
func dropsFrom(w ShownWhole, r result.Remedy) (drops []drop) {
	if r.Kind != change.DropUnused {
		return nil
	}
	for _, l := range w.Links {
		isUnused := func(name string) bool { return slices.Contains(w.Uses[l.Target].Unused, name) }
		if unused := lists.Where(r.Libraries, isUnused); len(unused) > 0 {
			drops = append(drops, drop{l.Target, unused})
		}
	}
	return drops
}

func (d *Document) wholeRemedies(w ShownWhole) {
	isBazel := slices.ContainsFunc(w.Links, func(l result.WholeLink) bool { return strings.Contains(l.Target, "//") })
	remedies := worthwhile(w.Whole)
	if len(remedies) > 0 {
		d.part("Remedies", "Remedies, each by itself")
	}
	for _, r := range remedies {
		basis := "Modelled, not timed."
		if r.Basis == result.Measured {
			basis = "Timed on " + show.Count(max(r.Tried, 1), "link") + "."
		}
		d.Item("%s %s %s", remedyText(w, r), basis, r.Advice.Change)
		d.Code(cmp.Or(r.Advice.Meson, map[bool]string{false: r.Advice.CMake, true: r.Advice.Bazel}[isBazel]))
		d.drops(dropsFrom(w, r))
	}
}

func (d *Document) drops(drops []drop) {
	const maxInText = 8
	rows := func(drops []drop) *Table {
		t := d.Table("ll", "from", "drop")
		for _, from := range drops {
			t.add(linkCell(from.target), plain(show.List(from.libraries)))
		}
		return t
	}
	if drops != nil {
		d.except(onPage, func() { rows(lists.First(drops, maxInText)) })
		d.except(allText, func() { rows(drops).class = listing })
	}
}
