package change

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Target is a library or a program as a build names it. It is zero if the name could be no target's, which keeps
// a user's odd file name out of the lines that are to be pasted.
type Target struct{ name, label string }

var (
	plainName  = regexp.MustCompile(`^[\w.+-]+$`)
	bazelLabel = regexp.MustCompile(`^[\w@~.+-]*//[\w/.+-]*(:[\w/.+-]+)?$`)
)

// NewTarget reads a target's name, an output's path or a Bazel label.
func NewTarget(name string) Target {
	short := name[strings.LastIndexAny(name, ":/")+1:]
	switch {
	case !plainName.MatchString(short):
		return Target{}
	case bazelLabel.MatchString(name):
		return Target{name: short, label: name}
	}
	return Target{name: short, label: ":" + short}
}

// LibraryTarget is zero for a library that the build does not make. Where the build has not told the name, it is
// taken from the file's.
func LibraryTarget(lib survey.Library) Target {
	if lib.Prebuilt {
		return Target{}
	}
	if lib.Target != "" {
		return NewTarget(lib.Target)
	}
	file := filepath.Base(lib.Path)
	return NewTarget(strings.TrimPrefix(strings.TrimSuffix(file, filepath.Ext(file)), "lib"))
}
