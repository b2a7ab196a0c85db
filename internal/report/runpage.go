package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
)

// A Shown is a run as its page has it.
type Shown struct {
	*result.Result
	// Dir is the run's folder, for the commands to copy. It is empty in a redacted report.
	Dir       string
	Libraries []why.Library
}

type runPage struct {
	*result.Result
	Headline string
	// Lead has a paragraph at least.
	Lead []string
	Try  diagnose.Try
	// Top lists the costliest libraries over all phases, and Views the phases, the slowest first.
	Top   []topLibrary
	Views []phaseView
	// Data feeds the treemap, the table and each library's view, which the page's script draws.
	Data pageData
}

type topLibrary struct {
	Name, Label, Part, Saving, Cause string
	Seconds                          bisect.Estimate
	Culprit                          bool
}

type phaseView struct {
	*result.Phase
	Width  string
	Bars   []bar
	Curve  chart
	Causes []result.Library
	// Overflow is empty unless the phase has passed a limit.
	Overflow  []block
	Discarded []block
}

// A bar is one row of a ranking. Its lengths are percentages of the longest.
type bar struct {
	// Library is empty for a row that is no one library's.
	Name, Library    string
	Seconds          bisect.Estimate
	Class            string
	Value, Low, Span string
}

// RunPage writes a run as one HTML file that needs nothing else.
func RunPage(w io.Writer, s Shown) error {
	r := s.Result
	page := runPage{Result: r, Headline: headline(r), Lead: diagnose.Lead(r), Try: diagnose.FirstTry(r)}
	page.Top = topLibraries(s, page.Try.Library)
	page.Data = dataOf(s)
	for _, p := range r.Phases {
		view := phaseView{
			Phase: &p, Width: percent(p.Seconds.Value, r.Seconds().Value), Bars: bars(&p), Curve: growthChart(&p),
			Causes: p.Culprits(), Overflow: overflow(&p).pageBlocks(),
		}
		var copies Document
		copies.copies(p.Copies, p.Seconds.Value)
		view.Discarded = copies.pageBlocks()
		if len(view.Causes) == 0 {
			advised := lists.Where(p.Libraries, func(l result.Library) bool { return l.Advice != nil })
			view.Causes = lists.First(advised, minListed)
		}
		page.Views = append(page.Views, view)
	}
	// A phase that fails comes first.
	slices.SortStableFunc(page.Views, func(a, b phaseView) int {
		if (a.Failure == nil) != (b.Failure == nil) {
			return map[bool]int{true: 1, false: -1}[a.Failure == nil]
		}
		return cmp.Compare(b.Seconds.Value, a.Seconds.Value)
	})
	return pages.ExecuteTemplate(w, "run.html", page)
}

// topLibraries adds up each library's phases, and keeps the first few and the one to change. It is empty for a link
// that fails, whose times are not the matter.
func topLibraries(s Shown, toChange string) (top []topLibrary) {
	const maxTop = 5
	if slices.ContainsFunc(s.Phases, func(p result.Phase) bool { return p.Failure != nil }) {
		return nil
	}
	for _, l := range s.Libraries {
		first := l.Phases[0].Library
		row := topLibrary{Name: l.Library, Label: label(first.Name, first.Target), Cause: causeText(first)}
		var saving bisect.Estimate
		for _, p := range l.Phases {
			row.Seconds = row.Seconds.Plus(p.Seconds)
			row.Culprit = row.Culprit || p.Culprit
			saving = saving.Plus(p.Saving)
		}
		row.Part = show.Percent(row.Seconds.Value, s.Seconds().Value)
		row.Saving = show.Estimate(saving)
		if slices.ContainsFunc(l.Phases, func(p why.Part) bool { return p.Permanent }) {
			row.Saving = "cannot go"
		}
		if row.Seconds.Value > 0 {
			top = append(top, row)
		}
	}
	lists.SortLargestFirst(top, func(t topLibrary) float64 { return t.Seconds.Value })
	if rank := slices.IndexFunc(top, func(l topLibrary) bool { return l.Name == toChange }); rank >= maxTop {
		top[maxTop-1] = top[rank]
	}
	return lists.First(top, maxTop)
}

func percent(part, total float64) string { return fmt.Sprintf("%.2f", 100*min(max(part/total, 0), 1)) }

