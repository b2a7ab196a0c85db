package ld

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func toLinker(options ...string) cmdline.Item { return cmdline.Pass(cmdline.ToLinker, options...) }

var (
	collecting = stage.NewRemedy(change.GCSections,
		stage.Removing([]string{"-no-gc-sections"}, toLinker("--gc-sections")))
	withoutDebug       = stage.NewRemedy(change.StripDebug, stage.Adding(toLinker("--strip-debug")))
	withoutCompression = stage.NewRemedy(change.NoDebugCompression, compressingBy("none"))
)

func compressingBy(codec string) stage.Edit {
	return stage.Removing(compressionOptions, toLinker("--compress-debug-sections="+codec))
}

// Remedies lists those that apply to this link.
func (l *Stage) Remedies(shared string) []stage.Remedy {
	remedies := slices.Concat(
		l.memoryRemedies(),
		l.otherLinkers(l.known, shared),
		l.cacheRemedies(shared),
		l.parallelRemedies(),
		l.threadRemedies(),
		l.mergingRemedies(),
		l.debugRemedies(),
		l.inputRemedies(),
	)
	if !l.collects() {
		remedies = append(remedies, collecting)
	}
	// Those for debug information have that one already.
	isNew := func(r stage.Remedy) bool { return r.ID != change.NoDebugCompression }
	return append(remedies, lists.Where(l.withoutEachFlag(), isNew)...)
}

// onlyHere is a change whose flag only this link's linker takes.
func (l *Stage) onlyHere(id change.ID, flag string) change.Change {
	c := change.Change{ID: id, Flags: flag}
	if l.line.Has("-fuse-ld") && l.dialect.UseLD != "" {
		c.Linker = "-fuse-ld=" + l.dialect.UseLD
	}
	return c
}

func (l *Stage) hasFullLTO(m *inventory.Member) bool { return l.hasIR(m) && isBitcode(m) && !m.Thin }

func hasCoresToSpare() bool { return runtime.GOMAXPROCS(0) > 1 }

func (l *Stage) hasGCCsIR() bool {
	return slices.ContainsFunc(l.graph.nodes, func(n node) bool { return l.hasIR(n.Member) && !isBitcode(n.Member) })
}

// threadRemedies lets a link use the cores that it leaves idle.
func (l *Stage) threadRemedies() (remedies []stage.Remedy) {
	if !hasCoresToSpare() {
		return nil
	}
	if l.dialect.OptionalThreads && !l.line.Has("-threads") {
		edit := stage.Removing([]string{"-no-threads"}, toLinker("--threads"))
		remedies = append(remedies, stage.Remedy{Change: l.onlyHere(change.HostThreads, "--threads"), Edit: edit})
	}
	hasFullLTO := slices.ContainsFunc(l.graph.nodes, func(n node) bool { return l.hasFullLTO(n.Member) })
	if l.dialect.CompilesIR && hasFullLTO && !l.line.Has("-lto-partitions") {
		// The number decides the output, so it is the same on every machine.
		const partitions = "8"
		c := l.onlyHere(change.LTOPartitions, "--lto-partitions="+partitions).With(partitions)
		remedies = append(remedies, stage.Remedy{Change: c, Edit: stage.Adding(toLinker(c.Flags))})
	}
	return remedies
}

// memoryRemedies trades time for memory, in a link that has run out of that.
func (l *Stage) memoryRemedies() []stage.Remedy {
	options := l.dialect.SparesMemory
	if l.observed.Failure != bisect.OutOfMemory || options == nil {
		return nil
	}
	c := change.Change{ID: change.LessMemory, Value: options[0], Flags: "-Wl," + strings.Join(options, ",")}
	return []stage.Remedy{{Change: c, Edit: stage.Adding(toLinker(options...))}}
}

// mergingRemedies is for a link with many strings, which are mostly those of debug information.
func (l *Stage) mergingRemedies() []stage.Remedy {
	const minPart = 0.2
	option := l.dialect.SkipsMerging
	isGiven := func(item cmdline.Item) bool { return item.Name == option && item.Words[0].Via == cmdline.ToLinker }
	if option == "" || slices.ContainsFunc(l.line.Items, isGiven) || l.predictedPart(survey.Strings) < minPart {
		return nil
	}
	return []stage.Remedy{{Change: l.onlyHere(change.NoStringMerging, option), Edit: stage.Adding(toLinker(option))}}
}

