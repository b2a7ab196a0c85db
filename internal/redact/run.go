package redact

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// Run redacts a result in place.
func (k *Key) Run(r *result.Result) {
	k.Learn(r)
	k.replace(target, &r.Target)
	r.Warnings = warnings(r.Warnings, r.Complete)
	for i := range r.Phases {
		k.phase(&r.Phases[i])
	}
}

// Learn gives an alias to all that a result's sentences may name.
func (k *Key) Learn(r *result.Result) {
	for _, p := range r.Phases {
		k.all(library, p.Kept)
		for _, l := range p.Libraries {
			k.alias(library, l.Name)
			k.all(member, l.Needs)
			for _, m := range l.Members {
				k.alias(member, m.Name)
			}
		}
	}
}

// warnings only counts them: a warning may quote anything.
func warnings(list []string, complete bool) []string {
	left := []string{}
	if !complete {
		left = append(left, "The run did not finish: this is the answer so far.")
	}
	if n := len(list) - len(left); n > 0 {
		left = append(left, "This redacted report leaves out "+show.Count(n, "warning")+", since those may quote the build. Its owner can read them.")
	}
	return left
}

func (k *Key) phase(p *result.Phase) {
	p.Kept, p.CouldLeave = k.all(library, p.Kept), k.all(library, p.CouldLeave)
	if p.Verdict != nil {
		k.rewrite(&p.Verdict.Text)
	}
	if p.Wall != nil {
		k.replace(library, &p.Wall.Without)
	}
	if f := p.Failure; f != nil {
		f.Output, f.Libraries, f.Victims = "", k.all(library, f.Libraries), k.all(library, f.Victims)
	}
	for i := range p.Libraries {
		k.library(&p.Libraries[i])
	}
	for i, interaction := range p.Interactions {
		p.Interactions[i].Libraries = k.all(library, interaction.Libraries)
	}
	k.groups(p.Groups)
	k.timing(p.Traced)
	k.timing(p.LLDPasses)
	k.size(p.Size)
}

// library leaves alone what the library shares with its copies.
func (k *Key) library(l *result.Library) {
	k.identity(&l.Name, &l.Path, &l.Target, &l.AddedBy)
	l.Needs, l.DeviceUsers = k.all(member, l.Needs), k.all(library, l.DeviceUsers)
	k.rewrite(&l.Cause)
	if l.Advice != nil {
		l.Advice = new(k.advice(*l.Advice))
	}
	l.Members = slices.Clone(l.Members)
	for i := range l.Members {
		k.replace(member, &l.Members[i].Name)
	}
}

func (k *Key) identity(name, path, target, addedBy *string) {
	k.replace(library, name)
	*path, *target = *name, ""
	if *addedBy != inventory.ByDriver {
		k.replace(script, addedBy)
	}
}

// advice leaves out the lines for the build, which are made of its targets.
func (k *Key) advice(a result.Advice) result.Advice {
	k.rewrite(&a.Change, &a.Next)
	return result.Advice{Change: a.Change, Next: a.Next}
}

func (k *Key) groups(groups []result.Group) {
	for i := range groups {
		k.replace(group, &groups[i].Name)
		groups[i].Libraries = k.all(library, groups[i].Libraries)
	}
}

func (k *Key) timing(t *result.Timing) {
	if t == nil {
		return
	}
	for i := range t.Functions {
		f := &t.Functions[i]
		k.replace(symbol, &f.Name, &f.Template)
		k.replace(library, &f.Library)
		k.replace(member, &f.Member)
	}
	k.templates(t.Templates)
}

func (k *Key) templates(templates []result.Template) {
	for i := range templates {
		k.replace(symbol, &templates[i].Name)
		templates[i].Libraries = k.all(library, templates[i].Libraries)
	}
}

func (k *Key) size(s *result.Size) {
	if s == nil {
		return
	}
	k.replace(target, &s.Target)
	s.Warnings, s.Causes, s.Difference = warnings(s.Warnings, true), k.all(library, s.Causes), nil
	for i := range s.Libraries {
		l := &s.Libraries[i]
		k.identity(&l.Name, &l.Path, &l.Target, &l.AddedBy)
		for m := range l.Members {
			k.replace(member, &l.Members[m].Name)
		}
	}
	for i := range s.Fixes {
		f := &s.Fixes[i]
		f.Libraries, f.CMake, f.Bazel = k.all(library, f.Libraries), "", ""
		k.rewrite(&f.Name, &f.Change)
	}
	for _, templates := range [][]result.SizedTemplate{s.Templates, s.Duplicates} {
		for i := range templates {
			k.replace(symbol, &templates[i].Name, &templates[i].Template)
			templates[i].Libraries = k.all(library, templates[i].Libraries)
		}
	}
	for i := range s.LargeVariables {
		v := &s.LargeVariables[i]
		k.replace(symbol, &v.Name)
		k.replace(library, &v.Library)
		k.replace(member, &v.Member)
	}
}

// Libraries redacts the accounts of a run's libraries in place. They must have been made before the run was redacted.
func (k *Key) Libraries(libraries []why.Library) {
	for i, l := range libraries {
		libraries[i].Members = k.all(member, l.Members)
	}
	for _, l := range libraries {
		k.replace(library, &l.Library)
		for i := range l.Phases {
			k.part(&l.Phases[i])
		}
	}
}

func (k *Key) part(p *why.Part) {
	k.library(&p.Library)
	k.templates(p.Templates)
	p.DeviceUses = k.all(library, p.DeviceUses)
	for i := range p.Largest {
		k.replace(symbol, &p.Largest[i].Name)
	}
	for i := range p.Chain {
		k.replace(library, &p.Chain[i].Library)
		k.replace(member, &p.Chain[i].Member)
		k.replace(symbol, &p.Chain[i].Needs)
	}
	for i := range p.ExclusiveDeps {
		k.replace(library, &p.ExclusiveDeps[i].Library)
		p.ExclusiveDeps[i].Members = k.all(member, p.ExclusiveDeps[i].Members)
	}
}
