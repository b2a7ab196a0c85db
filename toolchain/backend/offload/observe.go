package offload

import (
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Observe reads from the output which architectures and members were linked, and what was compiled by itself.
func (l *Stage) Observe(staged stage.Staged, o *survey.Observation, _ stage.ProbeRunner) error {
	o.Offload = &survey.Offloaded{Archs: l.predictedArchs()}
	var out output
	isTaken := func(*inventory.Member) bool { return true }
	var err error
	switch {
	case o.Failure != "":
	case l.driver.Kind == watched:
		var taken map[*inventory.Member]bool
		taken, err = l.takenByHost(staged.Outputs[0])
		isTaken = func(m *inventory.Member) bool { return taken[m] }
	default:
		out, err = readOutput(staged.Outputs[0])
		o.Offload.Archs, o.Offload.CallsByName = out.archs, out.callsByName
		isTaken = func(m *inventory.Member) bool { return out.holds(l.codes[m]) }
	}
	if err != nil {
		return err
	}
	loaded := map[*inventory.Member]bool{}
	var members []*inventory.Member
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if c := l.codes[m]; c != nil && c.linked(o.Offload.Archs) > 0 && isTaken(m) {
				loaded[m], members = true, append(members, m)
				o.Dead = append(o.Dead, slices.DeleteFunc(c.kernels(), func(kernel string) bool { return !out.lacks(kernel) })...)
			}
		}
	}
	o.Loaded, o.Offload.Roots = stage.Record(l.libraries, loaded), l.calledAcross(members, out)
	return l.readTrace(staged, o, members, out)
}

// holds reports whether a link took a member. One with no kernel leaves no sure sign, and is always offered.
func (out output) holds(c *code) bool {
	kernels := c.kernels()
	return len(out.archs) > 0 && (len(kernels) == 0 || slices.ContainsFunc(kernels, func(kernel string) bool { return !out.lacks(kernel) }))
}

// predictedArchs is for a link whose output does not tell. The old driver links those that the command names.
func (l *Stage) predictedArchs() []string {
	archs := []string{}
	for _, c := range l.codes {
		for arch := range c.bytes {
			if arch != "" && !slices.Contains(archs, arch) {
				archs = append(archs, arch)
			}
		}
	}
	if len(l.probe.Archs) > 0 && l.driver.Kind != watched {
		return l.probe.Archs
	}
	slices.Sort(archs)
	return archs
}

// calledAcross lists the functions that one member needs of another, and that stand in the output.
func (l *Stage) calledAcross(members []*inventory.Member, out output) (names []string) {
	kernels := map[string]bool{}
	for _, m := range members {
		for _, kernel := range l.codes[m].kernels() {
			kernels[kernel] = true
		}
		for _, s := range l.codes[m].Globals {
			if !s.Defined && out.functions[s.Name] {
				names = append(names, s.Name)
			}
		}
	}
	// Those of the driver's own device libraries belong to no member.
	offered := l.definers(members)
	names = slices.DeleteFunc(names, func(name string) bool { return kernels[name] || offered[name] == nil })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// definers maps each global device symbol to the members that define it.
func (l *Stage) definers(members []*inventory.Member) map[string][]*inventory.Member {
	definers := map[string][]*inventory.Member{}
	for _, m := range members {
		for _, s := range l.codes[m].Globals {
			if s.Defined {
				definers[s.Name] = append(definers[s.Name], m)
			}
		}
	}
	return definers
}
