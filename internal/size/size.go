// Package size makes the document of what fills a link's output, and compares two of them.
package size

import (
	"fmt"
	"math"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

// maxListed bounds the kernels and variables of a document.
const maxListed = 100

// Document names the kernels and variables of an account. built is the real output's image, or 0.
func Document(target string, f *footprint.Account, built int64) *result.Size {
	s := &result.Size{Format: result.Format, Target: target, Account: *f, BuiltImageBytes: built}
	templates := gather(f)
	s.Templates = largest(templates, func(t result.SizedTemplate) int64 { return t.Bytes })
	s.Duplicates = largest(templates, func(t result.SizedTemplate) int64 { return t.DuplicateBytes })
	s.LargeVariables = []result.SizedVariable{}
	for _, v := range lists.First(f.Variables, maxListed) {
		s.LargeVariables = append(s.LargeVariables, result.SizedVariable{
			Name: demangle.Filter(v.Symbol), Library: v.Library, Member: v.Member, Bytes: v.Bytes,
		})
	}
	// A small program is mostly the linker's own tables.
	const tolerance, minGap = 0.05, 256 << 10
	if gap := math.Abs(float64(built - f.ImageBytes)); built > 0 && gap > max(tolerance*float64(built), minGap) {
		const warning = "The output that the build has made has an image of %s, and this account comes to %s. " +
			"Either that is out of date, or the linker does something that is not followed here."
		s.Warnings = append(s.Warnings, fmt.Sprintf(warning, show.Bytes(built), show.Bytes(f.ImageBytes)))
	}
	return s
}

// A template is one with the symbols of its largest instances.
type template struct {
	result.SizedTemplate
	symbols []string
}

func gather(f *footprint.Account) (templates []template) {
	const maxInstances = 10
	places := map[string]int{}
	for _, k := range f.Kernels {
		name := naming.TemplateOf(k.Symbol)
		i, known := places[name]
		if !known {
			i = len(templates)
			places[name] = i
			templates = append(templates, template{SizedTemplate: result.SizedTemplate{Template: name}})
		}
		t := &templates[i]
		t.Count++
		t.Bytes += k.Bytes
		t.DuplicateBytes += k.DuplicateBytes
		t.Holders = max(t.Holders, k.Holders)
		if len(t.symbols) < maxInstances {
			t.symbols = append(t.symbols, k.Symbol)
		}
		t.Libraries = lists.AppendNew(t.Libraries, k.Libraries...)
	}
	return templates
}

// largest names the templates that have most of something.
func largest(templates []template, amount func(result.SizedTemplate) int64) []result.SizedTemplate {
	sorted := slices.Clone(templates)
	lists.SortLargestFirst(sorted, func(t template) int64 { return amount(t.SizedTemplate) })
	list := []result.SizedTemplate{}
	for _, t := range lists.First(sorted, maxListed) {
		t.Name = naming.Label(lists.Map(t.symbols, naming.ReadFunction))
		if amount(t.SizedTemplate) > 0 {
			list = append(list, t.SizedTemplate)
		}
	}
	return list
}
