package result

import (
	"cmp"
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
	// Device describes the link's device phase, if it has one.
	Device *toolchain.Description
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
		Slowdown: a.Slowdown, Waited: a.Waited, Sampling: a.Sampling,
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
	for u, lib := range d.Libraries {
		p.Libraries = append(p.Libraries, e.library(u))
		if lib.Ties.Free() && !lib.Permanent {
			p.CouldLeave = append(p.CouldLeave, lib.Name)
		}
	}
	slices.SortStableFunc(p.Libraries, func(a, b Library) int { return cmp.Compare(b.Seconds.Value, a.Seconds.Value) })
	adviser := Adviser{Program: r.Target, Phase: e.Name, Description: d, Device: e.Device}
	for i, l := range p.Libraries {
		if l.Basis != Unused && (l.Culprit || i < advised) {
			p.Libraries[i].Advice = adviser.Advise(l.Name, l.CauseKind, l.CauseTests)
		}
	}
	slices.SortStableFunc(p.CouldLeave, func(a, b string) int { return cmp.Compare(p.Library(b).Seconds.Value, p.Library(a).Seconds.Value) })
	p.Verdict = new(p.Judge())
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
	if device := e.Device.Named(lib.Name); device != nil && device.Ties != nil {
		out.DeviceUsers = device.Ties.Users
	}
	if out.Loaded == 0 {
		out.Basis, out.CauseKind, out.Cause = Unused, Unused, "nothing refers to it"
		out.Fraction, out.CauseBasis = &bisect.Estimate{}, Traced
		if e.Name == toolchain.Device {
			out.Cause, out.DeviceUsers = "no device code is taken from it", []string{}
		}
		if e.Name == toolchain.Device && lib.LinkedDeviceBytes > 0 {
			out.Cause = "its " + show.Bytes(lib.LinkedDeviceBytes) + " of device code is not relocatable, so it is in no device link"
		}
		return out
	}
	share := e.Answer.Shares[u]
	out.Seconds, out.Saving, out.Culprit, out.Basis = share.Seconds, share.Saving, share.Culprit, basis(share)
	out.Alone, out.PeakBytes, out.OutputBytes, out.Members = share.Alone, share.PeakBytes, share.OutputBytes, e.members(u)
	out.Fraction, out.CulpritChance, out.Forced = &share.Fraction, share.CulpritChance, forced(lib)
	if out.Permanent = lib.Permanent; out.Permanent {
		out.Saving = bisect.Estimate{}
	}
	c := e.cause(u, out.Members)
	out.CauseKind, out.Cause, out.CauseBasis, out.CauseTests = c.kind, c.text, c.basis, share.Tests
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
