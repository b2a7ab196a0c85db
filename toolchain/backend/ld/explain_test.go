package ld_test

import (
	"fmt"
	"testing"

	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/golden"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	. "github.com/linkbisect/linkbisect/toolchain/backend/internal/fixture"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestCausesGolden(t *testing.T) {
	t.Parallel()
	var got string
	for _, c := range []struct {
		source string
		values Totals
		forced bool
	}{
		{source: survey.Strings, values: Totals{survey.Strings: 2e6}},
		{source: survey.Strings, values: Totals{survey.Strings: 2e6, survey.Debug: 3e6}},
		{source: survey.Strings, values: Totals{survey.Strings: 40, survey.Bytes: 1e6}},
		{source: survey.Inflated, values: Totals{survey.Inflated: 9e6}},
		{source: survey.Bytes, values: Totals{survey.Bytes: 1e6, survey.EmbeddedCode: 3e6}},
		{source: survey.TracedSeconds, values: Totals{survey.IR: 2e6}},
		{source: survey.Sections, values: Totals{survey.Sections: 5000}},
		{source: survey.Symbols, values: Totals{survey.Symbols: 9000, survey.Sections: 10}},
		{source: survey.Symbols, values: Totals{survey.Symbols: 9000, survey.Sections: 5000}},
		{source: survey.Relocations, values: Totals{survey.Relocations: 70000}},
		{source: survey.Relocations, values: Totals{survey.Relocations: 70000}, forced: true},
	} {
		d := DescribedWith(c.values)
		lib := d.Libraries[0]
		lib.WholeArchive, lib.Members[0].Forced = c.forced, c.forced
		source := backend.Of("lld").Related(d, lib, c.source)
		why := backend.Of("lld").Cause(d, lib, cause.Finding{Source: source, MostlyForced: c.forced})
		got += fmt.Sprintf("%s, counted as %s\n  %s: %s\n", c.source, source, why.Kind, why.Text)
	}
	golden.Check(t, "testdata/causes.golden", got)
}

func TestAdviceGolden(t *testing.T) {
	t.Parallel()
	type edit func(d *survey.Description, lib *survey.Library)
	var got string
	advise := func(title, kind string, change edit, shown ...string) {
		d := DescribedWith(Totals{survey.Sections: 100})
		change(d, &d.Libraries[0])
		q := cause.Question{Program: "app", Library: d.Libraries[0].Name, Kind: kind, Shown: shown}
		got += DescribeAdvice(title, backend.Of("GNU ld").Advise(d, nil, q))
	}
	plain := func(*survey.Description, *survey.Library) {}
	for _, kind := range []string{
		cause.IR, cause.Debug, cause.DeviceLink, cause.Sections, cause.Symbols, cause.Strings,
		cause.Templates, cause.Relocations, cause.Size, cause.Interaction, cause.Unexplained,
	} {
		advise(kind, kind, plain)
	}
	advise("debug compression", cause.Debug, plain, survey.AblateCompression)
	whole := func(_ *survey.Description, l *survey.Library) { l.WholeArchive, l.Members[0].Forced = true, true }
	advise("whole archive", cause.WholeArchive, whole)
	advise("size of a whole archive", cause.Size, whole)
	advise("split sections", cause.Sections, func(_ *survey.Description, l *survey.Library) { l.SplitSections = 90 })
	advise("exported symbols", cause.Symbols, func(d *survey.Description, _ *survey.Library) { d.Exports = true })
	advise("static link", cause.Size, func(d *survey.Description, _ *survey.Library) { d.Flags = []string{"-static"} })
	advise("prebuilt", cause.Size, func(_ *survey.Description, l *survey.Library) { l.Prebuilt = true })
	advise("device link's output", cause.Size, func(_ *survey.Description, l *survey.Library) { l.DeviceLink = true })
	advise("shared", cause.Symbols, func(_ *survey.Description, l *survey.Library) { l.Kind = inventory.KindShared })
	advise("shared and unneeded", cause.Symbols, func(_ *survey.Description, l *survey.Library) {
		l.Kind, l.Unneeded = inventory.KindShared, true
	})
	advise("the driver's", cause.Size, func(_ *survey.Description, l *survey.Library) {
		l.AddedBy = inventory.ByDriver
	})
	advise("the driver's, for a flag", cause.Size, func(d *survey.Description, l *survey.Library) {
		l.Name, l.AddedBy = "libstdc++.a", inventory.ByDriver
		d.Flags = []string{"-static-libstdc++"}
	})
	ahead := backend.Of("GNU ld").AdvisePrelink(DescribedWith(nil))
	got += DescribeAdvice(string(ahead.Changes[0].ID)+": "+ahead.Changes[0].Name(), ahead)
	golden.Check(t, "testdata/advice.golden", got)
}
