package rundir_test

import (
	"testing"

	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestAnOlderSurveysGapsAreNotedWhenItIsRead(t *testing.T) {
	const saved = "../../cmd/linkbisect/testdata/saved/"
	untraced := rundir.Dir(t.TempDir())
	s := newSurvey()
	s.Machine = "a laptop"
	d := s.Phases[0].Description
	d.Tool, d.Directives = "Weld 0.9", []survey.Directive{}
	d.Command = &survey.Command{Program: "weld"}
	d.Features, d.Rates = []string{"bytes"}, []survey.Feature{{Name: "bytes", Rate: 1}}
	d.Libraries[0].Members[0].Values = []float64{1}
	must(t, rundir.Save(untraced, rundir.SurveyFile, s))

	for _, c := range []struct {
		dir  rundir.Dir
		run  rundir.Gaps
		host survey.Gaps
	}{
		{
			dir:  saved + "release-469b49b/runs/1",
			run:  rundir.Gaps{Fit: true, Resume: true},
			host: survey.Gaps{Inputs: true, Scripts: true, Content: true},
		},
		{dir: saved + "release-da27fe9/runs/week-1", host: survey.Gaps{Content: true}},
		// A linker that cannot be traced shows only the named inputs, in any release.
		{dir: untraced},
	} {
		s, err := c.dir.Survey()
		must(t, err)
		if host := s.Phase(link.Host).Description.Gaps; s.Gaps != c.run || host != c.host {
			t.Errorf("%s has the gaps %+v, and in its host link %+v", c.dir, s.Gaps, host)
		}
		if device := s.Phase(link.Device); device != nil && device.Description.Gaps.Inputs {
			t.Errorf("%s: the device link is said to lack inputs", c.dir)
		}
	}
}
