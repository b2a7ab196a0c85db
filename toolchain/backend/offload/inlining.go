package offload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An inliner works out whose code each function consists of once LTO has inlined its callees. It goes by the
// sizes of their IR.
type inliner struct {
	bodies    bodies
	libraryOf map[*inventory.Member]*inventory.Library
	// copies counts the times that each caller took in each callee, in archs links together.
	copies map[string]map[string]int
	archs  int
	known  map[string]makeup
}

// A makeup gives the bytes of a function that came from each library. Under nil is code that several libraries
// hold, such as a template's: that counts as its caller's.
type makeup map[*inventory.Library]portion

type portion struct {
	bytes float64
	// callee is the library's function that brought the largest part, and calleeBytes is that part.
	callee      string
	calleeBytes float64
}

func (l *Stage) newInliner(loaded []*inventory.Member, copies map[string]map[string]int, archs int) *inliner {
	in := &inliner{
		bodies: l.bodiesOf(loaded), libraryOf: map[*inventory.Member]*inventory.Library{},
		copies: copies, archs: archs, known: map[string]makeup{},
	}
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			in.libraryOf[m] = lib
		}
	}
	return in
}

// owner is nil unless one library alone holds a function.
func (in *inliner) owner(function string) *inventory.Library {
	var owner *inventory.Library
	for _, b := range in.bodies.of(function) {
		if owner != nil && owner != in.libraryOf[b.member] {
			return nil
		}
		owner = in.libraryOf[b.member]
	}
	return owner
}

func (in *inliner) makeupOf(function string) makeup {
	if known, isKnown := in.known[function]; isKnown {
		return known
	}
	// A function that calls itself in the end adds nothing to itself.
	in.known[function] = nil
	owner, parts := in.owner(function), makeup{}
	if held := in.bodies.of(function); held != nil {
		// An empty body takes about so many bytes, which no caller takes in.
		const frameBytes = 64
		parts[owner] = portion{bytes: float64(max(held[0].bytes-frameBytes, 1))}
	}
	for _, callee := range slices.Sorted(maps.Keys(in.copies[function])) {
		times := float64(in.copies[function][callee]) / float64(in.archs)
		for lib, brought := range in.makeupOf(callee) {
			lib = cmp.Or(lib, owner)
			part, bytes := parts[lib], times*brought.bytes
			part.bytes += bytes
			if bytes > part.calleeBytes {
				part.callee, part.calleeBytes = brought.callee, bytes
				if in.owner(callee) == lib {
					part.callee = callee
				}
			}
			parts[lib] = part
		}
	}
	in.known[function] = parts
	return parts
}

// acrossLibraries lists the parts of some functions that came from other libraries than their own.
func (in *inliner) acrossLibraries(functions []survey.Timed) (list []survey.Inlined) {
	const minPart = 0.02
	for _, f := range functions {
		owner, parts := in.owner(f.Symbol), in.makeupOf(f.Symbol)
		var all float64
		for _, part := range parts {
			all += part.bytes
		}
		for lib, part := range parts {
			if owner != nil && lib != owner && part.bytes > minPart*all {
				list = append(list, survey.Inlined{Function: f.Symbol, Callee: part.callee, Part: part.bytes / all})
			}
		}
	}
	slices.SortFunc(list, func(a, b survey.Inlined) int {
		return cmp.Or(cmp.Compare(a.Function, b.Function), cmp.Compare(a.Callee, b.Callee))
	})
	return list
}

