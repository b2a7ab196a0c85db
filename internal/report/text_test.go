package report

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/fix"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/rundir"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

func around(x float64) bisect.Estimate { return bisect.Estimate{Value: x, Low: 0.8 * x, High: 1.2 * x} }

// expectText looks for each part in a text, however that is folded. A part that begins with ! must not be there.
func expectText(t *testing.T, write func(io.Writer) error, parts ...string) {
	t.Helper()
	text := written(t, write)
	for _, part := range parts {
		wanted, isUnwanted := strings.CutPrefix(part, "!")
		if strings.Contains(strings.Join(strings.Fields(text), " "), wanted) == isUnwanted {
			t.Errorf("want %q of:\n%s", part, text)
		}
	}
}

var somewhere = Place{Dir: "/out", Source: rundir.Source{Flags: []string{"/build"}, Targets: []string{"app"}}}

func TestAFirstScreenFitsWhateverTheLink(t *testing.T) {
	name := rapid.StringMatching(`[a-zé]{1,8}(_[a-z]{30}){0,5}`)
	sentence := rapid.Map(rapid.SliceOfN(name, 1, 30), func(words []string) string { return strings.Join(words, " ") })
	rapid.Check(t, func(rt *rapid.T) {
		r := &result.Result{Target: name.Draw(rt, "target"), Complete: true}
		r.Warnings = rapid.SliceOfN(sentence, 0, 8).Draw(rt, "warnings")
		for _, phase := range []string{"device", "host"} {
			p := result.Phase{Phase: phase, Seconds: around(100), Wall: &result.Wall{Parallel: "8 partitions"}}
			for i, library := range rapid.SliceOfN(name, 1, 12).Draw(rt, "libraries") {
				l := result.Library{Name: fmt.Sprint(library, i), Seconds: around(8), Culprit: true}
				l.Cause, l.Advice = sentence.Draw(rt, "cause"), &result.Advice{Change: sentence.Draw(rt, "advice")}
				p.Libraries = append(p.Libraries, l)
			}
			for _, flag := range rapid.SliceOfN(name, 0, 5).Draw(rt, "flags") {
				without := result.Variant{Name: flag, Saves: true, Saving: around(30)}
				p.Flags = append(p.Flags, result.Flag{Variant: without})
			}
			r.Phases = append(r.Phases, p)
		}
		text := written(t, Run(r, somewhere).FirstScreen)
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		tooWide := lists.Where(lines, func(line string) bool { return width(line) > 100 })
		const next = "Next:     linkbisect fix /build --target app --out /out\n"
		isWhole := strings.Contains(text, next) && strings.Contains(text, "of the link")
		if len(lines) > 30 || len(tooWide) > 0 || !isWhole {
			rt.Fatalf("this is no first screen:\n%s", text)
		}
	})
}

func TestWhatSaysNothingIsLeftOut(t *testing.T) {
	debug := result.Library{
		Name: "libdebug.a", Seconds: around(0.9), Basis: result.Measured, Culprit: true, PeakBytes: 4,
		Cause: "much debug information", CauseKind: cause.Debug, CauseBasis: result.Guessed,
	}
	p := result.Phase{
		Phase: "host", Seconds: around(1), Libraries: []result.Library{debug},
		Search: bisect.Estimate{Value: 0.015, Low: -0.078, High: 0.108},
		Growth: &bisect.GrowthLaw{Model: "linear", In: "sections"},
	}
	r := &result.Result{Target: "app", Phases: []result.Phase{p}}
	expectText(t, Run(r, somewhere).Text, "grows linearly in sections", "(a guess)", "!15ms", "!search")
	r.Phases[0].Libraries[0].CauseBasis = result.Tested
	expectText(t, Run(r, somewhere).Text, "!grows", "!guess")
	expectText(t, Why(why.All(&rundir.Saved{Result: r})[0].Account, somewhere).Text, "libdebug.a takes 90%", "!4 B")
}

func TestTheCauseOfAnOverflowIsToldOfThat(t *testing.T) {
	size := &result.Size{}
	size.LimitBytes, size.ImageBytes, size.RoomBytes, size.Causes = footprint.Limit, 3<<30, -1<<30, []string{"libbig.a"}
	size.Libraries = []footprint.Library{{Name: "libbig.a", ImageBytes: 3 << 30}}
	size.Fixes = []footprint.Fix{{Name: "make libbig.a shared", Libraries: size.Causes, Fits: true}}
	p := result.Phase{Phase: "host", Seconds: around(1), Failure: &result.Failure{Kind: bisect.Overflow}, Size: size}
	for _, name := range []string{"libbig.a", "libsmall.a"} {
		advice := &result.Advice{Change: "Emit fewer sections."}
		p.Libraries = append(p.Libraries, result.Library{Name: name, Seconds: around(0.4), Advice: advice})
	}
	r := &result.Result{Target: "app", Complete: true, Phases: []result.Phase{p}}
	libraries := why.All(&rundir.Saved{Result: r})
	const advice, fits = "!Emit fewer", "Make libbig.a shared"
	expectText(t, Run(r, somewhere).FirstScreen, "the host link overflows", fits, advice)
	expectText(t, libraryView(libraries[0], somewhere).Page, "libbig.a is a cause of the host link", fits, advice)
	expectText(t, Why(libraries[1].Account, somewhere).FirstScreen, "is not among the causes", advice)
}

func TestAGuessThatIsCutShortIsStillAGuess(t *testing.T) {
	d := &Document{}
	d.Title("app")
	d.Table("ll", "library", "why").Row("liba.a", strings.Repeat("very ", 100)+"slow (a guess)")
	expectText(t, d.FirstScreen, "… (a guess)", "More: --details", "!slow")
	expectText(t, d.Text, "very slow (a guess)", "!…")
}

func TestAnOfferNamesEveryPriceThatItNeeds(t *testing.T) {
	offer := fix.Change{Text: "drop -rdc", Price: "packaging", Outcome: fix.Offered, Saves: new(around(1))}
	offer.Reason = "a kernel needs more registers: --allow packaging,speed"
	found := &fix.Findings{Changes: []fix.Change{offer}}
	expectText(t, Fix(found, FixPlaces{}).FirstScreen, "your command with --allow packaging,speed.")
}
