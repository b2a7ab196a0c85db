package why_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// describe has main.o pull in libmid.a's m.o, and that libend.a's far.o, and that next.o. main.o pulls in near.o.
func describe() *survey.Description {
	pulled := func(name string, library, member int, symbol string) survey.Member {
		return survey.Member{Name: name, From: &survey.Reference{Library: library, Member: member, Symbol: symbol}}
	}
	return &survey.Description{Libraries: []survey.Library{
		{Name: "objects", Members: []survey.Member{{Name: "main.o"}}},
		{Name: "libmid.a", Path: "lib/libmid.a", Members: []survey.Member{pulled("m.o", 0, 0, "_Z3midv")}},
		{Name: "libend.a", Path: "lib/libend.a", Members: []survey.Member{
			pulled("far.o", 1, 0, "far"), pulled("next.o", 2, 0, "next"), pulled("near.o", 0, 0, "near"),
		}},
	}}
}

func TestTheShortestChainIsGivenFromTheCommand(t *testing.T) {
	toMid := why.Reference{Library: "objects", Member: "main.o", Needs: "mid()"}
	toFar := why.Reference{Library: "libmid.a", Member: "m.o", Needs: "far"}
	toNext := why.Reference{Library: "libend.a", Member: "far.o", Needs: "next"}
	toNear := why.Reference{Library: "objects", Member: "main.o", Needs: "near"}
	for name, c := range map[string]struct {
		library int
		members []int
		want    []why.Reference
	}{
		"loaded anyway":   {0, []int{0}, nil},
		"demangled":       {1, []int{0}, []why.Reference{toMid}},
		"two steps":       {2, []int{0, 1}, []why.Reference{toMid, toFar}},
		"through its own": {2, []int{1}, []why.Reference{toMid, toFar, toNext}},
		"the shorter one": {2, []int{0, 1, 2}, []why.Reference{toNear}},
	} {
		if got := why.ChainTo(describe(), c.library, c.members); got == nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %#v, want %+v", name, got, c.want)
		}
	}
}

func savedRun(t *testing.T) rundir.Dir {
	t.Helper()
	dir := rundir.Dir(t.TempDir())
	phase := rundir.SurveyedPhase{Name: link.Host, Observation: &survey.Observation{}, Description: describe()}
	survey := &rundir.Survey{Format: rundir.Format, Phases: []rundir.SurveyedPhase{phase}}
	ranked := result.Phase{Phase: link.Host, Libraries: []result.Library{{Name: "libend.a"}, {Name: "libmid.a"}}}
	log, err := dir.OpenLog(survey)
	if err != nil {
		t.Fatal(err)
	}
	trial := func(units ...int) bisect.Trial {
		return bisect.Trial{Request: bisect.Request{Units: units}, Measurement: bisect.Measurement{Seconds: 1}}
	}
	if err := errors.Join(
		log.Append(link.Host, trial(2), trial(1), trial(1, 2)),
		log.Close(),
		rundir.Save(dir, rundir.SurveyFile, survey),
		rundir.Save(dir, rundir.ResultFile, &result.Result{Format: result.Format, Phases: []result.Phase{ranked}}),
	); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestALibraryIsExplainedUnderAnyOfItsNames(t *testing.T) {
	dir := savedRun(t)
	for _, typed := range []string{"libmid.a", "lib/libmid.a", "mid"} {
		account, err := why.Explain(dir, typed)
		if err != nil || account.Library != "libmid.a" || len(account.Phases) != 1 {
			t.Fatalf("%s is %+v: %v", typed, account, err)
		}
		if part := account.Phases[0]; part.Rank != 2 || part.Trial != 2 || len(part.Chain) != 1 {
			t.Errorf("%s has %+v", typed, part)
		}
	}
}

func TestAnUnknownLibraryGetsTheNearestNames(t *testing.T) {
	_, err := why.Explain(savedRun(t), "libmad.a")
	var fault *fault.Error
	if !errors.As(err, &fault) || !strings.HasPrefix(fault.Remedy, "The nearest names: libmid.a") {
		t.Errorf("got %v", err)
	}
}

func TestAllListsEachLibraryWithItsMembers(t *testing.T) {
	saved, err := savedRun(t).Load()
	if err != nil {
		t.Fatal(err)
	}
	all := why.All(saved)
	if len(all) != 2 || all[0].Library != "libend.a" ||
		!slices.Equal(all[0].Members, []string{"far.o", "near.o", "next.o"}) {
		t.Errorf("got %+v", all)
	}
}

func TestAWholeBuildLeadsToTheSampleOfALibrary(t *testing.T) {
	dir := rundir.Dir(t.TempDir())
	w := &result.Whole{
		Samples: []result.Sample{{Target: "one", Folder: "samples/1"}},
		Format:  result.Format,
		Libraries: []result.WholeLibrary{
			{Name: "liba.a", Sample: "samples/1", NameInSample: "a/liba.a"}, {Name: "libb.a"},
		},
		Links: []result.WholeLink{{Target: "one"}, {Target: "two", Libraries: map[string]float64{"libb.a": 1}}},
	}
	if err := rundir.Save(dir, rundir.ResultFile, w); err != nil {
		t.Fatal(err)
	}
	sample, target, name, err := why.SampleOf(dir, "liba.a")
	if string(sample) != dir.File("samples/1") || target != "one" || name != "a/liba.a" {
		t.Errorf("liba.a is %q in %q: %v", name, sample, err)
	}
	if _, _, _, err := why.SampleOf(dir, "libb.a"); err == nil || !strings.Contains(err.Error(), "--target two") {
		t.Errorf("a library of no sample gave %v", err)
	}
}
