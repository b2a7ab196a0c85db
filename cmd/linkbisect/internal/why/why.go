// Package why gathers what a run knows of one library.
package why

import (
	"cmp"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain"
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
	// Chain is the shortest chain of references from the command to the library. It is empty
	// where the library is loaded whether or not anything refers to it.
	Chain []Reference `json:"chain"`
	// Drags lists what would leave the link with it.
	Drags []Drag `json:"drags"`
	// WholeArchive says that the command loads all of its members by force.
	WholeArchive bool `json:"whole_archive,omitempty"`
	// DeviceUses names the libraries whose device symbols it uses, and DevicePointers says that calls
	// through pointers may cross its border. CouldLeave says that nothing keeps it in the device link.
	DeviceUses     []string `json:"device_uses,omitempty"`
	DevicePointers bool     `json:"device_pointers,omitempty"`
	CouldLeave     bool     `json:"could_leave,omitempty"`
	// Trial is the number of a trial that links it alone, or 0.
	Trial int `json:"trial"`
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

// A Drag is the part of another library that only this one pulls in.
type Drag struct {
	Library  string   `json:"library"`
	Fraction float64  `json:"fraction"`
	Members  []string `json:"members"`
}

// Explain reads a run for the library that the user named.
func Explain(dir rundir.Dir, typed string) (*Account, error) {
	saved, err := dir.Load()
	if err != nil {
		return nil, err
	}
	r, survey, records := saved.Result, saved.Survey, saved.Records
	name, err := naming.Resolve(typed, survey.Descriptions()...)
	if err != nil {
		return nil, err
	}
	account := &Account{Format: 1, Library: name, Phases: []Part{}}
	for _, p := range r.Phases {
		rank := slices.IndexFunc(p.Libraries, func(l result.Library) bool { return l.Name == name })
		if rank < 0 || survey.Phase(p.Phase) == nil {
			continue
		}
		d := survey.Phase(p.Phase).Description
		u := slices.IndexFunc(d.Libraries, func(l toolchain.Library) bool { return l.Name == name })
		if u < 0 {
			continue
		}
		phase := Part{
			Phase: p.Phase, Tool: p.Tool, Of: p.Seconds, Rank: rank + 1, Library: p.Libraries[rank],
			Largest: []Symbol{}, Chain: ChainTo(d, u, d.Libraries[u].All()), Drags: []Drag{},
		}
		if phase.Basis != result.Unused && phase.Advice == nil {
			adviser := diagnose.NewAdviser(r.Target, survey, p.Phase)
			phase.Advice = adviser.Advise(name, phase.CauseKind, phase.CauseTests)
		}
		phase.Templates = diagnose.Templates(d, func(library int) bool { return library == u })
		phase.WholeArchive, phase.CouldLeave = d.Libraries[u].WholeArchive, slices.Contains(p.CouldLeave, name)
		if ties := d.Libraries[u].Ties; ties != nil {
			phase.DeviceUses, phase.DevicePointers = ties.Uses, ties.Pointers
		}
		for _, s := range d.Libraries[u].Largest {
			phase.Largest = append(phase.Largest, Symbol{demangle.Filter(s.Name), s.Bytes})
		}
		for _, drag := range d.Libraries[u].Drags {
			phase.Drags = append(phase.Drags, Drag{d.Libraries[drag.Library].Name, drag.Fraction, drag.Members})
		}
		for _, t := range records {
			if t.Phase == p.Phase && t.Within == nil && t.Timed() && slices.Equal(t.Units, []int{u}) {
				phase.Trial = t.Number
			}
		}
		account.Phases = append(account.Phases, phase)
	}
	slices.SortStableFunc(account.Phases, func(a, b Part) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
	return account, nil
}

// ChainTo is the shortest chain of references that pulls in any of some members of a library.
func ChainTo(d *toolchain.Description, library int, wanted []int) []Reference {
	var members int
	for _, l := range d.Libraries {
		members += len(l.Members)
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
