package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
)

// costlyCopies lists the templates whose discarded copies have a part worth listing of so many seconds.
func costlyCopies(all []result.Copies, of float64) []result.Copies {
	const maxRows, minPart = 4, 0.04
	return lists.Where(lists.First(all, maxRows), func(c result.Copies) bool { return c.Seconds >= minPart*of })
}

// copies tabulates those. The ones with a large part get their declarations.
func (d *Document) copies(all []result.Copies, of float64) {
	const minPartToDeclare = 0.1
	listed := costlyCopies(all, of)
	if len(listed) == 0 {
		return
	}
	t := d.Table("lrrrrl", "copies that are discarded", "copies", "sections", "size", "time, modelled", "in")
	for _, c := range listed {
		var sections string
		if c.Sections > 0 {
			sections = humanize.Comma(int64(c.Sections))
		}
		holders := show.Count(c.Members, "member") + " of " + show.List(c.Libraries)
		count := humanize.Comma(int64(c.Count))
		t.Row(shorten(c.Name), count, sections, show.Bytes(c.Bytes), show.Seconds(c.Seconds), holders)
	}
	t.dropIfEmpty("sections")
	for _, c := range listed {
		if c.Seconds >= minPartToDeclare*of && len(c.Declarations) > 0 {
			d.except(firstScreen, func() { d.declarations(c) })
		}
	}
}

func (d *Document) declarations(c result.Copies) {
	header := "its header"
	if c.Header != "" {
		header = c.Header[:max(strings.LastIndexByte(c.Header, ':'), 0)]
	}
	var more string
	if c.More > 0 {
		more = fmt.Sprintf(" (and %s like them)", show.Count(c.More, "more|more"))
	}
	const format = "To link %s once, add these lines%s after its definition in %s, and without 'extern' to one source:"
	d.Say(format, shorten(c.Name), more, header)
	d.Code(strings.Join(c.Declarations, "\n"))
}

// shortSource keeps the file and the line, with one folder.
func shortSource(source string) string {
	dir, file := filepath.Split(source)
	if dir == "" {
		return source
	}
	return filepath.Join(filepath.Base(dir), file)
}
