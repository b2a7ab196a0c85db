package offload

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// usualPartitions is clang 22's own choice for HIP.
const usualPartitions = 8

// Remedies lists those that apply to this link, the likeliest first, since a small budget may not reach the last.
func (l *Stage) Remedies(string) []stage.Remedy {
	if l.driver.Kind == watched || len(l.members) == 0 {
		return nil
	}
	return slices.Concat(l.jobRemedies(), l.partitionRemedies(), l.archRemedies(), l.levelRemedies())
}

func (l *Stage) compiles() bool { return strings.HasSuffix(l.pinned.Mode, deviceLTO) }

func (l *Stage) jobRemedies() []stage.Remedy {
	archs := len(l.observed.Archs)
	if l.driver.Kind == bundler || l.driver.Jobs >= archs || runtime.GOMAXPROCS(0) == 1 {
		return nil
	}
	option := "--offload-jobs=" + strconv.Itoa(archs)
	item := cmdline.Option(option)
	if l.driver.Kind == compilingWrapper {
		item = toLinker("--wrapper-jobs=" + strconv.Itoa(archs))
		option = "-Wl," + item.Words[0].Text
	}
	jobs := change.Change{ID: change.OffloadJobs, Flags: option}
	return []stage.Remedy{{Change: jobs, Edit: stage.Removing(jobsOptions, item)}}
}

// partitionRemedies tries fewer too: on few cores, cutting the code up may cost more than it saves.
func (l *Stage) partitionRemedies() (remedies []stage.Remedy) {
	if !l.compiles() || !l.tracesLLD() {
		return nil
	}
	counts := []int{usualPartitions, max(runtime.GOMAXPROCS(0), 1), 1}
	for i, n := range counts {
		if n != l.driver.Partitions && !slices.Contains(counts[:i], n) {
			r := stage.NewRemedy(change.OffloadPartitions, l.inPartitions(n)).With(show.Count(n, "partition"))
			r.Flags = cmdline.ToOffloadLinker + " --lto-partitions=" + strconv.Itoa(n)
			remedies = append(remedies, r)
		}
	}
	return remedies
}

func (l *Stage) archRemedies() (remedies []stage.Remedy) {
	if len(l.observed.Archs) < 2 || (l.driver.Kind != bundler && !l.takesImages()) {
		return nil
	}
	for _, arch := range l.observed.Archs {
		var others []cmdline.Item
		for _, other := range l.observed.Archs {
			if other != arch {
				others = append(others, cmdline.Option("--offload-arch="+other))
			}
		}
		drop := change.Change{ID: change.DropArchitectures, Archs: []string{arch}, Flags: "--offload-arch"}
		if l.driver.Kind != bundler {
			drop.Detail = " from the compiles too"
		}
		remedies = append(remedies, stage.Remedy{Change: drop, Edit: stage.Removing(archOptions, others...)})
	}
	return remedies
}

func isLevel(item cmdline.Item) bool {
	return strings.HasPrefix(item.Name, "-O") && item.Words[0].Via == ""
}

// level is that of the link's LTO. -Os and its like count as the default.
func (l *Stage) level() string {
	for _, item := range slices.Backward(l.line.Items) {
		if isLevel(item) {
			return cmp.Or(map[string]string{"-O0": "0", "-O": "1", "-O1": "1", "-Og": "1"}[item.Name], "2")
		}
	}
	return "2"
}

// levelRemedies lowers the optimisation. lld has one level for the optimiser, and one for code generation.
func (l *Stage) levelRemedies() (remedies []stage.Remedy) {
	lower := func(id change.ID, level string, items ...cmdline.Item) {
		remedies = append(remedies, stage.NewRemedy(id, stage.Adding(items...)).With(level))
	}
	for _, level := range []string{"0", "1"} {
		switch {
		case !l.compiles() || level >= l.level():
		case l.tracesLLD():
			lower(change.OffloadCodegen, level, l.toLLD("--lto-CGO"+level)...)
			lower(change.OffloadOptimiser, level, l.toLLD("--lto-O"+level)...)
		// The wrapper of clang 19 crashes at -O0.
		case level != "0":
			lower(change.OffloadLevel, level, cmdline.Option("-O"+level))
		}
	}
	return remedies
}

// StageVariant stages the real link under remedies, with its partitions and its jobs.
func (l *Stage) StageVariant(dir, _ string, remedies []stage.Remedy) (stage.Staged, error) {
	absent, archs := l.pinned.Absent(remedies), slices.Clone(l.observed.Archs)
	// The new driver takes its architectures from the objects, so it may need other inputs once those change.
	var changesArchs bool
	for lib := range absent {
		changesArchs = changesArchs || lib.Forced
	}
	for _, r := range remedies {
		if r.ID == change.DropArchitectures {
			archs = slices.DeleteFunc(archs, func(arch string) bool { return slices.Contains(r.Archs, arch) })
			changesArchs = true
		}
	}
	byImages := changesArchs && l.takesImages()
	var items []cmdline.Item
	for _, in := range l.inputs {
		isReplaced := byImages && in.File != nil && in.File.HasOffloadCode()
		if !absent[in.Library] && !isReplaced {
			items = append(items, in.Item)
		}
	}
	if len(absent) > 0 {
		empty, err := stage.WriteEmpty(filepath.Join(dir, emptyName))
		if err != nil {
			return stage.Staged{}, err
		}
		items = append(slices.Concat(items, l.leniency()), empty)
	}
	if byImages {
		isAbsent := func(m *inventory.Member) bool { return absent[l.pinned.Used[l.libraryOf[m]].Library] }
		images, err := writeImages(dir, slices.DeleteFunc(slices.Clone(l.members), isAbsent), archs)
		if err != nil {
			return stage.Staged{}, err
		}
		items = append(items, images)
	}
	return l.staged(stage.Apply(remedies, 0, items), dir)
}
