package toolchain_test

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

func bashJob(dir, text string) proc.Job {
	return proc.Job{Commands: []link.Command{{Args: []string{"bash", "-c", text}, Dir: dir}}}
}

func TestThePoolKeepsTasksApartThatWouldNotFit(t *testing.T) {
	// Each task fails if another holds the folder "busy".
	for name, task := range map[string]proc.Task{"alone": {Alone: true}, "all the memory": {Memory: 1 << 60}} {
		dir := t.TempDir()
		task.Stage = func() (proc.Job, error) { return bashJob(dir, "mkdir busy && sleep 0.05 && rmdir busy"), nil }
		var apart int
		tasks := []proc.Task{task, task, task}
		err := toolchain.Pool{Jobs: 4}.Run(t.Context(), tasks, func(_ int, r proc.Result) error {
			if r.OK() && !r.Crowded {
				apart++
			}
			return nil
		})
		if err != nil || apart != 3 {
			t.Errorf("%s: %d of 3 tasks ran by themselves (%v)", name, apart, err)
		}
	}
}

func TestThePoolTakesANegativeNeedForNone(t *testing.T) {
	dir := t.TempDir()
	task := proc.Task{Cores: -1, Memory: -1, Stage: func() (proc.Job, error) { return bashJob(dir, "true"), nil }}
	var ran bool
	err := (toolchain.Pool{}).Run(t.Context(), []proc.Task{task}, func(_ int, r proc.Result) error {
		ran = r.OK()
		return nil
	})
	if err != nil || !ran {
		t.Errorf("the task did not run (%v)", err)
	}
}

func TestThePoolRunsTasksTogether(t *testing.T) {
	// Neither task can end until the other has begun.
	dir := t.TempDir()
	meet := func(mine, other string) proc.Task {
		return proc.Task{Stage: func() (proc.Job, error) {
			job := bashJob(dir, "touch "+mine+"; until [ -e "+other+" ]; do sleep 0.01; done")
			job.Timeout = time.Minute
			return job, nil
		}}
	}
	var met int
	tasks := []proc.Task{meet("a", "b"), meet("b", "a")}
	err := toolchain.Pool{Jobs: 2}.Run(t.Context(), tasks, func(_ int, r proc.Result) error {
		if r.OK() && r.Crowded {
			met++
		}
		return nil
	})
	if err != nil || met != 2 {
		t.Errorf("%d of 2 tasks met (%v)", met, err)
	}
}

func TestBatchesOfOnePoolShareItsWorkers(t *testing.T) {
	for _, c := range []struct {
		jobs int
		text string
	}{
		// Neither task can end until the other has begun.
		{2, "mktemp -p .; until [ $(ls | wc -l) = 2 ]; do sleep 0.01; done"},
		// Each fails if the other holds the folder.
		{1, "mkdir busy && sleep 0.1 && rmdir busy"},
	} {
		pool, job := toolchain.NewPool(c.jobs), bashJob(t.TempDir(), c.text)
		job.Timeout = time.Minute
		batch := []proc.Task{{Stage: func() (proc.Job, error) { return job, nil }}}
		check := func(_ int, r proc.Result) error {
			if !r.OK() || r.Crowded != (c.jobs > 1) {
				t.Errorf("with %d jobs, a task ended as %+v", c.jobs, r)
			}
			return nil
		}
		var batches errgroup.Group
		for range 2 {
			batches.Go(func() error { return pool.Run(t.Context(), batch, check) })
		}
		if err := batches.Wait(); err != nil {
			t.Error(err)
		}
	}
}
