package redact

import (
	"fmt"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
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
		const format = "This redacted report leaves out %s, since those may quote the build. Its owner can read them."
		left = append(left, fmt.Sprintf(format, show.Count(n, "warning")))
	}
	return left
}

func (k *Key) phase(p *result.Phase) {
	p.Kept = k.all(library, p.Kept)
	p.CouldLeave, p.NeedOwnLink = k.all(library, p.CouldLeave), k.all(library, p.NeedOwnLink)
	if p.Verdict != nil {
		k.rewrite(&p.Verdict.Text)
	}
	if p.Wall != nil {
		k.replace(library, &p.Wall.Without)
	}
	if f := p.Failure; f != nil {
		f.Output = ""
		f.Libraries = k.all(library, f.Libraries)
		f.Victims = k.all(library, f.Victims)
		for i := range f.Shortcuts {
			k.variant(&f.Shortcuts[i])
		}
	}
	for i := range p.Libraries {
		k.library(&p.Libraries[i])
	}
	for i, interaction := range p.Interactions {
		p.Interactions[i].Libraries = k.all(library, interaction.Libraries)
	}
	for i := range p.Alternatives {
		k.variant(&p.Alternatives[i])
	}
	for i := range p.Flags {
		k.variant(&p.Flags[i].Variant)
	}
	if c := p.Common; c != nil {
		c.Libraries, c.Advice = k.all(library, c.Libraries), k.advice(c.Advice)
		k.rewrite(&c.Cause)
	}
	k.copies(p.Copies)
	k.groups(p.Groups)
	k.timing(p.Traced)
	k.timing(p.LLDPasses)
	k.size(p.Size)
}

// variant keeps its name, which is a linker's or an option's, with no value that could be private.
func (k *Key) variant(v *result.Variant) {
	v.Advice = k.advice(v.Advice)
	if v.Failure != "" && v.Failure != string(bisect.OutOfTime) {
		v.Failure = "its message is " + leftOut
	}
	if v.Differs != "" {
		v.Differs = "how it differs is " + leftOut
	}
}

func (k *Key) copies(all []result.Copies) {
	for i := range all {
		c := &all[i]
		k.replace(symbol, &c.Name)
		c.Libraries = k.all(library, c.Libraries)
		c.Declarations, c.More, c.Header = []string{}, 0, ""
	}
}

// library writes to none of the lists and pointers of l, which its copy in an account shares.
func (k *Key) library(l *result.Library) {
	k.identity(&l.Name, &l.Path, &l.Target, &l.AddedBy)
	l.Needs = k.all(member, l.Needs)
	l.DeviceUsers = k.all(library, l.DeviceUsers)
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
	s.Warnings = warnings(s.Warnings, true)
	s.Causes = k.all(library, s.Causes)
	s.Difference = nil
	for i := range s.Libraries {
		l := &s.Libraries[i]
		k.identity(&l.Name, &l.Path, &l.Target, &l.AddedBy)
		for m := range l.Members {
			k.replace(member, &l.Members[m].Name)
		}
	}
	for i := range s.Fixes {
		f := &s.Fixes[i]
		f.Libraries = k.all(library, f.Libraries)
		f.CMake, f.Bazel = "", ""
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
	k.copies(p.Copies)
	for i := range p.Code {
		c := &p.Code[i]
		k.replace(symbol, &c.Name)
		c.Members, c.Source = k.all(member, c.Members), ""
	}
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

// leftOut stands for a tool's output.
const leftOut = "left out of a redacted report"

// Whole redacts a whole build's result in place. The key must have learned its samples, from which its causes come.
func (k *Key) Whole(w *result.Whole) {
	for _, l := range w.Libraries {
		k.alias(library, l.Name)
	}
	w.Warnings = warnings(w.Warnings, w.Complete)
	for i := range w.Libraries {
		l := &w.Libraries[i]
		k.identity(&l.Name, &l.Path, &l.Target, &l.AddedBy)
		k.rewrite(&l.Cause)
		l.Sample, l.NameInSample = "", ""
	}
	for i := range w.Links {
		l := &w.Links[i]
		k.replace(target, &l.Target)
		shares := map[string]float64{}
		for _, name := range slices.Sorted(maps.Keys(l.Libraries)) {
			shares[k.alias(library, name)] = l.Libraries[name]
		}
		l.Libraries = shares
	}
	for i := range w.Remedies {
		r := &w.Remedies[i]
		r.Libraries = k.all(library, r.Libraries)
		r.Advice = k.advice(r.Advice)
		k.rewrite(&r.Name)
		if r.Failure != "" {
			r.Failure = leftOut
		}
	}
	k.groups(w.Groups)
	for i := range w.Classes {
		w.Classes[i].Flags = []string{}
	}
	for i := range w.Samples {
		k.replace(target, &w.Samples[i].Target)
		w.Samples[i].Folder = ""
	}
	for i := range w.Predictions {
		k.replace(target, &w.Predictions[i].Target)
	}
	for i := range w.LeftOut {
		k.replace(target, &w.LeftOut[i].Target)
		w.LeftOut[i].Reason = leftOut
	}
}

// Uses gives what each link of a whole build names, under the aliases.
func (k *Key) Uses(uses map[string]why.Use) map[string]why.Use {
	redacted := map[string]why.Use{}
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		redacted[k.alias(target, name)] = why.Use{
			Loaded: k.all(library, uses[name].Loaded), Unused: k.all(library, uses[name].Unused),
		}
	}
	return redacted
}
