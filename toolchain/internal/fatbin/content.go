package fatbin

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/toolchain/internal/volatile"
)

// Hash covers the entry's bytes as they are stored.
func (e Entry) Hash() uint64 { return xxhash.Sum64(e.payload) }

// PTXContent hashes the code of a PTX text, without comments, paths and the names that are derived from paths.
func PTXContent(ptx []byte) uint64 {
	filter, hash := volatile.For(ptx), xxhash.New()
	for line := range bytes.Lines(ptx) {
		line, _, _ = bytes.Cut(line, []byte("//"))
		words := bytes.Fields(line)
		if len(words) == 0 || mayHoldPath(words) {
			continue
		}
		for _, word := range words {
			if !filter.Matches(word) {
				_, _ = hash.Write(word)
			}
		}
	}
	return hash.Sum64()
}

// mayHoldPath knows the name of a source, the data of debug sections, and a string constant, whose bytes are numbers.
func mayHoldPath(words [][]byte) bool {
	switch string(words[0]) {
	case ".file", ".b8", ".b32", ".b64":
		return true
	case ".global":
		return slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(word, []byte("$str")) })
	}
	return false
}