// cacheRemedies times a relink in which ThinLTO finds every module compiled already.
func (l *Stage) cacheRemedies(shared string) []stage.Remedy {
	if !slices.ContainsFunc(l.graph.nodes, func(n node) bool { return n.Thin && l.hasIR(n.Member) }) {
		return nil
	}
	option := cmp.Or(l.dialect.ThinLTOCache, "--plugin-opt=cache-dir=")
	cache := toLinker(option + filepath.Join(shared, "thinlto-cache"))
	return []stage.Remedy{{
		Change: l.onlyHere(change.ThinLTOCache, option),
		Edit:   stage.Removing([]string{"-thinlto-cache-dir", "-plugin-opt=cache-dir"}, cache),
	}}
}

// parallelRemedies lets GCC compile the partitions of its LTO side by side, unless the command says how many.
func (l *Stage) parallelRemedies() []stage.Remedy {
	hasJobs := slices.ContainsFunc(l.line.Values("-flto"), func(jobs string) bool { return jobs != "" && jobs != "1" })
	if hasJobs || l.line.Program != cmdline.Driver || !l.hasGCCsIR() {
		return nil
	}
	edit := stage.Removing([]string{"-flto"}, cmdline.Option("-flto=auto"))
	return []stage.Remedy{stage.NewRemedy(change.ParallelLTO, edit)}
}

func (l *Stage) debugRemedies() []stage.Remedy {
	hasDebug := slices.ContainsFunc(l.graph.nodes, func(n node) bool { return n.Debug+n.Inflated > 0 })
	if !hasDebug || l.stripsDebug() {
		return nil
	}
	remedies := []stage.Remedy{withoutDebug}
	current := l.compression()
	if current == "none" {
		return remedies
	}
	remedies = append(remedies, withoutCompression)
	for _, codec := range []string{"zlib", "zstd"} {
		if codec != current {
			remedies = append(remedies, stage.NewRemedy(change.DebugCompression, compressingBy(codec)).With(codec))
		}
	}
	return remedies
}

func (l *Stage) inputRemedies() []stage.Remedy {
	// Edits meet items that other edits have moved, so an input is known by how it is written.
	type spelling struct {
		role  cmdline.Role
		value string
	}
	files := map[spelling]inventory.Input{}
	mentions := map[*inventory.File]int{}
	var repeated, unused bool
	isUnused := func(in inventory.Input) bool {
		// The driver's device link may need an archive of which the host linker takes nothing.
		return in.File != nil && slices.Contains(l.graph.pinned.Unused, in.Library) && !in.File.HasOffloadCode()
	}
	for i, item := range l.line.Items {
		if in := l.inputs[i]; in.File != nil && in.File.Kind == inventory.Archive {
			files[spelling{item.Role, item.Value}] = in
			mentions[in.File]++
			repeated = repeated || mentions[in.File] > 1
			unused = unused || isUnused(in)
		}
	}
	var remedies []stage.Remedy
	if unused {
		namesUnused := func(item cmdline.Item) bool { return isUnused(files[spelling{item.Role, item.Value}]) }
		removeUnused := func(_ int, items []cmdline.Item) []cmdline.Item {
			return slices.DeleteFunc(items, namesUnused)
		}
		remedies = append(remedies, stage.NewRemedy(change.DropUnused, removeUnused))
	}
	if !repeated {
		return remedies
	}
	removeRepeats := func(_ int, items []cmdline.Item) []cmdline.Item {
		seen := map[*inventory.File]bool{}
		items = slices.DeleteFunc(items, func(item cmdline.Item) bool {
			file := files[spelling{item.Role, item.Value}].File
			again := file != nil && seen[file] && !item.WholeArchive
			seen[file] = true
			return again || slices.Contains([]string{"-start-group", "-end-group", "-(", "-)"}, item.Name)
		})
		return slices.Concat([]cmdline.Item{toLinker("--start-group")}, items, []cmdline.Item{toLinker("--end-group")})
	}
	return append(remedies, stage.NewRemedy(change.DropRepeats, removeRepeats))
}

