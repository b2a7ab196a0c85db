// Package diagnose reads a fit as a build engineer would: it gives each phase its verdict, and each library
// its cause and advice. What is particular to a linker it has from that linker's back end.
package diagnose

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/grouping"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Evidence is all that is known of one phase.
type Evidence struct {
	Name        string
	Observation *survey.Observation
	Description *survey.Description
	Problem     *bisect.Problem
	Trials      []bisect.Trial
	Answer      *bisect.Answer
	// Earlier describes the phase before it, if there is one.
	Earlier *survey.Description
	// Grouping and Size may be nil.
	Grouping *grouping.Grouping
	Size     *result.Size
}

const (
	// Beside the culprits, the first maxAdvised libraries of a phase get advice.
	maxAdvised = 5
	maxMembers = 12
)

// Add puts a phase into the result, with the warnings that it gives rise to.
func Add(r *result.Result, e Evidence) {
	a, d := e.Answer, e.Description
	p := result.Phase{
		Phase: e.Name, Tool: d.Tool, Mode: d.Mode, Seconds: a.Seconds,
		PeakBytes: e.Observation.PeakBytes, OutputBytes: e.Observation.OutputBytes,
		Growth: a.Growth, Fixed: a.Fixed, Search: a.Search, Unattributed: a.Unattributed, Others: a.Rest, Kept: d.Kept,
		Confirmation: a.Confirmation, Spent: a.Spent, Noise: a.Noise, Reused: a.Reused, Curve: a.Curve,
		Firm: a.Firm, StoppedEarly: a.Early, Slowdown: a.Slowdown, Waited: a.Waited, Sampling: a.Sampling,
		Traced: e.traced(), LLDPasses: e.lldPasses(), Size: e.Size, Wall: e.wall(),
		Architectures: e.architectures(), Libraries: []result.Library{}, Interactions: []result.Interaction{},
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
		failing := e.names(a.Failing)
		p.Failure = &result.Failure{Kind: o.Failure, Output: o.Output, Libraries: failing, Victims: e.victims()}
	}
	for _, i := range a.Interactions {
		found := result.Interaction{Libraries: e.names(i.Units), Seconds: i.Seconds, Cause: i.Term}
		p.Interactions = append(p.Interactions, found)
	}
	for u, lib := range d.Libraries {
		p.Libraries = append(p.Libraries, e.library(u))
		if lib.DeviceDeps.Free() && !lib.Permanent {
			p.CouldLeave = append(p.CouldLeave, lib.Name)
			if lib.DeviceDeps.Inside {
				p.NeedOwnLink = append(p.NeedOwnLink, lib.Name)
			}
		}
	}
	lists.SortLargestFirst(p.Libraries, func(l result.Library) float64 { return l.Seconds.Value })
	adviser := Adviser{Program: r.Target, Description: d, Earlier: e.Earlier}
	for i, l := range p.Libraries {
		if l.Basis != result.Unused && (l.Culprit || i < maxAdvised) {
			p.Libraries[i].Advice = adviser.Advise(l.Name, l.CauseKind, l.CauseTests)
		}
	}
	lists.SortLargestFirst(p.CouldLeave, func(name string) float64 { return p.Library(name).Seconds.Value })
	// The fit knows only that the real link takes longer than its parts.
	if p.Search.Value > largePart*p.Seconds.Value && !e.hasInputsToSearch() {
		p.Search, p.Unattributed = bisect.Estimate{}, p.Unattributed.Plus(p.Search)
	}
	e.addVariants(&p, r.Target)
	e.addUnfinished(&p, r.Target)
	p.Copies = e.copies()
	p.Common = e.common(&p, adviser)
	if e.Grouping != nil {
		p.GroupedBy, p.Groups = e.Grouping.By, e.groups()
	}
	p.Verdict = new(Judge(&p))
	r.Phases = append(r.Phases, p)
	r.Warnings = append(r.Warnings, slices.Concat(d.Notes, e.warnings(&p))...)
}

// hasInputsToSearch reports whether the command names an archive, or an input of which it takes nothing.
func (e Evidence) hasInputsToSearch() bool {
	return slices.ContainsFunc(e.Description.Libraries, func(l survey.Library) bool {
		isWhole := len(l.Members) > 0 && (l.Kind == inventory.KindObjects || l.Kind == inventory.KindShared)
		return !isWhole && l.AddedBy != inventory.ByDriver
	})
}

func (e Evidence) names(units []int) []string {
	names := make([]string, len(units))
	for i, u := range units {
		names[i] = e.Description.Libraries[u].Name
	}
	return names
}

func (e Evidence) architectures() []result.Architecture {
	archs := []result.Architecture{}
	for _, name := range e.Description.Archs {
		part := e.Observation.ArchSeconds[name] / e.Observation.Seconds
		a := result.Architecture{Name: name, Seconds: part * e.Answer.Seconds.Value}
		a.Bytes = lists.Sum(e.Description.Libraries, func(l survey.Library) int64 { return l.DeviceBytes[name] })
		archs = append(archs, a)
	}
	return archs
}

