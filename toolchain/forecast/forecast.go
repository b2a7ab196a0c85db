// Package forecast works out what every link of a build will load, and runs none of them.
package forecast

import (
	"iter"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Forecast is a whole build in terms that need none of its files.
type Forecast struct {
	// Top is the folder from which members' keys start.
	Top      string            `json:"top"`
	Families []*Family         `json:"families"`
	Links    []Link            `json:"links"`
	LeftOut  []capture.LeftOut `json:"left_out,omitempty"`
	Notes    []string          `json:"notes,omitempty"`
	// Words and Scripts hold, once each, the strings of the steps' commands and the scripts that those read.
	Words   []text.Path        `json:"words,omitempty"`
	Scripts []survey.Directive `json:"scripts,omitempty"`
	// Elapsed is the time of the build that a timeline recorded, or 0.
	Elapsed float64 `json:"elapsed,omitempty"`
}

// A Family is the steps of one phase that have the same tool, architectures and kind of optimisation. A member
// costs about the same in all of them.
type Family struct {
	Phase    string           `json:"phase"`
	Tool     string           `json:"tool"`
	Archs    []string         `json:"archs,omitempty"`
	Mode     string           `json:"mode,omitempty"`
	Features []survey.Feature `json:"features"`
	// System is that of its links.
	System string `json:"system,omitempty"`
	// Parallel is nil unless its first step works side by side in the build, and is timed one piece after another.
	Parallel *survey.Parallel `json:"parallel,omitempty"`
	// Classes holds the flags of each class: the steps that have the same ones.
	Classes [][]string `json:"classes"`
	// Libraries lists all that a step names, each with the members that any step loads.
	Libraries []survey.Library `json:"libraries"`
	// DeviceDeps is nil, or lists for each library those whose device code it may use. A library of which
	// nothing is loaded can have some too: its host code may name their device variables.
	DeviceDeps [][]int `json:"ties,omitempty"`
	// Loads lists each way in which a library is used. Many steps have the same.
	Loads []Load `json:"loads"`
}

// A Load is what a step takes from one library.
type Load struct {
	Library int `json:"library"`
	// Members has a bit for each of the library's. It is empty where nothing is loaded.
	Members []byte `json:"members,omitempty"`
	// Search is a first guess of the seconds that looking through the library takes.
	Search float32 `json:"search,omitempty"`
}

// Has reports whether a member is loaded, by its place.
func (l Load) Has(m int) bool { return m/8 < len(l.Members) && l.Members[m/8]&(1<<(m%8)) != 0 }

func (l *Load) add(m int) {
	l.Members = append(l.Members, make([]byte, max(m/8+1-len(l.Members), 0))...)
	l.Members[m/8] |= 1 << (m % 8)
}

// Each yields the places of the loaded members.
func (l Load) Each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for m := range 8 * len(l.Members) {
			if l.Has(m) && !yield(m) {
				return
			}
		}
	}
}

// A Link is one target.
type Link struct {
	Target string `json:"target"`
	Kind   string `json:"kind"`
	// Top is where its own survey's keys start, if that is not the forecast's.
	Top string `json:"top,omitempty"`
	// Unmade says that its output did not exist.
	Unmade bool `json:"unmade,omitempty"`
	// OutputBytes is the size of its output, where the build has made that from its present inputs, and otherwise 0.
	OutputBytes int64 `json:"output_bytes,omitempty"`
	// Steps has one for each of its phases, in order.
	Steps []Step `json:"steps"`
}

// A Step is one phase of one link.
type Step struct {
	Family int     `json:"family"`
	Class  int     `json:"class"`
	Loads  []int32 `json:"loads"`
	// Directives identifies the bytes of the scripts and lists that its options name.
	Directives string `json:"directives,omitempty"`
	// Commands is empty in a forecast that did not record them. Scripts indexes the forecast's.
	Commands []PackedCommand `json:"commands,omitempty"`
	Scripts  []int           `json:"scripts,omitempty"`
	// Recorded is nil where the build has no time for this step by itself.
	Recorded *Recorded `json:"recorded,omitempty"`
}

// Recorded is what the build measured of a step.
type Recorded struct {
	Seconds float64 `json:"seconds"`
	// Wall and Crowding are those of the last build's timeline. Wall is 0 for a step of an earlier build.
	Wall     float64 `json:"wall,omitempty"`
	Crowding float64 `json:"crowding"`
	// Start is nil but for a step of that timeline.
	Start *float64 `json:"start,omitempty"`
}

// StepOf finds one phase of a link, or is nil.
func (p *Forecast) StepOf(link int, phase string) *Step {
	return lists.Find(p.Links[link].Steps, func(s Step) bool { return p.Families[s.Family].Phase == phase })
}

// Weigh is a first guess of a member's seconds.
func (f *Family) Weigh(m survey.Member) (seconds float64) {
	for k, feature := range f.Features {
		seconds += feature.Rate * m.Values[k]
	}
	return seconds
}

// Describe gives some of the family's libraries the form that a survey has.
func (f *Family) Describe(libraries ...survey.Library) *survey.Description {
	return &survey.Description{
		Tool: f.Tool, Archs: f.Archs, Mode: f.Mode, Libraries: libraries, System: f.System,
		Rates: f.Features, Features: survey.FeatureNames(f.Features),
	}
}

// Holds reports whether a load leads to members that the family has.
func (f *Family) Holds(load Load) bool {
	if !within(load.Library, f.Libraries) {
		return false
	}
	for m := range load.Each() {
		if !within(m, f.Libraries[load.Library].Members) {
			return false
		}
	}
	return true
}

// Valid reports whether every index of a forecast that was read from a file leads somewhere.
func (p *Forecast) Valid() bool {
	invalid := func(l Link) bool {
		return len(l.Steps) == 0 || slices.ContainsFunc(l.Steps, func(s Step) bool { return !p.holds(s) })
	}
	hasInvalidFamily := slices.ContainsFunc(p.Families, (*Family).invalid)
	return len(p.Links) > 0 && !hasInvalidFamily && !slices.ContainsFunc(p.Links, invalid)
}

func within[T any](i int, list []T) bool { return 0 <= i && i < len(list) }

func (p *Forecast) holds(s Step) bool {
	if !within(s.Family, p.Families) {
		return false
	}
	f := p.Families[s.Family]
	isUnknown := func(load int32) bool { return !within(int(load), f.Loads) }
	return p.holdsRecipe(s) && within(s.Class, f.Classes) && !slices.ContainsFunc(s.Loads, isUnknown)
}

func (f *Family) invalid() bool {
	if f == nil || (f.DeviceDeps != nil && len(f.DeviceDeps) != len(f.Libraries)) {
		return true
	}
	for _, lib := range f.Libraries {
		if slices.ContainsFunc(lib.Members, func(m survey.Member) bool { return len(m.Values) != len(f.Features) }) {
			return true
		}
	}
	return slices.ContainsFunc(f.Loads, func(load Load) bool { return !f.Holds(load) }) ||
		slices.ContainsFunc(slices.Concat(f.DeviceDeps...), func(u int) bool { return !within(u, f.Libraries) })
}
