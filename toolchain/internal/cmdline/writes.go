package cmdline

import (
	"bytes"
	"debug/elf"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

// UnknownProgram names a command's program, unless that is a compiler or linker itself. A script may write anywhere.
func UnknownProgram(c link.Command) string {
	path, err := c.Program()
	if err != nil || (Identify(path) != Unknown && bytes.HasPrefix(Head(path), []byte(elf.ELFMAG))) {
		return ""
	}
	return path
}

var (
	// mayWrite matches the options that keep files under names of their own, or that run further programs.
	mayWrite = regexp.MustCompile(`(?i)temps|\bkeep\b|keep-dir|dump|index-only|emit-|opt-info|record\b|remarks|` +
		`coverage|stack-usage|callgraph|aux-info|-Wa,|Xassembler|wrapper|specs|` +
		`plugin(?:[^-]|$)|error-handling|-M[DFMJ]`)
	// onlyReads matches the names of further options whose value is nothing that is written.
	onlyReads = regexp.MustCompile(`^-(?:[DIULOgWmf].*|std|arch|code|gencode|generate-code|gpu-.*|cudart|cudadevrt|` +
		`ccbin|compiler-bindir|threads|t|split-compile|build-id|ld-path|stdlib|rtlib|unwindlib|offload-arch|rdc|` +
		`relocatable-device-code|compress-mode|maxrregcount|lto-.*|thinlto-jobs|plugin-opt=(?:O\d|mcpu|jobs|thinlto))$`)
	handedOn = set("-Xcompiler -compiler-options -Xlinker -linker-options -Xnvlink -nvlink-options -Xptxas -Xfatbin")
)

// UnknownWriter names the program or the first flag of a link that is not known to write only the outputs which Render
// moves. It is empty if there is none.
func UnknownWriter(c link.Command) string {
	if program := UnknownProgram(c); program != "" {
		return program
	}
	for _, item := range Parse(c).Items {
		var words []string
		for _, w := range item.Words {
			words = append(words, w.Text)
		}
		if item.Role == Flag && !isKnownNotToWrite(item) {
			return strings.Join(words, " ")
		}
	}
	return ""
}

func isKnownNotToWrite(item Item) bool {
	switch name := item.Name; {
	case mayWrite.MatchString(name) && !strings.HasPrefix(name, "-D") && !strings.HasPrefix(name, "-I"):
		return false
	case handedOn[name]:
		return !mayWrite.MatchString(item.Value) && !strings.ContainsAny(item.Value, "./")
	}
	return item.Value == "" || driverValued[item.Name] || linkerValued[item.Name] || onlyReads.MatchString(item.Name)
}
