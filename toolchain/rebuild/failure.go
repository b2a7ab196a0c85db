package rebuild

import (
	"errors"
	"regexp"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
)

// A Failure is a step of the build that does not succeed.
type Failure struct{ Step, Output string }

// IsFailure tells a step that does not succeed from an error that must end the command.
func IsFailure(err error) bool {
	_, is := errors.AsType[*Failure](err)
	return is
}

func (f *Failure) Error() string { return strings.TrimSuffix(f.Step+": "+f.FirstError(), ": ") }

var errorLine = regexp.MustCompile(`(?im)^.*(?:\berror\b|\bfatal\b|undefined (?:reference|symbol)).*$`)

// cmakeError matches the first paragraph of one, which follows the line with its place.
var cmakeError = regexp.MustCompile(`(?m)^CMake Error.*:\n((?:  .+\n)+)`)

// FirstError is the line that most likely says why.
func (f *Failure) FirstError() string {
	if m := cmakeError.FindStringSubmatch(f.Output); m != nil {
		return fault.Excerpt(strings.TrimSuffix(strings.Join(strings.Fields(m[1]), " "), "."))
	}
	for _, line := range errorLine.FindAllString(f.Output, -1) {
		// A build system prints the failing command, whose flags may hold such words.
		if !strings.Contains(line, " -o ") && !strings.Contains(line, "error executing") {
			return fault.Excerpt(line)
		}
	}
	return fault.Excerpt(f.Output)
}
