package report

import (
	"cmp"

	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
)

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
				Seconds: float32(l.Seconds.Value), Margin: float32(l.Seconds.HalfWidth()), Saving: float32(l.Saving.Value),
				Bytes: l.Bytes, Peak: l.PeakBytes, Output: l.OutputBytes,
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
		data.Views[show.Text(l.Library)] = viewData{WhyWithCommands(l.Account, cmp.Or(s.Dir, "RUN")).data(), text.Each(show.Text, l.Members)}
	}
	return data
}

func (d *Document) data() (blocks []blockData) {
	for _, b := range d.blocks {
		out := blockData{Kind: b.kind, Text: show.Lines(b.text)}
		if b.kind == table {
			out.Align, out.Rows = b.table.Align, [][]string{b.table.Header}
			for _, row := range b.table.Rows {
				out.Rows = append(out.Rows, text.Each(show.Text, row))
			}
		}
		blocks = append(blocks, out)
	}
	return blocks
}
