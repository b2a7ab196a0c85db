package compare_test

import (
	"math"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/compare"
)

var headLessBase = compare.Sum{{Name: "head", Weight: 1}, {Name: "base", Weight: -1}}

// inRounds has a base of 10 s and a head of 11 s, in rounds of the given speeds.
func inRounds(speeds ...float64) *compare.Series {
	s := &compare.Series{}
	for _, speed := range speeds {
		s.NextRound()
		s.Add("base", 10*speed)
		s.Add("head", 11*speed)
	}
	return s
}

func TestDriftBetweenRoundsDoesNotWidenADifference(t *testing.T) {
	steady := inRounds(1, 1, 1, 1).Estimate(headLessBase, 1)
	drifting := inRounds(0.5, 2, 0.25, 4).Estimate(headLessBase, 1)
	if math.Abs(drifting.Value-1) > 1e-6 || math.Abs(drifting.HalfWidth()-steady.HalfWidth()) > 1e-6 {
		t.Errorf("it is %v with drift, and %v without", drifting, steady)
	}
}

func TestAStalledLinkIsLeftOut(t *testing.T) {
	s := inRounds(1, 1, 1, 1)
	s.NextRound()
	s.Add("base", 10)
	s.Add("head", 40)
	if e := s.Estimate(headLessBase, 1); math.Abs(e.Value-1) > 0.01 || s.Count("head") != 4 {
		t.Errorf("it is %v, from %d links of the head", e, s.Count("head"))
	}
}

func TestReconcileIsPreciseWhereBothAgreeAndFollowsFullLinksWhereNot(t *testing.T) {
	around := func(value, margin float64) bisect.Estimate {
		return bisect.Estimate{Value: value, Low: value - margin, High: value + margin}
	}
	e := compare.Evidence{Parts: around(1, 0.1), Full: around(1, 4), Hidden: 0.03, Link: 100, Widening: 1}
	if agreed := e.Reconcile(); !agreed.Holds(1) || agreed.HalfWidth() > 1 {
		t.Errorf("where they agree it is %v", agreed)
	}
	e.Full = around(20, 4)
	if hidden := e.Reconcile(); !hidden.Holds(20) || hidden.Low < 12 {
		t.Errorf("with a hidden cost it is %v", hidden)
	}
	e.Full = around(20, 60)
	if unsure := e.Reconcile(); unsure.High < 20 {
		t.Errorf("against rough full links it is %v", unsure)
	}
}
