package offload_test

import (
	"fmt"
	"testing"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/golden"
	. "github.com/linkbisect/linkbisect/toolchain/backend/internal/fixture"
	"github.com/linkbisect/linkbisect/toolchain/backend/offload"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var (
	lends   = &survey.Inlining{Lent: 5, Into: []string{"libuser.a"}}
	takes   = &survey.Inlining{Taken: 5, From: []string{"libbase.a"}}
	regions = &survey.Inlining{Lent: 5, Into: []string{"libuser.a"}, Regions: 4}
)

func TestCausesGolden(t *testing.T) {
	t.Parallel()
	var got string
	for _, c := range []struct {
		source   string
		values   Totals
		inlining *survey.Inlining
	}{
		{source: survey.TracedSeconds, values: Totals{survey.IR: 2e6, survey.Kernels: 40}},
		{source: survey.IR, values: Totals{survey.IR: 1e5, survey.DroppedIR: 2e6}},
		{source: survey.DeviceCode, values: Totals{survey.Kernels: 40}},
		{source: survey.DeviceCode, values: Totals{survey.Kernels: 2, survey.Functions: 900}},
		{source: survey.Unbundled},
		{source: survey.InlinedCalls, inlining: lends},
		{source: survey.InlinedCalls, inlining: takes},
		{source: survey.InlinedCalls, inlining: regions},
	} {
		d := DescribedWith(c.values)
		d.Archs = archs
		lib := d.Libraries[0]
		lib.Inlining = c.inlining
		source := offload.Clang.Related(d, lib, c.source)
		why := offload.Clang.Cause(d, lib, cause.Finding{Source: source})
		got += fmt.Sprintf("%s, counted as %s\n  %s: %s\n", c.source, source, why.Kind, why.Text)
	}
	golden.Check(t, "testdata/causes.golden", got)
}

func TestAdviceGolden(t *testing.T) {
	t.Parallel()
	free := survey.Traits{DeviceDeps: &survey.DeviceDeps{}}
	used := survey.Traits{DeviceDeps: &survey.DeviceDeps{Users: []string{"libuser.a"}}}
	d := DescribedWith(Totals{survey.IR: 1e6})
	d.Archs, d.Mode = archs, "HIP device LTO"
	var got string
	for _, c := range []struct {
		kind, of string
		family   offload.Backend
		traits   survey.Traits
	}{
		{cause.IR, "is free", offload.Clang, free},
		{cause.IR, "calls itself", offload.Clang, survey.Traits{DeviceDeps: &survey.DeviceDeps{Inside: true}}},
		{cause.IR, "has users", offload.Clang, used},
		{cause.IR, "has users, under GCC", offload.GCC, used},
		{cause.IR, "lends code", offload.Clang, survey.Traits{Inlining: lends}},
		{cause.IR, "takes code", offload.Clang, survey.Traits{Inlining: takes}},
		{cause.IR, "lends regions", offload.Clang, survey.Traits{Inlining: regions}},
		{cause.Interaction, "has users", offload.Clang, used},
		{cause.Templates, "has users", offload.Clang, used},
		{cause.Size, "has users", offload.Clang, used},
		{cause.Kernels, "has users", offload.Clang, used},
		{cause.Unexplained, "has users", offload.Clang, used},
	} {
		d.Libraries[0].Traits = c.traits
		q := cause.Question{Program: "app", Library: "libcore.a", Kind: c.kind}
		got += DescribeAdvice(c.kind+", of a library that "+c.of, c.family.Advise(d, nil, q))
	}
	alone := offload.Clang.AdvisePrelink(d)
	got += DescribeAdvice(string(alone.Changes[0].ID)+": "+alone.Changes[0].Name(), alone)
	d.Libraries = append(d.Libraries, survey.Library{Name: "libbase.a"})
	got += DescribeAdvice("the same, where it needs another", offload.Clang.AdvisePrelink(d))
	golden.Check(t, "testdata/advice.golden", got)
}
