package text

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A path may hold any bytes, but JSON and the shell parser take only UTF-8. Each byte that is
// not UTF-8 passes through them as the private-use character firstStandIn + byte.
const firstStandIn = 0x10FE00

// Protect makes a string valid UTF-8, in a way that Restore undoes.
func Protect(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			r = firstStandIn + rune(s[0])
		}
		b.WriteRune(r)
		s = s[size:]
	}
	return b.String()
}

// Restore gives back the bytes that Protect replaced.
func Restore(s string) string {
	if !strings.ContainsFunc(s, isStandIn) {
		return s
	}
	var b []byte
	for _, r := range s {
		if isStandIn(r) {
			b = append(b, byte(r-firstStandIn))
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return string(b)
}

// A Path is a string that JSON keeps byte for byte.
type Path string

// MarshalJSON implements json.Marshaler.
func (p Path) MarshalJSON() ([]byte, error) { return json.Marshal(Protect(string(p))) }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Path) UnmarshalJSON(data []byte) error {
	var s string
	err := json.Unmarshal(data, &s)
	*p = Path(Restore(s))
	return err
}

// Each applies a change, such as Protect or Restore, to a copy of a list.
func Each(change func(string) string, list []string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = change(list[i])
	}
	return list
}

// Spell writes each byte that is not UTF-8 as an escape such as \xe9, for a name that people read.
func Spell(s string) string {
	var b strings.Builder
	for _, r := range Protect(s) {
		if isStandIn(r) {
			fmt.Fprintf(&b, `\x%02x`, r-firstStandIn)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isStandIn(r rune) bool { return r >= firstStandIn+utf8.RuneSelf && r <= firstStandIn+0xff }
