package bisect

import "context"

// A Purpose says why a trial was run. The planner keeps no state but the trials
// and their purposes, which is what lets a run resume at any point.
type Purpose string

// The purposes of trials.
const (
	Survey    Purpose = "survey"    // a traced or preparatory link: spent, but never a sample
	Real      Purpose = "real"      // the user's own command
	Full      Purpose = "whole"     // every unit, pinned
	Control   Purpose = "control"   // no unit: the fixed cost, and the machine's speed
	Partition Purpose = "partition" // one part of a partition of the units
	Follow    Purpose = "follow"    // one part of a group that cost too much
	Repeat    Purpose = "repeat"    // a costly unit, alone
	Lead      Purpose = "lead"      // units that are expected to interact
	Growth    Purpose = "growth"    // a large random subset
	Hunt      Purpose = "hunt"      // a subset of the smallest set that is slow, or that fails
	Joint     Purpose = "joint"     // the set that such a search ended in
	Anchor    Purpose = "anchor"    // a subset that an earlier run also timed
	Confirm   Purpose = "confirm"   // one half of a pair: with the culprits, and without
	Recheck   Purpose = "recheck"   // one half of a small pair: a few units with the culprits, and without
	Crowding  Purpose = "crowding"  // a small link, alone or beside its like: how links slow each other
	Cause     Purpose = "cause"     // a link without a suspected cause: never a sample of the model
	Wall      Purpose = "wall"      // a Serial problem's link as the build runs it: never a sample of the model
	Variant   Purpose = "variant"   // the real link under some changes: never a sample of the model
)

// A Request asks for one link.
type Request struct {
	Purpose Purpose `json:"purpose"`
	// Units is sorted. Where Within is set, it lists members of that unit.
	Units  []int `json:"units"`
	Within *int  `json:"within,omitempty"`
	// Batch numbers the set of requests that were made together.
	Batch int `json:"batch"`
	// Ablated is set for the test of a cause. It names the thing that the link is to do without.
	Ablated string `json:"lacking,omitempty"`
	// Changes is set for a Variant, and names some of the problem's Variants.
	Changes []string `json:"changes,omitempty"`
	// Repairs lists what the Linker had to do for the subset to link. The planner never sets it.
	Repairs []string `json:"repairs,omitempty"`
	// Lane is equal for the requests of a batch that must run on one machine, in order.
	Lane int `json:"-"`
	// Only narrows some of the units to the members listed. The planner never sets it.
	Only map[int][]int `json:"-"`
	// Alone asks that nothing else runs at the same time.
	Alone bool `json:"-"`
	// Expect is the predicted time in seconds, and Size its fraction of the full link.
	Expect float64 `json:"-"`
	Size   float64 `json:"-"`
	// OfForecast says that the units are those of a forecast, which may have been corrected by now.
	OfForecast bool `json:"-"`
	// Limit, unless 0, is the seconds after which the link is to end as OutOfTime.
	Limit float64 `json:"-"`
}

// A Failure is the way in which a link failed.
type Failure string

// The failures that a link can end in. All but Failed depend on what is linked. OutOfTime is no fault of the link: the
// budget has ended it. For the others, the smallest set that causes them can be searched for.
const (
	Failed      Failure = "error"
	Overflow    Failure = "relocation overflow"
	OutOfMemory Failure = "killed for memory"
	TimedOut    Failure = "timeout"
	OutOfTime   Failure = "out of time"
)

// OfSize reports whether a smaller link may escape the failure.
func (f Failure) OfSize() bool { return f != "" && f != Failed }

// A Measurement is what one link cost.
type Measurement struct {
	Seconds float64 `json:"seconds"`
	// WaitedSeconds is the part of Seconds that the link spent waiting for a core.
	WaitedSeconds float64 `json:"waited_seconds,omitempty"`
	CPUSeconds    float64 `json:"cpu_seconds"`
	PeakBytes     int64   `json:"peak_bytes"`
	OutputBytes   int64   `json:"output_bytes"`
	// Host names the machine. Times from different hosts are related only through
	// a fitted speed factor.
	Host string `json:"host"`
	// Job names the link's place in a cluster's queue; it is empty for a local one.
	Job string `json:"job,omitempty"`
	// Crowded says that other trials ran beside this one.
	Crowded bool `json:"crowded,omitempty"`
	// AtOnce is how many trials ran while this one did, itself included, averaged over its time.
	// It is 0 where that is not known.
	AtOnce float64 `json:"at_once,omitempty"`
	// Failure is empty when the link worked. Otherwise Output holds the linker's messages.
	Failure Failure `json:"failure,omitempty"`
	Output  string  `json:"words,omitempty"`
	// Differs says how a Variant's output differs from the real link's. It is empty if it does not. Breaks says that
	// it lacks something.
	Differs string `json:"differs,omitempty"`
	Breaks  bool   `json:"breaks,omitempty"`
}

// QuietSeconds is the link's time, had a core always been free for it.
func (m Measurement) QuietSeconds() float64 { return m.Seconds - m.WaitedSeconds }

// concurrency is AtOnce, or a guess of it where only Crowded is known.
func (m Measurement) concurrency() float64 {
	if m.AtOnce == 0 && m.Crowded {
		return 2
	}
	return max(m.AtOnce, 1)
}

// A Trial is a request with its outcome. Its units are those that were really
// linked.
type Trial struct {
	Request
	Measurement
	// Added lists the units that were linked only because the others need them.
	Added []int `json:"added,omitempty"`
	// Imported marks a trial of an earlier run: evidence, but not spent here.
	Imported bool `json:"imported,omitempty"`
	// Run tells the earlier runs apart, each of which had speeds of its own.
	Run string `json:"run,omitempty"`
	// At is when it ended, in seconds since its phase began. It is 0 where batches did not overlap.
	At float64 `json:"at,omitempty"`

	// waited is what subtractWait has taken out of Seconds.
	waited float64
}

// Timed reports whether the trial's time is a sample.
func (t Trial) Timed() bool { return t.Failure == "" && t.AsBuilt() }

// AsBuilt reports whether it is for an ordinary link of its units: not traced, changed or timed on the clock.
func (r Request) AsBuilt() bool { return r.Purpose != Survey && !r.isChanged() }

func (r Request) isChanged() bool {
	return r.Purpose == Cause || r.Purpose == Wall || r.Purpose == Variant
}

// Asked lists the units that the planner asked for.
func (t Trial) Asked() []int {
	if len(t.Added) == 0 {
		return t.Units
	}
	return difference(t.Units, t.Added)
}

func isImported(t Trial) bool { return t.Imported }

// A Linker runs trials. It reports every link that it starts to done, from one
// goroutine at a time and as soon as the link ends.
type Linker interface {
	Link(ctx context.Context, batch []Request, done func(Trial) error) error
}
