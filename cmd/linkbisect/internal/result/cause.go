package result

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// The kinds of cause.
const (
	CausePTX           = "ptx"
	CauseIR            = "lto-ir"
	CauseClones        = "indirect-calls"
	CauseInteraction   = "interaction"
	CauseKernels       = "kernels"
	CauseArchitectures = "architectures"
	CauseDebug         = "debug"
	CauseStrings       = "strings"
	CauseSections      = "sections"
	CauseSymbols       = "symbols"
	CauseRelocations   = "relocations"
	CauseSize          = "size"
	CauseTemplates     = "templates"
	CauseWholeArchive  = "whole-archive"
	CauseDeviceLink    = "device-link"
	CauseUnexplained   = "unexplained"
)

// Two sources of a share that are no features of their own: each is a part of one.
const (
	readingArchive   = "reading the archive"
	compressingDebug = "compressing debug information"
)

// A testable is a source of cost, with the thing whose absence takes it away.
type testable struct{ lacking, source string }

// testables has the narrower cause first, where one includes another.
var testables = []testable{
	{toolchain.LackCloning, toolchain.ClonedCalls},
	{toolchain.LackCompression, compressingDebug},
	{toolchain.LackDebug, toolchain.Debug},
	{toolchain.LackUnloaded, readingArchive},
	{toolchain.LackLTO, toolchain.IR},
}

// A cause is why a library costs what it does, and how that is known.
type cause struct{ kind, text, basis string }

// A feature is given as the cause only if it accounts for this much of the share.
const explains = 0.2

// Every member has up to commentBytes of strings: the compiler's name, in .comment.
const commentBytes = 200

// related puts features that rise together under the one that names the cause, so that their
// parts of a share count as one.
func (e Evidence) related(u int, source string) string {
	lib := e.Description.Libraries[u]
	total := func(feature string) float64 { return e.Description.Total(lib, feature) }
	switch {
	case source == toolchain.Bytes && 2*lib.UnloadedBytes > lib.Bytes:
		return readingArchive
	case (source == toolchain.IR || source == toolchain.LTOStart) && lib.Cloning != nil && lib.Cloning.Kernels > 0:
		// Its own functions are cloned into its own kernels too.
		return toolchain.ClonedCalls
	case source == toolchain.Strings && total(toolchain.Inflated)+total(toolchain.Debug) > total(toolchain.Strings)/2:
		return toolchain.Debug // these strings are .debug_str
	case source == toolchain.Strings && total(source) < commentBytes*float64(len(lib.Members)):
		return toolchain.Bytes
	case e.Name == toolchain.Device && slices.Contains([]string{toolchain.Members, toolchain.Functions, toolchain.Symbols, toolchain.Relocations, toolchain.DeviceCode, toolchain.Bytes}, source):
		// A cubin's bytes rise together, so those that it mostly consists of name the cause.
		for _, other := range []string{toolchain.DeviceLines, toolchain.DeviceDebug, toolchain.DeviceData} {
			if total(other) > 2*total(toolchain.DeviceCode) {
				return other
			}
		}
		return toolchain.Kernels
	case (source == toolchain.Bytes || source == toolchain.Members) && total(toolchain.EmbeddedCode) > total(toolchain.Bytes):
		return toolchain.EmbeddedCode
	case source == toolchain.Inflated:
		return toolchain.Debug
	case source == toolchain.LTOStart:
		return toolchain.IR
	}
	return source
}

func (e Evidence) cause(u int, members []Member) cause {
	lib := e.Description.Libraries[u]
	if lib.Kind == toolchain.KindShared {
		return cause{CauseSymbols, sharedCause(lib), Guessed}
	}
	c := cause{basis: Tested}
	source := e.testedSource(u)
	if source == "" {
		source, c.basis = e.guessedSource(u), Guessed
	}
	c.kind, c.text = e.describe(u, source, members)
	if c.kind == CauseIR || c.kind == CauseUnexplained || e.Name != toolchain.Host {
		return c
	}
	if lib.DeviceLink {
		return cause{CauseDeviceLink, show.Bytes(lib.Bytes) + " of linked device code and its registration", Guessed}
	}
	if !e.mostlyForced(u) {
		return c
	}
	kind, by := CauseDeviceLink, "the device link"
	if lib.WholeArchive {
		kind, by = CauseWholeArchive, "--whole-archive"
	}
	c.text += "; " + show.Count(forced(lib), "member") + " forced in by " + by
	if c.basis == Guessed {
		c.kind = kind
	}
	return c
}

// forced counts the members that nothing needs.
func forced(lib toolchain.Library) (count int) {
	for _, m := range lib.Members {
		if m.Forced {
			count++
		}
	}
	return count
}

