package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/output"
)

// A reference is the output of a stage's real link, against which those of its variants are checked.
type reference struct {
	sync.Mutex
	// path is empty until a real link has run in this process, and facts nil until a check has needed them.
	path  string
	facts *output.Facts
}

// keepReference moves a real link's output aside, unless one is there or no variant will need it.
func (w *Workbench) keepReference(s *openStage, staged stage.Staged) error {
	s.reference.Lock()
	defer s.reference.Unlock()
	if !s.backend.Can().MakesProgram || !w.options.Varies || s.reference.path != "" {
		return nil
	}
	dir, err := w.folder()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "reference")
	// A survey that ran on a cluster has left its output in another file system, and a real link then makes one.
	if os.Rename(staged.Outputs[0], path) == nil {
		s.reference.path = path
	}
	return nil
}

// variantsIn asks the tools which linkers there are, once for each folder.
func (p *Phase) variantsIn(shared string) []stage.Variant {
	p.varying.Lock()
	defer p.varying.Unlock()
	if varier, varies := p.linker.(stage.Varier); varies && p.variants[shared] == nil {
		p.variants[shared] = varier.Variants(shared)
	}
	return p.variants[shared]
}

// remediesOf gives those of the named variants that can be run.
func (p *Phase) remediesOf(changes []string) (remedies []stage.Remedy) {
	if changes == nil {
		return nil
	}
	p.workbench.reading.RLock()
	defer p.workbench.reading.RUnlock()
	for _, v := range p.variantsIn(p.shared) {
		if slices.Contains(changes, v.Saved.Name) {
			remedies = append(remedies, v.Remedy)
		}
	}
	return remedies
}

// stageChanges stages the real link under the named variants.
func (p *Phase) stageChanges(changes []string, dir, shared string) (stage.Staged, error) {
	var remedies []stage.Remedy
	for _, name := range changes {
		v := lists.Find(p.variantsIn(shared), func(v stage.Variant) bool { return v.Saved.Name == name })
		if v == nil {
			const remedy = "Install it again, or measure afresh with another --out."
			return stage.Staged{}, fault.Input("", "this run was begun with "+name+", which cannot be run now", remedy)
		}
		remedies = append(remedies, v.Remedy)
	}
	return p.linker.StageVariant(dir, shared, remedies)
}

// withReference puts a real link before a batch that has a variant, where an earlier start ran all that there were.
func (p *Phase) withReference(batch []bisect.Request) []bisect.Request {
	i := slices.IndexFunc(batch, func(r bisect.Request) bool { return r.Purpose == bisect.Variant })
	if i < 0 || p.Observation.Failure != "" {
		return batch
	}
	p.stage.reference.Lock()
	defer p.stage.reference.Unlock()
	if p.stage.reference.path != "" {
		return batch
	}
	real := batch[i]
	real.Purpose, real.Changes, real.Expect = bisect.Real, nil, p.Observation.Seconds
	real.Alone = true
	return slices.Insert(slices.Clone(batch), i, real)
}

// check holds a variant's output against the real link's, and gives the worst that it finds.
func (p *Phase) check(changes []string, staged stage.Staged) output.Check {
	r := &p.stage.reference
	r.Lock()
	defer r.Unlock()
	if r.path == "" {
		return output.Check{Severity: output.Broken, Detail: "it was not compared with the real link's"}
	}
	if r.facts == nil {
		r.facts = output.ReadHost(r.path)
		// The survey may have kept the symbols that the command strips.
		if slices.Contains(p.description.Flags, "-s") || slices.Contains(p.description.Flags, "-strip-all") {
			r.facts.Strip()
		}
	}
	checks := output.Compare(r.facts, output.ReadHost(staged.Outputs[0]), p.description.Mode != "")
	isLinker := func(v stage.Variant) bool { return v.Saved.Name == changes[0] && v.Remedy.ID == change.UseLinker }
	if slices.ContainsFunc(p.variantsIn(p.shared), isLinker) {
		return output.WorstOfLinker(checks)
	}
	return output.Worst(checks)
}
