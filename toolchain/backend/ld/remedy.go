package ld

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

func toLinker(words ...string) cmdline.Item { return cmdline.Pass(cmdline.ToLinker, words...) }

var (
	collecting   = stage.NewRemedy(change.GCSections, stage.Removing([]string{"-no-gc-sections"}, toLinker("--gc-sections")))
	withoutDebug = stage.NewRemedy(change.StripDebug, stage.Adding(toLinker("--strip-debug")))
)

// Remedies lists those that apply to this link.
func (l *Stage) Remedies(shared string) []stage.Remedy {
	remedies := slices.Concat(l.otherLinkers(shared), l.cacheRemedies(shared), l.debugRemedies(), l.inputRemedies())
	if l.collects() {
		remedies = append(remedies, stage.NewRemedy(change.NoGCSections, stage.Removing([]string{"-gc-sections"})))
	} else {
		remedies = append(remedies, collecting)
	}
	if l.line.Has("-version-script") {
		remedies = append(remedies, stage.NewRemedy(change.NoVersionScript, stage.Removing([]string{"-version-script"})))
	}
	return remedies
}

// cacheRemedies times a relink in which ThinLTO finds every module compiled already.
func (l *Stage) cacheRemedies(shared string) []stage.Remedy {
	if !slices.ContainsFunc(l.graph.nodes, func(n node) bool { return n.Thin && l.hasIR(n.Member) }) {
		return nil
	}
	option := cmp.Or(l.dialect.ThinLTOCache, "--plugin-opt=cache-dir=")
	cache := toLinker(option + filepath.Join(shared, "thinlto-cache"))
	return []stage.Remedy{{
		Change: change.Change{ID: change.ThinLTOCache, Flags: option},
		Edit:   stage.Removing([]string{"-thinlto-cache-dir", "-plugin-opt=cache-dir"}, cache),
	}}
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
	using := func(codec string) stage.Edit {
		return stage.Removing(compressionOptions, toLinker("--compress-debug-sections="+codec))
	}
	remedies = append(remedies, stage.NewRemedy(change.NoDebugCompression, using("none")))
	for _, codec := range []string{"zlib", "zstd"} {
		if codec != current {
			remedies = append(remedies, stage.NewRemedy(change.DebugCompression, using(codec)).With(codec))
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
			repeated, unused = repeated || mentions[in.File] > 1, unused || isUnused(in)
		}
	}
	var remedies []stage.Remedy
	if unused {
		removeUnused := func(_ int, items []cmdline.Item) []cmdline.Item {
			return slices.DeleteFunc(items, func(item cmdline.Item) bool { return isUnused(files[spelling{item.Role, item.Value}]) })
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
	var gone []int
	for _, r := range remedies {
		gone = append(gone, r.Without...)
	}
	items := l.line.Items
	if len(gone) > 0 {
		var err error
		if items, err = l.without(dir, shared, gone); err != nil {
			return stage.Staged{}, err
		}
	}
	return l.staged(stage.Apply(remedies, 0, items), dir)
}

// without leaves libraries out of the real command, and lets the linker extract what it still
// needs from the others. Stubs stand for what only the absent libraries define.
func (l *Stage) without(dir, shared string, gone []int) ([]cmdline.Item, error) {
	var picks []stage.Pick
	absent := map[*inventory.Library]bool{}
	for u, library := range l.graph.pinned.Used {
		if absent[library.Library] = slices.Contains(gone, u); !absent[library.Library] {
			picks = append(picks, stage.Pick{Library: u, Members: library.Loaded})
		}
	}
	s := l.newStaging(dir, shared, picks)
	// What the command does not name can only be left out as trials do it, with the rest of its kind pinned.
	indirect := slices.ContainsFunc(gone, func(u int) bool {
		lib := l.graph.pinned.Used[u].Library
		return lib.AddedBy != "" || lib.Kind() == inventory.KindShared
	})
	if indirect {
		s.add(l.hideLibraries(shared))
		s.add(l.findNeeded(shared))
	}
	stubs, _ := l.boundary(stage.Subset{Picks: picks})
	object, err := l.writeStubs(dir, stubs)
	s.add([]cmdline.Item{object}, err)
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
