package result_test

import (
	"math"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

func twoPhases() *result.Result {
	return &result.Result{Phases: []result.Phase{
		{Phase: "device", Seconds: bisect.Estimate{Value: 3}},
		{Phase: "host", Seconds: bisect.Estimate{Value: 4}, Libraries: []result.Library{
			{Name: "liba.a", Basis: result.Measured, Culprit: true},
			{Name: "libb.a", Basis: result.Modelled},
			{Name: "libc.a", Basis: result.Unused},
		}},
	}}
}

func TestALookupGivesTheEntryItselfOrNil(t *testing.T) {
	r := twoPhases()
	host := &r.Phases[1]
	whole := &result.Whole{Libraries: []result.WholeLibrary{{Name: "liba.a"}, {Name: "libb.a"}}}
	size := &result.Size{Account: footprint.Account{Libraries: []footprint.Library{{Name: "liba.a"}}}}
	for lookup, isRight := range map[string]bool{
		"a phase":               r.Phase("host") == host,
		"no phase":              r.Phase("other") == nil,
		"a phase's library":     host.Library("libb.a") == &host.Libraries[1],
		"no library of a phase": host.Library("libb") == nil,
		"a build's library":     whole.Library("libb.a") == &whole.Libraries[1],
		"no library of a build": whole.Library("") == nil,
		"a size's library":      size.Library("liba.a") == &size.Libraries[0],
		"no library of a size":  size.Library("libb.a") == nil,
	} {
		if !isRight {
			t.Errorf("the lookup of %s is wrong", lookup)
		}
	}
}

func TestSelectingLibrariesLeavesThePhaseAsItIs(t *testing.T) {
	host := twoPhases().Phase("host")
	culprits, used := host.Culprits(), host.Used()
	for name, c := range map[string]struct {
		got  []result.Library
		want []string
	}{
		"culprits": {culprits, []string{"liba.a"}},
		"used":     {used, []string{"liba.a", "libb.a"}},
		"all":      {host.Libraries, []string{"liba.a", "libb.a", "libc.a"}},
	} {
		if !slices.EqualFunc(c.got, c.want, func(l result.Library, name string) bool { return l.Name == name }) {
			t.Errorf("%s: got %+v, want %q", name, c.got, c.want)
		}
	}
}

func TestALinkTakesTheSumOfItsPhases(t *testing.T) {
	if got := twoPhases().Seconds().Value; got != 7 {
		t.Errorf("phases of 3s and 4s take %vs", got)
	}
}

func TestTheMedianErrorIgnoresSignAndOrder(t *testing.T) {
	for want, predicted := range map[float64][]float64{0.2: {8}, 0.3: {15, 9}, 0.1: {20, 10, 9}} {
		var w result.Whole
		for _, seconds := range predicted {
			p := result.Prediction{Predicted: bisect.Estimate{Value: seconds}, Measured: 10}
			w.Predictions = append(w.Predictions, p)
		}
		if got := w.MedianError(); math.Abs(got-want) > 1e-9 {
			t.Errorf("predictions of %v for 10s are off by %v, want %v", predicted, got, want)
		}
	}
}

func TestALibrarysPartOfTheLinkHoldsTheErrorsOfBothPhases(t *testing.T) {
	exact := func(x float64) bisect.Estimate { return bisect.Estimate{Value: x, Low: x, High: x} }
	all := result.Library{Name: "libgpu.a", Seconds: exact(30), Fraction: new(exact(1))}
	device := result.Phase{Phase: "device", Seconds: exact(30), Libraries: []result.Library{all}}
	r := result.Result{Phases: []result.Phase{device, {Phase: "host", Seconds: exact(10)}}}
	if got := r.Totals()[0].Part; got != exact(0.75) {
		t.Errorf("of two exact phases, the part is %v", got)
	}
	// The part is 30/39 with the quickest host link, and 30/41 with the slowest.
	r.Phases[1].Seconds = bisect.Estimate{Value: 10, Low: 9, High: 11}
	if got := r.Totals()[0].Part; math.Abs(got.Low-30.0/41)+math.Abs(got.High-30.0/39) > 0.002 {
		t.Errorf("beside a host link of 9 to 11 seconds, the part is %v", got)
	}
}
