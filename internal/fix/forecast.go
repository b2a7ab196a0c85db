package fix

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/forecast"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// fixedSeconds is a first guess of what any link takes to start its tools and to read the runtime.
const fixedSeconds = 0.03

// A whole is the forecast of a build, on its way to a diagnosis of all its links as one.
type whole struct {
	*forecast.Build
	// facts is by the forecast's links.
	facts []*linkFacts
}

// forecast adds to an inspection what resolving symbols tells, and if asked the diagnosis.
func (r request) forecast(ctx context.Context, answer *inspection, s surveyor) (err error) {
	options := forecast.Options{Timeline: r.Timeline, Scratch: s.scratch}
	if len(answer.Links) < len(answer.Known)/2 {
		options.Patterns = lists.Map(answer.Links, func(l linkFacts) string { return l.Target })
	}
	w := whole{}
	if w.Build, err = forecast.Read(ctx, toolchain.Source(r.Source), options); err != nil {
		return err
	}
	answer.LeftOut, answer.Elapsed = w.Forecast.LeftOut, w.Forecast.Elapsed
	for l, predicted := range w.Forecast.Links {
		facts := lists.Find(answer.Links, func(facts linkFacts) bool { return facts.Target == predicted.Target })
		if w.facts = append(w.facts, facts); facts == nil {
			continue
		}
		if facts.Undefined, err = w.Undefined(ctx, l); err != nil {
			return err
		}
		w.describe(l)
	}
	if r.Depth == surveys {
		answer.Diagnosis, err = w.diagnose(ctx, s)
	}
	return err
}

func (w whole) family(s forecast.Step) *forecast.Family { return w.Forecast.Families[s.Family] }

// weigh gives the modelled seconds of what a step loads of one library, and counts those members.
func weigh(f *forecast.Family, load forecast.Load) (seconds float64, members int) {
	for m := range load.Each() {
		seconds += f.Weigh(f.Libraries[load.Library].Members[m])
		members++
	}
	return seconds, members
}

// describe fills in one link's facts. The build's own time is the better guess, since it holds every hidden cost.
func (w whole) describe(l int) {
	facts := w.facts[l]
	facts.Loaded = map[string]int{}
	for _, s := range w.Forecast.Links[l].Steps {
		f, seconds := w.family(s), fixedSeconds
		for _, number := range s.Loads {
			own, members := weigh(f, f.Loads[number])
			seconds += own + float64(f.Loads[number].Search)
			if lib := f.Libraries[f.Loads[number].Library]; stepOf(f.Tool) == final && !lib.Permanent {
				facts.Loaded[lib.Name] = members
			}
		}
		if s.Recorded != nil {
			seconds = s.Recorded.Seconds
			facts.Wall += s.Recorded.Wall
		}
		facts.Guess[stepOf(f.Tool)] = seconds
	}
}

func (l *linkFacts) guess() float64 { return l.Guess[prelink] + l.Guess[final] }

// diagnose has the libraries of all links, and what only a survey tells from one link of each step.
func (w whole) diagnose(ctx context.Context, s surveyor) (*Diagnosis, error) {
	d := &Diagnosis{Unused: w.unused()}
	var surveyed *Diagnosis
	var guessed float64
	for _, step := range bothSteps {
		l := w.representative(step)
		if l < 0 {
			continue
		}
		// A link with a device link has a host link too.
		if surveyed == nil || surveyed.phase(step).Tool == "" {
			var err error
			if surveyed, err = s.diagnose(ctx, w.Link(l)); err != nil {
				return nil, err
			}
			d.Surveyed, guessed = d.Surveyed+surveyed.Surveyed, guessed+w.facts[l].guess()
		}
		d.Phases = append(d.Phases, w.phase(step, surveyed.phase(step)))
	}
	for _, facts := range w.facts {
		for i := 0; facts != nil && i < len(bothSteps); i++ {
			facts.Guess[bothSteps[i]] *= d.Surveyed / guessed
		}
	}
	return d, nil
}

// representative is the slowest link with a step that is no large part of the build, or else the quickest, or -1.
func (w whole) representative(step string) int {
	const maxPart = 0.15
	var having []int
	var total float64
	for l, facts := range w.facts {
		if facts != nil && facts.Guess[step] > 0 {
			having, total = append(having, l), total+facts.guess()
		}
	}
	lists.SortLargestFirst(having, func(l int) float64 { return w.facts[l].Guess[step] })
	for i, l := range having {
		if w.facts[l].guess() <= maxPart*total || i == len(having)-1 {
			return l
		}
	}
	return -1
}

