package toolchain

import (
	"context"
	"os"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// Attempt is Program for one remedy, which may need files made first. If those cannot be made, it runs no link,
// and unready says why.
func (p *Phase) Attempt(ctx context.Context, r stage.Remedy, final *Phase, use func(path string) error) (links []bisect.Measurement, unready string, err error) {
	if len(r.Prepare) > 0 {
		if _, missing := r.Prepare[0].Program(); missing != nil {
			unready = "it needs " + r.Prepare[0].Args[0] + ", which is not installed or not on PATH"
			return nil, unready, ctx.Err()
		}
		if err := os.MkdirAll(r.Folder, 0o755); err != nil {
			return nil, "", err
		}
		defer os.RemoveAll(r.Folder)
		made, err := proc.Run(ctx, p.workbench.job(stage.Staged{Commands: r.Prepare}, r.Folder))
		if err != nil || !made.OK() {
			return nil, "its inputs could not be made: " + fault.Excerpt(measurementOf(made).Output), err
		}
	}
	links, err = p.Program(ctx, Variant{r}, final, use)
	return links, "", err
}
