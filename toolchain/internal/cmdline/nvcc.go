package cmdline

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

var (
	// Options of nvcc and nvlink whose value may be the next word.
	nvccValued = set(`-o --output-file -l --library -L --library-path -I --include-path -D --define-macro -U
		--undefine-macro -isystem --system-include -include --pre-include -odir --output-directory -ccbin
		--compiler-bindir -arch --gpu-architecture --arch -code --gpu-code -gencode --generate-code -Xcompiler
		--compiler-options -Xlinker --linker-options -Xptxas --ptxas-options --Xptxas -Xnvlink --nvlink-options
		-Xfatbin --fatbin-options -Xarchive --archive-options -Xcudafe -Xcicc -Xnvvm --Xnvvm -cudart --cudart
		-cudadevrt --cudadevrt -rdc --relocatable-device-code -std --std -x --x -m --machine -O --optimize -t
		--threads -maxrregcount --maxrregcount -time --time -keep-dir --keep-dir -MF --dependency-output -MT
		-split-compile --split-compile -split-compile-extended --split-compile-extended -Werror --Werror
		-diag-suppress --diag-suppress -diag-error -diag-warn -ftz --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt
		-fmad --fmad -default-stream --default-stream -ldir --libdevice-directory -target-dir --target-directory
		-arbin --archiver-binary -optf --options-file -fdevice-time-trace --fdevice-time-trace -compress-mode
		--compress-mode -hls --host-linker-script -Ofc --Ofast-compile -cpu-arch --cpu-arch --register-link-binaries
		--host-ccbin -nvvmpath --nvvmpath -kernels-used --kernels-used -variables-used --variables-used -ghls
		--gen-host-linker-script -frandom-seed --frandom-seed -uidx --uidx-file`)
	nvccSideOutputs = set(`-time -keep-dir -odir -output-directory -MF -dependency-output -fdevice-time-trace
		-register-link-binaries -dot-file`)
	// Options that begin like -l or -o and are neither.
	nvccNotJoined = set("-lineinfo -lib -link -lto -ltoir -ldir -optf -odir -objtemp -opt-info -optix-ir")
)

// nvccWords undoes -Xnvlink, whose words are options in nvlink's own syntax.
func nvccWords(args []string) (words []Word) {
	for i := 0; i < len(args); i++ {
		name, list, joined := strings.Cut(args[i], "=")
		if (name != "-Xnvlink" && name != "--nvlink-options") || (!joined && i+1 == len(args)) {
			words = append(words, Word{Text: args[i]})
			if nvccValued[args[i]] && i+1 < len(args) {
				i++
				words = append(words, Word{Text: args[i]})
			}
			continue
		}
		if !joined {
			i++
			list = args[i]
		}
		for _, part := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
			words = append(words, Word{part, ToNvlink})
		}
	}
	return words
}

func parseNvcc(c link.Command, nvlink bool) (items []Item) {
	for words := nvccWords(c.Args[1:]); len(words) > 0; {
		w := words[0]
		item := Item{Role: Path, Value: w.Text, Words: words[:1:1]}
		if strings.HasPrefix(w.Text, "-") {
			item.Role = Flag
			item.Name, item.Value, _ = strings.Cut(oneDash(w.Text), "=")
			// To nvlink, -Werror stands alone.
			alone := item.Name == "-Werror" && (nvlink || w.Via != "")
			joined := len(item.Name) > 2 && hasAnyPrefix(w.Text, "-l", "-L", "-o") && !nvccNotJoined[item.Name]
			if nvccValued[w.Text] && !alone && len(words) > 1 {
				item.Words, item.Value = words[:2:2], words[1].Text
			} else if joined {
				item.Name, item.Value = w.Text[:2], w.Text[2:]
			} else if takesNext(c, words) {
				item.Words, item.Value = words[:2:2], words[1].Text
			}
		}
		words = words[len(item.Words):]
		switch {
		case item.Name == "-o" || item.Name == "-output-file":
			item.Role = Output
		case item.Name == "-l" || item.Name == "-library":
			for name := range strings.SplitSeq(item.Value, ",") {
				items = append(items, Item{Role: Search, Name: "-l", Value: name, Words: []Word{{"-l" + name, w.Via}}})
			}
			continue
		case nvccSideOutputs[item.Name] && item.Value != "":
			item.Role = SideOutput
		}
		items = append(items, item)
	}
	return items
}

var nvccOnly = set(`-Xnvlink -nvlink-options -Xptxas -ptxas-options -Xfatbin -fatbin-options -arch -gpu-architecture
	-code -gencode -generate-code -dlto -dlink-time-opt -split-compile -split-compile-extended -threads -t
	-maxrregcount -Ofc -Ofast-compile -compress-mode -no-compress -G -lineinfo`)

// forHost holds the options whose value is for the host's tools, whatever it looks like.
var forHost = set("-Xlinker -linker-options -for-linker -Xcompiler -compiler-options")

// IsNvccOption reports whether any of the words is an option that only nvcc takes.
func IsNvccOption(words []string) bool {
	for i := 0; i < len(words); i++ {
		name, _, joined := strings.Cut(oneDash(words[i]), "=")
		if nvccOnly[name] {
			return true
		}
		if forHost[name] && !joined {
			i++
		}
	}
	return false
}

// DryRun turns the items of an nvcc command into those of its dry run.
func DryRun(items []Item) []Item {
	// nvcc refuses to trace a dry run, and with threads it shows each step with redirections.
	hinders := func(item Item) bool { return notInDryRun.MatchString(item.Name) }
	return append(slices.DeleteFunc(slices.Clone(items), hinders), Option("--dryrun"))
}

// DryRunSteps returns the commands and the variables that nvcc --dryrun printed.
func DryRunSteps(output string) (steps [][]string, env []string) {
	for line := range strings.Lines(output) {
		step, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "#$ ")
		if !ok {
			continue
		}
		if assignment.MatchString(step) {
			env = append(env, step)
		} else if args := SplitResponse(step, true); len(args) > 0 {
			steps = append(steps, args)
		}
	}
	return steps, env
}

// DeviceLTO lists the spellings of the option that optimises in the device link.
var DeviceLTO = []string{"-dlto", "-dlink-time-opt", "-lto", "-link-time-opt"}

// A TimeRow is a row of the table that nvcc --time appends to.
type TimeRow struct {
	Source, Step, Arch string
	// Input is empty where a comma in some name hides where it ends.
	Input   string
	Seconds float64
}

// ParseTimeRow reads a row from both ends, since the file names in its middle are not quoted.
func ParseTimeRow(line string) (TimeRow, bool) {
	cells := strings.Split(line, ",")
	n := len(cells)
	if n < 8 {
		return TimeRow{}, false
	}
	cell := func(i int) string { return strings.TrimSpace(cells[i]) }
	ms, err := strconv.ParseFloat(cell(n-2), 64)
	row := TimeRow{Source: cell(0), Step: cell(1), Arch: cell(n - 4), Seconds: ms / 1000}
	if n == 8 {
		row.Input = cell(2)
	}
	return row, err == nil
}

var notInDryRun = regexp.MustCompile(`^-(?:fdevice-time-trace|threads|t\d*)$`)