// phase joins the families of a step that have the surveyed one's features.
func (w whole) phase(step string, surveyed Phase) Phase {
	p := surveyed
	p.Description, p.Shares = new(*surveyed.Description), map[string]float64{}
	libraries, seconds := map[string]*survey.Library{}, 0.0
	for l, facts := range w.facts {
		for i := 0; facts != nil && i < len(w.Forecast.Links[l].Steps); i++ {
			s := w.Forecast.Links[l].Steps[i]
			f := w.family(s)
			if stepOf(f.Tool) != step || !slices.Equal(survey.FeatureNames(f.Features), p.Features) {
				continue
			}
			p.Mode, seconds = cmp.Or(p.Mode, f.Mode), seconds+fixedSeconds
			for _, number := range s.Loads {
				load := f.Loads[number]
				own, members := weigh(f, load)
				seconds += own + float64(load.Search)
				name := f.Libraries[load.Library].Name
				if members == 0 {
					p.Idle += float64(load.Search)
					continue
				} else if libraries[name] == nil {
					libraries[name] = w.library(l, f, load.Library, surveyed)
				}
				p.Shares[name] += own
			}
			w.bind(f, s, libraries)
		}
	}
	p.Libraries, p.Idle = nil, p.Idle/seconds
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		p.Libraries, p.Shares[name] = append(p.Libraries, *libraries[name]), p.Shares[name]/seconds
	}
	return p
}

// library is one of a family's, with the traits that the survey has found, if that link has it.
func (w whole) library(l int, f *forecast.Family, u int, surveyed Phase) *survey.Library {
	lib := f.Libraries[u]
	lib.CompiledBy = w.CompiledBy(l, lib.Path)
	if f.DeviceDeps != nil {
		lib.DeviceDeps = &survey.DeviceDeps{}
	}
	if seen := surveyed.Named(lib.Name); seen != nil {
		lib.SplitSections, lib.FullLTO = seen.SplitSections, seen.FullLTO
		if lib.DeviceDeps != nil && seen.DeviceDeps != nil {
			lib.DeviceDeps.Inside = seen.DeviceDeps.Inside
		}
	}
	return &lib
}

// bind notes which libraries of one step use each other's device code.
func (w whole) bind(f *forecast.Family, s forecast.Step, libraries map[string]*survey.Library) {
	named := lists.Map(s.Loads, func(number int32) int { return f.Loads[number].Library })
	isNamed := func(library int) bool { return slices.Contains(named, library) }
	for i := 0; f.DeviceDeps != nil && i < len(named); i++ {
		for _, used := range lists.Where(f.DeviceDeps[named[i]], isNamed) {
			userName, usedName := f.Libraries[named[i]].Name, f.Libraries[used].Name
			if lib := libraries[userName]; lib != nil {
				lib.DeviceDeps.Uses = lists.AppendNew(lib.DeviceDeps.Uses, usedName)
			}
			if lib := libraries[usedName]; lib != nil {
				lib.DeviceDeps.Users = lists.AppendNew(lib.DeviceDeps.Users, userName)
			}
		}
	}
}

// unused lists, link by link, the build's own archives of which no step loads anything.
func (w whole) unused() (all []change.Unused) {
	for l, facts := range w.facts {
		isUsed, named := map[string]bool{}, map[string]survey.Library{}
		for _, s := range w.Forecast.Links[l].Steps {
			for _, number := range s.Loads {
				load := w.family(s).Loads[number]
				lib := w.family(s).Libraries[load.Library]
				isUsed[lib.Name], named[lib.Name] = isUsed[lib.Name] || len(load.Members) > 0, lib
			}
		}
		var u change.Unused
		for _, name := range slices.Sorted(maps.Keys(named)) {
			lib := named[name]
			if facts != nil && !isUsed[name] && !lib.Prebuilt && lib.Kind != inventory.KindShared {
				u.Link = facts.Target
				u.Targets, u.Paths = append(u.Targets, lib.Target), append(u.Paths, facts.final().Abs(lib.Path))
			}
		}
		if u.Link != "" {
			all = append(all, u)
		}
	}
	return all
}
