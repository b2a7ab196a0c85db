package explain

import (
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// The changes for CMake's HIP language. Bazel has no rules for HIP that most builds share.

// isHIP reports whether a device link is of HIP's code.
func isHIP(device *survey.Description) bool { return strings.HasPrefix(device.Mode, gpuimage.HIP) }

// withoutHIPRDC sets the option on the sources, since theirs come after all that a target inherits.
func (t Target) withoutHIPRDC() Snippet {
	return t.spell(`# at the end of the CMakeLists.txt that defines TARGET_NAME
get_target_property(sources TARGET_NAME SOURCES)
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:HIP>:-fno-gpu-rdc>")`, "")
}

// SharedHIP makes a static library a shared one, with a device link of its own. The archive must not stay on
// any link, since the driver would take all its device code again.
func (t Target) SharedHIP() Snippet {
	return t.spell(`# in place of STATIC in its add_library, write SHARED; then add
target_link_options(TARGET_NAME PRIVATE -fgpu-rdc --hip-link)`, "")
}

// BuiltForHIP gives every target one architecture: the new offload driver links all that any object has.
func (t Target) BuiltForHIP(arch string) Snippet {
	return t.spell(`# before project() in the top CMakeLists.txt
set(CMAKE_HIP_ARCHITECTURES "`+arch+`")`, "")
}