func (e Evidence) library(u int) result.Library {
	lib := e.Description.Libraries[u]
	out := result.Library{
		Name: lib.Name, Path: lib.Path, Target: lib.Target, Kind: lib.Kind, AddedBy: lib.AddedBy, Needs: lib.Needs(),
		Bytes: lib.Bytes, ImageBytes: lib.ImageBytes, DeviceBytes: lib.DeviceBytes, DeviceUsers: e.deviceUsers(lib),
		Held: lib.Held, Loaded: len(lib.Members),
	}
	// Where the trace places nothing on any library, it says nothing of this one either.
	traced := e.Description.Total(lib, survey.TracedSeconds)
	if e.Description.TracedRate != 0 {
		out.TracedSeconds = &traced
	}
	if out.Loaded == 0 {
		out.Basis, out.Fraction = result.Unused, &bisect.Estimate{}
		out.CauseKind, out.CauseBasis = result.Unused, result.Traced
		out.Cause = backend.Of(e.Description.Tool).Unused(lib)
		if earlier := e.Earlier.Named(lib.Name); earlier != nil && len(earlier.Members) > 0 {
			out.DeviceOnly, out.Cause = true, "only its device code is linked"
		}
		return out
	}
	share := e.Answer.Shares[u]
	out.Seconds, out.Fraction, out.Alone = share.Seconds, &share.Fraction, share.Alone
	out.Culprit, out.CulpritChance = share.Culprit, share.CulpritChance
	out.PeakBytes, out.OutputBytes = share.PeakBytes, share.OutputBytes
	out.Basis = basis(share)
	out.Members = e.members(u)
	out.Forced = lib.Forced()
	out.Permanent = lib.Permanent
	if !lib.Permanent {
		out.Saving = share.Saving
	}
	c := e.cause(u, out.Members)
	out.CauseKind, out.Cause, out.CauseBasis, out.CauseTests = c.Kind, c.Text, result.Guessed, share.Tests
	if c.Tested {
		out.CauseBasis = result.Tested
	} else if c.Traced || e.traceShows(u, c.Kind) {
		out.CauseBasis = result.Traced
	}
	return out
}

// deviceUsers names the libraries that use one's device symbols. It is nil where that is not known.
func (e Evidence) deviceUsers(lib survey.Library) []string {
	earlier := e.Earlier.Named(lib.Name)
	switch {
	case lib.DeviceDeps != nil:
		return lib.DeviceDeps.Users
	case earlier != nil && earlier.DeviceDeps != nil:
		return earlier.DeviceDeps.Users
	case len(lib.Members) == 0 && backend.Of(e.Description.Tool).Can().FindsDeviceDeps:
		return []string{}
	}
	return nil
}

func basis(s bisect.Share) string {
	if s.Measured {
		return result.Measured
	}
	return result.Modelled
}

// predictMembers is the time that some of each loaded member's features predict.
func (e Evidence) predictMembers(u int, counts func(feature string) bool) []float64 {
	members := e.Description.Libraries[u].Members
	seconds := make([]float64, len(members))
	for k, f := range e.Problem.Features {
		if !counts(f.Name) {
			continue
		}
		for i, m := range members {
			seconds[i] += e.Answer.Rates[k] * e.Description.Value(m, f.Name)
		}
	}
	return seconds
}

func everyFeature(string) bool { return true }

// members divides a share by the trials within the library, or failing those by the members' features.
func (e Evidence) members(u int) []result.Member {
	lib, share := e.Description.Libraries[u], e.Answer.Shares[u]
	weights := e.predictMembers(u, everyFeature)
	total := floats.Sum(weights)
	var members []result.Member
	for i, m := range lib.Members {
		member := result.Member{Name: m.Name, Seconds: share.Seconds.Times(weights[i] / total), Basis: result.Modelled}
		if share.Members != nil {
			member.Seconds, member.Basis = share.Members[i].Seconds, basis(share.Members[i])
		} else if len(lib.Members) == 1 {
			member.Basis = basis(share)
		}
		members = append(members, member)
	}
	lists.SortLargestFirst(members, func(m result.Member) float64 { return m.Seconds.Value })
	return lists.First(members, maxMembers)
}

// groups adds up the shares by folder or owner, largest first. A library is divided among groups only
// where trials took it apart: its members' sizes alone would miss a cost that they do not predict.
func (e Evidence) groups() []result.Group {
	shares, libraries := map[string][]bisect.Share{}, map[string][]string{}
	add := func(group, library string, share bisect.Share) {
		shares[group] = append(shares[group], share)
		libraries[group] = lists.AppendNew(libraries[group], library)
	}
	units := e.Problem.All()
	lists.SortLargestFirst(units, func(u int) float64 { return e.Answer.Shares[u].Seconds.Value })
	for _, u := range units {
		lib, share := e.Description.Libraries[u], e.Answer.Shares[u]
		if share.Members == nil {
			group := e.Grouping.OfLibrary(lib, e.predictMembers(u, everyFeature), share.Sources[bisect.Unexplained])
			add(group, lib.Name, share)
		}
		for i, member := range share.Members {
			add(e.Grouping.Of(lib, lib.Members[i]), lib.Name, member)
		}
	}
	groups := []result.Group{}
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		total := bisect.Total(shares[name])
		groups = append(groups, result.Group{Name: name, Seconds: total, Libraries: libraries[name]})
	}
	lists.SortLargestFirst(groups, func(g result.Group) float64 { return g.Seconds.Value })
	return groups
}
