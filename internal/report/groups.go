package report

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

func isGrouped(r *result.Result) bool {
	return slices.ContainsFunc(r.Phases, func(p result.Phase) bool { return p.GroupedBy != "" })
}

// leadingGroups stands for the libraries on the first screen of a run whose shares were grouped.
func (d *Document) leadingGroups(r *result.Result) {
	for _, p := range slowestFirst(r) {
		d.Heading(phaseTitle(p.Phase) + ", by " + p.GroupedBy)
		d.groups(p.GroupedBy, p.Groups, p.Seconds.Value)
	}
}

// groups lays out the largest, and one row for the rest.
func (d *Document) groups(by string, groups []result.Group, total float64) {
	const maxGroups = 15
	t := d.Table("lrrl", by, "share", "part", "libraries")
	t.few = maxLeading - 1
	for _, g := range lists.First(groups, maxGroups) {
		part := show.Percent(g.Seconds.Value, total)
		t.add(plain(g.Name), plain(timeOf(g.Seconds)), plain(part), plain(firstFew(g.Libraries))).bar = &g.Seconds
	}
	if len(groups) > maxGroups {
		rest := lists.Sum(groups[maxGroups:], func(g result.Group) float64 { return g.Seconds.Value })
		t.Row(show.Count(len(groups)-maxGroups, "other"), show.Seconds(rest), show.Percent(rest, total))
	}
}

func firstFew(names []string) string {
	const few = 2
	if len(names) <= few+1 {
		return show.List(names)
	}
	return strings.Join(names[:few], ", ") + " and " + show.Count(len(names)-few, "other")
}

// groupTable lists every group of every phase.
func groupTable(r *result.Result) *Table {
	t := csvTable("llrrrr", "phase name seconds seconds_low seconds_high libraries")
	for _, p := range r.Phases {
		for _, g := range p.Groups {
			t.estimateRow([]string{p.Phase, g.Name}, g.Seconds, integer(len(g.Libraries)))
		}
	}
	return t
}
