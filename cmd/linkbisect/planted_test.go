package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/check"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/internal/whatif"
)

// generate builds a project with planted culprits. The tests that rank those are not parallel: the effects stand far
// above a machine's usual noise, but not above that of several other tests on two cores.
func generate(t *testing.T, spec fixtures.Spec) *fixtures.Project {
	t.Helper()
	testenv.Need(t, "cmake", "ninja", "g++")
	spec.Cache = inRepository(t, ".tools/cache")
	project, err := fixtures.Generate(t.Context(), t.TempDir(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return project
}

// causes maps each planted kind to the cause that it must be given.
var causes = map[string]string{
	"ptx": cause.PTX, "ir": cause.IR, "kernels": cause.Kernels, "interaction": cause.Clones, "debug": cause.Debug,
	"sections": cause.Sections, "forced": cause.DeviceLink, "constructors": cause.Unexplained, "inlined": cause.IR,
}

// expectPlanted checks that in each phase the planted libraries hold the top ranks, with their causes.
func expectPlanted(t *testing.T, project *fixtures.Project, r *result.Result) {
	t.Helper()
	for _, plant := range project.Culprits {
		p := r.Phase(plant.Phase)
		isElsewhere := func(o fixtures.Plant) bool { return o.Phase != plant.Phase }
		planted := len(slices.DeleteFunc(slices.Clone(project.Culprits), isElsewhere))
		rank := slices.IndexFunc(p.Libraries, func(l result.Library) bool { return l.Name == plant.Library })
		l := p.Libraries[rank]
		isNamed := l.Culprit || plant.Kind == "forced"
		if rank >= planted || l.CauseKind != causes[plant.Kind] || l.Advice == nil || !isNamed {
			t.Errorf("the %s culprit of the %s link has rank %d, culprit %v, cause %q, share %v of %v",
				plant.Kind, p.Phase, rank+1, l.Culprit, l.Cause, l.Seconds, p.Seconds)
		}
		if plant.Member != "" && l.Members[0].Name != plant.Member {
			t.Errorf("the costliest member of the %s culprit is %s, want %s",
				plant.Kind, l.Members[0].Name, plant.Member)
		}
	}
}

func TestEveryKindOfCulpritIsNamed(t *testing.T) {
	testenv.Need(t, "nvcc")
	project := generate(t, fixtures.Spec{Scenario: "standard", Archives: 24, Seed: 1})
	before := testenv.Snapshot(t, project.Build)
	r := measured(t, ".", project.Build)
	expectPlanted(t, project, r)
	for _, decoy := range project.Decoys {
		l := r.Phase("host").Library(decoy.Library)
		if (l.Basis == result.Unused) != (decoy.Kind == "unused") || l.Target == "" {
			t.Errorf("the %s decoy has basis %s and target %q", decoy.Kind, l.Basis, l.Target)
		}
	}
	if len(complaints(r)) > 0 || testenv.Snapshot(t, project.Build) != before {
		t.Errorf("the build tree changed, or there were warnings: %q", r.Warnings)
	}
}

// deviceOnly saves the project's device link by itself, which halves a test's time.
func deviceOnly(t *testing.T, project *fixtures.Project) []string {
	t.Helper()
	testenv.Need(t, "ninja")
	return []string{project.Build, "--target", "cmake_device_link.o"}
}

func TestBothSidesOfADeviceLTOInteractionAreNamed(t *testing.T) {
	testenv.Need(t, "nvcc")
	project := generate(t, fixtures.Spec{Scenario: "device-lto", Archives: 8, Seed: 1})
	r := measured(t, ".", append(deviceOnly(t, project), "--budget=7x")...)
	expectPlanted(t, project, r)
	if p := r.Phases[0]; len(p.Interactions) != 1 || p.Unattributed.Value > p.Seconds.Value/4 {
		t.Errorf("interactions %v; %v of %v is unattributed", p.Interactions, p.Unattributed, p.Seconds)
	}
	f := ask[whatif.Findings](t, ".", append([]string{"whatif", "--budget=10x"}, deviceOnly(t, project)...)...)
	for _, name := range []string{"partial LTO", "no LTO"} {
		if got := remedy(t, f, name); got.Ratio.Value == 0 || got.Ratio.Value > 0.6 || got.Changes == "" {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// Only a narrow interval shows that the library's size does not explain its cost.
func TestOneMemberOfFiveHundredIsBlamed(t *testing.T) {
	project := generate(t, fixtures.Spec{Scenario: "members", Seed: 1})
	// Each step towards the member costs most of a full link.
	expectPlanted(t, project, measured(t, ".", project.Build, "--budget=30x"))
}

func TestAnEvenLinkNamesNobody(t *testing.T) {
	project := generate(t, fixtures.Spec{Scenario: "even", Seed: 1, HostOnly: true})
	if named := measured(t, ".", project.Build).Phases[0].Culprits(); len(named) > 0 {
		t.Errorf("named %+v", named)
	}
}

func remedy(t *testing.T, f *whatif.Findings, name string) whatif.Remedy {
	t.Helper()
	i := slices.IndexFunc(f.Remedies, func(r whatif.Remedy) bool { return r.Name == name })
	if i < 0 {
		t.Fatalf("there is no remedy %q among %+v", name, f.Remedies)
	}
	return f.Remedies[i]
}

func TestWhatifFindsTheCostlyArchitecture(t *testing.T) {
	testenv.Need(t, "nvcc")
	project := generate(t, fixtures.Spec{Scenario: "architectures", Archives: 8, Seed: 1})
	f := ask[whatif.Findings](t, ".", append([]string{"whatif", "--budget=14x"}, deviceOnly(t, project)...)...)
	if got := remedy(t, f, "drop sm_90"); got.Verdict != whatif.Saves || got.Changes == "" {
		t.Errorf("dropping the architecture whose PTX is assembled: %+v", got)
	}
	if got := remedy(t, f, "compute_90 for sm_90"); got.Verdict == whatif.Saves {
		t.Errorf("a virtual architecture is given as a plain saving: %+v", got)
	}
}

func TestWhatifBlamesAVersionScript(t *testing.T) {
	project := generate(t, fixtures.Spec{Scenario: "version-script", Archives: 8, Seed: 1})
	got := remedy(t, ask[whatif.Findings](t, ".", "whatif", "--budget=20x", project.Build), "no version script")
	if got.Verdict != whatif.Saves || got.Ratio.Value > 0.5 {
		t.Errorf("%+v", got)
	}
}

func TestADependencyThatIsSlowOnlyUnderLTOFailsTheCheck(t *testing.T) {
	testenv.Need(t, "nvcc")
	project := generate(t, fixtures.Spec{Scenario: "dependency-lto", Seed: 1})
	commands, err := project.With(t.Context(), project.Dependencies[0])
	path := filepath.Join(t.TempDir(), "link.txt")
	if err := errors.Join(err, os.WriteFile(path, []byte(commands), 0o644)); err != nil {
		t.Fatal(err)
	}
	// Alone, the dependency would stay within this limit.
	args := []string{"check", path, "-C", project.Build, "--base", project.Build, "--max-increase=100%"}
	out, err := exec.Command("linkbisect", append(args, "--format=json")...).Output()
	var f check.Findings
	unmarshal(t, out, &f)
	isBlamed := len(f.Changes) > 0 && f.Changes[0].Library == project.Dependencies[0].Library
	if exitStatus(err) != exitRegression || !isBlamed || !strings.Contains(f.Changes[0].Cause, "clones") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestAPriorSparesWhatIsUnchanged(t *testing.T) {
	// GNU ld's partial link is quadratic in the sections.
	testenv.Need(t, "ld.lld")
	project := generate(t, fixtures.Spec{Scenario: "shared", Seed: 1})
	first := t.TempDir()
	linkbisect(t, ".", "run", project.Build, "--out", first)
	// In another folder, one more library gets the culprit's member.
	moved := generate(t, fixtures.Spec{Scenario: "shared", Seed: 1})
	firstOther := "ls lib*.a | grep -v " + project.Culprits[0].Library + " | head -n 1"
	changed := strings.TrimSpace(testenv.Sh(t, moved.Build, firstOther))
	tables := quote.Command(inRepository(t, "fixtures/samples/src/tables.c"))
	testenv.Sh(t, moved.Build, fmt.Sprintf(`member=$(ar t %[1]s | head -n 1); ar x %[1]s $member
		gcc -fPIC -c %s; ld.lld -r $member tables.o -o both.o
		mv both.o $member; ar rs %[1]s $member`, changed, tables))
	r := measured(t, ".", moved.Build, "--prior", first)
	p := r.Phases[0]
	var named []string
	for _, l := range p.Culprits() {
		named = append(named, l.Name)
	}
	if !slices.Contains(named, changed) || !slices.Contains(named, project.Culprits[0].Library) || p.Reused == 0 {
		t.Errorf("named %v with %d trials reused and warnings %q, want %s and %s",
			named, p.Reused, r.Warnings, changed, project.Culprits[0].Library)
	}
}
