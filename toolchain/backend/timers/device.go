package timers

import (
	"io"

	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A DeviceLink is the time of one architecture's link.
type DeviceLink struct {
	Seconds float64
	// Compiling is the part of that in LTO, and Generating the part of that in making machine code.
	Compiling, Generating float64
	Functions             []survey.Timed
}

// The spans of clang-linker-wrapper that stand for lld's, and the one in which any linker makes machine code.
const wrappedLink, wrappedLTO, generating = "Link device input", "Link bitcode files", "OptModule"

// DeviceLinks reads the trace of lld, which has one, or that of clang-linker-wrapper, which has one for each
// architecture in the order in which they ran.
func DeviceLinks(r io.Reader) (links []DeviceLink, err error) {
	var compiling []span
	var current DeviceLink
	var currentLTO span
	// A span ends after all that lie in it.
	var generated []span
	threads, err := readThreads(r, func(s span) {
		switch s.Name {
		case generating:
			generated = append(generated, s)
		case lto, wrappedLTO:
			currentLTO, current.Compiling = s, s.Duration/microseconds
			for _, g := range generated {
				current.Generating += g.Duration / microseconds
			}
		case wholeLinker, wrappedLink:
			current.Seconds = s.Duration / microseconds
			links, compiling = append(links, current), append(compiling, currentLTO)
			current, currentLTO, generated = DeviceLink{}, span{}, nil
		}
	})
	for i, s := range compiling {
		links[i].Functions = functionTimes(threads, s.Thread, s)
	}
	return links, err
}
