package bisect

import "github.com/linkbisect/linkbisect/bisect/internal/chains"

// An Answer is what the trials say of a problem. The shares, Fixed, Search and
// Unattributed add up to Seconds.
type Answer struct {
	Seconds      Estimate
	Fixed        Estimate
	Search       Estimate
	Unattributed Estimate
	Growth       *GrowthLaw
	Curve        Curve
	// Shares is indexed by unit.
	Shares []Share
	// Rest is the sum of the shares of all units that are no culprits.
	Rest         Estimate
	Interactions []Interaction
	Confirmation Confirmation
	// Wall is nil unless the problem is Serial, and its link was timed as the build runs it.
	Wall *WallTime
	// Alternatives, Ablations and Shortcuts have those of the problem that were timed, and Flags the smallest sets of
	// its flags that cost much.
	Alternatives, Flags, Ablations, Shortcuts []VariantTime
	// Rates holds the fitted seconds for one of each feature.
	Rates []float64
	// Noise is the relative spread of one trial.
	Noise float64
	// Slowdown is how many times longer a link took with the most links beside it. It is nil if
	// all ran alone.
	Slowdown *Estimate
	// Waited is the part of their time that the links which ran alone spent waiting for a core.
	Waited float64
	// Sampling is that of the worst of the fits behind the intervals.
	Sampling Sampling
	// Reused counts the earlier run's trials that this answer rests on. It is 0 when
	// the anchors contradicted them.
	Reused int
	// Failing is the smallest set of units found to fail as the full link does.
	Failing []int
	Spent   Spent
	// Firm says that the run ended because more trials would change little, not
	// because the budget ran out.
	Firm bool
	// Early says that UntilFirm ended the run. Without it, more trials would narrow the intervals.
	Early bool
}

// A WallTime is the time on the clock of a link that works side by side.
type WallTime struct {
	Seconds Estimate
	// Saving is nil unless that link was also timed Without the culprit whose removal saves most.
	Saving  *Estimate
	Without int
}

// A Share is what one unit costs.
type Share struct {
	Seconds Estimate
	// Fraction is its part of the full link. The machine's speed cancels out of it.
	Fraction Estimate
	Saving   Estimate
	// Alone is the time that the unit adds to an empty link.
	Alone    Estimate
	Measured bool
	Culprit  bool
	// CulpritChance is the probability that it meets the rule for a culprit.
	CulpritChance float64
	// Tests lists the suspected causes that were tested.
	Tests []TestedCause
	// Sources divides Seconds.Value by the name of a feature or term. The part
	// that none of them predicts is under Unexplained.
	Sources map[string]float64
	// PeakBytes and OutputBytes are the unit's part of the full link's.
	PeakBytes   int64
	OutputBytes int64
	// Members is set when the unit was taken apart. It divides Seconds.
	Members []Share
	// Draws holds Seconds in each draw of the fit, for Total.
	Draws []float32
}

// Total estimates the sum of some shares of one Answer, which may be those of members. Their errors are not
// independent: all have the machine's speed in them, and the units of a group are anticorrelated.
func Total(shares []Share) Estimate {
	if len(shares) == 0 {
		return Estimate{}
	}
	sums := make([]float64, len(shares[0].Draws))
	for _, s := range shares {
		for i, seconds := range s.Draws {
			sums[i] += float64(seconds)
		}
	}
	return Summarize(sums)
}

// A Sampling says how well the chains of a fit agree, on the figure on which they agree least. It is
// zero where nothing was sampled.
type Sampling struct {
	// RHat is the rank-normalised split R-hat, and Effective the effective number of draws.
	RHat      float64 `json:"r_hat"`
	Effective float64 `json:"effective_draws"`
}

// Settled reports whether the intervals can be trusted.
func (s Sampling) Settled() bool { return chains.Diagnostics(s).Settled() }

// Worst joins two by the worse of each figure.
func (s Sampling) Worst(o Sampling) Sampling {
	return Sampling(chains.Diagnostics(s).Worst(chains.Diagnostics(o)))
}

// Unexplained is the source of a cost that no feature predicts.
const Unexplained = "unexplained"

// A GrowthLaw says how the time above the fixed cost grows with a feature.
type GrowthLaw struct {
	// Model is "linear", "n log n" or "power".
	Model string `json:"model"`
	In    string `json:"in"`
	// Exponent is the slope, on log axes, from a quarter of the link to all of it.
	Exponent Estimate `json:"exponent"`
}

// A Curve is the time of a random subset against its fraction of a feature.
type Curve struct {
	In     string       `json:"in"`
	Band   []CurvePoint `json:"band"`
	Trials []TrialPoint `json:"trials"`
}

// A CurvePoint is the fitted time at one fraction.
type CurvePoint struct {
	Fraction float64  `json:"fraction"`
	Seconds  Estimate `json:"seconds"`
}

// A TrialPoint is one trial on the axes of a Curve.
type TrialPoint struct {
	Fraction float64 `json:"fraction"`
	Seconds  float64 `json:"seconds"`
	Purpose  Purpose `json:"purpose"`
}

// An Interaction is time that units cost only when linked together. It is
// already part of their shares.
type Interaction struct {
	Units   []int
	Term    string
	Seconds Estimate
}

// The verdicts of a Confirmation.
const (
	Agrees       = "agrees"
	Disagrees    = "disagrees"
	Inconclusive = "inconclusive"
)

// A Confirmation compares the predicted time of the link without its culprits
// with fresh trials, which the prediction has not seen. Measured is the time of those
// trials, and Full that of the trials of all units beside them. Both are nil when no pair was run.
type Confirmation struct {
	Verdict   string    `json:"verdict"`
	Predicted Estimate  `json:"predicted"`
	Measured  *Estimate `json:"measured"`
	Full      *Estimate `json:"whole,omitempty"`
	Pairs     int       `json:"pairs"`
	// Recheck is nil unless full pairs could not tell the saving from none, or were not expected to.
	Recheck *SmallPair `json:"recheck,omitempty"`
}

// A SmallPair is a link of a few random units, with the culprits and without. The saving is a larger
// part of it than of a full link, so noise hides it less.
type SmallPair struct {
	// Units counts those beside the culprits.
	Units   int     `json:"libraries"`
	With    float64 `json:"with"`
	Without float64 `json:"without"`
	// Predicted is the time that was expected of Without, given With.
	Predicted Estimate `json:"predicted"`
}

// Spent counts every link that was started, failed and traced ones too.
type Spent struct {
	Trials    int     `json:"trials"`
	Seconds   float64 `json:"seconds"`
	FullLinks float64 `json:"full_links"`
}
