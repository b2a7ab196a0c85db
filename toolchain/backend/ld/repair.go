package ld

import (
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var (
	saysUndefined   = regexp.MustCompile(`(?i)undefined|not defined|unresolved|not found`)
	saysThreadLocal = regexp.MustCompile(`TLS|__thread|type mismatch`)
	symbolWord      = regexp.MustCompile(`[A-Za-z_][\w.$]*`)
)

// RepairTrial stubs the absent symbols that the linker's words name. Failing that, it lifts the checks
// on the whole program, which a script or a wrapper may make in ways that cannot be foreseen.
func (l *Stage) RepairTrial(failed stage.Subset, words string) (stage.Subset, bool) {
	const maxRepairs = 200
	stubs := map[int32]bool{}
	planned, _ := l.boundary(failed)
	for _, s := range planned {
		stubs[s.Number] = true
	}
	picked, repairs := stage.Picked(failed.Picks), failed.Repairs
	for line := range strings.Lines(words) {
		for _, name := range symbolWord.FindAllString(line, -1) {
			n, known := l.inventory.Number(name)
			if !known || l.graph.definer[n] < 0 || picked[l.graph.nodes[l.graph.definer[n]].Member] {
				continue
			}
			if stubs[n] && l.graph.definition[n].Kind == object.Variable && saysThreadLocal.MatchString(line) {
				repairs = repairs.With(survey.ThreadLocalStub, name)
			} else if !stubs[n] && saysUndefined.MatchString(line) {
				repairs = repairs.With(survey.Stub, name)
			}
		}
	}
	if len(repairs) == len(failed.Repairs) || len(repairs) > maxRepairs {
		if slices.Contains(l.repairs(failed), survey.NoChecks) {
			return failed, false
		}
		repairs = failed.Repairs.With(survey.NoChecks, "")
	}
	return stage.Subset{Picks: failed.Picks, Repairs: repairs}, true
}

// repairs lists a trial's own repairs, and those of every trial.
func (l *Stage) repairs(s stage.Subset) survey.Repairs {
	if l.opened == nil {
		return s.Repairs
	}
	return slices.Concat(l.opened.Repairs, s.Repairs)
}
