package sim

import (
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
)

// addTerms gives the link its templates and its known interactions. The problem's guess of each is
// off by a factor of two or three.
func (l *Linker) addTerms() {
	add := func(name string, joint bool, cost float64, groups, size int) {
		if cost == 0 {
			return
		}
		posed := bisect.Term{Name: name, Joint: joint, Expect: cost * l.logNormal(1)}
		for range groups {
			units := l.rng.Perm(l.Units)[:min(size, l.Units)]
			slices.Sort(units)
			posed.Groups = append(posed.Groups, bisect.Group{Units: units, Weight: l.logNormal(1)})
		}
		l.Problem.Terms = append(l.Problem.Terms, posed)
		l.terms = append(l.terms, term{posed, cost})
	}
	add("templates", false, l.Templates, 1+l.Units/4, 2+l.Units/20)
	add("calls", true, l.Calls, 1+l.Units/100, 2)
}

// addExclusiveDeps has the first culprit pull in parts of a third of the units that are in no interaction.
func (l *Linker) addExclusiveDeps() {
	if !l.ExclusiveDeps {
		return
	}
	free := l.Problem.Without(l.Culprits)
	for _, term := range l.Problem.Terms {
		for _, g := range term.Groups {
			free = slices.DeleteFunc(free, func(u int) bool { return term.Joint && slices.Contains(g.Units, u) })
		}
	}
	l.Problem.ExclusiveDeps = make([][]bisect.Part, l.Units)
	for _, u := range free[:(len(free)+2)/3] {
		part := bisect.Part{Unit: u, Fraction: l.rng.Float64()}
		l.Problem.ExclusiveDeps[l.Culprits[0]] = append(l.Problem.ExclusiveDeps[l.Culprits[0]], part)
	}
}

// CostlyPart is the part of a unit that its first member has. No feature shows it.
const CostlyPart = 0.6

func (l *Linker) addMembers() {
	if l.Members == 0 {
		return
	}
	l.Problem.Inside = func(int) *bisect.Problem {
		size := bisect.Feature{Name: "sections", Values: slices.Repeat([]float64{1}, l.Members), Rate: 1, Drives: true}
		return &bisect.Problem{Units: l.Members, Features: []bisect.Feature{size}}
	}
}

// partOf is the part of a unit that some of its members make up.
func (l *Linker) partOf(members []int) float64 {
	part := (1 - CostlyPart) * float64(len(members)) / float64(l.Members-1)
	if slices.Contains(members, 0) {
		part += CostlyPart - (1-CostlyPart)/float64(l.Members-1)
	}
	return part
}

func (l *Linker) addTests() {
	for u := range l.Units {
		for _, thing := range slices.Sorted(maps.Keys(l.Removable)) {
			l.Problem.Tests = append(l.Problem.Tests, bisect.CauseTest{Unit: u, Ablated: thing})
		}
	}
}
