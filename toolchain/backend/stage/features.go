package stage

import "github.com/linkbisect/linkbisect/toolchain/survey"

// A Feature is a quantity that may cost time, with the way to read it from M: what a back end knows
// of a member. Its fields are those of survey.Feature.
type Feature[M any] struct {
	Name   string
	Rate   float64
	Drives bool
	PartOf string
	Of     func(M) int64
}

// Features is a back end's table of them. Surveys compare features by name, so an entry may be added anywhere.
type Features[M any] []Feature[M]

// Saved lists the features as a survey keeps them.
func (table Features[M]) Saved() []survey.Feature {
	saved := make([]survey.Feature, len(table))
	for k, f := range table {
		saved[k] = survey.Feature{Name: f.Name, Rate: f.Rate, Drives: f.Drives, PartOf: f.PartOf}
	}
	return saved
}

// Values reads each feature of a member.
func (table Features[M]) Values(member M) []float64 {
	values := make([]float64, len(table))
	for k, f := range table {
		values[k] = float64(f.Of(member))
	}
	return values
}

// Predict is the time that some Values suggest, before any trial.
func (table Features[M]) Predict(values []float64) (seconds float64) {
	for k, f := range table {
		seconds += values[k] * f.Rate
	}
	return seconds
}