// bars ranks a phase's libraries. Its rows add up to the phase.
func bars(p *result.Phase) []bar {
	var list []bar
	listed, unlisted, others := rank(p, func(int) bool { return true })
	for _, l := range listed {
		b := bar{Name: label(l.Name, l.Target), Library: l.Name, Seconds: l.Seconds, Class: l.Basis}
		if l.Culprit {
			b.Class = "culprit"
		}
		list = append(list, b)
	}
	if len(unlisted) > 0 {
		list = append(list, bar{Name: show.Count(len(unlisted), "other"), Seconds: others, Class: "others"})
	}
	for _, f := range p.Flags {
		if f.Share.Value > 0 {
			list = append(list, bar{Name: f.Name, Seconds: f.Share, Class: "culprit"})
		}
	}
	list = append(list, bar{Name: "fixed", Seconds: p.Fixed, Class: "rest"})
	list = append(list, bar{Name: "search", Seconds: p.Search, Class: "rest"})
	list = append(list, bar{Name: "unattributed", Seconds: p.Unattributed, Class: "rest"})
	longest := 1e-9
	for _, b := range list {
		longest = max(longest, b.Seconds.High)
	}
	for i, b := range list {
		list[i].Value = percent(b.Seconds.Value, longest)
		list[i].Low = percent(b.Seconds.Low, longest)
		list[i].Span = percent(b.Seconds.High-max(b.Seconds.Low, 0), longest)
	}
	return list
}

// pageData is what the script of a run's page reads. It has short keys: a page may hold thousands of libraries.
type pageData struct {
	Phases []phaseData `json:"phases"`
	// Views is by a library's name, as addresses have it.
	Views map[string]viewData `json:"views"`
}

type phaseData struct {
	Phase     string        `json:"phase"`
	Seconds   float64       `json:"seconds"`
	Libraries []libraryData `json:"libraries"`
}

type libraryData struct {
	Key       string       `json:"i"`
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

// A viewData is one library's own view, and the members by which the filter finds it.
type viewData struct {
	Blocks  []blockData `json:"b"`
	Members []string    `json:"m,omitempty"`
}

// A blockData is one block of a Document. A table's first row is its header.
type blockData struct {
	Kind  blockKind  `json:"k"`
	Text  string     `json:"t,omitempty"`
	Align string     `json:"a,omitempty"`
	Rows  [][]string `json:"r,omitempty"`
}

func dataOf(s Shown) pageData {
	data := pageData{Views: map[string]viewData{}}
	for _, p := range s.Phases {
		phase := phaseData{Phase: p.Phase, Seconds: p.Seconds.Value, Libraries: []libraryData{}}
		for _, l := range p.Libraries {
			d := libraryData{
				Key: show.Text(l.Name), Name: show.Text(label(l.Name, l.Target)), Path: show.Text(l.Path),
				Seconds: float32(l.Seconds.Value), Margin: float32(l.Seconds.HalfWidth()),
				Saving: float32(l.Saving.Value), Bytes: l.Bytes, Peak: l.PeakBytes, Output: l.OutputBytes,
				Basis: l.Basis, Culprit: l.Culprit, Permanent: l.Permanent, Cause: show.Text(causeText(l)),
			}
			for _, m := range l.Members {
				d.Members = append(d.Members, memberData{show.Text(m.Name), float32(m.Seconds.Value)})
			}
			phase.Libraries = append(phase.Libraries, d)
		}
		data.Phases = append(data.Phases, phase)
	}
	for _, l := range s.Libraries {
		account := WhyWithCommands(l.Account, cmp.Or(s.Dir, "RUN"))
		data.Views[show.Text(l.Library)] = viewData{account.data(), lists.Map(l.Members, show.Text)}
	}
	return data
}

func (d *Document) data() (blocks []blockData) {
	for _, b := range d.blocks {
		out := blockData{Kind: b.Kind, Text: show.Lines(b.Text)}
		if b.Kind == table {
			out.Align, out.Rows = b.Table.Align, [][]string{b.Table.Header}
			for _, row := range b.Table.Rows {
				out.Rows = append(out.Rows, lists.Map(row, show.Text))
			}
		}
		blocks = append(blocks, out)
	}
	return blocks
}
