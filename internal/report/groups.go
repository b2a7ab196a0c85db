package report

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

// groupRows lays out the largest groups of some seconds, and one row for the rest. It is nil where nothing was grouped.
func groupRows(by string, groups []result.Group, whole float64) *Table {
	const maxGroups = 15
	if len(groups) == 0 {
		return nil
	}
	t := &Table{Align: "lrrrl", Header: []string{by, "share", "", "part", "libraries"}}
	listed := groups[:min(len(groups), maxGroups)]
	for _, g := range listed {
		t.Row(g.Name, show.Seconds(g.Seconds.Value), show.Margin(g.Seconds), show.Percent(g.Seconds.Value, whole), firstFew(g.Libraries))
	}
	rest := groups[len(listed):]
	if len(rest) == 0 {
		return t
	}
	var seconds float64
	for _, g := range rest {
		seconds += g.Seconds.Value
	}
	t.Row(show.Count(len(rest), "other"), show.Seconds(seconds), "", show.Percent(seconds, whole), "")
	return t
}

func groupsOfPhase(p *result.Phase) *Table { return groupRows(p.GroupedBy, p.Groups, p.Seconds.Value) }

func firstFew(names []string) string {
	const few = 2
	if len(names) <= few+1 {
		return show.List(names)
	}
	return strings.Join(names[:few], ", ") + " and " + show.Count(len(names)-few, "other")
}

func (d *Document) groups(p *result.Phase) {
	if t := groupsOfPhase(p); t != nil {
		d.Table(t.Align, t.Header...).Rows = t.Rows
	}
}

func isGrouped(r *result.Result) bool {
	return slices.ContainsFunc(r.Phases, func(p result.Phase) bool { return p.GroupedBy != "" })
}

// groupTable lists every group of every phase.
func groupTable(r *result.Result) *Table {
	t := &Table{Align: "llrrrr", Header: strings.Fields("phase name seconds seconds_low seconds_high libraries")}
	for _, p := range r.Phases {
		for _, g := range p.Groups {
			t.Row(p.Phase, g.Name, number(g.Seconds.Value), number(g.Seconds.Low), number(g.Seconds.High), integer(len(g.Libraries)))
		}
	}
	return t
}
