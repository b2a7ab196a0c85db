package nvlink_test

import (
	"fmt"
	"testing"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/golden"
	. "github.com/linkbisect/linkbisect/toolchain/backend/internal/fixture"
	"github.com/linkbisect/linkbisect/toolchain/backend/nvlink"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestCausesGolden(t *testing.T) {
	t.Parallel()
	var got string
	for _, c := range []struct {
		source string
		values Totals
		archs  []string
		traits survey.Traits
	}{
		{source: survey.TracedSeconds, values: Totals{survey.AssembledPTX: 2e6}},
		{source: survey.TracedSeconds, values: Totals{survey.IR: 2e6}},
		{source: survey.IR, traits: survey.Traits{Cloning: &survey.Cloning{Kernels: 10, Functions: 56}}},
		{
			source: survey.ClonedCalls,
			traits: survey.Traits{Cloning: &survey.Cloning{Lent: 7, Into: []string{"liba.a"}}},
		},
		{source: survey.InlinedCalls},
		{source: survey.Bytes, traits: survey.Traits{UnloadedBytes: 3e6}},
		{source: survey.Symbols, values: Totals{survey.Kernels: 40}},
		{source: survey.Symbols, values: Totals{survey.Kernels: 40}, archs: []string{"sm_80", "sm_90"}},
		{source: survey.Symbols, values: Totals{survey.Kernels: 2, survey.Functions: 900}},
		{source: survey.Bytes, values: Totals{survey.DeviceCode: 1e6, survey.DeviceLines: 3e6}},
		{source: survey.Bytes, values: Totals{survey.DeviceCode: 1e6, survey.DeviceDebug: 3e6}},
		{source: survey.Bytes, values: Totals{survey.DeviceCode: 1e6, survey.DeviceData: 3e6}},
	} {
		d := DescribedWith(c.values)
		d.Archs = c.archs
		lib := d.Libraries[0]
		lib.Traits = c.traits
		source := nvlink.Backend{}.Related(d, lib, c.source)
		why := nvlink.Backend{}.Cause(d, lib, cause.Finding{Source: source, Partners: []string{"libother.a"}})
		got += fmt.Sprintf("%s, counted as %s\n  %s: %s\n", c.source, source, why.Kind, why.Text)
	}
	golden.Check(t, "testdata/causes.golden", got)
}

func TestAdviceGolden(t *testing.T) {
	t.Parallel()
	d := DescribedWith(Totals{survey.AssembledPTX: 1e6})
	d.Archs = []string{"sm_80", "sm_90"}
	d.Libraries[0].DeviceDeps = &survey.DeviceDeps{}
	advise := func(title, kind string) string {
		q := cause.Question{Program: "app", Library: "libcore.a", Kind: kind}
		return DescribeAdvice(title, nvlink.Backend{}.Advise(d, nil, q))
	}
	ahead := func() string {
		a := nvlink.Backend{}.AdvisePrelink(d)
		return DescribeAdvice(string(a.Changes[0].ID)+": "+a.Changes[0].Name(), a)
	}
	var got string
	for _, kind := range []string{
		cause.PTX, cause.IR, cause.Clones, cause.Architectures, cause.Debug, cause.Size, cause.Kernels,
		cause.Templates, cause.Interaction, cause.Unexplained,
	} {
		got += advise(kind, kind)
	}
	d.Libraries[0].UnloadedBytes = 3e6
	got += advise("size, of an archive that is mostly host code", cause.Size)
	got += ahead()
	d.Libraries = append(d.Libraries, survey.Library{Name: "libbase.a"})
	got += ahead()
	golden.Check(t, "testdata/advice.golden", got)
}
