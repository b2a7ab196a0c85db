package cmdline

import (
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

var (
	// Options whose value is the next word, as compiler drivers and linkers have them.
	driverValued = set(`-o -L -l -u -z -T -e -x -B -I -D -U -F -A -MF -MT -MQ -include -imacros -isystem -isysroot
		-idirafter -iquote -Xassembler -Xpreprocessor -Xclang -Xcompiler -Xcuda-ptxas -mllvm -target --target -specs
		--specs --sysroot -arch --param -dumpdir -dumpbase -dumpbase-ext -rpath -soname -wrapper --entry
		-gcc-toolchain -resource-dir --output --library-directory --force-link --language --include --config -J -MJ
		-aux-info -Xflang -Xarch_host -Xarch_device`)
	linkerValued = set(`-o -output -L -library-path -l -library -u -undefined -require-defined -undefined-glob -z -T
		-script -dT -default-script -e -entry -m -h -soname -f -auxiliary -F -filter -R -just-symbols -y
		-trace-symbol -Y -G -A -architecture -b -format -I -P -c -O -a -assert -rpath -rpath-link -dynamic-linker
		-sysroot -version-script -dynamic-list -export-dynamic-symbol -export-dynamic-symbol-list
		-retain-symbols-file -exclude-libs -wrap -defsym -init -fini -plugin -plugin-opt -mllvm -oformat -hash-style
		-Ttext -Tdata -Tbss -Ttext-segment -section-start -image-base -compress-debug-sections -icf -keep-unique
		-symbol-ordering-file -section-ordering-file -call-graph-ordering-file -thread-count -unresolved-symbols
		-orphan-handling -sort-section -audit -depaudit -error-limit -pack-dyn-relocs -thinlto-cache-policy -Map
		-dependency-file -out-implib -reproduce -why-extract -thinlto-cache-dir -in-implib -incremental-base
		-warn-backrefs-exclude -remap-inputs -load-pass-plugin -lto-obj-path -dynamic-list-file -mri-script
		-why-live`)
	// Options that name a file or cache to write. A warm LTO cache would also hide the cost.
	hostSideOutputs = set(`-Map -dependency-file -out-implib -reproduce -why-extract -print-archive-stats
		-print-symbol-counts -time-trace -time-trace-file -thinlto-cache-dir -lto-obj-path -separate-debug-file
		-opt-remarks-filename -stats -plugin-opt=cache-dir -plugin-opt=dwo_dir -plugin-opt=obj-path
		-plugin-opt=stats-file -plugin-opt=opt-remarks-filename -MF -dumpdir -dumpbase -ftime-trace -flto-incremental
		-foptimization-record-file -time -fproc-stat-report -fopt-info -fopt-info-all -fopt-info-optimized
		-fopt-info-missed`)
)

// hostWords undoes -Wl, and -Xlinker, so that an option and its value meet however
// they were passed.
func hostWords(args []string, direct bool) (words []Word) {
	for i := 0; i < len(args); i++ {
		switch a := args[i]; {
		case direct:
			words = append(words, Word{a, ToLinker})
		case (a == "-Xlinker" || a == "--for-linker") && i+1 < len(args):
			i++
			words = append(words, Word{args[i], ToLinker})
		case strings.HasPrefix(a, "--for-linker="):
			words = append(words, Word{a[len("--for-linker="):], ToLinker})
		case strings.HasPrefix(a, "-Wl,"):
			for part := range strings.SplitSeq(a[len("-Wl,"):], ",") {
				words = append(words, Word{part, ToLinker})
			}
		default:
			words = append(words, Word{Text: a})
		}
	}
	return words
}

func parseHost(c link.Command, direct bool) (items []Item) {
	var state linkerState
	words := hostWords(c.Args[1:], direct)
	for _, w := range words {
		// A driver's -static holds for the whole line, wherever it stands.
		state.static = state.static || (w.Via == "" && (oneDash(w.Text) == "-static" || w.Text == "-static-pie"))
	}
	for len(words) > 0 {
		item := hostItem(c, words)
		words = words[len(item.Words):]
		state.apply(&item)
		item.ByDriver = item.Role != Flag && slices.Contains(c.Added, item.Value)
		items = append(items, item)
	}
	return items
}

func hostItem(c link.Command, words []Word) Item {
	w := words[0]
	item := Item{Role: Flag, Words: words[:1:1]}
	if !strings.HasPrefix(w.Text, "-") {
		if w.Text != "" {
			item.Role, item.Value = Path, w.Text
		}
		return item
	}
	item.Name, item.Value, _ = strings.Cut(oneDash(w.Text), "=")
	valued := driverValued[w.Text] || takesToolOption(w.Text)
	if w.Via != "" {
		valued = linkerValued[oneDash(w.Text)]
	}
	switch {
	case valued && len(words) > 1:
		item.Words, item.Value = words[:2:2], words[1].Text
	case len(w.Text) > 2 && joinedValue(w):
		item.Name, item.Value = w.Text[:2], w.Text[2:]
	case takesNext(c, words):
		item.Words, item.Value = words[:2:2], words[1].Text
	}
	if option, value, ok := strings.Cut(item.Value, "="); ok && item.Name == "-plugin-opt" {
		item.Name, item.Value = item.Name+"="+option, value
	}
	switch {
	case item.Name == "-o" || item.Name == "-output":
		item.Role = Output
	case item.Name == "-library-directory":
		item.Name = "-L"
	case item.Name == "-l" || item.Name == "-library":
		item.Role = Search
	case hostSideOutputs[item.Name] && item.Value != "":
		item.Role = SideOutput
	}
	return item
}

// joinedValue reports whether a word is a one-letter option with its value attached.
func joinedValue(w Word) bool {
	name, _, _ := strings.Cut(w.Text, "=")
	if linkerValued[name] || hostSideOutputs[name] {
		return false
	}
	switch w.Text[1] {
	case 'L', 'T', 'B':
		return w.Text[1] != 'B' || (w.Via == "" && w.Text != "-Bstatic" && w.Text != "-Bdynamic")
	case 'l':
		return !strings.HasPrefix(w.Text, "-lto-")
	case 'o':
		return !strings.HasPrefix(w.Text, "-opt-") && name != "-omagic" && name != "-openmp"
	case 'u':
		return !hasAnyPrefix(name, "-un", "-use")
	}
	return false
}

// linkerState is what earlier options say about the inputs after them.
type linkerState struct {
	inputMode
	block, blocks int
	// pushed is the stack of --push-state.
	pushed []inputMode
}

type inputMode struct{ wholeArchive, static bool }

func (s *linkerState) apply(item *Item) {
	switch item.Name {
	case "-whole-archive", "-no-whole-archive":
		s.wholeArchive = item.Name == "-whole-archive"
	case "-Bstatic", "-dn", "-non_shared", "-static":
		s.static = true
	case "-Bdynamic", "-dy", "-call_shared":
		s.static = false
	case "-push-state":
		s.pushed = append(s.pushed, s.inputMode)
	case "-pop-state":
		if n := len(s.pushed) - 1; n >= 0 {
			s.inputMode, s.pushed = s.pushed[n], s.pushed[:n]
		}
	case "-start-lib":
		s.blocks++
		s.block = s.blocks
	case "-end-lib":
		s.block = 0
	}
	item.WholeArchive, item.Static, item.Block = s.wholeArchive, s.static, s.block
}
