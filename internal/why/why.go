// Package why gathers what a run knows of one library.
package why

import (
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An Account is one library in each phase that has it, the costliest first.
type Account struct {
	Format  int    `json:"format"`
	Library string `json:"library"`
	Phases  []Part `json:"phases"`
}

// A Part is the library in one phase.
type Part struct {
	Phase string `json:"phase"`
	// Tool is the phase's linker.
	Tool string `json:"tool"`
	// Of is the phase's time, and Rank counts from 1.
	Of   bisect.Estimate `json:"phase_seconds"`
	Rank int             `json:"rank"`
	result.Library
	Largest []Symbol `json:"largest"`
	// Templates lists what the survey took longest to compile of it.
	Templates []result.Template `json:"templates"`
	// Code lists its costliest kernels and functions, with their members and sources.
	Code []survey.Code `json:"code,omitempty"`
	// Copies lists the templates of which the linker discards its copies.
	Copies []result.Copies `json:"copies,omitempty"`
	// Chain is the shortest chain of references from the command to the library. It is empty
	// where the library is loaded whether or not anything refers to it, and nil where the survey was not read.
	Chain []Reference `json:"chain"`
	// ExclusiveDeps lists what would leave the link with it.
	ExclusiveDeps []ExclusiveDep `json:"drags"`
	// WholeArchive says that the command loads all of its members by force.
	WholeArchive bool `json:"whole_archive,omitempty"`
	// DeviceUses names the libraries whose device symbols it uses, and DevicePointers says that calls
	// through pointers may cross its border. CouldLeave says that nothing keeps it in the device link.
	DeviceUses     []string `json:"device_uses,omitempty"`
	DevicePointers bool     `json:"device_pointers,omitempty"`
	CouldLeave     bool     `json:"could_leave,omitempty"`
	// NeedsOwnLink says that its members call each other.
	NeedsOwnLink bool `json:"needs_own_link,omitempty"`
	// Trial is the number of a trial that links it alone, or 0.
	Trial int `json:"trial"`
	// Overflow is nil unless the phase's output is past its limit.
	Overflow *result.Size `json:"-"`
}

// A Symbol is a kernel, function or variable, demangled.
type Symbol struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// A Reference is a member that needs a symbol of the next one in a chain.
type Reference struct {
	Library string `json:"library"`
	Member  string `json:"member"`
	Needs   string `json:"needs"`
}

// An ExclusiveDep is the part of another library that only this one pulls in.
type ExclusiveDep struct {
	Library  string   `json:"library"`
	Fraction float64  `json:"fraction"`
	Members  []string `json:"members"`
}

// Explain reads a run for the library that the user named.
func Explain(dir rundir.Dir, typed string) (*Library, error) {
	saved, err := dir.Load()
	if err != nil {
		return nil, err
	}
	name, err := naming.Resolve(typed, saved.Survey.Descriptions()...)
	if err != nil {
		return nil, err
	}
	r := newReader(saved, true)
	account := r.account(name)
	if len(account.Phases) == 0 {
		const remedy = "Repeat its command to finish it."
		return nil, fault.Input(string(dir), "the run has no answer for "+name+" yet", remedy)
	}
	return &Library{account, r.members(name)}, nil
}

// A Library is an account with the names of all its loaded members, by which a page finds it.
type Library struct {
	*Account
	Members []string
}

// All gives the account of each library. A run with no survey gives what its result has.
func All(saved *rundir.Saved) (libraries []Library) {
	r, seen := newReader(saved, false), map[string]bool{}
	for _, p := range saved.Result.Phases {
		for _, l := range p.Libraries {
			if !seen[l.Name] {
				seen[l.Name] = true
				libraries = append(libraries, Library{r.account(l.Name), r.members(l.Name)})
			}
		}
	}
	return libraries
}

// A reader finds libraries in a run. Its indexes keep a page of thousands of libraries from taking quadratic time.
type reader struct {
	*rundir.Saved
	// ranks gives a library's index in a phase of the result, and places its index in that phase's description.
	ranks, places map[inPhase]int
	// advisesAll is false where only the first few of each phase get advice.
	advisesAll bool
}

type inPhase struct{ phase, library string }

func newReader(saved *rundir.Saved, advisesAll bool) reader {
	r := reader{saved, map[inPhase]int{}, map[inPhase]int{}, advisesAll}
	for _, p := range saved.Result.Phases {
		for rank, l := range p.Libraries {
			r.ranks[inPhase{p.Phase, l.Name}] = rank
		}
	}
	if saved.Survey == nil {
		return r
	}
	for _, p := range saved.Survey.Phases {
		for u, l := range p.Description.Libraries {
			r.places[inPhase{p.Name, l.Name}] = u
		}
	}
	return r
}

func (r reader) account(name string) *Account {
	account := &Account{Format: 1, Library: name, Phases: []Part{}}
	for _, p := range r.Result.Phases {
		rank, listed := r.ranks[inPhase{p.Phase, name}]
		if !listed {
			continue
		}
		part := Part{Phase: p.Phase, Tool: p.Tool, Of: p.Seconds, Rank: rank + 1, Library: p.Libraries[rank]}
		part.CouldLeave, part.NeedsOwnLink = slices.Contains(p.CouldLeave, name), slices.Contains(p.NeedOwnLink, name)
		if p.Failure != nil && p.Size != nil && p.Size.Overflows() {
			part.Overflow = p.Size
		}
		if u, surveyed := r.places[inPhase{p.Phase, name}]; surveyed {
			r.addSurvey(&part, u)
		}
		account.Phases = append(account.Phases, part)
	}
	lists.SortLargestFirst(account.Phases, func(p Part) float64 { return p.Seconds.Value })
	return account
}

// addSurvey adds what the survey and the trials know of library u.
func (r reader) addSurvey(part *Part, u int) {
	const maxAdvised = 100
	d := r.Survey.Phase(part.Phase).Description
	library := d.Libraries[u]
	part.Largest, part.ExclusiveDeps = []Symbol{}, []ExclusiveDep{}
	part.Chain = ChainTo(d, u, library.All())
	if part.Basis != result.Unused && part.Advice == nil && (r.advisesAll || part.Rank <= maxAdvised) {
		adviser := diagnose.NewAdviser(r.Result.Target, r.Survey, part.Phase)
		part.Advice = adviser.Advise(library.Name, part.CauseKind, part.CauseTests)
	}
	part.Templates = diagnose.Templates(d, func(library int) bool { return library == u })
	part.Code = slices.Clone(library.Code)
	part.Copies = diagnose.Copies(d, map[int]float64{u: part.Seconds.Value})
	part.WholeArchive = library.WholeArchive
	if deps := library.DeviceDeps; deps != nil {
		part.DeviceUses, part.DevicePointers = deps.Uses, deps.Pointers
	}
	for _, s := range library.Largest {
		part.Largest = append(part.Largest, Symbol{naming.Demangle(s.Name), s.Bytes})
	}
	for _, dep := range library.ExclusiveDeps {
		name := d.Libraries[dep.Library].Name
		part.ExclusiveDeps = append(part.ExclusiveDeps, ExclusiveDep{name, dep.Fraction, dep.Members})
	}
	for _, t := range r.Records {
		if t.Phase == part.Phase && t.Within == nil && t.Timed() && slices.Equal(t.Units, []int{u}) {
			part.Trial = t.Number
		}
	}
}

func (r reader) members(name string) (names []string) {
	for _, p := range r.Result.Phases {
		if u, surveyed := r.places[inPhase{p.Phase, name}]; surveyed {
			for _, m := range r.Survey.Phase(p.Phase).Description.Libraries[u].Members {
				names = append(names, m.Name)
			}
		} else if rank, listed := r.ranks[inPhase{p.Phase, name}]; listed {
			for _, m := range p.Libraries[rank].Members {
				names = append(names, m.Name)
			}
		}
	}
	return lists.SortedSet(names)
}

// ChainTo is the shortest chain of references that pulls in any of some members of a library.
func ChainTo(d *survey.Description, library int, wanted []int) []Reference {
	// No chain is longer than the link has members, unless a damaged survey has a cycle.
	var members int
	for u := range d.Libraries {
		members += len(d.Libraries[u].Members)
	}
	shortest := []Reference{}
	for _, i := range wanted {
		m := d.Libraries[library].Members[i]
		// A chain through another of them is never the shortest.
		if m.From != nil && m.From.Library == library && slices.Contains(wanted, m.From.Member) {
			continue
		}
		chain := []Reference{}
		for from := m.From; from != nil && len(chain) <= members; {
			lib := d.Libraries[from.Library]
			chain = append(chain, Reference{lib.Name, lib.Members[from.Member].Name, demangle.Filter(from.Symbol)})
			from = lib.Members[from.Member].From
		}
		if len(chain) == 0 {
			return chain
		}
		if len(shortest) == 0 || len(chain) < len(shortest) {
			shortest = chain
		}
	}
	slices.Reverse(shortest)
	return shortest
}

// SampleOf finds, in a whole build's run, the sample that says most of a library, that link's target, and the name
// that the library has there.
func SampleOf(dir rundir.Dir, typed string) (sample rundir.Dir, target, name string, err error) {
	w, err := dir.WholeResult()
	if err != nil {
		return "", "", "", err
	}
	var all survey.Description
	for _, l := range w.Libraries {
		all.Libraries = append(all.Libraries, survey.Library{Name: l.Name, Path: l.Path, Target: l.Target})
	}
	if name, err = naming.Resolve(typed, &all); err != nil {
		return "", "", "", err
	}
	lib := w.Library(name)
	if s := lists.Find(w.Samples, func(s result.Sample) bool { return s.Folder == lib.Sample }); s != nil {
		return rundir.Dir(dir.File(s.Folder)), s.Target, lib.NameInSample, nil
	}
	target = "TARGET"
	for _, l := range w.Links {
		if _, has := l.Libraries[name]; has {
			target = l.Target
			break
		}
	}
	command := quote.Command(append([]string{"linkbisect", "run"}, dir.Source().Only(target).Args()...)...)
	return "", "", "", fault.Input("", "no link that was taken apart loads "+name, "Measure one that does: "+command)
}
