package ld

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// members returns those that the linker named. Where one name fits several, all are ambiguous
// instead.
func (l *Stage) members(a *account) (loaded, ambiguous map[*inventory.Member]bool) {
	loaded, ambiguous = map[*inventory.Member]bool{}, map[*inventory.Member]bool{}
	index := l.newMemberIndex()
	for name, count := range a.names {
		members := index.find(name)
		certain := len(members) == 1 || (!l.dialect.Trace.IsMap && count >= len(members))
		for _, m := range members {
			loaded[m], ambiguous[m] = loaded[m] || certain, !certain
		}
	}
	return loaded, ambiguous
}

const (
	// longestLine holds two paths of the greatest length. Only a symbol makes a line longer.
	longestLine = 16 << 10
	// maxNameBytes is that of several million members.
	maxNameBytes = 256 << 20
	// maxCuts parentheses of one name are tried.
	maxCuts = 16
)

// countNames counts how often a trace, or a map, has each name.
func countNames(r io.Reader, isMap bool) (map[string]int, error) {
	const perName = 48
	counts, lines := map[string]int{}, bufio.NewReaderSize(r, longestLine)
	for size, continued := 0, false; size <= maxNameBytes; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return counts, nil
		} else if err != nil {
			return nil, err
		}
		if name := string(line); !continued {
			if isMap {
				name = strings.Clone(mapInput(name))
			}
			counts[name]++
			if counts[name] == 1 {
				size += len(name) + perName
			}
		}
		continued = more
	}
	const flood = "the linker printed over %d MiB of different lines; remove what makes it print from the command"
	return nil, fmt.Errorf(flood, maxNameBytes>>20)
}

// mapInput returns the file in a line of a map: address, size, alignment, file:(section).
func mapInput(line string) string {
	end := strings.Index(line, ":(")
	if end < 0 {
		return ""
	}
	line = line[:end]
	for range 3 {
		_, line, _ = strings.Cut(strings.TrimLeft(line, " "), " ")
	}
	return strings.TrimLeft(line, " ")
}

// A memberIndex finds members by the names that linkers give them.
type memberIndex struct {
	// realPath returns "" for what is no file, which matches no member.
	realPath func(name string) string
	// byName is keyed by an archive's real path, then by a member's name; byPath holds the
	// members that are files of their own.
	byName map[string]map[string][]*inventory.Member
	byPath map[string][]*inventory.Member
}

func (l *Stage) newMemberIndex() *memberIndex {
	x := &memberIndex{
		realPath: l.realPath,
		byName:   map[string]map[string][]*inventory.Member{}, byPath: map[string][]*inventory.Member{},
	}
	for _, lib := range l.libraries {
		for _, m := range lib.Members {
			if lib.File != nil {
				x.add(lib.File.Path, m)
			}
			switch {
			case lib.File == nil || (lib.File.Thin && m.Offset == 0):
				x.byPath[m.Path] = append(x.byPath[m.Path], m)
			case lib.File.Thin:
				// GNU ld names it by the archive that it really lies in.
				x.add(m.Path, m)
			}
		}
	}
	return x
}

func (x *memberIndex) add(archive string, m *inventory.Member) {
	if x.byName[archive] == nil {
		x.byName[archive] = map[string][]*inventory.Member{}
	}
	x.byName[archive][m.Name] = append(x.byName[archive][m.Name], m)
}

// cuts reads "archive(member)" and GNU ld's "(archive)member". Since names may hold parentheses
// too, it yields an archive and a member for each place to cut.
func cuts(name string) iter.Seq2[string, string] {
	return func(yield func(archive, member string) bool) {
		for i, count := 1, 0; i < len(name) && count < maxCuts; i++ {
			var archive, member string
			switch {
			case name[i] == ')' && name[0] == '(':
				archive, member = name[1:i], name[i+1:]
			case name[i] == '(' && strings.HasSuffix(name, ")"):
				archive, member = name[:i], name[i+1:len(name)-1]
			default:
				continue
			}
			count++
			if !yield(archive, member) {
				return
			}
		}
	}
}

// find reads a member of an archive, or a path by itself.
func (x *memberIndex) find(name string) []*inventory.Member {
	for archive, member := range cuts(name) {
		if names := x.byName[x.realPath(archive)]; names != nil {
			if members := names[member]; members != nil {
				return members
			}
			return x.byPath[x.realPath(member)]
		}
	}
	return x.byPath[x.realPath(name)]
}
