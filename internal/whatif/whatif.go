// Package whatif times the real link under remedies, in rounds with the unchanged link.
package whatif

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/diagnose"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/run"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Study is one whatif command.
type Study struct {
	Link   *run.Surveyed
	Budget run.Budget
	Began  time.Time
	Seed   uint64
	// Without and Try add the user's own remedies. With Only, no others are timed.
	Without, Try []string
	Only         bool
	// Verify is a shell command in which {} stands for a relinked program; Dir is where it runs.
	Verify, Dir string
	Console     *console.Console

	// expected is what Verify printed for the unchanged program.
	expected []byte
	// lastVerified is the last phase whose remedies it can check.
	lastVerified *phaseStudy
}

// Do times every phase's remedies. With an error it may still return the findings so far.
func (s *Study) Do(ctx context.Context) (*Findings, error) {
	defer s.Console.Done()
	if err := s.canVerify(); err != nil {
		return nil, err
	}
	phases, err := s.prepare()
	if err != nil {
		return nil, err
	}
	f := &Findings{
		Format: 1, Target: s.Link.Bench.Link.Target, Warnings: append([]string{}, s.Link.Bench.Link.Notes...),
		Remedies: []Remedy{}, Advice: []Advice{},
	}
	if i := slices.IndexFunc(phases, (*phaseStudy).fails); i >= 0 {
		return s.rescue(ctx, phases[:i+1], f)
	}
	for _, p := range phases {
		p.offer(p.phase.Remedies())
	}
	if err := s.verifyUnchanged(ctx, phases, f); err != nil {
		return nil, err
	}
	s.Console.Log.Info().Msgf("The trials will take up to %s; Ctrl-C gives the answer so far",
		show.Seconds((s.fullLinks()-1)*s.Link.Facts.Seconds()))
	err = s.timePhases(ctx, phases)
	for _, p := range phases {
		phase, remedies := p.findings()
		f.Phases = append(f.Phases, phase)
		f.Remedies = append(f.Remedies, remedies...)
		adviser := diagnose.NewAdviser(f.Target, s.Link.Facts, p.phase.Name)
		f.Advice = append(f.Advice, advise(p.phase.Name, adviser)...)
		if parallel := p.description.Parallel; parallel != nil && len(p.times.Times(compare.Control)) == 0 {
			const warning = "The %s link was only surveyed, so its time is of work: " +
				"the build runs it in %s, side by side."
			f.Warnings = append(f.Warnings, fmt.Sprintf(warning, p.phase.Name, parallel.How))
		}
		hasFewLinks := func(r Remedy) bool { return r.Verdict != Fails && r.Verdict != Breaks && r.Links < fewLinks }
		if err == nil && slices.ContainsFunc(remedies, hasFewLinks) {
			f.Warnings = append(f.Warnings, fmt.Sprintf("The budget covers few links of each remedy for the %s link. "+
				"--budget %dx would give each three.", p.phase.Name, enoughBudget(phases)))
		}
	}
	return s.conclude(f, err)
}

// conclude completes the findings, which err may have cut short.
func (s *Study) conclude(f *Findings, err error) (*Findings, error) {
	rank(f.Remedies)
	f.Complete = err == nil
	return f, err
}

// compileFlag matches the flags that a link takes and passes over, unless it compiles IR.
var compileFlag = regexp.MustCompile(`(?:^|\s)(?:-g(?:[0-3]|split-dwarf|line-tables-only|dwarf-\d)|-G|-lineinfo|` +
	`-f(?:no-)?(?:function-sections|data-sections|debug-types-section|rtti|exceptions)|-fvisibility\S*|` +
	`-rdc\S*)(?:\s|$)`)

// prepare gives each phase the user's own remedies.
func (s *Study) prepare() ([]*phaseStudy, error) {
	var phases []*phaseStudy
	for i, phase := range s.Link.Phases {
		p := &phaseStudy{Study: s, phase: phase, description: s.Link.Facts.Phases[i].Description, arms: []*arm{{}}}
		p.link = phase.Compare
		p.rng = rand.New(rand.NewPCG(s.Seed, uint64(i)))
		p.ledger.Add(phase.Observation.Links()...)
		phases = append(phases, p)
	}
	for _, typed := range s.Without {
		name, err := naming.Resolve(typed, s.Link.Facts.Descriptions()...)
		if err != nil {
			return nil, err
		}
		var used bool
		for _, p := range phases {
			libraries := p.description.Libraries[:p.description.Used()]
			if u := slices.IndexFunc(libraries, func(l survey.Library) bool { return l.Name == name }); u >= 0 {
				p.add(p.phase.Without(u))
				used = true
			}
		}
		if !used {
			return nil, fault.Input("", "nothing is taken from "+name,
				"The remedy 'unused archives removed' times the link without it.")
		}
	}
	for _, flags := range s.Try {
		p := firstOrLast(phases, func(b backend.Backend) bool { return b.Claims(flags) })
		if flag := compileFlag.FindString(flags); flag != "" && p.description.Mode == "" {
			cause := strings.TrimSpace(flag) + " acts only when compiling, and --try only links"
			return nil, fault.Input(
				"",
				cause,
				"'linkbisect fix' builds and times such changes, in a CMake build.",
			)
		}
		p.add(p.phase.Try(flags))
	}
	return phases, nil
}

// firstOrLast chooses the first phase whose back end meets a condition, or else the last.
func firstOrLast(phases []*phaseStudy, meets func(backend.Backend) bool) *phaseStudy {
	for _, p := range phases {
		if meets(backend.Of(p.description.Tool)) {
			return p
		}
	}
	return phases[len(phases)-1]
}
