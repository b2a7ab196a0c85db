package fix

import (
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An ablation is a change that takes away one cause of cost, and nothing else.
type ablation struct{ phase, cause, ablated string }

var ablations = map[change.ID]ablation{
	change.NoLTO:              {final, cause.IR, survey.AblateLTO},
	change.SplitDebug:         {final, cause.Debug, survey.AblateDebug},
	change.LessDebug:          {final, cause.Debug, survey.AblateDebug},
	change.NoFunctionSections: {final, cause.Sections, "function sections"},
	change.NoWholeArchive:     {final, cause.WholeArchive, "--whole-archive"},
	change.NoDeviceLTO:        {prelink, cause.IR, survey.AblateLTO},
	change.NoDeviceDebug:      {prelink, cause.Debug, survey.AblateDebug},
	change.AddMachineCode:     {prelink, cause.PTX, "PTX to assemble"},
}

// MarkTested turns the causes of a run of the same link into tested ones, where a change has shown them. It reports
// whether there were any.
//
// A change to several libraries shows one's cause only by what it saves beyond all that the others cost.
func (found *Findings) MarkTested(r *result.Result) (isChanged bool) {
	for _, c := range found.Changes {
		a := ablations[c.ID]
		p := lists.Find(r.Phases, func(p result.Phase) bool { return stepOf(p.Tool) == a.phase })
		if p == nil || c.Saves == nil || c.Outcome != Kept && c.Outcome != Offered {
			continue
		}
		// The run had a machine of another speed.
		saves := c.Saves.Times(r.Seconds().Value / found.Relink.Before.Value)
		var all float64
		for _, lib := range p.Libraries {
			if slices.Contains(c.Libraries, lib.Name) {
				all += lib.Seconds.Value
			}
		}
		for i, lib := range p.Libraries {
			if !slices.Contains(c.Libraries, lib.Name) || lib.CauseKind != a.cause || lib.CauseBasis == result.Tested {
				continue
			}
			gone := func(saved float64) float64 { return min(1-(all-saved)/lib.Seconds.Value, 1) }
			test := bisect.TestedCause{
				Ablated: a.ablated,
				Gone:    bisect.Estimate{Value: gone(saves.Value), Low: gone(saves.Low), High: gone(saves.High)},
			}
			if test.Explains() {
				p.Libraries[i].CauseBasis, p.Libraries[i].CauseTests = result.Tested, append(lib.CauseTests, test)
				isChanged = true
			}
		}
	}
	return isChanged
}
