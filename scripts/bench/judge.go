package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
)

// planted names the libraries that were planted in a phase.
func planted(plants []fixtures.Plant, phase string) (names []string) {
	for _, plant := range plants {
		if plant.Phase == phase {
			names = append(names, plant.Library)
		}
	}
	return names
}

func namesOf(libraries []result.Library) (names []string) {
	for _, l := range libraries {
		names = append(names, l.Name)
	}
	return names
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}

// countCulprits counts a phase's culprits among the names, and those outside them.
func countCulprits(p result.Phase, names []string) (among, others int) {
	among = count(p.Culprits(), func(l result.Library) bool { return slices.Contains(names, l.Name) })
	return among, len(p.Culprits()) - among
}

// countFailures counts a phase's links that failed, repaired ones too.
func countFailures(trials []rundir.Record, phase string) int {
	return count(trials, func(t rundir.Record) bool { return t.Phase == phase && t.Failure != "" })
}

// percent is a time as a percentage of its phase.
func percent(seconds bisect.Estimate, p result.Phase) float64 {
	return 100 * seconds.Value / p.Seconds.Value
}

// shares lists the percentage of the phase that each of the libraries has.
func shares(p result.Phase, names []string) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, fmt.Sprintf("%.0f%%", percent(p.Library(name).Seconds, p)))
	}
	return strings.Join(parts, ", ")
}

// ranks says where the names stand in an order, and how many fill its first places.
func ranks(order, names []string) (text string, first int) {
	var at []int
	for _, name := range names {
		at = append(at, slices.Index(order, name)+1)
	}
	slices.Sort(at)
	first = count(at, func(rank int) bool { return rank > 0 && rank <= len(names) })
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(at), "[]"), " ", ", "), first
}

// lowMedian and highMedian differ where the number of values is even.
func lowMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}

func highMedian(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
