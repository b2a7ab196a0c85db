// Package bounded holds a parser to its limits, in tests.
package bounded

import (
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

// maxBytes is far above what any input of a test's size is allowed to need.
const maxBytes = 1 << 30

// Run fails the test if parse makes the process take over a gibibyte more from the system. The
// fuzzer itself reports a panic or a hang, but not this.
func Run(t *testing.T, parse func()) {
	t.Helper()
	before := held()
	parse()
	if grown := held() - before; grown > maxBytes {
		debug.FreeOSMemory()
		t.Fatalf("the parser took %d MiB", grown>>20)
	}
}

func held() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
