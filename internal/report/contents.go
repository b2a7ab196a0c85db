package report

import (
	"fmt"
	"slices"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// These list the causes that count kernels and functions, and those that go by symbols' sizes.
var (
	ofCode  = []string{cause.Kernels, cause.Architectures, cause.PTX, cause.IR, cause.Clones}
	ofSizes = []string{cause.Size, cause.Unexplained}
)

// A first screen has fewInside rows of each table of a library's contents.
const fewInside = 3

// contents adds what lies inside a library, as far as it bears on its cause.
func (d *Document) contents(p why.Part) {
	copies := costlyCopies(p.Copies, p.Seconds.Value)
	d.headingFor(len(copies), "Templates of which other members hold the same instances")
	d.copies(p.Copies, p.Seconds.Value)
	code := codeOf(p)
	d.code(p, code)
	// A page lists every member.
	d.except(onPage, func() { d.members(p) })
	// An older survey has only these of a device link's kernels.
	standsForCode := code == nil && slices.Contains(ofCode, p.CauseKind) && !backend.Of(p.Tool).Can().MakesProgram
	if (standsForCode || slices.Contains(ofSizes, p.CauseKind)) && len(p.Largest) > 0 {
		d.Heading("Its largest " + backend.Of(p.Tool).Phrases().Symbols)
		t := d.Table("rl", "size", "name")
		t.few = fewInside
		for _, s := range p.Largest {
			t.Row(show.Bytes(s.Bytes), shorten(s.Name))
		}
	}
}

// codeOf lists the functions that bear on a library's cause. An older survey has only those that it traced.
func codeOf(p why.Part) []survey.Code {
	isCompiled := p.TracedSeconds != nil && *p.TracedSeconds > listedPart*p.Seconds.Value
	isDeviceDebug := p.CauseKind == cause.Debug && !backend.Of(p.Tool).Can().MakesProgram
	switch {
	case !isCompiled && !isDeviceDebug && !slices.Contains(ofCode, p.CauseKind):
		return nil
	case p.Code != nil:
		return p.Code
	}
	return lists.Map(lists.First(p.Templates, maxInside), func(t result.Template) survey.Code {
		return survey.Code{Name: t.Name, Count: t.Count, Seconds: t.Seconds}
	})
}

func (d *Document) code(p why.Part, code []survey.Code) {
	if len(code) == 0 {
		return
	}
	heading, measure := "Its largest "+backend.Of(p.Tool).Phrases().Symbols, "size"
	amount := func(c survey.Code) string { return show.Bytes(c.Bytes) }
	if code[0].Seconds > 0 && p.TracedSeconds != nil {
		heading = fmt.Sprintf("What the %s link compiles of it", p.Phase)
		measure, amount = "of that", func(c survey.Code) string { return show.Percent(c.Seconds, *p.TracedSeconds) }
		code = lists.Where(code, func(c survey.Code) bool { return c.Seconds > 0 })
	}
	d.Heading(heading)
	t := d.Table("rrlll", measure, "count", "name", "in", "source")
	t.few = fewInside
	for _, c := range code {
		holders := show.List(c.Members)
		if c.Holders > 2 {
			holders = fmt.Sprintf("%s and %d more", c.Members[0], c.Holders-1)
		}
		t.Row(amount(c), integer(c.Count), shorten(c.Name), holders, shortSource(c.Source))
	}
	t.dropIfEmpty("in", "source")
}

// members lists the costliest, unless there are many that cost about the same.
func (d *Document) members(p why.Part) {
	const maxMembers, few, standsOut = 8, 3, 1.5
	if len(p.Members) < 2 {
		return
	}
	if p.Loaded > few && p.Members[0].Seconds.Value < standsOut*p.Seconds.Value/float64(p.Loaded) {
		d.Heading(fmt.Sprintf("Its members in the %s link (%d loaded of %d)", p.Phase, p.Loaded, p.Held))
		d.Say("None stands out: the costliest, %s, has %s (%s).", p.Members[0].Name,
			show.Percent(p.Members[0].Seconds.Value, p.Seconds.Value), p.Members[0].Basis)
		return
	}
	d.Heading(fmt.Sprintf("Its costliest members in the %s link (%d loaded of %d)", p.Phase, p.Loaded, p.Held))
	t := d.Table("rll", "share", "basis", "member")
	t.few = fewInside
	for _, m := range lists.First(p.Members, maxMembers) {
		t.Row(timeOf(m.Seconds), m.Basis, m.Name)
	}
}