// placeTimes gives each traced function to the members that hold it, by the sizes of their copies. What was
// inlined from another library goes to the pair of the two, and so becomes a term.
func (l *Stage) placeTimes(o *survey.Observation) []survey.Term {
	all, inlined := l.bodiesOf(l.members), map[string][]survey.Inlined{}
	for _, part := range o.Offload.Inlined {
		if all.of(part.Function) != nil && all.of(part.Callee) != nil {
			inlined[part.Function] = append(inlined[part.Function], part)
		}
	}
	l.pinned.PlaceParts(o, func(t survey.Timed) (parts []stage.Part) {
		own, bytes := 1.0, 0.0
		for _, part := range inlined[t.Symbol] {
			parts = append(parts, stage.Part{Member: all.holder(part.Callee), Weight: part.Part, Inlined: true})
			own -= part.Part
		}
		for _, b := range all.of(t.Symbol) {
			bytes += float64(b.bytes)
		}
		for _, b := range all.of(t.Symbol) {
			parts = append(parts, stage.Part{Member: b.member, Weight: max(own, 0) * float64(b.bytes) / bytes})
		}
		return parts
	})
	if o.Timing == nil {
		return nil
	}
	seconds, regions := map[crossing]float64{}, map[int]float64{}
	for _, f := range o.Timing.Functions {
		for _, part := range inlined[f.Symbol] {
			pair := crossing{from: l.libraryOf[all.holder(part.Callee)], into: l.libraryOf[all.holder(f.Symbol)]}
			took := f.Seconds * part.Part * o.QuietSeconds() / o.Seconds
			seconds[pair] += took
			if strings.Contains(part.Callee, "omp_outlined") {
				regions[pair.from] += took
				regions[pair.into] += took
			}
		}
	}
	terms := l.inliningTerm(seconds, o.QuietSeconds())
	for u, took := range regions {
		l.pinned.Used[u].Inlining.Regions = took
	}
	return terms
}

// A crossing is code of one library in the functions of another.
type crossing struct{ from, into int }

// inliningTerm also tells each library of its part.
func (l *Stage) inliningTerm(seconds map[crossing]float64, linkSeconds float64) []survey.Term {
	pairs := slices.SortedFunc(maps.Keys(seconds), func(a, b crossing) int {
		return cmp.Or(cmp.Compare(seconds[b], seconds[a]), a.from-b.from, a.into-b.into)
	})
	var groups stage.Groups
	var sum float64
	for _, pair := range pairs {
		from, into := &l.pinned.Used[pair.from], &l.pinned.Used[pair.into]
		from.Inlining = cmp.Or(from.Inlining, &survey.Inlining{})
		from.Inlining.Lent += seconds[pair]
		from.Inlining.Into = append(from.Inlining.Into, text.Spell(into.Name))
		into.Inlining = cmp.Or(into.Inlining, &survey.Inlining{})
		into.Inlining.Taken += seconds[pair]
		into.Inlining.From = append(into.Inlining.From, text.Spell(from.Name))
		groups.Add(seconds[pair], min(pair.from, pair.into), max(pair.from, pair.into))
		sum += seconds[pair]
	}
	if sum == 0 {
		return nil
	}
	term := groups.Term(survey.InlinedCalls, true, min(sum*max(l.pinned.TracedRate, 1)/linkSeconds, 1))
	term[0].Timed = true
	return term
}

// A body is one member's copy of a function.
type body struct {
	member *inventory.Member
	bytes  int64
}

// bodies maps the name of each function to its copies. Templates and static functions can have several.
type bodies map[string][]body

func (l *Stage) bodiesOf(members []*inventory.Member) bodies {
	all := bodies{}
	for _, m := range members {
		for _, f := range l.codes[m].Functions {
			all[f.Name] = append(all[f.Name], body{m, max(f.Bytes, 1)})
		}
	}
	return all
}

// nameOf undoes what LTO does to a name. It adds a number to a static function whose name is taken, and a word to
// a copy that it specialises.
func (all bodies) nameOf(renamed string) string {
	for name := renamed; ; {
		end := strings.LastIndexByte(name, '.')
		if all[name] != nil || end <= 0 {
			return name
		}
		name = name[:end]
	}
}

// of finds a function by the name that it has under LTO.
func (all bodies) of(renamed string) []body { return all[all.nameOf(renamed)] }

// holder is the first member that has a function.
func (all bodies) holder(renamed string) *inventory.Member { return all.of(renamed)[0].member }
