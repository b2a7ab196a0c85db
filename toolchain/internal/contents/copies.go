package contents

import (
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A template is what the linker discards of one.
type template struct {
	// symbols has each that several members define, in the order of the link.
	symbols  []*copied
	holdings []*holding
	seconds  float64
	kernel   bool
}

// A copied symbol has the number of its definitions beyond the first, and a member that holds one, with debug
// information if any has.
type copied struct {
	stage.Definition
	template *template
	copies   int
	holder   *inventory.Member
}

// A holding counts sections in parts, since a back end may know only a member's average.
type holding struct {
	survey.Holding
	sections float64
	last     *inventory.Member
}

// addCopies lists the templates of which the linker discards most, and gives each library its part in all.
func (r *reader) addCopies() {
	const maxTemplates = 20
	templates := r.findTemplates()
	for _, t := range templates {
		for _, h := range t.holdings {
			r.Libraries[h.Library].Copies += h.Count
			r.Libraries[h.Library].CopiedPart += h.Part
			t.seconds += h.Part * r.predicted[h.Library]
		}
	}
	lists.SortLargestFirst(templates, func(t *template) float64 { return t.seconds })
	for _, t := range lists.First(templates, maxTemplates) {
		if copies := r.describe(t); copies.Name != "" {
			r.Copies = append(r.Copies, copies)
		}
	}
}

// findTemplates takes every definition of a symbol but the first for a copy.
func (r *reader) findTemplates() (templates []*template) {
	// A symbol that has been met once has a nil entry.
	symbols, byKey := map[string]*copied{}, map[string]*template{}
	for u, library := range r.pinned.Used {
		for i, m := range library.Loaded {
			partOfLibrary := r.weigh(r.Libraries[u].Members[i]) / r.predicted[u]
			for _, def := range r.linker.Definitions(m) {
				if def.CopyPart == 0 {
					continue
				}
				symbol, isCopy := symbols[def.Symbol]
				if !isCopy {
					symbols[def.Symbol] = nil
					continue
				}
				if symbol == nil {
					key := naming.TemplateKey(def.Symbol)
					if key != "" && byKey[key] == nil {
						byKey[key] = &template{kernel: def.Kernel}
						templates = append(templates, byKey[key])
					}
					symbol = &copied{Definition: def, template: byKey[key]}
					symbols[def.Symbol] = symbol
				}
				symbol.add(u, m, def, partOfLibrary)
			}
		}
	}
	return templates
}

// add counts one more copy, unless the symbol is of no template.
func (c *copied) add(library int, m *inventory.Member, def stage.Definition, partOfLibrary float64) {
	t := c.template
	if t == nil {
		return
	}
	if c.copies == 0 {
		t.symbols = append(t.symbols, c)
	}
	c.copies++
	if c.holder == nil || c.holder.Debug == 0 {
		c.holder = m
	}
	if len(t.holdings) == 0 || t.holdings[len(t.holdings)-1].Library != library {
		t.holdings = append(t.holdings, &holding{Holding: survey.Holding{Library: library}})
	}
	h := t.holdings[len(t.holdings)-1]
	if h.last != m {
		h.last = m
		h.Members++
	}
	h.Count++
	h.Bytes += def.Bytes
	h.sections += def.Sections
	h.Part += def.CopyPart * partOfLibrary
}

// canDeclare is false for a function that may need __device__ or __global__, where it is not known which. The host
// has a function of each kernel's name.
func (r *reader) canDeclare(s *copied, instance naming.Instance) bool {
	if s.Kernel || strings.HasPrefix(instance.Declaration, "extern template class ") {
		return true
	}
	mayBeKernel := s.holder.DeviceCode > 0 && strings.HasPrefix(instance.Declaration, "extern template void ")
	return !r.linksFunctions && !mayBeKernel
}

// describe names a template and its commonest instances. It is zero for one whose name cannot be read.
func (r *reader) describe(t *template) (copies survey.Copies) {
	// Names are slow to read, and a header is worth looking for only where the copies matter.
	const maxRead, maxDeclared, minPartForHeader = 1000, 8, 0.02
	var instances []naming.Instance
	counts := map[naming.Instance]int{}
	symbols := sample(t.symbols, maxRead)
	for _, s := range symbols {
		instance := naming.ReadInstance(s.Symbol, s.Kernel)
		if !r.canDeclare(s, instance) {
			instance.Declaration = ""
		}
		if instance.Name != "" && counts[instance] == 0 {
			instances = append(instances, instance)
		}
		counts[instance] += s.copies
	}
	if instances == nil {
		return copies
	}
	lists.SortLargestFirst(instances, func(i naming.Instance) int { return counts[i] })
	copies.Name, copies.Kernel = instances[0].Template+"<…>", t.kernel
	var declarations []string
	for _, instance := range instances {
		if instance.Declaration != "" {
			declarations = append(declarations, instance.Declaration)
		}
	}
	copies.Declarations = lists.First(declarations, maxDeclared)
	copies.More = len(declarations) - len(copies.Declarations)
	for _, h := range t.holdings {
		h.Sections = int(math.Round(h.sections))
		copies.Holdings = append(copies.Holdings, h.Holding)
	}
	if declarations != nil && t.seconds > minPartForHeader*floats.Sum(r.predicted) {
		names := lists.Map(symbols, func(s *copied) string { return s.Symbol })
		copies.Header = text.Spell(r.source(symbols[0].holder, names...))
	}
	return copies
}
