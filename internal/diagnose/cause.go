package diagnose

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A feature is given as the cause only if it accounts for this much of the share.
const minExplained = 0.2

// related gives the source under which the back end counts another.
func (e Evidence) related(u int, source string) string {
	return backend.Of(e.Description.Tool).Related(e.Description, e.Description.Libraries[u], source)
}

// cause has the back end phrase what the tests, or else the fit, say of a library.
func (e Evidence) cause(u int, members []result.Member) cause.Cause {
	return backend.Of(e.Description.Tool).Cause(e.Description, e.Description.Libraries[u], e.finding(u, members))
}

func (e Evidence) finding(u int, members []result.Member) cause.Finding {
	f := cause.Finding{Source: e.testedSource(u), Partners: e.partners(u), MostlyForced: e.mostlyForced(u)}
	f.Tested = f.Source != ""
	if !f.Tested {
		f.Source = e.guessedSource(u)
	}
	half := e.Answer.Shares[u].Seconds.Value / 2
	if len(members) > 1 && members[0].Basis == result.Measured && members[0].Seconds.Value > half {
		f.CostlyMember = members[0].Name
	}
	return f
}

// partners names the libraries that are in an interaction with one.
func (e Evidence) partners(u int) []string {
	var others []int
	for _, interaction := range e.Answer.Interactions {
		for _, other := range interaction.Units {
			if other != u && slices.Contains(interaction.Units, u) && !slices.Contains(others, other) {
				others = append(others, other)
			}
		}
	}
	return e.names(others)
}

// mostlyForced reports whether most of a library's cost lies in members that nothing needs.
func (e Evidence) mostlyForced(u int) bool {
	// A member's cost comes from the trials within the library, or else from its features.
	seconds := e.predictMembers(u, everyFeature)
	for i, m := range e.Answer.Shares[u].Members {
		seconds[i] = m.Seconds.Value
	}
	var unneeded float64
	for i, m := range e.Description.Libraries[u].Members {
		if m.Forced {
			unneeded += seconds[i]
		}
	}
	return unneeded > floats.Sum(seconds)/2
}

// outcome returns what came of a test. Linking a library alone says nothing of a cost that comes from interactions.
func (e Evidence) outcome(u int, ablated string) (bisect.TestedCause, bool) {
	share := e.Answer.Shares[u]
	i := slices.IndexFunc(share.Tests, func(t bisect.TestedCause) bool { return t.Ablated == ablated })
	linksAll := slices.Contains(e.Problem.Tests, bisect.CauseTest{Unit: u, Ablated: ablated, Together: true})
	if i < 0 || (!linksAll && e.interactionSeconds(u) > share.Seconds.Value/2) {
		return bisect.TestedCause{}, false
	}
	return share.Tests[i], true
}

// interactionSeconds is the part of a share that comes from interactions.
func (e Evidence) interactionSeconds(u int) float64 {
	sources := e.Answer.Shares[u].Sources
	seconds := sources[bisect.FoundInteraction]
	for _, term := range e.Problem.Terms {
		if term.Joint {
			seconds += sources[term.Name]
		}
	}
	return seconds
}

// testedSource is empty if no test has shown the cause.
func (e Evidence) testedSource(u int) string {
	for _, t := range backend.Of(e.Description.Tool).Testables() {
		if outcome, tested := e.outcome(u, t.Ablated); tested && outcome.Explains() {
			return t.Source
		}
	}
	return ""
}

