package report

import (
	"fmt"
	"io"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

type runPage struct {
	*result.Result
	Headline, Lead string
	Whole          float64
	Views          []phaseView
	// Data feeds the treemap and the table, which the page's script draws.
	Data []phaseData
}

type phaseView struct {
	*result.Phase
	Width  string
	Bars   []bar
	Curve  chart
	Causes []result.Library
}

// A bar is one row of a ranking. Its lengths are percentages of the longest.
type bar struct {
	Name             string
	Seconds          bisect.Estimate
	Class            string
	Value, Low, Span string
}

type phaseData struct {
	Phase     string        `json:"phase"`
	Seconds   float64       `json:"seconds"`
	Libraries []libraryData `json:"libraries"`
}

// libraryData has short keys: a page may hold thousands.
type libraryData struct {
	Name      string       `json:"n"`
	Path      string       `json:"p"`
	Seconds   float32      `json:"s"`
	Margin    float32      `json:"e"`
	Saving    float32      `json:"g"`
	Bytes     int64        `json:"b"`
	Peak      int64        `json:"k"`
	Output    int64        `json:"o"`
	Basis     string       `json:"a"`
	Culprit   bool         `json:"c,omitempty"`
	Permanent bool         `json:"x,omitempty"`
	Cause     string       `json:"w"`
	Members   []memberData `json:"m,omitempty"`
}

type memberData struct {
	Name    string  `json:"n"`
	Seconds float32 `json:"s"`
}

// RunPage writes a run as one HTML file that needs nothing else.
func RunPage(w io.Writer, r *result.Result) error {
	page := runPage{Result: r, Headline: headline(r), Lead: diagnose.Lead(r), Whole: r.Seconds().Value}
	for i := range r.Phases {
		p := &r.Phases[i]
		view := phaseView{Phase: p, Width: percent(p.Seconds.Value, page.Whole), Bars: bars(p), Curve: growthChart(p), Causes: p.Culprits()}
		data := phaseData{Phase: p.Phase, Seconds: p.Seconds.Value, Libraries: []libraryData{}}
		spread := len(view.Causes) == 0
		for _, l := range p.Libraries {
			if spread && l.Advice != nil && len(view.Causes) < leastListed {
				view.Causes = append(view.Causes, l)
			}
			d := libraryData{
				Name: show.Text(label(l.Name, l.Target)), Path: show.Text(l.Path), Seconds: float32(l.Seconds.Value), Margin: float32(l.Seconds.HalfWidth()),
				Saving: float32(l.Saving.Value), Bytes: l.Bytes, Peak: l.PeakBytes, Output: l.OutputBytes, Basis: l.Basis, Culprit: l.Culprit, Cause: show.Text(causeText(l)),
				Permanent: l.Permanent,
			}
			for _, m := range l.Members {
				d.Members = append(d.Members, memberData{show.Text(m.Name), float32(m.Seconds.Value)})
			}
			data.Libraries = append(data.Libraries, d)
		}
		page.Views, page.Data = append(page.Views, view), append(page.Data, data)
	}
	return pages.ExecuteTemplate(w, "run.html", page)
}

func percent(part, whole float64) string { return fmt.Sprintf("%.2f", 100*min(max(part/whole, 0), 1)) }

func bars(p *result.Phase) []bar {
	var list []bar
	for i, l := range p.Libraries {
		if l.Basis != result.Unused && (i < mostListed || l.Culprit) {
			list = append(list, bar{Name: label(l.Name, l.Target), Seconds: l.Seconds, Class: map[bool]string{true: "culprit", false: l.Basis}[l.Culprit]})
		}
	}
	list = append(list, bar{Name: "fixed", Seconds: p.Fixed, Class: "rest"}, bar{Name: "search", Seconds: p.Search, Class: "rest"}, bar{Name: "unattributed", Seconds: p.Unattributed, Class: "rest"})
	longest := 1e-9
	for _, b := range list {
		longest = max(longest, b.Seconds.High)
	}
	for i, b := range list {
		list[i].Value, list[i].Low, list[i].Span = percent(b.Seconds.Value, longest), percent(b.Seconds.Low, longest), percent(b.Seconds.High-max(b.Seconds.Low, 0), longest)
	}
	return list
}
