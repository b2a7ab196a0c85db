package toolchain

import "github.com/linkbisect/linkbisect/toolchain/internal/footprint"

type (
	// A Footprint is what fills a link's output. Workbench.Size gives it.
	Footprint = footprint.Account
	// A LibraryFootprint is one library's part of a Footprint.
	LibraryFootprint = footprint.Library
	// Kinds divides bytes by what they are.
	Kinds = footprint.Kinds
)

// ImageLimit is what a link's 32-bit relocations can span.
const ImageLimit = footprint.Limit
