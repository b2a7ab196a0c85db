// Package show writes quantities and users' names for people to read.
package show

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/text"
)

// Seconds writes a time to about three figures.
func Seconds(s float64) string {
	if s < 0 {
		if text := Seconds(-s); text != "0ms" {
			return "-" + text
		}
	}
	switch rounded := int(math.Round(s)); {
	case s < 0.9995:
		return fmt.Sprintf("%.0fms", math.Abs(s)*1000)
	case s < 9.995:
		return fmt.Sprintf("%.2fs", s)
	case s < 59.95:
		return fmt.Sprintf("%.1fs", s)
	case rounded < 3600:
		return fmt.Sprintf("%dm%02ds", rounded/60, rounded%60)
	default:
		return fmt.Sprintf("%dh%02dm", rounded/3600, rounded%3600/60)
	}
}

// Margin writes half the width of a time's interval.
func Margin(e bisect.Estimate) string { return "±" + Seconds(e.HalfWidth()) }

// Estimate writes a time with its margin.
func Estimate(e bisect.Estimate) string { return Seconds(e.Value) + " " + Margin(e) }

// Percent writes a part of a total.
func Percent(part, total float64) string {
	if total <= 0 {
		return ""
	}
	p := 100 * part / total
	if p >= 0.05 && p < 0.95 {
		return fmt.Sprintf("%.1f%%", p)
	}
	return fmt.Sprintf("%d%%", int(math.Round(p)))
}

// Fraction writes a fraction as a percentage, with its margin in points.
func Fraction(e bisect.Estimate) string { return Percent(e.Value, 1) + " " + Points(e) }

// Points writes half the width of a fraction's interval, in percentage points.
func Points(e bisect.Estimate) string {
	return "±" + strings.TrimSuffix(Percent(e.HalfWidth(), 1), "%")
}

// Bytes writes a size.
func Bytes(n int64) string {
	if n < 0 {
		return "-" + humanize.Bytes(-uint64(n))
	}
	return humanize.Bytes(uint64(n))
}

// Count writes a number with its noun, whose plural adds an s or is given as "one|many".
func Count(n int, noun string) string {
	one, many, irregular := strings.Cut(noun, "|")
	if !irregular {
		many = one + "s"
	}
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(int64(n)) + " " + many
}

// Libraries counts libraries.
func Libraries(n int) string { return Count(n, "library|libraries") }

// Capital makes a phrase begin a sentence.
func Capital(s string) string {
	first := min(len(s), 1)
	return strings.ToUpper(s[:first]) + s[first:]
}

// List joins names as a sentence would, and counts those past the first few.
func List(names []string) string {
	const maxNames = 6
	switch n := len(names); {
	case n > maxNames:
		return strings.Join(names[:maxNames-1], ", ") + fmt.Sprintf(" and %d more", n-maxNames+1)
	case n > 1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}

// Text makes a name safe to print: credentials are taken out, and control codes and marks that reorder text are
// written as escapes.
func Text(s string) string {
	s = secret.Redact(s)
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if (r == utf8.RuneError && size == 1) || isUnsafe(r) {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// Lines is Text for a message of several lines.
func Lines(s string) string {
	lines := strings.Split(strings.ReplaceAll(secret.Redact(s), "\t", " "), "\n")
	return strings.Join(text.Each(Text, lines), "\n")
}

func isUnsafe(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// JSON is Text for an encoded document, and for all that is saved. The encoder has escaped only ASCII's control codes.
func JSON(data []byte) []byte {
	data = secret.ConcealJSON(data)
	isLeft := func(r rune) bool { return r > '~' && isUnsafe(r) }
	var safe []byte
	for at := bytes.IndexFunc(data, isLeft); at >= 0; at = bytes.IndexFunc(data, isLeft) {
		r, size := utf8.DecodeRune(data[at:])
		safe = fmt.Appendf(append(safe, data[:at]...), `\u%04x`, r)
		data = data[at+size:]
	}
	return append(safe, data...)
}
