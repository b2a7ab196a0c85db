package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/cmd/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain"
)

// Evidence is all that is known of one phase.
type Evidence struct {
	Name        string
	Observation *toolchain.Observation
	Description *toolchain.Description
	Problem     *bisect.Problem
	Trials      []bisect.Trial
	Answer      *bisect.Answer
}

const (
	advised     = 5
	mostMembers = 12
)

// Add puts a phase into the result, with the warnings that it gives rise to.
func (r *Result) Add(e Evidence) {
	a, d := e.Answer, e.Description
	p := Phase{
		Phase: e.Name, Tool: d.Tool, Mode: d.Mode, Seconds: a.Seconds, PeakBytes: e.Observation.PeakBytes, OutputBytes: e.Observation.OutputBytes,
		Growth: a.Growth, Fixed: a.Fixed, Search: a.Search, Unattributed: a.Unattributed, Others: a.Rest, Kept: d.Kept,
		Confirmation: a.Confirmation, Spent: a.Spent, Noise: a.Noise, Reused: a.Reused, Firm: a.Firm, Curve: a.Curve,
		Architectures: e.architectures(), Libraries: []Library{}, Interactions: []Interaction{},
	}
	for _, t := range e.Trials {
		switch {
		case !t.Timed() || t.Imported || t.Within != nil:
		case t.Purpose == bisect.Real:
			p.PeakBytes, p.OutputBytes = t.PeakBytes, t.OutputBytes
		case len(t.Units) == d.Used():
			p.PinnedOutputBytes = t.OutputBytes
		}
	}
	if o := e.Observation; o.Failure != "" {
		p.Failure = &Failure{Kind: o.Failure, Words: o.Words, Libraries: e.names(a.Failing)}
	}
	for _, i := range a.Interactions {
		p.Interactions = append(p.Interactions, Interaction{Libraries: e.names(i.Units), Seconds: i.Seconds, Cause: i.Term})
	}
	for u := range d.Libraries {
		l := e.library(u)
		if l.Basis != Unused {
			l.Advice = Advise(l.CauseKind, e.Name, d.Libraries[u])
		}
		p.Libraries = append(p.Libraries, l)
	}
	slices.SortStableFunc(p.Libraries, func(a, b Library) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
	for i := range p.Libraries {
		if l := &p.Libraries[i]; !l.Culprit && i >= advised {
			l.Advice = nil
		}
	}
	r.Phases = append(r.Phases, p)
	r.Warnings = append(r.Warnings, slices.Concat(d.Notes, e.warnings(&p))...)
}

func (e Evidence) names(units []int) []string {
	names := make([]string, len(units))
	for i, u := range units {
		names[i] = e.Description.Libraries[u].Name
	}
	return names
}

func (e Evidence) architectures() []Architecture {
	archs := []Architecture{}
	for _, name := range e.Description.Archs {
		a := Architecture{Name: name, Seconds: e.Observation.ArchSeconds[name] / e.Observation.Seconds * e.Answer.Seconds.Value}
		for _, lib := range e.Description.Libraries {
			a.Bytes += lib.DeviceBytes[name]
		}
		archs = append(archs, a)
	}
	return archs
}

func (e Evidence) library(u int) Library {
	lib := e.Description.Libraries[u]
	out := Library{Name: lib.Name, Path: lib.Path, Target: lib.Target, Bytes: lib.Bytes, Held: lib.Held, Loaded: len(lib.Members), DeviceBytes: lib.DeviceBytes}
	out.Kind, out.AddedBy, out.Needs = lib.Kind, lib.AddedBy, needs(lib)
	if out.Loaded == 0 {
		out.Basis, out.CauseKind, out.Cause = Unused, Unused, "nothing refers to it"
		if e.Name == toolchain.Device {
			out.Cause = "no device code is taken from it"
		}
		if e.Name == toolchain.Device && lib.LinkedDeviceBytes > 0 {
			out.Cause = "its " + show.Bytes(lib.LinkedDeviceBytes) + " of device code is not relocatable, so it is in no device link"
		}
		return out
	}
	share := e.Answer.Shares[u]
	out.Seconds, out.Saving, out.Culprit, out.Basis = share.Seconds, share.Saving, share.Culprit, basis(share)
	out.Alone, out.PeakBytes, out.OutputBytes, out.Members = share.Alone, share.PeakBytes, share.OutputBytes, e.members(u)
	out.CauseKind, out.Cause = e.cause(u, out.Members)
	return out
}

// needs lists the libraries that are read for a shared one: its members after the first.
func needs(lib toolchain.Library) (names []string) {
	for i, m := range lib.Members {
		if lib.Kind == toolchain.KindShared && i > 0 {
			names = append(names, m.Name)
		}
	}
	return names
}

func basis(s bisect.Share) string {
	if s.Measured {
		return Measured
	}
	return Modelled
}

// predictMembers is the time that some of each loaded member's features predict.
func (e Evidence) predictMembers(u int, counts func(feature string) bool) []float64 {
	members := e.Description.Libraries[u].Members
	seconds := make([]float64, len(members))
	for k, f := range e.Problem.Features {
		if !counts(f.Name) {
			continue
		}
		column := slices.Index(e.Description.Features, f.Name)
		for i, m := range members {
			seconds[i] += e.Answer.Rates[k] * m.Values[column]
		}
	}
	return seconds
}

func everyFeature(string) bool { return true }

// members divides a share by the trials within the library, or failing those by the members' features.
func (e Evidence) members(u int) []Member {
	lib, share := e.Description.Libraries[u], e.Answer.Shares[u]
	members, weights := make([]Member, len(lib.Members)), e.predictMembers(u, everyFeature)
	total := floats.Sum(weights)
	for i, m := range lib.Members {
		members[i] = Member{Name: m.Name, Seconds: share.Seconds.Times(weights[i] / total), Basis: Modelled}
		if share.Members != nil {
			members[i].Seconds, members[i].Basis = share.Members[i].Seconds, basis(share.Members[i])
		} else if len(members) == 1 {
			members[i].Basis = basis(share)
		}
	}
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
	return members[:min(len(members), mostMembers)]
}

const (
	// relocationSpan is what a 32-bit PC-relative relocation can reach.
	relocationSpan = 2 << 30
	nearLimit      = 0.75
	sizeTolerance  = 0.05
	// largePart of a phase is worth a word when it is not the libraries'.
	largePart = 0.25
)

func (e Evidence) warnings(p *Phase) []string {
	var warnings []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if image := e.Observation.ImageBytes; float64(image) > nearLimit*relocationSpan {
		warn("The program's image is %s, %s of the 2 GiB that relocations can span. Past that the host link fails; the output_bytes of each library show what fills it.",
			show.Bytes(image), show.Percent(float64(image), relocationSpan))
	}
	if p.PinnedOutputBytes > 0 && math.Abs(float64(p.PinnedOutputBytes)/float64(p.OutputBytes)-1) > sizeTolerance {
		warn("The %s trial of all libraries wrote %s and the real link %s, so the trials may not be doing the real link's work.",
			p.Phase, show.Bytes(p.PinnedOutputBytes), show.Bytes(p.OutputBytes))
	}
	if len(p.Kept) > 0 && p.Fixed.Value > largePart*p.Seconds.Value {
		warn("%s of the %s link is an empty link's. That holds what no trial can leave out, and so has no row: %s.",
			show.Percent(p.Fixed.Value, p.Seconds.Value), p.Phase, show.List(p.Kept))
	}
	if !slices.ContainsFunc(e.Trials, func(t bisect.Trial) bool { return t.Timed() && len(t.Units) > 0 }) && e.Description.Used() > 0 {
		warn("No subset of the %s link was timed: its ranking is modelled from the survey alone. A budget of 4x or more measures it.", p.Phase)
		return warnings
	}
	if p.Unattributed.Low > 0 && p.Unattributed.Value > largePart*p.Seconds.Value {
		warn("%s of the %s link could not be placed with any library. A larger --budget lets the search for interacting libraries go on.",
			show.Percent(p.Unattributed.Value, p.Seconds.Value), p.Phase)
	}
	if p.Search.Low > 0 && p.Search.Value > largePart*p.Seconds.Value {
		warn("%s of the %s link is spent searching archives that are repeated, grouped or unused. 'linkbisect whatif' times the link without them.",
			show.Percent(p.Search.Value, p.Seconds.Value), p.Phase)
	}
	return warnings
}
