package plan

import "github.com/linkbisect/linkbisect/bisect/internal/study"

// smallestFailing returns the smallest set seen to fail for its size, and the sets
// that linked.
func smallestFailing(p *study.Problem, trials []study.Trial) (failing []int, linked [][]bool) {
	failing = p.All()
	for _, t := range trials {
		switch {
		case t.Imported || t.Purpose == study.Survey:
		case !t.Failure.OfSize():
			linked = append(linked, p.Mark(t.Asked()))
		case len(t.Units) > 0 && len(t.Asked()) < len(failing):
			failing = t.Asked()
		}
	}
	return failing, linked
}

// shrinkFailure looks for the smallest set that fails as the real link does.
func (v *view) shrinkFailure() []study.Request {
	if !v.problem.Broken {
		return nil
	}
	failing, linked := smallestFailing(v.problem, v.trials)
	units := smaller(v.bySize(failing), linked, 1)
	if units == nil {
		return nil
	}
	r := v.request(study.Hunt, units)
	r.Alone = true
	return v.afford([]study.Request{r}, 0)
}
