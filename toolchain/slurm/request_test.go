package slurm

import (
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/toolchain/proc"
)

func TestRequestsFollowThePredictionsAndGrowWhenTheyFallShort(t *testing.T) {
	const gib = 1 << 30
	known := [][]entry{{{seconds: 600, memory: gib}, {seconds: 600, memory: 4 * gib}}, {{seconds: 900, memory: gib}}}
	survey, limited := [][]entry{{{}}}, [][]entry{{{Job: proc.Job{Timeout: time.Hour}}}}
	mayHang := [][]entry{{{seconds: 20, Job: proc.Job{Timeout: 10 * time.Hour}}}}
	own := []string{"--mem-per-cpu=2G", "--time=9"}
	for name, c := range map[string]struct {
		lanes   [][]entry
		options []string
		ended   []string
		want    string
	}{
		"from the fit":           {known, nil, nil, "--time=65 --mem=5376 --nodes"},
		"after a timeout":        {known, nil, []string{timedOut}, "--time=195 --mem=5376 --nodes"},
		"a link that may hang":   {mayHang, nil, []string{timedOut, timedOut}, "--time=654 "},
		"after want of memory":   {known, nil, []string{outOfMemory}, "--time=65 --mem=0 --nodes"},
		"after pre-emption":      {known, nil, []string{"PREEMPTED"}, "--time=65 --mem=5376 --nodes"},
		"the user's own":         {known, own, nil, "--time=65 --mem-per-cpu=2G --time=9 --nodes"},
		"a survey":               {survey, nil, nil, "--mem=0 --nodes"},
		"a survey that ran out":  {survey, nil, []string{timedOut}, "--time=255 --mem=0 --nodes"},
		"a survey with timeouts": {limited, nil, nil, "--time=65 --mem=0 --nodes"},
	} {
		ask := request{Settings: Settings{Options: c.options}, timeFactor: 1}
		for _, state := range c.ended {
			ask.raise(ending{states: []string{state}})
		}
		if got := strings.Join(ask.options(&batch{Lanes: c.lanes}), " "); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
