package result

import (
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

// A Size is what fills one link's output. Every list is sorted, largest first.
type Size struct {
	Format int    `json:"format"`
	Target string `json:"target"`
	footprint.Account
	// BuiltImageBytes is the image of the output that the build has made, if it has.
	BuiltImageBytes int64 `json:"built_image_bytes,omitempty"`
	// Templates holds the largest kernels, and Duplicates those whose copies take most.
	Templates      []SizedTemplate `json:"kernels"`
	Duplicates     []SizedTemplate `json:"duplicates"`
	LargeVariables []SizedVariable `json:"variables"`
	// Difference is nil without --base.
	Difference *Difference `json:"difference,omitempty"`
}

// A SizedTemplate is the kernels that are its instances, or one kernel that is none, for all architectures.
type SizedTemplate struct {
	// Name is shortened to what tells it from others, and Template has no arguments.
	Name     string `json:"name"`
	Template string `json:"template"`
	Count    int    `json:"count"`
	Bytes    int64  `json:"bytes"`
	// DuplicateBytes is its part in copies, and Holders the most members that hold one instance.
	DuplicateBytes int64    `json:"duplicate_bytes"`
	Holders        int      `json:"holders"`
	Libraries      []string `json:"libraries"`
}

// A SizedVariable is a large one of the host's.
type SizedVariable struct {
	Name    string `json:"name"`
	Library string `json:"library"`
	Member  string `json:"member"`
	Bytes   int64  `json:"bytes"`
}

// A Difference lists what differs from another build, the largest change first.
type Difference struct {
	Image         Change   `json:"image"`
	Kinds         []Change `json:"kinds"`
	Architectures []Change `json:"architectures"`
	Libraries     []Change `json:"libraries"`
	Kernels       []Change `json:"kernels"`
}

// A Change is one thing's bytes in the base and now.
type Change struct {
	Name      string `json:"name"`
	BaseBytes int64  `json:"base_bytes"`
	Bytes     int64  `json:"bytes"`
	// AddedBytes is negative for what has shrunk.
	AddedBytes int64 `json:"added_bytes"`
}

// Library returns the named library, or nil.
func (s *Size) Library(name string) *footprint.Library {
	return lists.Find(s.Libraries, func(l footprint.Library) bool { return l.Name == name })
}

// A Kind is one of those into which bytes are divided.
type Kind struct {
	Name  string
	Bytes int64
}

// ListKinds gives each with its name for people. Debug information, which is no part of the image, comes last.
func ListKinds(k footprint.Kinds) []Kind {
	return []Kind{
		{"code", k.Code}, {"data", k.Data}, {".bss", k.Zeroed},
		{"device code", k.Device}, {"tables", k.Tables}, {"debug", k.Debug},
	}
}
