package report

import (
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

// groupRows lays out the largest groups, and one row for the rest. It is nil where nothing was grouped.
func groupRows(by string, groups []result.Group, total float64) *Table {
	const maxGroups = 15
	if len(groups) == 0 {
		return nil
	}
	t := &Table{Align: "lrrrl", Header: []string{by, "share", "", "part", "libraries"}}
	for _, g := range lists.First(groups, maxGroups) {
		e := g.Seconds
		t.Row(g.Name, show.Seconds(e.Value), show.Margin(e), show.Percent(e.Value, total), firstFew(g.Libraries))
	}
	if len(groups) > maxGroups {
		rest := lists.Sum(groups[maxGroups:], func(g result.Group) float64 { return g.Seconds.Value })
		t.Row(show.Count(len(groups)-maxGroups, "other"), show.Seconds(rest), "", show.Percent(rest, total), "")
	}
	return t
}

func phaseGroups(p *result.Phase) *Table { return groupRows(p.GroupedBy, p.Groups, p.Seconds.Value) }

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
