package ld

import (
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A knownFlag is one of which it is known what it does. Any other is tested too.
type knownFlag struct {
	// undo, unless empty, is a later flag that cancels it.
	undo string
	// loss says what goes with it.
	loss string
}

const exportsMore = "other symbols are exported; a list without wildcards keeps those and most of the saving"

var (
	exporting = knownFlag{"-Wl,--no-export-dynamic", "plugins and backtraces do not see the program's symbols"}
	mapping   = knownFlag{loss: "no map is written"}
	merging   = knownFlag{"-Wl,-O1", "the output's strings are merged less"}
	ordering  = knownFlag{loss: "code and data lie in another order"}
	sparing   = knownFlag{loss: "the link needs more memory"}
)

// knownFlags is by an item's name.
var knownFlags = map[string]knownFlag{
	"-gc-sections":    {"-Wl,--no-gc-sections", "the output keeps code and data that nothing refers to"},
	"-icf":            {"-Wl,--icf=none", "the output keeps each copy of identical code"},
	"-build-id":       {"-Wl,--build-id=none", "the output has no build ID"},
	"-gdb-index":      {"-Wl,--no-gdb-index", "a debugger starts more slowly"},
	"-version-script": {loss: exportsMore}, "-dynamic-list": {loss: exportsMore},
	"-rdynamic": exporting, "-export-dynamic": exporting, "-E": exporting,
	"-Map": mapping, "-print-map": mapping, "-M": mapping, "-cref": mapping,
	"-O2": merging, "-O3": merging,
	"-sort-section": ordering, "-symbol-ordering-file": ordering, "-section-ordering-file": ordering,
	"-no-keep-memory": sparing, "-reduce-memory-overheads": sparing,
}

var (
	// essential matches the linker's flags that say what is linked, or into what. No user could leave them out.
	essential = regexp.MustCompile(`^-(?:[LTeumhbRlrs]|B\w+|d[nyT]|shared|static|(?:no-)?pie|relocatable|entry|` +
		`script|soname|sysroot|(?:no-)?dynamic-linker|wrap|defsym|require-defined|init|fini|plugin.*|strip-\w+|S|` +
		`allow-\S+|unresolved-symbols|exclude-libs|just-symbols|format|image-base|section-start|T\w+(?:-\w+)?)$`)
	// harmless matches those that cost no time to speak of, or that turn some work off.
	harmless = regexp.MustCompile(`^-(?:z|O[01]|hash-style|eh-frame-hdr|(?:en|dis)able-new-dtags|color-diagnostics|` +
		`(?:no-)?fatal-warnings|dependency-file|no-(?:undefined\S*|gc-sections|export-dynamic|warn\S*|rosegment)|` +
		`threads|thread-count|thinlto-\S+|lto-\S+|undefined-version|warn-common|sort-common)$`)
	// ofLTO matches the driver's flags that make its optimiser do more, or do it on one core.
	ofLTO = regexp.MustCompile(`^-f(?:lto-partition|ipa-\S+|graphite\S*|loop-\S+|devirtualize\S*|whole-program\S*|` +
		`virtual-function-elimination|var-tracking\S*)$`)
)

// isOptional reports whether a flag may cost time, and the link can do without it.
func (l *Stage) isOptional(item cmdline.Item) bool {
	switch {
	case item.Role != cmdline.Flag && item.Role != cmdline.SideOutput, item.Name == "", item.Value == "none":
		return false
	case item.Words[0].Via != cmdline.ToLinker:
		return item.Name == "-rdynamic" || l.graph.pinned.Mode != "" && ofLTO.MatchString(item.Name)
	case item.Name == "-threads" || item.Name == "-thinlto-jobs":
		return item.Value == "1"
	}
	return !essential.MatchString(item.Name) && !harmless.MatchString(item.Name) &&
		!survey.ConcernsInputs(item.Name) && !slices.Contains(compressionOptions, item.Name)
}

// shortWord matches a value that is a flag's mode, and not a file's name.
var shortWord = regexp.MustCompile(`^[a-z0-9]{1,9}$`)

// flagName names a flag as the command does. The value of an unknown one may be private, so it is left out.
func flagName(item cmdline.Item) string {
	option, _, _ := strings.Cut(item.Words[0].Text, "=")
	if slices.Contains(flagsWithModes, item.Name) && shortWord.MatchString(item.Value) {
		return option + "=" + item.Value
	}
	return option
}

var flagsWithModes = []string{
	"-icf", "-build-id", "-sort-section", "-threads", "-thinlto-jobs", "-flto-partition", "-gz",
	"-compress-debug-sections", "-hash-size",
}

// withoutEachFlag has a remedy for each flag that the link can do without. Its Value is the flag.
func (l *Stage) withoutEachFlag() (remedies []stage.Remedy) {
	if l.dropsShared() {
		remedies = append(remedies, stage.NewRemedy(change.NoAsNeeded, loadingAll).With(survey.AsNeeded))
	}
	compresses := func(item cmdline.Item) bool { return slices.Contains(compressionOptions, item.Name) }
	if item := lists.Find(l.line.Items, compresses); item != nil && len(l.debugRemedies()) > 1 {
		remedies = append(remedies, withoutCompression.With(flagName(*item)))
	}
	var names []string
	for _, item := range lists.Where(l.line.Items, l.isOptional) {
		if !slices.Contains(names, item.Name) {
			names = append(names, item.Name)
			remedies = append(remedies, withoutFlag(item))
		}
	}
	return remedies
}

func withoutFlag(flag cmdline.Item) stage.Remedy {
	isFlag := func(item cmdline.Item) bool {
		return item.Name == flag.Name && len(item.Words) > 0 && item.Words[0].Via == flag.Words[0].Via
	}
	known := knownFlags[flag.Name]
	c := change.Change{ID: change.DropFlag, Value: flagName(flag), Flags: known.undo, Loss: known.loss}
	if flag.Name == "-version-script" {
		c.Title = "no version script"
	}
	remove := func(_ int, items []cmdline.Item) []cmdline.Item { return slices.DeleteFunc(items, isFlag) }
	return stage.Remedy{Change: c, Edit: remove}
}

// dropsShared reports whether --as-needed has work to do. Many drivers give that flag themselves.
func (l *Stage) dropsShared() bool {
	const several = 3
	isDropped := func(lib stage.Library) bool { return lib.Unneeded && lib.AddedBy == "" }
	dropped := lists.Where(l.graph.pinned.Used, isDropped)
	return len(dropped) >= several || len(dropped) > 0 && l.line.Has("-as-needed")
}

// loadingAll turns each --as-needed into its opposite, and cancels one that the driver may put before them all.
func loadingAll(_ int, items []cmdline.Item) []cmdline.Item {
	loading := toLinker("--no-as-needed")
	for i, item := range items {
		if item.Name == "-as-needed" {
			items[i] = loading
		}
	}
	return slices.Insert(items, 0, loading)
}
