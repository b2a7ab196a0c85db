package size

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linkbisect/linkbisect/internal/naming"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

// amounts is the bytes of each thing in an account, by name.
type amounts struct{ kinds, architectures, libraries, kernels map[string]int64 }

func amountsOf(f *footprint.Account) amounts {
	a := amounts{map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]int64{}}
	for _, k := range result.ListKinds(f.Kinds) {
		a.kinds[k.Name] = k.Bytes
	}
	for _, arch := range f.Architectures {
		a.architectures[arch.Name] = arch.Bytes
	}
	for _, l := range f.Libraries {
		a.libraries[l.Name] = l.ImageBytes
	}
	for _, k := range f.Kernels {
		a.kernels[naming.TemplateOf(k.Symbol)] += k.Bytes
	}
	return a
}

// Compare matches the things of two builds by their names.
func Compare(base, now *footprint.Account) *result.Difference {
	before, after := amountsOf(base), amountsOf(now)
	kernels := changes(before.kernels, after.kernels)
	return &result.Difference{
		Image:         change("image", base.ImageBytes, now.ImageBytes),
		Kinds:         changes(before.kinds, after.kinds),
		Architectures: changes(before.architectures, after.architectures),
		Libraries:     changes(before.libraries, after.libraries),
		Kernels:       kernels[:min(len(kernels), maxListed)],
	}
}

func change(name string, before, after int64) result.Change {
	return result.Change{Name: name, BaseBytes: before, Bytes: after, AddedBytes: after - before}
}

// changes lists what has another size, the largest difference first. What a side lacks has 0 bytes there.
func changes(before, after map[string]int64) []result.Change {
	list := []result.Change{}
	either := maps.Clone(before)
	maps.Copy(either, after)
	for name := range either {
		if before[name] != after[name] {
			list = append(list, change(name, before[name], after[name]))
		}
	}
	magnitude := func(c result.Change) int64 { return max(c.AddedBytes, -c.AddedBytes) }
	slices.SortFunc(list, func(a, b result.Change) int {
		return cmp.Or(cmp.Compare(magnitude(b), magnitude(a)), cmp.Compare(a.Name, b.Name))
	})
	return list
}
