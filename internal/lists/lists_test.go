package lists

import (
	"slices"
	"testing"
)

func TestEachFunctionKeepsTheOrderAndLeavesItsListAlone(t *testing.T) {
	words := []string{"bb", "a", "cc", "a"}
	length := func(word string) int { return len(word) }
	isLong := func(word string) bool { return len(word) > 1 }
	byLength := slices.Clone(words)
	SortLargestFirst(byLength, length)
	for name, c := range map[string]struct{ got, want []string }{
		"First":            {First(words, 2), []string{"bb", "a"}},
		"First, of fewer":  {First(words, 9), words},
		"Where":            {Where(words, isLong), []string{"bb", "cc"}},
		"Map":              {Map(words, func(word string) string { return word[:1] }), []string{"b", "a", "c", "a"}},
		"SortLargestFirst": {byLength, []string{"bb", "cc", "a", "a"}},
		"SortedSet":        {SortedSet(words), []string{"a", "bb", "cc"}},
		"AppendNew":        {AppendNew([]string{"cc"}, words...), []string{"cc", "bb", "a"}},
		"the list itself":  {words, []string{"bb", "a", "cc", "a"}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
	if Sum(words, length) != 6 || Find(words, isLong) != &words[0] || Find(words[1:2], isLong) != nil {
		t.Error("Sum or Find is wrong")
	}
}
