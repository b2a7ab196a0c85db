package history

import (
	"fmt"
	"math"

	"github.com/linkbisect/linkbisect/bisect"
)

// The unchanged libraries and the empty link disagree if they firmly put a machine's speed this factor apart.
const maxDisagreement = 1.4

// A ratio is how many times as long something takes as in the run before, as a log with its standard error.
type ratio struct{ log, logError float64 }

func ratioOf(now, before bisect.Estimate) ratio {
	return ratio{math.Log(now.Value / before.Value), math.Hypot(now.RelativeError(), before.RelativeError())}
}

// crossCheck holds the speed that the unchanged libraries show against the empty link's. A slower machine slows both.
// Where they disagree, whichever has moved further has changed in a way that no survey shows, and sets no speed.
func (h *History) crossCheck(p, before *point, now, then bisect.Estimate) {
	if p.empty == nil || min(now.Value, then.Value, p.result.Fixed.Value, before.result.Fixed.Value) <= 0 {
		return
	}
	libraries, empty := ratioOf(now, then), ratioOf(p.result.Fixed, before.result.Fixed)
	// Two standard errors make it firm. A gross gap counts however rough the run is.
	const gross = 2.5
	gap := math.Abs(libraries.log - empty.log)
	if gap < min(math.Log(maxDisagreement)+2*math.Hypot(libraries.logError, empty.logError), math.Log(gross)) {
		return
	}
	const mark = "the unchanged libraries of the %s link take %.1f times as long as in the run before, " +
		"and an empty link %.1f times, so that is not the machine alone"
	h.mark(p.run, fmt.Sprintf(mark, p.result.Phase, math.Exp(libraries.log), math.Exp(empty.log)))
	if math.Abs(libraries.log) < math.Abs(empty.log) {
		p.empty = nil
		return
	}
	clear(p.versions)
	p.isUnexplained = true
}
