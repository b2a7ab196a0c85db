package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/jobpool"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// peaks lists the memory that each link needs, largest first. One that has not run is scaled from the largest that has,
// by their times.
func peaks(links []*stateLink) (bytes []int64) {
	peakOf := func(l *stateLink) (peak int64) {
		for _, t := range l.steps(bothSteps) {
			peak = max(peak, t.peak)
		}
		return peak
	}
	lists.SortLargestFirst(links, peakOf)
	for _, l := range links {
		// Memory grows more slowly than time does.
		scaled := float64(peakOf(links[0])) * math.Sqrt(l.total()/links[0].total())
		bytes = append(bytes, cmp.Or(peakOf(l), int64(scaled)))
	}
	lists.SortLargestFirst(bytes, func(n int64) int64 { return n })
	return bytes
}

// poolFor gives the job pool for links that need so much memory, or false if any that can run at once fit.
func poolFor(peaks []int64, jobs int, memory int64) (c candidate, isNeeded bool) {
	atOnce := lists.Sum(lists.First(peaks, jobs), func(n int64) int64 { return n })
	size, each := jobpool.Size(peaks[0], memory)
	c.Change = change.Change{ID: change.LinkPool, Value: strconv.Itoa(size)}
	c.Flags = strconv.FormatInt(each>>20+1, 10)
	c.key, c.price = string(c.ID), c.Price()
	c.text = fmt.Sprintf("run one link at a time for each %s of memory", show.Bytes(each))
	return c, jobpool.Headroom*float64(atOnce) > float64(memory) && min(jobs, len(peaks)) > 1
}

// addPool saves no time by itself, so it is kept for the memory alone.
func (f *Fix) addPool(ctx context.Context) error {
	all := peaks(f.best.all())
	c, isNeeded := poolFor(all, f.Project.Jobs, f.Memory)
	if all[0] == 0 || !isNeeded {
		return nil
	}
	row := newRow(c)
	f.rows[c.key], f.order = row, lists.AppendNew(f.order, c.key)
	const need = "links need up to %s each, so with %s free, %s at once fit"
	row.Reason = fmt.Sprintf(need, show.Bytes(all[0]), show.Bytes(f.Memory), c.Value)
	if !f.Project.HasJobPools() {
		row.Reason += "; this build has no job pools, so limit its jobs"
		return nil
	}
	s, err := f.generate(ctx, c)
	if err == nil {
		err = s.view.RequirePool(ctx)
	}
	if rebuild.IsFailure(err) || errors.Is(err, errNoEffect) {
		row.Outcome, row.Reason = Rejected, row.Reason+"; "+firstLine(err)
		return nil
	} else if err != nil {
		return err
	}
	row.Outcome, row.Saves = Kept, &bisect.Estimate{}
	s.links, s.checks, s.stepSeconds = f.best.links, f.best.checks, f.best.stepSeconds
	f.best = s
	return nil
}
