package bisect

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/bisect/internal/sampler"
)

// A fitCache holds the latest fits of one Run. Many batches add no sample, and so need no new fit.
type fitCache struct {
	sync.Mutex
	latest []cachedFit
}

type cachedFit struct {
	key uint64
	get func() *posterior
}

// remember gives the fitter of some effort. The cache may be nil. A fit that is under way is waited for.
func (c *fitCache) remember(e effort) fitter {
	const maxKept = 12
	if c == nil {
		return e.fit
	}
	return func(f fitting) *posterior {
		key := f.key(e)
		c.Lock()
		entry := cachedFit{key, sync.OnceValue(func() *posterior { return e.fit(f) })}
		if i := slices.IndexFunc(c.latest, func(old cachedFit) bool { return old.key == key }); i >= 0 {
			entry = c.latest[i]
			c.latest = slices.Delete(c.latest, i, i+1)
		}
		c.latest = slices.Insert(c.latest[:min(len(c.latest), maxKept-1)], 0, entry)
		c.Unlock()
		return entry.get()
	}
}

// key covers all that differs between the fits of one Run.
func (f fitting) key(e effort) uint64 {
	p, hash := f.problem, xxhash.New()
	fmt.Fprint(hash, e, p.Units, p.Scale, p.atLeast, p.Broken, len(p.Terms), len(f.watch))
	fmt.Fprint(hash, f.evidence.Uncovered, f.evidence.SurveyIsSample)
	for _, feature := range p.Features {
		fmt.Fprint(hash, feature.Total())
	}
	var times []byte
	for _, t := range f.evidence.Timings {
		times = appendTiming(times, t)
	}
	_, _ = hash.Write(times) // it cannot fail
	return hash.Sum64()
}

func appendTiming(to []byte, t sampler.Timing) []byte {
	to = binary.AppendUvarint(to, uint64(t.Batch))
	to = binary.AppendUvarint(to, uint64(len(t.Units)))
	return binary.AppendUvarint(to, math.Float64bits(t.Seconds))
}
