package slurm

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

var (
	tooMuchMemory = regexp.MustCompile(`Memory specification can ?not be satisfied`)
	tooManyJobs   = regexp.MustCompile(`MaxSubmit|GrpSubmit|Invalid job array specification`)
	tooManyCores  = regexp.MustCompile(
		`CPU count|More processors requested|node configuration is not available|Max(?:Cpu|CPU)`,
	)
	unanswered = regexp.MustCompile(`Unable to contact slurm controller|Socket timed out|` +
		`temporarily unavailable|Zero Bytes were transmitted`)
	badOption = regexp.MustCompile(`(?i)invalid|unrecognized option|requires an argument|` +
		`not available|can ?not be satisfied`)
)

// sbatch waits for a controller that is away.
func sbatch(ctx context.Context, b *batch, ask request) (proc.Result, error) {
	for end := time.Now().Add(outage); ; {
		r, err := client(ctx, slices.Concat([]string{"sbatch"}, ask.options(b), []string{b.file(scriptFile)})...)
		if err != nil || r.OK() || !unanswered.MatchString(r.Output) || time.Now().After(end) {
			return r, err
		}
		ask.Notify("Slurm's controller does not answer; waiting for it")
		if err := pause(ctx, 10*time.Second); err != nil {
			return r, err
		}
		// It may have taken the jobs, and only failed to say so.
		if elements, _ := queue(ctx, b.name()); len(elements) > 0 {
			return proc.Result{}, nil
		}
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// submit makes an array of the entries. It asks for less until the cluster takes it.
func (c *Cluster) submit(ctx context.Context, entries []entry, ask request) (*batch, error) {
	for _, e := range entries {
		ask.cores = min(max(ask.cores, e.cores), c.maxCores)
	}
	wanted := ask.cores
	for began := time.Now(); ; {
		b, err := newBatch(c.dir, entries, c.maxJobs)
		if err != nil {
			return nil, err
		}
		b.pinned = ask.node != ""
		r, err := sbatch(ctx, b, ask)
		if r.OK() && ask.cores < wanted {
			c.maxCores = ask.cores
			ask.Notify(
				fmt.Sprintf(
					"The link uses %d cores, and Slurm gives a job %d; it may be slower there",
					wanted,
					ask.cores,
				),
			)
		}
		if err != nil || r.OK() {
			return b, err
		}
		_ = os.RemoveAll(b.dir) // the next start removes what is left
		switch {
		case tooMuchMemory.MatchString(r.Output) && ask.limitsMemory(entries):
			// The margins have passed what any node has; the link itself fitted in the survey.
			ask.allMemory = true
		case tooManyJobs.MatchString(r.Output) && len(b.Lanes) > 1:
			c.maxJobs = len(b.Lanes) / 2
		case tooManyJobs.MatchString(r.Output) && time.Since(began) < outage:
			ask.Notify("Slurm takes no more of your jobs for now; waiting for one to end")
			if err := pause(ctx, min(max(time.Since(began), minQueuePause), maxQueuePause)); err != nil {
				return nil, err
			}
		case tooManyCores.MatchString(r.Output) && ask.cores > 1:
			ask.cores = ask.cores * 3 / 4
		default:
			return nil, refusal(r.Output)
		}
	}
}

func refusal(output string) error {
	if badOption.MatchString(output) {
		e := fault.Input("", "sbatch refused the jobs", "Check --partition, --account and --sbatch.")
		e.Output = fault.Excerpt(output)
		return e
	}
	const remedy = "Check that the cluster is up and takes your jobs; the same command resumes."
	return fault.Tool("sbatch refused the jobs", output, remedy)
}
