package naming

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// A Function is the name of a kernel or another function, taken apart.
type Function struct {
	// Name is demangled, without its parameters. Template also lacks its template arguments.
	Name, Template string
	// Types lists the template arguments, at any depth, that are neither built in nor a well-known library's.
	Types []string
}

var (
	// nvcc puts the length of a module's id, and that id, before the name of a static function.
	staticPrefix = regexp.MustCompile(`^__nv_static_(\d+)_`)
	// clang names an OpenMP target region after its file, the function around it, and its line.
	targetRegion = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l(\d+)(?:$|[_.])`)
	// These namespaces say only which release of a library it is, or that a name is private.
	noise = regexp.MustCompile(`\b(?:(?:CUB|THRUST)_\d\w*|_V_\d\w*|detail|__cxx11|__\d+)::|\(anonymous namespace\)::`)
	// What follows a template's arguments, as in Policy<int>::Type, is that template's own.
	typeName = regexp.MustCompile(`(>::|\b)([A-Za-z_]\w*(?:::[A-Za-z_]\w*)*)`)

	libraries = strings.Fields("std __gnu_cxx cuda cub thrust Eigen boost Kokkos")
	builtIn   = strings.Fields("void bool char short int long unsigned signed float double const volatile true false " +
		"__int128 __half __nv_bfloat16 wchar_t decltype nullptr lambda operator auto")
)

// Names are cut at two to this power of bytes.
const maxLengthLog2 = 14

// withoutModule takes nvcc's prefix off the name of a static function.
func withoutModule(symbol string) string {
	if !strings.HasPrefix(symbol, "__nv_static_") {
		return symbol
	}
	if m := staticPrefix.FindStringSubmatch(symbol); m != nil {
		if length, err := strconv.Atoi(m[1]); err == nil && length < len(symbol)-len(m[0]) {
			return symbol[len(m[0])+length+1:]
		}
	}
	return symbol
}

// withoutParameters demangles a symbol, and drops the noise.
func withoutParameters(symbol string, options ...demangle.Option) string {
	options = append(options, demangle.NoParams, demangle.NoClones, demangle.MaxLength(maxLengthLog2))
	return noise.ReplaceAllString(Demangle(withoutModule(symbol), options...), "")
}

// Demangle gives the name that a symbol has in its source.
func Demangle(symbol string, options ...demangle.Option) string {
	if m := targetRegion.FindStringSubmatch(symbol); m != nil {
		return "target region at line " + m[2] + " of " + demangle.Filter(m[1], options...)
	}
	return demangle.Filter(symbol, options...)
}

// TemplateOf is the Template of a symbol's Function.
func TemplateOf(symbol string) string { return withoutParameters(symbol, demangle.NoTemplateParams) }

// ReadFunction takes a symbol apart.
func ReadFunction(symbol string) Function {
	f := Function{Name: withoutParameters(symbol), Template: TemplateOf(symbol)}
	_, arguments, _ := strings.Cut(f.Name, "<")
	for _, m := range typeName.FindAllStringSubmatch(arguments, -1) {
		parts := strings.Split(m[2], "::")
		first, last := parts[0], parts[len(parts)-1]
		isKnown := slices.Contains(libraries, first) || slices.Contains(builtIn, first)
		if m[1] == "" && !isKnown {
			f.Types = lists.AppendNew(f.Types, last)
		}
	}
	return f
}

// Label is a short name for some instances of one template. It has only the arguments that all of them have.
func Label(instances []Function) string {
	const shortEnough, maxTypes = 60, 3
	first := instances[0]
	alike := !slices.ContainsFunc(instances, func(f Function) bool { return f.Name != first.Name })
	if alike && (len(first.Name) <= shortEnough || first.Name == first.Template) {
		return first.Name
	}
	types := first.Types
	for _, f := range instances {
		types = lists.Where(types, func(name string) bool { return slices.Contains(f.Types, name) })
	}
	if len(types) == 0 {
		return first.Template + "<…>"
	}
	return first.Template + "<…, " + strings.Join(lists.First(types, maxTypes), ", ") + ", …>"
}

// Costliest lists those of some symbols that have nearly all of their time, so that a label may speak for those alone.
// It lists all if none has a time.
func Costliest(symbols []string, seconds map[string]float64) []string {
	const nearlyAll = 0.95
	timeOf := func(symbol string) float64 { return seconds[symbol] }
	symbols = slices.Clone(symbols)
	lists.SortLargestFirst(symbols, timeOf)
	left := nearlyAll * lists.Sum(symbols, timeOf)
	for i := 0; i < len(symbols) && left > 0; i++ {
		// Two at least, or a row of many would bear one's name.
		if left -= seconds[symbols[i]]; left <= 0 {
			return lists.First(symbols, max(i+1, 2))
		}
	}
	return symbols
}
