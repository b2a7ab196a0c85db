package rebuild

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// Capture reads a target's link. Only a process inside the view sees its files, so this program is started again there.
func (v *View) Capture(ctx context.Context, target string) (*link.Link, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	data, err := v.Output(ctx, self, "capture", v.build, "--target", target)
	if err != nil {
		return nil, err
	}
	l, _, err := capture.ReadSaved(v.build, data)
	return l, err
}

// Relink times all phases of a link that the view has built, with their outputs in scratch.
func (v *View) Relink(ctx context.Context, l *link.Link) (m bisect.Measurement, err error) {
	dir := filepath.Join(v.scratch, "relink")
	defer os.RemoveAll(dir)
	var staged stage.Staged
	for i, c := range l.Commands() {
		line, out := cmdline.Parse(c), filepath.Join(dir, strconv.Itoa(i))
		if err := staged.Add(line, line.Items, out, filepath.Base(line.Output()), out+".rsp"); err != nil {
			return m, err
		}
	}
	return v.measure(ctx, v.job(staged.Commands...), "it does not link again")
}

// measure times a job. step is that of the Failure which it gives if the job does not succeed.
func (v *View) measure(ctx context.Context, job proc.Job, step string) (bisect.Measurement, error) {
	r, err := v.Run(ctx, job)
	if err == nil && !r.OK() {
		err = &Failure{step, link.RedactOutput(r.Output)}
	}
	return bisect.Measurement{Seconds: r.Seconds, WaitedSeconds: r.WaitedSeconds, CPUSeconds: r.CPUSeconds}, err
}

// OutputOf is the path of what a link makes, in any view.
func OutputOf(l *link.Link) string {
	commands := l.Commands()
	return cmdline.Parse(commands[len(commands)-1]).Output()
}

// Facts reads what the view has built of a link.
func (v *View) Facts(ctx context.Context, l *link.Link) (*output.Facts, error) {
	copied := filepath.Join(v.scratch, "output")
	defer os.Remove(copied)
	if _, err := v.Output(ctx, "cp", "--reflink=auto", OutputOf(l), copied); err != nil {
		return nil, err
	}
	return output.Read(copied)
}

// Shell runs a command of the user's in the view's build folder. It is not kept from writing elsewhere.
func (v *View) Shell(ctx context.Context, command string) (bisect.Measurement, error) {
	job := proc.Job{Commands: []link.Command{{Args: []string{"/bin/sh", "-c", command}, Dir: v.build}}}
	return v.measure(ctx, job, "your command fails")
}
