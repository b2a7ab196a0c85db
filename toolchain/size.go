package toolchain

import "github.com/linkbisect/linkbisect/toolchain/internal/footprint"

type (
	// A Footprint is what fills a link's output. Workbench.Size gives it.
	Footprint = footprint.Account
	// A LibraryFootprint is one library's part of a Footprint.
	LibraryFootprint = footprint.Library
	// Kinds divides bytes by what they are.
	Kinds = footprint.Kinds
	// A Fix is a change for a link that overflows.
	Fix = footprint.Fix
)

// The limits on a link's image, and on one section of its debug information.
const (
	ImageLimit = footprint.Limit
	DebugLimit = footprint.DebugLimit
)
