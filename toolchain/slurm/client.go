package slurm

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// client runs one of Slurm's commands. Ctrl-C does not stop it: a submission that was cut off
// could still start a job.
func client(ctx context.Context, args ...string) (proc.Result, error) {
	// These variables are the user's own filters, which could hide our jobs.
	command := []string{"env"}
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if strings.HasPrefix(name, "SQUEUE_") || strings.HasPrefix(name, "SCANCEL_") {
			command = append(command, "-u", name)
		}
	}
	dir, _ := os.Getwd() // without it, only a relative path in an option is lost
	return proc.Ask(context.WithoutCancel(ctx), link.Command{Args: append(command, args...), Dir: dir}, "")
}

// The states of a job that call for a larger request.
const (
	timedOut    = "TIMEOUT"
	outOfMemory = "OUT_OF_MEMORY"
)

// An element is one job of an array, as the queue shows it.
type element struct{ id, state, reason string }

// live reports whether the job may yet give results. One that is completing has run its script,
// and stays so for long if its node has died.
func (e element) live() bool { return slices.Contains(liveStates, e.state) }

// isHeld reports whether Slurm keeps the job in the queue, and will not start it until someone releases it.
func (e element) isHeld() bool {
	return strings.HasSuffix(e.state, "_HOLD") || e.state == "SPECIAL_EXIT"
}

var liveStates = strings.Fields("PENDING CONFIGURING RUNNING SUSPENDED STOPPED RESIZING SIGNALING REQUEUED REQUEUE_FED")

var (
	// Slurm holds a job whose launch has failed until someone releases it.
	failedLaunch = regexp.MustCompile(`(?i)launch.failed|requeued.*held`)
	nodeGone     = regexp.MustCompile(`UnavailableNodes:\S|Nodes required for job are DOWN`)
	// For an account or a QOS that a partition refuses, Slurm gives a sentence.
	hopeless = regexp.MustCompile(`Partition(?:TimeLimit|NodeLimit|Config)|BadConstraints|Invalid(?:Account|QOS)|` +
		`NotAllowed|(?i:not.permitted)|MaxMemPerLimit|QOSMin|Max\w+Per(?:Job|Node)`)
	queueLine = regexp.MustCompile(`(?m)^(\d+_\d+)\|([A-Z_]+)\|(.*)$`)
)

// queue lists an array's jobs, ended ones too for as long as Slurm remembers them. They are found
// by name, which is on disk before the jobs exist.
func queue(ctx context.Context, name string) ([]element, error) {
	r, err := client(ctx, "squeue", "--noheader", "--all", "--array", "--states=all",
		"--name="+name, "--user="+strconv.Itoa(os.Getuid()), "--format=%i|%T|%r")
	if err != nil {
		return nil, err
	} else if !r.OK() {
		return nil, fault.Tool("squeue fails", r.Output, "Once the cluster answers again, the same command resumes.")
	}
	var elements []element
	for _, m := range queueLine.FindAllStringSubmatch(r.Output, -1) {
		elements = append(elements, element{m[1], m[2], m[3]})
	}
	return elements, nil
}

// cancel ends an array's jobs, and waits a little for their processes to go. Any that it misses
// end once their batch is removed.
func cancel(ctx context.Context, name string) {
	const patience, pause = 10 * time.Second, 200 * time.Millisecond
	isCompleting := func(e element) bool { return e.state == "COMPLETING" }
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(pause) {
		elements, err := queue(ctx, name)
		var ids []string
		for _, e := range elements {
			if e.live() || e.isHeld() {
				ids = append(ids, e.id)
			}
		}
		if len(ids) > 0 {
			_, _ = client(ctx, append([]string{"scancel"}, ids...)...)
		} else if err != nil || !slices.ContainsFunc(elements, isCompleting) {
			return
		}
	}
}
