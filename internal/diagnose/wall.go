package diagnose

import (
	"fmt"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// sideBySide begins each sentence about a link that the build runs in parallel.
const sideBySide = "The build runs the %s link in %s, side by side."

// wall is nil where the trials link as the build does.
func (e Evidence) wall() *result.Wall {
	if e.Description.Parallel == nil {
		return nil
	}
	wall := &result.Wall{Parallel: e.Description.Parallel.How}
	for _, t := range e.Trials {
		if t.Purpose == bisect.Wall && len(t.Units) == e.Problem.Units {
			wall.Failure = t.Failure
		}
	}
	if timed := e.Answer.Wall; timed != nil {
		wall.Seconds = &timed.Seconds
		if timed.Saving != nil {
			wall.Saving, wall.Without = timed.Saving, e.Description.Libraries[timed.Without].Name
		}
	}
	return wall
}

// WorkAndWall says that a phase's times are of work, and gives its time on the clock. It is empty for a phase in
// which the two are the same.
func WorkAndWall(p *result.Phase) string {
	w := p.Wall
	if w == nil {
		return ""
	}
	text := fmt.Sprintf(sideBySide, p.Phase, w.Parallel)
	text += " Its time, shares and savings here are of work, done one piece after another."
	switch {
	case p.Failure != nil:
		return text + " The build's own link was not run, and may take less time and more memory."
	case w.Failure != "":
		return fmt.Sprintf("%s As the build runs it, it did not finish here (%s).", text, w.Failure)
	case w.Seconds == nil:
		return text + " Its wall time was not measured: that takes a --budget of 4x."
	case w.Saving == nil:
		return fmt.Sprintf("%s Its wall time is %s.", text, show.Estimate(*w.Seconds))
	}
	return fmt.Sprintf("%s Its wall time is %s, of which leaving out %s saved %s (%s, one pair).", text,
		show.Estimate(*w.Seconds), w.Without, show.Estimate(*w.Saving), show.Percent(w.Saving.Value, w.Seconds.Value))
}

// OfWork is the warning of a command that times a phase as the trials do. It is nil where those link as the build does.
func OfWork(phase string, parallel *survey.Parallel) []string {
	if parallel == nil {
		return nil
	}
	const ofWork = " The times here are of work, done one piece after another; 'linkbisect whatif' gives wall times."
	return []string{fmt.Sprintf(sideBySide, phase, parallel.How) + ofWork}
}
