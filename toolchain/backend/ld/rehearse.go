package ld

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// rehearse traces the empty link. What that still loads, no trial can leave out: the start-up
// files, and what a wrapper or a specs file names by its path. What it needs in order to link,
// every trial gets, so that all have one fixed cost.
func (l *Stage) rehearse(o *survey.Observation, kept map[*inventory.Member]bool, runner stage.ProbeRunner) error {
	l.opened.Kept = stage.Record(l.libraries, kept)
	if _, err := l.link(o); err != nil {
		return err
	}
	// Any of these may turn out to be kept.
	for _, in := range l.indirect {
		for _, m := range in.File.Members {
			if _, loaded := l.graph.libraryOf[m]; loaded {
				l.graph.addEntries(m)
			}
		}
	}
	var empty stage.Subset
	for round, again := 0, true; again; round++ {
		dir := filepath.Join(runner.Dir, "empty-"+strconv.Itoa(round))
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		items, err := l.subsetItems(dir, dir, empty)
		if err != nil {
			return err
		}
		staged, err := l.traced(items, dir)
		if err != nil {
			return err
		}
		r, err := runner.Run(staged)
		if err != nil {
			return err
		}
		if r.OK() {
			l.opened.Repairs = empty.Repairs
			return l.keepLoaded(staged, kept)
		}
		empty, again = l.RepairTrial(empty, r.Output)
		if r.TimedOut {
			break
		}
	}
	l.keepDriversOwn(kept)
	return nil
}

// keepLoaded records as kept what the empty link loaded.
func (l *Stage) keepLoaded(staged stage.Staged, kept map[*inventory.Member]bool) error {
	a, err := l.readAccount(staged)
	if err != nil {
		return err
	}
	loaded, _ := l.members(a)
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			isArchived := lib.Kind() == inventory.KindArchive
			kept[m] = kept[m] || loaded[m] || (!isArchived && a.direct[m.Path])
		}
	}
	l.opened.Kept = stage.Record(l.libraries, kept)
	return nil
}

// keepDriversOwn is for an empty link that fails. Its cause may pass, and the survey has been paid
// for, so the run goes on with the driver's objects and shared libraries in every trial.
func (l *Stage) keepDriversOwn(kept map[*inventory.Member]bool) {
	for _, in := range l.indirect {
		if in.Library.AddedBy == inventory.ByDriver && in.File.Kind != inventory.Archive {
			kept[in.File.Members[0]] = true
		}
	}
	l.opened.Kept, l.opened.Unrehearsed = stage.Record(l.libraries, kept), true
}
