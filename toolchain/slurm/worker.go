package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// workerName is the file name under which this program runs one lane of a batch.
const workerName = "linkbisect-worker"

// failureDelay is how long a failure is held back. Slurm signals all of a job's processes, in no
// order, and a linker that got the signal first has not failed.
const failureDelay = 2 * time.Second

// Any program that imports this package can be its own worker, a test binary too.
func init() {
	if len(os.Args) != 2 || filepath.Base(os.Args[0]) != workerName {
		return
	}
	if err := work(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// copyWorker puts this program where the nodes can reach it, wherever it was installed.
func copyWorker(dir string) error {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, workerName), program, 0o755)
}

func work(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	b, err := readBatch(dir)
	if err != nil {
		return err
	}
	element, err := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID"))
	if err != nil || element < 0 || element >= len(b.Lanes) {
		return errors.New("the job is not an element of its batch's array")
	}
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			_, err := os.Stat(b.file(manifestFile))
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) {
				stop()
			}
		}
	}()
	for _, e := range b.Lanes[element] {
		r, err := runUnbroken(ctx, e.Job)
		if err != nil {
			return err
		}
		if !r.OK() {
			time.Sleep(failureDelay)
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		r.Output = link.RedactOutput(r.Output)
		r.Host = cmp.Or(os.Getenv("SLURMD_NODENAME"), r.Host)
		r.Job = fmt.Sprintf("%s_%d", os.Getenv("SLURM_ARRAY_JOB_ID"), element)
		if err := writeJSON(b.file(e.resultFile()), &r); err != nil {
			return err
		}
	}
	return nil
}

// runUnbroken runs a job again if Slurm has suspended it meanwhile, as the clock went on.
func runUnbroken(ctx context.Context, job proc.Job) (proc.Result, error) {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	for {
		r, err := proc.Run(ctx, job)
		if err != nil || len(resumed) == 0 {
			return r, err
		}
		<-resumed
	}
}
