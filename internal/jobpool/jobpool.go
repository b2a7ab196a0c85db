// Package jobpool says how much memory a build's links have needed together, and how many fit at once.
package jobpool

import (
	"cmp"
	"slices"
)

// Headroom is allowed beyond a link's peak: links grow, and compiles run beside them.
const Headroom = 1.25

// Size gives how many links fit into some memory if each is as large as the largest, and the bytes to allow for each.
func Size(largest, memory int64) (links int, each int64) {
	each = max(int64(Headroom*float64(largest)), 1)
	return int(max(memory/each, 1)), each
}

// A Link is one that a build has run. PeakBytes is 0 where it is not known, and Seconds where its place in the build is
// not.
type Link struct {
	Start, Seconds float64
	PeakBytes      int64
}

// A Memory is what a build's links need. Each field is 0 where it is not known.
type Memory struct {
	// LargestBytes is the peak of the link that needs most.
	LargestBytes int64 `json:"largest_bytes"`
	// AtOnce is the most links that ran at one moment, and AtOnceBytes the largest sum of the peaks of links that did.
	AtOnce      int   `json:"at_once"`
	AtOnceBytes int64 `json:"at_once_bytes"`
	// Pool is how many links fit into the FreeBytes of the machine that measured.
	FreeBytes int64 `json:"free_bytes"`
	Pool      int   `json:"pool"`
}

// Of works that out for some links, and some free memory.
func Of(links []Link, free int64) (m Memory) {
	type event struct {
		at    float64
		links int
		bytes int64
	}
	var events []event
	for _, l := range links {
		m.LargestBytes = max(m.LargestBytes, l.PeakBytes)
		if l.Seconds > 0 {
			// A sum of times is rounded, and a link that begins as another ends does not run beside it.
			const rounding = 1e-6
			end := l.Start + l.Seconds - rounding
			events = append(events, event{l.Start, 1, l.PeakBytes}, event{end, -1, -l.PeakBytes})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	var running event
	for _, e := range events {
		running.links += e.links
		running.bytes += e.bytes
		m.AtOnce, m.AtOnceBytes = max(m.AtOnce, running.links), max(m.AtOnceBytes, running.bytes)
	}
	if m.LargestBytes > 0 && free > 0 {
		m.FreeBytes = free
		m.Pool, _ = Size(m.LargestBytes, free)
	}
	return m
}
