package cmdline

import (
	"os"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

var inputName = regexp.MustCompile(`\.(?:o|obj|os|lo|a|rlib|bc|cubin|fatbin|ptx|so(?:\.\d+)*)$`)

// takesNext reports whether an option that no list knows has the next word as its value. No
// list of options is whole, but a word that is no file, and is not named like an input that is
// yet to be built, cannot be an input.
func takesNext(c link.Command, words []Word) bool {
	if len(words) < 2 || words[0].Via != words[1].Via || strings.Contains(words[0].Text, "=") {
		return false
	}
	next := words[1].Text
	// A NUL marks what a command substitution would have given.
	if next == "" || next[0] == '-' || next[0] == '@' || strings.Contains(next, "\x00") || inputName.MatchString(next) || sourceName.MatchString(next) {
		return false
	}
	info, err := os.Stat(c.Abs(next))
	return err != nil || info.IsDir()
}
