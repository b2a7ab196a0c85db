package bisect

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// check returns what is wrong with a problem, or with trials of it. It leaves alone the problems
// that Inside poses.
func (p *Problem) check(trials []Trial) error {
	switch {
	case p == nil:
		return errors.New("there is no problem")
	case p.Units < 0:
		return fmt.Errorf("the problem has %d units", p.Units)
	case p.Units > 0 && !isPositive(p.Scale):
		return fmt.Errorf("the problem's Scale is %g: give a rough time of the full link, in seconds", p.Scale)
	}
	faults := []error{
		p.checkUnits("Suspects", p.Suspects), p.checkUnits("Background", p.Background),
		p.checkExclusiveDeps(), p.checkUnits("Permanent", p.Permanent),
	}
	if p.Loads != nil && (len(p.Loads) != p.Units || !areAmounts(p.Loads)) {
		faults = append(faults, fmt.Errorf("the problem's Loads must be %d amounts, one for each unit", p.Units))
	}
	for _, f := range p.Features {
		faults = append(faults, p.checkFeature(f))
	}
	for _, term := range p.Terms {
		faults = append(faults, p.checkTerm(term))
	}
	for _, test := range p.Tests {
		faults = append(faults, p.checkUnits("Tests", []int{test.Unit}))
	}
	for _, t := range trials {
		faults = append(faults, p.checkTrial(t))
	}
	return errors.Join(faults...)
}

func isPositive(x float64) bool { return x > 0 && !math.IsInf(x, 0) }

func isAmount(x float64) bool { return x == 0 || isPositive(x) }

func areAmounts(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !isAmount(x) })
}

func (p *Problem) checkUnits(where string, units []int) error {
	for _, u := range units {
		if u < 0 || u >= p.Units {
			return fmt.Errorf("%s names unit %d, and the problem has %d", where, u, p.Units)
		}
	}
	return nil
}

func (p *Problem) checkFeature(f Feature) error {
	switch {
	case len(f.Values) != p.Units:
		return fmt.Errorf("the feature %q has %d values for %d units", f.Name, len(f.Values), p.Units)
	case !areAmounts(f.Values):
		return fmt.Errorf("the feature %q has a value that is negative or no number", f.Name)
	case !isAmount(f.Rate):
		return fmt.Errorf("the feature %q has the Rate %g: give a first guess above zero", f.Name, f.Rate)
	}
	return nil
}

func (p *Problem) checkTerm(term Term) error {
	where := fmt.Sprintf("the term %q", term.Name)
	if !isAmount(term.Expect) {
		return fmt.Errorf("%s has the Expect %g: give a first guess above zero", where, term.Expect)
	}
	if term.Joint && len(term.Groups) > 0 && term.weight() == 0 {
		return fmt.Errorf("%s has no group with a Weight above zero", where)
	}
	for _, g := range term.Groups {
		if len(g.Units) == 0 || !isAmount(g.Weight) {
			return fmt.Errorf("%s has a group with no unit, or with a negative Weight", where)
		}
		if err := p.checkUnits(where, g.Units); err != nil {
			return err
		}
	}
	return nil
}

func (p *Problem) checkExclusiveDeps() error {
	if p.ExclusiveDeps != nil && len(p.ExclusiveDeps) != p.Units {
		return fmt.Errorf("the problem has ExclusiveDeps for %d of its %d units", len(p.ExclusiveDeps), p.Units)
	}
	for _, parts := range p.ExclusiveDeps {
		for _, part := range parts {
			if !isAmount(part.Fraction) {
				return fmt.Errorf("the problem's ExclusiveDeps hold the fraction %g", part.Fraction)
			}
			if err := p.checkUnits("ExclusiveDeps", []int{part.Unit}); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkTrial returns what is wrong with a trial. One within a unit is held only to that unit's number.
func (p *Problem) checkTrial(t Trial) error {
	if !isAmount(t.Seconds) {
		return fmt.Errorf("a trial took %g seconds", t.Seconds)
	}
	if t.Within != nil {
		return p.checkUnits("a trial", []int{*t.Within})
	}
	return p.checkUnits("a trial", t.Units)
}
