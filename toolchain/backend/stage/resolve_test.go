package stage_test

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

func TestResolverPullsInWhatALinkerWould(t *testing.T) {
	v := inventory.New()
	// Each letter is a symbol.
	member := func(name, defines, needs string) *inventory.Member {
		m := &inventory.Member{Name: name}
		for _, letter := range defines {
			m.Defines = append(m.Defines, inventory.Symbol{Number: letter - 'a'})
		}
		for _, letter := range needs {
			m.Needs = append(m.Needs, inventory.Symbol{Number: letter - 'a', Weak: letter == 'w'})
		}
		return m
	}
	v.Names = make([]string, 26)
	archive := func(members ...*inventory.Member) *inventory.Library {
		return &inventory.Library{File: &inventory.File{Kind: inventory.Archive}, Members: members}
	}
	main := &inventory.Library{Forced: true, Members: []*inventory.Member{member("main", "m", "aw")}}
	first := archive(member("a1", "a", "b"), member("weak", "w", ""), member("idle", "i", ""))
	second := archive(member("a2", "a", ""), member("b", "b", "m"))
	block := &inventory.Library{Members: []*inventory.Member{member("x", "x", ""), member("a3", "a", "")}}
	shared := archive(member("so", "a", ""))
	shared.File.Kind, shared.Forced, shared.Members[0].IsShared = inventory.SharedLibrary, true, true

	// One resolver serves all the links, so each also checks that the earlier ones leave nothing behind.
	r := stage.NewResolver(v)
	for _, c := range []struct {
		libraries []*inventory.Library
		want      string
	}{
		{[]*inventory.Library{main, first, second}, "main a1 b"},
		{[]*inventory.Library{main, second, first}, "main a2"},
		{[]*inventory.Library{main, block, first}, "main a3"},
		{[]*inventory.Library{main, shared, second}, "main so"},
		{[]*inventory.Library{main, second, shared}, "main a2 so"},
	} {
		var predicted []stage.PredictedLibrary
		for _, lib := range c.libraries {
			predicted = append(predicted, stage.PredictedLibrary{Library: lib})
		}
		r.Resolve(predicted, nil)
		var names []string
		for _, lib := range predicted {
			for _, m := range lib.Loaded {
				names = append(names, m.Name)
			}
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("loaded %q, want %q", got, c.want)
		}
	}
}
