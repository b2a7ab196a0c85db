package stage

import (
	"context"
	"fmt"

	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// An ProbeCache is the search for the linker that a command runs. Each back end in turn asks the command's
// tools, and a question that another has asked is not run again.
type ProbeCache struct {
	Command link.Command
	// Temp is a folder for the questions' files.
	Temp string

	answers map[string]proc.Result
}

// Ask runs a question.
func (q *ProbeCache) Ask(ctx context.Context, question link.Command) (proc.Result, error) {
	key := fmt.Sprintf("%q", question.Args)
	if answer, asked := q.answers[key]; asked {
		return answer, nil
	}
	answer, err := proc.Ask(ctx, question, q.Temp)
	if err != nil {
		return answer, err
	}
	if q.answers == nil {
		q.answers = map[string]proc.Result{}
	}
	q.answers[key] = answer
	return answer, nil
}
