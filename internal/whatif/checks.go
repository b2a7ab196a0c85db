package whatif

import (
	"cmp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/output"
)

// inspect reads an arm's outputs, and checks each arm that can now be held against the unchanged link.
func (p *phaseStudy) inspect(inspected *arm, outputs []string) (err error) {
	if inspected.facts, err = output.Read(outputs...); err != nil {
		return err
	}
	unchanged := p.arms[compare.Control].facts
	for _, a := range p.arms[compare.Control+1:] {
		if unchanged != nil && a.facts != nil && a.difference == nil && !a.givesSomethingUp() {
			worst := output.Worst
			if slices.ContainsFunc(a.variant, changesLinker) {
				worst = output.WorstOfLinker
			}
			a.difference = new(worst(output.Compare(unchanged, a.facts, p.description.Mode != "")))
		}
	}
	return nil
}

func changesLinker(r stage.Remedy) bool {
	return r.ID == change.UseLinker || r.ID == change.UserFlags && strings.Contains(r.Flags, "-fuse-ld")
}

// givesSomethingUp holds for an arm whose remedy says itself that the output will lack something.
func (a *arm) givesSomethingUp() bool {
	return slices.ContainsFunc(a.variant, func(r stage.Remedy) bool {
		return slices.Contains([]change.Price{change.Contents, change.Packaging, change.StartUp}, r.Price()) ||
			r.ID == change.DropArchitectures
	})
}

func (a *arm) isBroken() bool { return a.difference != nil && a.difference.Severity == output.Broken }

// changes says how the arm's program differs: as its checks have found, or else as its remedies say.
func (a *arm) changes() string {
	var found string
	if a.difference != nil && a.difference.Severity != output.Same {
		found = a.difference.Detail
	}
	return cmp.Or(found, a.join(stage.Remedy.Caveat))
}
