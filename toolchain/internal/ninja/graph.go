// Package ninja reads Ninja's build graph and its log. It reads the files itself: Ninja
// need not be installed, nothing in the build folder is rewritten, and the content of
// response files, which Ninja deletes, is still in the graph.
package ninja

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
)

const (
	maxNesting = 32
	// Variables may add maxAdded bytes to one value, and to a graph that much and growth times its own
	// length. Without a limit, variables that double each other would fill the memory.
	maxAdded, growth = 64 << 20, 16
	maxFiles         = 1 << 20
)

// A Graph is the edges of a build.
type Graph struct {
	Dir   string
	Edges []*Edge
	top   *scope
	expander
	files int
}

// An Edge is one build statement.
type Edge struct {
	// Place is its file and line.
	Place string
	// Rule is the name of its rule.
	Rule            string
	Outputs, Inputs []string
	// explicitOutputs and explicitInputs count those that $out and $in hold.
	explicitOutputs, explicitInputs int
	rule                            map[string]string
	scope                           *scope
}

type scope struct {
	parent *scope
	values map[string]string
	rules  map[string]map[string]string
}

func (s *scope) lookup(name string) string {
	for ; s != nil; s = s.parent {
		if value, ok := s.values[name]; ok {
			return value
		}
	}
	return ""
}

// Read parses a build file and those that it includes. Paths start at the file's folder.
func Read(path string) (*Graph, error) {
	top := &scope{values: map[string]string{}, rules: map[string]map[string]string{}}
	g := &Graph{Dir: filepath.Dir(path), top: top}
	g.budget = maxAdded
	return g, g.include(path, g.top, 0)
}

// LogPath is where the build keeps its log.
func (g *Graph) LogPath() string { return g.Abs(filepath.Join(g.top.lookup("builddir"), ".ninja_log")) }

// Abs resolves one of the graph's paths.
func (g *Graph) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(g.Dir, path)
}

func (g *Graph) include(path string, s *scope, depth int) error {
	var data []byte
	info, err := os.Stat(path)
	g.files++
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case depth > maxNesting || g.files > maxFiles:
		err = fmt.Errorf("includes nest more than %d deep, or pass %d files", maxNesting, maxFiles)
	default:
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return fault.Input(path, "cannot be read: "+err.Error(), "Configure the build again.")
	}
	// block receives the indented lines under a statement; those of a rule stay unexpanded.
	var block map[string]string
	var lazy bool
	g.budget += growth * len(data)
	for number, line := range logicalLines(string(data)) {
		keyword, rest, _ := strings.Cut(line, " ")
		name, value, assigns := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimLeft(value, " ")
		switch keyword {
		case "":
			if block == nil || !assigns {
				break
			}
			block[name] = value
			if !lazy {
				block[name] = g.expand(value, s.lookup)
			}
		case "rule":
			block, lazy = map[string]string{}, true
			s.rules[strings.TrimSpace(rest)] = block
		case "build":
			e := g.parseEdge(rest, s)
			e.Place = fmt.Sprintf("%s:%d", path, number)
			g.Edges = append(g.Edges, e)
			block, lazy = e.scope.values, false
		case "include", "subninja":
			block = nil
			inner := s
			if keyword == "subninja" {
				inner = &scope{parent: s, values: map[string]string{}, rules: maps.Clone(s.rules)}
			}
			if err := g.include(g.Abs(g.expand(strings.TrimSpace(rest), s.lookup)), inner, depth+1); err != nil {
				return err
			}
		default:
			block = nil
			if assigns && keyword != "default" && keyword != "pool" {
				s.values[name] = g.expand(value, s.lookup)
			}
		}
		if g.budget < 0 {
			place := fmt.Sprintf("%s:%d", path, number)
			return fault.Input(place, "its variables expand beyond any real build", "Configure the build again.")
		}
	}
	return nil
}

// logicalLines yields the lines that are not blank or comments, joined where they end in $, with their numbers.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined []string
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimRight(line, "\r\n")
			if trimmed := strings.TrimLeft(line, " "); joined != nil {
				line = trimmed
			} else if trimmed == "" || trimmed[0] == '#' {
				continue
			}
			if dollars := len(line) - len(strings.TrimRight(line, "$")); dollars%2 == 1 {
				joined = append(joined, line[:len(line)-1])
				continue
			}
			if !yield(number-len(joined), strings.Join(append(joined, line), "")) {
				return
			}
			joined = nil
		}
	}
}

func (g *Graph) parseEdge(text string, s *scope) *Edge {
	e := &Edge{scope: &scope{parent: s, values: map[string]string{}}, explicitOutputs: -1, explicitInputs: -1}
	list, explicit := &e.Outputs, &e.explicitOutputs
	closeList := func() {
		if *explicit < 0 {
			*explicit = len(*list)
		}
	}
	wantRule := false
	for start, i := 0, 0; i <= len(text); i++ {
		if i+1 < len(text) && text[i] == '$' {
			i++
			continue
		}
		if i < len(text) && text[i] != ' ' && text[i] != ':' && text[i] != '|' {
			continue
		}
		if word := text[start:i]; word != "" && wantRule {
			e.Rule, e.rule, wantRule = word, s.rules[word], false
		} else if word != "" && word != "@" {
			*list = append(*list, g.expand(word, s.lookup))
		}
		start = i + 1
		if i < len(text) && text[i] != ' ' {
			closeList()
			if text[i] == ':' {
				list, explicit, wantRule = &e.Inputs, &e.explicitInputs, true
			}
		}
	}
	closeList()
	return e
}
