package rundir

import (
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Format is the version of the survey and of the trials.
const Format = 1

// A Survey is what was learned before the trials. With them, it is the run's record. It gains each phase
// as that is surveyed, and nothing that a trial rests on is ever changed.
type Survey struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Target and Warnings are the result's. Budget and Machine are those of the run's first start.
	Target   string   `json:"target,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Budget   string   `json:"budget,omitempty"`
	Machine  string   `json:"machine,omitempty"`
	// Identity is equal for two commands exactly when one may resume the other's run.
	Identity Identity        `json:"identity"`
	Probes   []survey.Probe  `json:"probes"`
	Phases   []SurveyedPhase `json:"phases"`
	Gaps     Gaps            `json:"-"`
}

// An Identity is what a run's trials depend on.
type Identity struct {
	Digest  string        `json:"digest"`
	Seed    uint64        `json:"seed"`
	Timeout time.Duration `json:"timeout_ns"`
}

// A SurveyedPhase is one phase's part of a Survey.
type SurveyedPhase struct {
	Name        string              `json:"name"`
	Observation *survey.Observation `json:"observation"`
	Description *survey.Description `json:"description"`
	// Shallow says that it still lacks what no trial needs: Size, and its libraries' image bytes, templates and code.
	Shallow bool `json:"shallow,omitempty"`
	// Size is set where the image is near its limit, or past it.
	Size *result.Size `json:"size,omitempty"`
	// Warnings are those that arose when it was surveyed.
	Warnings []string `json:"warnings,omitempty"`
}

// Phase returns the named phase, or nil.
func (s *Survey) Phase(name string) *SurveyedPhase {
	return lists.Find(s.Phases, func(p SurveyedPhase) bool { return p.Name == name })
}

// Before describes the phase that runs before the named one. It is nil if there is none.
func (s *Survey) Before(name string) *survey.Description {
	if i := slices.IndexFunc(s.Phases, func(p SurveyedPhase) bool { return p.Name == name }); i > 0 {
		return s.Phases[i-1].Description
	}
	return nil
}

// Descriptions lists that of each phase.
func (s *Survey) Descriptions() []*survey.Description {
	return lists.Map(s.Phases, func(p SurveyedPhase) *survey.Description { return p.Description })
}

// Seconds is the time that the surveys took: about one link of every phase.
func (s *Survey) Seconds() float64 {
	return lists.Sum(s.Phases, func(p SurveyedPhase) float64 { return p.Observation.Seconds })
}

// Problem is the phase as package bisect sees it. The survey must have no gap for a fit.
func (p *SurveyedPhase) Problem() *bisect.Problem {
	return toolchain.Pose(p.Description, p.Observation)
}
