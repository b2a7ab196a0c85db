package stage

import "github.com/linkbisect/linkbisect/toolchain/survey"

// A Varier is a Linker whose real link a run can also time under some changes.
type Varier interface {
	// Variants may write into shared. It needs Pin first.
	Variants(shared string) []Variant
}

// A Variant is what is saved of such a change, with the remedy that times it.
type Variant struct {
	Saved  survey.Variant
	Remedy Remedy
}

// NewVariant makes one of a kind that package survey names.
func NewVariant(kind, name string, r Remedy) Variant {
	saved := survey.Variant{Kind: kind, Name: name, Change: string(r.ID), Flags: r.Flags, Loss: r.Caveat()}
	return Variant{saved, r}
}
