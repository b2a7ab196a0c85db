package forecast

import (
	"context"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// Undefined lists the symbols that a link needs, and that nothing which its commands name defines. Those of the
// libraries that the driver adds are among them.
func (p *Build) Undefined(ctx context.Context, l int) (symbols []string, err error) {
	stages, err := p.predict(ctx, p.catalogue.Entries[p.entries[l]].Link)
	for _, s := range stages {
		symbols = append(symbols, s.family.forecaster.Undefined(s.libraries)...)
	}
	return lists.SortedSet(symbols), err
}

// CompiledBy names the CMake targets that compile an archive's members. The path is as a link of the build has it.
func (p *Build) CompiledBy(l int, path string) []string {
	return p.catalogue.Compilers[p.Commands(l, 0)[0].Abs(path)]
}