func (e Evidence) ruledOut(u int, source string) bool {
	return slices.ContainsFunc(backend.Of(e.Description.Tool).Testables(), func(t cause.Testable) bool {
		outcome, tested := e.outcome(u, t.Ablated)
		return t.Source == source && tested && outcome.RulesOut()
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
	compiled := top == survey.IR || top == survey.ClonedCalls
	if sources[top] >= minExplained*share.Seconds.Value && (compiled || !e.hasOutlierMember(u, top)) {
		return top
	}
	// A feature that few libraries have gets its rate from them alone, so the fit cannot
	// tell it from unexplained cost. Code that is compiled in the link is never cheap, though.
	for _, source := range []string{survey.IR, survey.AssembledPTX} {
		if e.Description.Total(lib, source) > float64(lib.Bytes)/4 && !e.ruledOut(u, source) {
			return source
		}
	}
	return bisect.Unexplained
}

// hasOutlierMember reports whether over a third of a share lies in a member whose features are
// ordinary, or that has little of the feature which the fit blames.
func (e Evidence) hasOutlierMember(u int, blamed string) bool {
	share := e.Answer.Shares[u]
	for i, m := range share.Members {
		if 3*m.Seconds.Value <= share.Seconds.Value {
			continue
		}
		held := e.predictMembers(u, func(feature string) bool { return e.related(u, feature) == blamed })
		isOrdinary := e.predictMembers(u, everyFeature)[i] < minExplained*m.Alone.Value
		if isOrdinary || held[i] < minExplained*floats.Sum(held) {
			return true
		}
	}
	return false
}

// Guess gives a library's cause from its features alone, where no fit has been made. interacts
// says that it was found to be slow only with other libraries.
func Guess(d *survey.Description, problem *bisect.Problem, u int, interacts bool) (kind, text string) {
	e := Evidence{Description: d, Problem: problem, Answer: &bisect.Answer{Shares: make([]bisect.Share, problem.Units)}}
	sources := map[string]float64{}
	for _, f := range problem.Features {
		sources[f.Name] = f.Rate * d.Total(d.Libraries[u], f.Name)
		e.Answer.Rates = append(e.Answer.Rates, f.Rate)
	}
	if interacts {
		sources[bisect.FoundInteraction] = math.MaxFloat32
	}
	for _, term := range problem.Terms {
		for _, g := range term.Groups {
			if term.Name == survey.ClonedCalls && slices.Contains(g.Units, u) {
				sources[term.Name] = math.MaxFloat64
				e.Answer.Interactions = append(e.Answer.Interactions, bisect.Interaction{Units: g.Units})
			}
		}
	}
	e.Answer.Shares[u].Sources = sources
	c := e.cause(u, nil)
	return c.Kind, c.Text
}

// An Adviser gives advice for one phase of one link.
type Adviser struct {
	// Program is the link's target.
	Program string
	// Earlier describes the phase before this one, if there is one.
	Description, Earlier *survey.Description
}

// NewAdviser advises on one phase of a survey, which must have it.
func NewAdviser(program string, s *rundir.Survey, phase string) Adviser {
	return Adviser{Program: program, Description: s.Phase(phase).Description, Earlier: s.Before(phase)}
}

// Advise returns the advice for a library's cause.
func (a Adviser) Advise(library, kind string, tests []bisect.TestedCause) *result.Advice {
	q := cause.Question{Program: a.Program, Library: library, Kind: kind}
	for _, test := range tests {
		if test.Explains() {
			q.Shown = append(q.Shown, test.Ablated)
		}
	}
	advice := backend.Of(a.Description.Tool).Advise(a.Description, a.Earlier, q)
	return new(result.NewAdvice(advice, a.Description.System))
}

// AdviseAll returns the advice for a cause that many libraries have, of which the costliest is named. Where no change
// addresses them all, it is the advice for that one.
func (a Adviser) AdviseAll(library, kind string) (_ result.Advice, isForAll bool) {
	q := cause.Question{Program: a.Program, Library: library, Kind: kind, ForAll: true}
	advice := backend.Of(a.Description.Tool).Advise(a.Description, a.Earlier, q)
	switch forAll := advice.ForAll(); {
	case kind == cause.Templates:
		return result.Advice{Change: explain.InstantiateOnce, Next: "'linkbisect why' has the declarations"}, true
	case forAll != "":
		return result.Advice{Change: forAll, Next: fixWritesPatch}, true
	}
	return result.Advice{Change: "For " + library + ", the costliest: " + advice.Text, Next: advice.Next}, false
}
