package ld

import (
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Foresee resolves symbols. A hollow link, with none of the command's objects and archives, shows what else the linker
// will open. Under --gc-sections no trial can be foreseen, since only the real output shows what lives.
func (l *Stage) Foresee(o *survey.Observation, runner *stage.ProbeRunner) (mayHold bool, err error) {
	l.foreseeLoaded(o)
	if runner == nil || l.collects() {
		return false, nil
	}
	if l.dialect.Trace == nil {
		return true, nil
	}
	staged, err := l.stageHollow(o, runner.Dir)
	if err != nil {
		return false, err
	}
	if r, err := runner.Run(staged); err != nil || !r.OK() {
		return false, err
	}
	a, err := l.readAccount(staged)
	if err != nil {
		return false, err
	}
	// The command's own libraries are not in that list.
	a.complete = false
	o.Opened = l.record(a, nil)
	if err := l.readOpened(o.Opened); err != nil {
		return false, err
	}
	loaded := l.foreseeLoaded(o)
	needed := append(object.ReadOutput(staged.Outputs[0]).Needed, l.calledShared(loaded)...)
	for i, f := range o.Opened.Files {
		o.Opened.Files[i].Unneeded = isUnneeded(string(f.Path), needed)
	}
	l.indexUnneeded()
	return true, l.rehearse(o, l.versioned(loaded), *runner)
}

func (l *Stage) foreseeLoaded(o *survey.Observation) map[*inventory.Member]bool {
	loaded := map[*inventory.Member]bool{}
	l.resolve(loaded, nil)
	o.Loaded = stage.Record(l.libraries, loaded)
	return loaded
}

func (l *Stage) stageHollow(o *survey.Observation, dir string) (stage.Staged, error) {
	if _, err := l.link(o); err != nil {
		return stage.Staged{}, err
	}
	items, err := l.subsetItems(dir, dir, stage.Subset{})
	if err != nil {
		return stage.Staged{}, err
	}
	return l.traced(items, dir)
}

// calledShared names the shared libraries that are the first to define a symbol which a loaded object lacks. Those stay
// in the output even under --as-needed.
func (l *Stage) calledShared(loaded map[*inventory.Member]bool) (names []string) {
	isMissing := make([]bool, len(l.inventory.Names))
	for m, isLoaded := range loaded {
		for i := 0; isLoaded && !m.IsShared && i < len(m.Needs); i++ {
			isMissing[m.Needs[i].Number] = isMissing[m.Needs[i].Number] || !m.Needs[i].Weak
		}
	}
	for m, isLoaded := range loaded {
		for i := 0; isLoaded && !m.IsShared && i < len(m.Defines); i++ {
			isMissing[m.Defines[i].Number] = false
		}
	}
	for _, lib := range l.libraries {
		if lib.Kind() != inventory.KindShared {
			continue
		}
		var isCalled bool
		for _, s := range lib.Members[0].Defines {
			isCalled = isCalled || isMissing[s.Number]
			isMissing[s.Number] = false
		}
		if isCalled {
			names = append(names, lib.File.Shared.Soname, lib.Path)
		}
	}
	return names
}

// indexUnneeded takes up what has been set in the opened files since they were read.
func (l *Stage) indexUnneeded() {
	l.loadOpened()
	l.indexShared()
}
