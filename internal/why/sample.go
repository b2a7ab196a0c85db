package why

import (
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// SampleOf finds, in a whole build's run, the sample that says most of a library, and the name that it has there.
func SampleOf(dir rundir.Dir, typed string) (sample rundir.Dir, name string, err error) {
	w, err := dir.WholeResult()
	if err != nil {
		return "", "", err
	}
	var all survey.Description
	for _, l := range w.Libraries {
		all.Libraries = append(all.Libraries, survey.Library{Name: l.Name, Path: l.Path, Target: l.Target})
	}
	if name, err = naming.Resolve(typed, &all); err != nil {
		return "", "", err
	}
	if lib := w.Library(name); lib.Sample != "" {
		return rundir.Dir(dir.File(lib.Sample)), lib.NameInSample, nil
	}
	target := "TARGET"
	for _, l := range w.Links {
		if _, has := l.Libraries[name]; has {
			target = l.Target
			break
		}
	}
	return "", "", &fault.Error{
		Cause:  "no link that was taken apart loads " + name,
		Remedy: "Measure one that does: " + quote.Command("linkbisect", "run", "SOURCE", "--target", target),
	}
}