// StageVariant stages the real link under remedies.
func (l *Stage) StageVariant(dir, shared string, remedies []stage.Remedy) (stage.Staged, error) {
	items := l.line.Items
	if absent := l.graph.pinned.Absent(remedies); len(absent) > 0 {
		var err error
		if items, err = l.without(dir, shared, absent); err != nil {
			return stage.Staged{}, err
		}
	}
	return l.staged(stage.Apply(remedies, 0, items), dir)
}

// without leaves libraries out of the real command, and lets the linker extract what it still
// needs from the others. Stubs stand for what only the absent libraries define.
func (l *Stage) without(dir, shared string, absent map[*inventory.Library]bool) ([]cmdline.Item, error) {
	var picks []stage.Pick
	// What the command does not name can only be left out as trials do it, with the rest of its kind pinned.
	var indirect bool
	for u, library := range l.graph.pinned.Used {
		if absent[library.Library] {
			indirect = indirect || library.AddedBy != "" || library.Kind() == inventory.KindShared
		} else {
			picks = append(picks, stage.Pick{Library: u, Members: library.Loaded})
		}
	}
	s := l.newStaging(dir, shared, picks)
	if indirect {
		s.add(l.hideLibraries(shared))
		s.add(l.findNeeded(shared))
	}
	stubs, _ := l.boundary(stage.Subset{Picks: picks})
	s.add(l.writeStubs(dir, stubs))
	if indirect {
		s.pinIndirect()
	}
	for i, item := range l.line.Items {
		switch in := l.inputs[i]; {
		case absent[in.Library]:
		case l.scripts[i] != nil && indirect:
			s.add(l.loosened(i, shared))
		case in.File != nil && indirect && item.Role == cmdline.Search:
			s.items = append(s.items, cmdline.Input(l.spelling(i)))
		default:
			s.items = append(s.items, item)
		}
	}
	return append(s.items, l.leniency(stage.Subset{})...), s.err
}

// otherLinkers offers each of some linkers that the command can be made to run, but for its own.
func (l *Stage) otherLinkers(linkers []Dialect, shared string) (remedies []stage.Remedy) {
	for _, other := range linkers {
		if other.Linker == l.dialect.Linker || other.UseLD == "" {
			continue
		}
		if r, found := l.changeTo(other, filepath.Join(shared, "linker-"+other.UseLD)); found {
			r.ID, r.Value, r.Serial = change.UseLinker, other.Linker, other.OptionalThreads
			remedies = append(remedies, r)
		}
	}
	return remedies
}

// changeTo finds the way in which this command can run another linker. dir is a folder to make and use.
func (l *Stage) changeTo(other Dialect, dir string) (r stage.Remedy, found bool) {
	program, missing := l.line.Command.With("ld." + other.UseLD).Program()
	if l.line.Program == cmdline.Linker {
		tool := cmdline.Item{Role: cmdline.Tool, Value: program}
		r.Flags, r.Edit = "run "+program, stage.Adding(tool)
		return r, missing == nil
	}
	if os.MkdirAll(dir, 0o755) != nil {
		return r, false
	}
	choice, earlier := "-fuse-ld="+other.UseLD, []string{"-fuse-ld", "-ld-path"}
	r.Flags, r.Edit = choice, stage.Removing(earlier, cmdline.Option(choice))
	if l.runs(other, r, dir) {
		return r, true
	}
	if missing != nil || !other.EveryMachine {
		return r, false
	}
	// A cross GCC looks only for names that begin with its target's, except in the folders of -B.
	err := os.Symlink(program, filepath.Join(dir, "ld."+other.UseLD))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return r, false
	}
	r.Detail = " -B DIR, where DIR holds a link to " + program
	r.Edit = stage.Removing(earlier, cmdline.Option(choice), cmdline.Option("-B"+dir))
	return r, l.runs(other, r, dir)
}

// runs asks the driver which linker it starts under a remedy.
func (l *Stage) runs(linker Dialect, r stage.Remedy, temp string) bool {
	edited := l.line.Render(r.Edit(0, slices.Clone(l.line.Items)), temp, probeOutput)
	d := driver{cmdline.Parse(edited), &stage.ProbeCache{Command: edited, Temp: temp}}
	banner, err := d.ask(context.Background(), toLinker("--version"))
	return err == nil && linker.Version(banner.Output) != ""
}
