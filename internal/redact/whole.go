package redact

import (
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/internal/result"
)

// leftOut stands for a tool's words.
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
		r.Libraries, r.Advice = k.all(library, r.Libraries), k.advice(r.Advice)
		if k.rewrite(&r.Name); r.Failure != "" {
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
