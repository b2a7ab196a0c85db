package report

import (
	"fmt"
	"strings"

	"github.com/linkbisect/linkbisect/internal/jobpool"
	"github.com/linkbisect/linkbisect/internal/show"
)

// memoryText says what a build's links need at once, and which job pool fits. It is empty where nothing is known.
func memoryText(m *jobpool.Memory) string {
	if m == nil {
		return ""
	}
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if m.LargestBytes > 0 {
		say("The largest link needs %s of memory.", show.Bytes(m.LargestBytes))
	}
	switch {
	case m.AtOnce > 1 && m.AtOnceBytes > 0:
		say("Up to %d links ran at once, and needed up to %s together.", m.AtOnce, show.Bytes(m.AtOnceBytes))
	case m.AtOnce > 1:
		say("Up to %d links ran at once.", m.AtOnce)
	case m.AtOnce == 1:
		say("No two links ran at once.")
	}
	if m.Pool > 0 {
		_, each := jobpool.Size(m.LargestBytes, m.FreeBytes)
		const pool = "A job pool should allow %s for each: %d in the %s that this machine had free."
		say(pool, show.Bytes(each), m.Pool, show.Bytes(m.FreeBytes))
	}
	if m.Pool > 0 && m.Pool < m.AtOnce {
		const how = "Set it with -DCMAKE_JOB_POOLS=link=%[1]d -DCMAKE_JOB_POOL_LINK=link, or Meson's " +
			"-Dbackend_max_links=%[1]d."
		say(how, m.Pool)
	}
	return strings.Join(sentences, " ")
}

// peakCell is empty for a peak that is not known.
func peakCell(bytes int64, isModelled bool) string {
	switch {
	case bytes == 0:
		return ""
	case isModelled:
		return "about " + show.Bytes(bytes)
	}
	return show.Bytes(bytes)
}
