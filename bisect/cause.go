package bisect

// A CauseTest is an ablation: a link without one thing that may be why a unit is slow.
type CauseTest struct {
	Unit int
	// Ablated names the thing. The Linker finds it in the Request.
	Ablated string
	// Together says that the thing costs only beside other units, so the test links every unit.
	Together bool
}

// A TestedCause is the outcome of a CauseTest.
type TestedCause struct {
	Ablated string `json:"lacking"`
	// Gone is the part of the unit's cost that went with the thing.
	Gone Estimate `json:"gone"`
}

// A cause accounts for over causePart of the cost, and its interval lies above minCausePart.
const causePart, minCausePart = 0.5, 0.25

// Explains reports whether the thing is the cause.
func (t TestedCause) Explains() bool { return t.Gone.Value > causePart && t.Gone.Low > minCausePart }

// RulesOut reports whether the thing is firmly not the cause.
func (t TestedCause) RulesOut() bool { return t.Gone.High < causePart }
