// Package explain is what the back ends share in putting causes and advice into words.
package explain

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Library is one library of a surveyed phase.
type Library struct {
	survey.Library
	Description *survey.Description
}

// Total sums one feature over its loaded members.
func (l Library) Total(feature string) float64 { return l.Description.Total(l.Library, feature) }

// Size writes the sum of some features that count bytes.
func (l Library) Size(features ...string) string {
	var bytes float64
	for _, feature := range features {
		bytes += l.Total(feature)
	}
	return show.Bytes(int64(bytes))
}

// Count writes a feature's sum with a noun.
func (l Library) Count(feature, noun string) string { return show.Count(int(l.Total(feature)), noun) }

// With ends a cause with the libraries that have a part in it.
func With(partners []string) string {
	if len(partners) == 0 {
		return ""
	}
	return ", with " + show.List(partners)
}

// CommonCause puts into words a source that a back end has none of its own for.
func (l Library) CommonCause(f cause.Finding) (kind, text string) {
	switch {
	case f.Source == survey.IR:
		return cause.IR, l.Size(survey.IR) + " of LTO IR is compiled in every link"
	case f.Source == survey.SharedCopies:
		return cause.Templates, "templates that other libraries hold too"
	case f.Source == bisect.FoundInteraction:
		return cause.Interaction, "cheap alone, slow together" + With(f.Partners)
	case slices.Contains(l.Description.Features, f.Source):
		return cause.Size, humanize.Comma(int64(l.Total(f.Source))) + " " + f.Source
	}
	text = "far slower than its sizes and counts predict"
	if f.CostlyMember != "" {
		text += "; the cost is in " + f.CostlyMember
	}
	return cause.Unexplained, text
}
