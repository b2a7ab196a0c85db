package bisect_test

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/bisect/sim"
	"github.com/linkbisect/linkbisect/internal/golden"
)

// describeTrials has a line for each trial, and ends with the answer. A long set of units stands as its checksum.
func describeTrials(trials []bisect.Trial, a *bisect.Answer) string {
	const maxListed = 8
	var out strings.Builder
	for _, trial := range trials {
		units := fmt.Sprint(trial.Units)
		if len(trial.Units) > maxListed {
			units = fmt.Sprintf("%d units #%08x", len(trial.Units), crc32.ChecksumIEEE([]byte(units)))
		}
		fmt.Fprintf(&out, "batch %d lane %d %s %s", trial.Batch, trial.Lane, trial.Purpose, units)
		if trial.Within != nil {
			fmt.Fprintf(&out, " within %d", *trial.Within)
		}
		if trial.Ablated != "" {
			fmt.Fprintf(&out, " without %s", trial.Ablated)
		}
		if trial.Alone {
			out.WriteString(" alone")
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "link %.1f, firm %v, %s\n", a.Seconds, a.Firm, a.Confirmation.Verdict)
	for _, u := range named(a) {
		fmt.Fprintf(&out, "culprit %d: share %.1f, saving %.1f\n", u, a.Shares[u].Seconds, a.Shares[u].Saving)
	}
	return out.String()
}

type goldenCase struct {
	name       string
	experiment bisect.Experiment
	// spec and link adjust the simulated link. Either may be nil.
	spec func(*sim.Spec)
	link func(*sim.Linker)
	// earlier is the budget of a run whose trials this one reuses, or 0.
	earlier float64
	// isForecast has the trials begin beside the survey.
	isForecast bool
}

func withStructure(s *sim.Spec) {
	s.Members, s.Templates, s.Calls, s.ExclusiveDeps = 6, 0.04, 0.08, true
	s.Removable = map[string]float64{"debug information": 0.9}
}

func overflowOfTwo(l *sim.Linker) {
	l.Fails = func(units []int) bisect.Failure {
		if slices.Contains(units, 5) && slices.Contains(units, 17) {
			return bisect.Overflow
		}
		return ""
	}
}

// Between them, these take every step of the planner.
var goldenCases = []goldenCase{
	{name: "until-firm", experiment: bisect.Experiment{Budget: 15, UntilFirm: true}, spec: withStructure},
	{name: "thorough", experiment: bisect.Experiment{Budget: 20}, spec: withStructure},
	{name: "small-budget", experiment: bisect.Experiment{Budget: 3}},
	{name: "pair", experiment: bisect.Experiment{Budget: 20}, spec: func(s *sim.Spec) { s.Pair = 0.4 }},
	{
		name: "noisy", experiment: bisect.Experiment{Budget: 15, UntilFirm: true},
		spec: func(s *sim.Spec) { s.Seen, s.Hidden, s.Noise = []float64{0.14}, nil, 0.2 },
	},
	{
		name: "cluster", experiment: bisect.Experiment{Budget: 12, Lanes: 3},
		spec: func(s *sim.Spec) { s.Nodes = []float64{1, 1.4, 0.8} },
	},
	{name: "serial", experiment: bisect.Experiment{Budget: 10}, link: func(l *sim.Linker) { l.Problem.Serial = true }},
	{
		name: "serial-small-budget", experiment: bisect.Experiment{Budget: 4.5, UntilFirm: true},
		link: func(l *sim.Linker) { l.Problem.Serial = true },
	},
	{name: "overflow", experiment: bisect.Experiment{Budget: 15}, link: overflowOfTwo},
	{name: "prior", experiment: bisect.Experiment{Budget: 10, UntilFirm: true}, earlier: 6},
	{
		name: "variants", experiment: bisect.Experiment{Budget: 15, UntilFirm: true},
		spec: func(s *sim.Spec) { s.Saves = map[string]float64{"mold": 0.8, "--icf": 0.5, "debug information": 0.6} },
		link: func(l *sim.Linker) { l.Problem.Variants = someVariants },
	},
	{
		name: "crowded-workers", experiment: bisect.Experiment{Budget: 15, UntilFirm: true}, isForecast: true,
		spec: func(s *sim.Spec) { s.Workers, s.Slowdown = 8, 2 },
	},
	{
		name: "too-long", experiment: bisect.Experiment{Budget: 60, UntilFirm: true, Deadline: sim.At(80)},
		isForecast: true, spec: func(s *sim.Spec) { s.Law, s.Fixed = sim.Quadratic, 0.001 },
		link: func(l *sim.Linker) { l.SurveyDeadline, l.Deadline = 48, 80 },
	},
}

func TestGoldenTrials(t *testing.T) {
	t.Parallel()
	for seed, c := range goldenCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			spec := sim.Noisy(sim.Mixed)
			spec.Units = 30
			if c.spec != nil {
				c.spec(&spec)
			}
			link := sim.New(spec, uint64(seed))
			if c.link != nil {
				c.link(link)
			}
			e := c.experiment
			e.Problem, e.Linker, e.Seed = link.Problem, link, uint64(seed)
			if c.isForecast {
				link.Forecast(&e, true)
			} else {
				e.Trials = []bisect.Trial{link.Survey()}
			}
			if c.earlier > 0 {
				e.Trials = append(e.Trials, importedTrials(t, e, c.earlier)...)
			}
			answer, err := e.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			golden.Check(t, "testdata/trials/"+c.name+".txt", describeTrials(e.Trials, answer))
		})
	}
}

// importedTrials runs an experiment, and returns the trials that a later run could reuse once unit 0 has changed.
func importedTrials(t *testing.T, e bisect.Experiment, budget float64) (trials []bisect.Trial) {
	t.Helper()
	e.Budget = budget
	if _, err := e.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, trial := range e.Trials {
		if trial.Timed() && !slices.Contains(trial.Units, 0) {
			trial.Imported, trial.Run = true, "earlier"
			trials = append(trials, trial)
		}
	}
	return trials
}