// mostlyForced reports whether most of a library's cost lies in members that nothing needs.
func (e Evidence) mostlyForced(u int) bool {
	var unneeded, all float64
	for i, seconds := range e.memberSeconds(u) {
		if all += seconds; e.Description.Libraries[u].Members[i].Forced {
			unneeded += seconds
		}
	}
	return unneeded > all/2
}

// memberSeconds is what each member costs: by the trials within the library, or else by its features.
func (e Evidence) memberSeconds(u int) []float64 {
	seconds := e.predictMembers(u, everyFeature)
	for i, m := range e.Answer.Shares[u].Members {
		seconds[i] = m.Seconds.Value
	}
	return seconds
}

// outcome returns what came of a test. A lone link says nothing of a library that is slow only in company.
func (e Evidence) outcome(u int, lacking string) (bisect.TestedCause, bool) {
	share := e.Answer.Shares[u]
	i := slices.IndexFunc(share.Tests, func(t bisect.TestedCause) bool { return t.Lacking == lacking })
	inCompany := share.Sources[toolchain.ClonedCalls] + share.Sources[toolchain.InlinedCalls] + share.Sources[bisect.FoundInteraction]
	if i < 0 || (lacking != toolchain.LackCloning && inCompany > share.Seconds.Value/2) {
		return bisect.TestedCause{}, false
	}
	return share.Tests[i], true
}

// testedSource is empty if no test has shown the cause.
func (e Evidence) testedSource(u int) string {
	for _, t := range testables {
		if outcome, tested := e.outcome(u, t.lacking); tested && outcome.Explains() {
			return t.source
		}
	}
	return ""
}

func (e Evidence) ruledOut(u int, source string) bool {
	return slices.ContainsFunc(testables, func(t testable) bool {
		outcome, tested := e.outcome(u, t.lacking)
		return t.source == source && tested && outcome.RulesOut()
	})
}

// guessedSource is the one that the fit gives most of the share, among those that no test has ruled out.
func (e Evidence) guessedSource(u int) string {
	lib, share := e.Description.Libraries[u], e.Answer.Shares[u]
	sources := map[string]float64{}
	for name, seconds := range share.Sources {
		if source := e.related(u, name); source != bisect.Unexplained && !e.ruledOut(u, source) {
			sources[source] += seconds
		}
	}
	var top string
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if top == "" || sources[name] > sources[top] {
			top = name
		}
	}
	compiled := top == toolchain.IR || top == toolchain.ClonedCalls
	if sources[top] >= explains*share.Seconds.Value && (compiled || !e.oneMemberSurprises(u, top)) {
		return top
	}
	// A feature that few libraries have gets its rate from them alone, so the fit cannot
	// tell it from a surprise. Code that is compiled in the link is never cheap, though.
	for _, source := range []string{toolchain.IR, toolchain.AssembledPTX} {
		if e.Description.Total(lib, source) > float64(lib.Bytes)/4 && !e.ruledOut(u, source) {
			return source
		}
	}
	return bisect.Unexplained
}

// oneMemberSurprises reports whether over a third of a share lies in a member whose features are
// ordinary, or that has little of the feature which the fit blames.
func (e Evidence) oneMemberSurprises(u int, blamed string) bool {
	share := e.Answer.Shares[u]
	for i, m := range share.Members {
		if 3*m.Seconds.Value <= share.Seconds.Value {
			continue
		}
		held := e.predictMembers(u, func(feature string) bool { return e.related(u, feature) == blamed })
		if e.predictMembers(u, everyFeature)[i] < explains*m.Alone.Value || held[i] < explains*floats.Sum(held) {
			return true
		}
	}
	return false
}

// Guess gives a library's cause from its features alone, where no fit has been made. inCompany
// says that it was found to be slow only with other libraries.
func Guess(phase string, d *toolchain.Description, problem *bisect.Problem, u int, inCompany bool) (kind, text string) {
	e := Evidence{Name: phase, Description: d, Problem: problem, Answer: &bisect.Answer{Shares: make([]bisect.Share, problem.Units)}}
	sources := map[string]float64{}
	for _, f := range problem.Features {
		sources[f.Name] = f.Rate * f.Values[u]
		e.Answer.Rates = append(e.Answer.Rates, f.Rate)
	}
	if inCompany {
		sources[bisect.FoundInteraction] = math.MaxFloat32
	}
	for _, term := range problem.Terms {
		for _, g := range term.Groups {
			if term.Name == toolchain.ClonedCalls && slices.Contains(g.Units, u) {
				sources[term.Name] = math.MaxFloat64
				e.Answer.Interactions = append(e.Answer.Interactions, bisect.Interaction{Units: g.Units})
			}
		}
	}
	e.Answer.Shares[u].Sources = sources
	c := e.cause(u, nil)
	return c.kind, c.text
}
