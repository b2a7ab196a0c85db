package survey

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// A Command is a phase's commands without their folders and outputs, so that those of two builds compare.
type Command struct {
	Program string `json:"program"`
	// Words holds each flag with its value and each input's name, in order and with repeats.
	Words []string `json:"words"`
}

// IsFlag tells a flag's word from an input's.
func IsFlag(word string) bool { return strings.HasPrefix(word, "-") }

// Placement lists the options that only find and choose inputs. They come and go with libraries.
var Placement = []string{
	"-L", "-library-path", "-I", "-isystem", "-rpath", "-rpath-link", "-start-lib", "-end-lib",
	"-whole-archive", "-no-whole-archive", "-u", "-undefined",
}

// amongInputs holds the flags that stand among the libraries, and move when one is added.
var amongInputs = []string{
	"-start-group", "-end-group", "-(", "-)", "-Bstatic", "-Bdynamic", "-as-needed", "-no-as-needed",
	"-push-state", "-pop-state", "-pthread", "-fopenmp",
}

func isPlacement(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return slices.Contains(Placement, name)
}

// ConcernsInputs reports whether a flag finds or chooses inputs, or has a place among them.
func ConcernsInputs(flag string) bool { return isPlacement(flag) || slices.Contains(amongInputs, flag) }

// flags lists those that are no placement options.
func (c *Command) flags() []string {
	return lists.Where(c.Words, func(word string) bool { return IsFlag(word) && !isPlacement(word) })
}

// Reordered is one of the Rearrangements.
const Reordered = "the order of the inputs changed"

// Rearrangements lists how a command differs from an earlier one in the order and the repeats of what both have, and in
// how they find and choose inputs. It is empty if either is nil.
func (c *Command) Rearrangements(earlier *Command) (changes []string) {
	if c == nil || earlier == nil {
		return nil
	}
	now, then := c.counts(), earlier.counts()
	var placements []string
	for _, word := range lists.SortedSet(slices.Concat(c.Words, earlier.Words)) {
		switch {
		case now[word] == then[word]:
		case isPlacement(word):
			name, _, _ := strings.Cut(word, "=")
			placements = lists.AppendNew(placements, name)
		case now[word] > 0 && then[word] > 0:
			times := show.Count(now[word], "time")
			changes = append(changes, fmt.Sprintf("%s is named %s, not %d", word, times, then[word]))
		}
	}
	const maxRepeats = 3
	if more := len(changes) - maxRepeats; more > 1 {
		changes = append(
			changes[:maxRepeats],
			fmt.Sprintf("%d more inputs or flags are named more or less often", more),
		)
	}
	if len(placements) > 0 {
		changes = append(changes, "the options "+show.List(placements)+" changed")
	}
	isEquallyOften := func(word string) bool { return now[word] == then[word] }
	if !slices.Equal(lists.Where(c.Words, isEquallyOften), lists.Where(earlier.Words, isEquallyOften)) {
		changes = append(changes, Reordered)
	}
	return changes
}

// InputsNotIn lists the inputs that another command does not name. It is empty if either is nil.
func (c *Command) InputsNotIn(other *Command) []string {
	if c == nil || other == nil {
		return nil
	}
	counts := other.counts()
	return lists.SortedSet(lists.Where(c.Words, func(word string) bool { return !IsFlag(word) && counts[word] == 0 }))
}

func (c *Command) counts() map[string]int {
	counts := map[string]int{}
	for _, word := range c.Words {
		counts[word]++
	}
	return counts
}

// Mentions counts how often the command names a library. It may be nil.
func (c *Command) Mentions(lib Library) (count int) {
	for i := 0; c != nil && i < len(c.Words); i++ {
		if strings.HasPrefix(lib.Name, c.Words[i]) && lib.IsNamedBy(c.Words[i]) {
			count++
		}
	}
	return count
}

// IsNamedBy reports whether an input's word may stand for the library, or for one of its objects.
func (l Library) IsNamedBy(word string) bool {
	word, _, _ = strings.Cut(word, "#")
	if file := filepath.Base(l.Path); file == word || strings.HasPrefix(file, word+".") {
		return true
	}
	isLoose := l.Kind == inventory.KindObjects || l.DeviceLink
	return isLoose && slices.ContainsFunc(l.Members, func(m Member) bool { return m.Name == word })
}
