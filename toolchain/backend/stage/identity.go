package stage

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/volatile"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// NameHash hashes a symbol's name, or only its marker if the name changes with each build.
func NameHash(name string) uint64 {
	for _, mark := range volatile.NameMarks {
		if strings.Contains(name, mark) {
			return xxhash.Sum64String(mark)
		}
	}
	return xxhash.Sum64String(name)
}

// Mix hashes numbers in order.
func Mix(numbers ...uint64) uint64 {
	b := make([]byte, 0, 64)
	for _, n := range numbers {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	return xxhash.Sum64(b)
}

// Fingerprint spells a hash of a member as it is saved.
func Fingerprint(hash uint64) string { return fmt.Sprintf("%016x", hash) }

// Flags lists the options that must be equal for two runs to be of the same link.
func Flags(l *cmdline.Line) []string {
	var flags []string
	for _, item := range l.Items {
		item = item.WithoutDefinitions()
		if item.Role != cmdline.Flag || slices.Contains(survey.Placement, item.Name) || item.Name == "" {
			continue
		}
		// Redact comes first, since it would not recognise a secret that has been cut down to a file name.
		redacted := link.Redact(item.Name, item.Value)
		flags = append(flags, Flag(redacted[0], redacted[1], l.Command.Dir))
	}
	return flags
}

// Flag spells an option of a command that runs in dir. Of a path, it keeps the last part.
func Flag(name, value, dir string) string {
	switch value = withoutFolder(value, dir); {
	case strings.Contains(value, "/"):
		return name + "=" + filepath.Base(value)
	case value != "":
		return name + "=" + value
	}
	return name
}

// withoutFolder puts a dot where a value's last path is the command's folder or one above it. The name
// of that folder would otherwise pass for a file's.
func withoutFolder(value, dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		at := strings.LastIndex(value, dir)
		if at < 0 {
			continue
		}
		rest := strings.TrimPrefix(value[at+len(dir):], "/")
		if rest == "" || strings.ContainsRune(`=,:;"'`, rune(rest[0])) {
			return value[:at] + "/." + rest
		}
	}
	return value
}

// Largest keeps the largest few symbols, each name once.
func Largest(symbols []survey.Sized) []survey.Sized {
	const kept = 8
	slices.SortFunc(symbols, func(a, b survey.Sized) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name))
	})
	symbols = slices.Compact(symbols)
	return slices.Clone(symbols[:min(len(symbols), kept)])
}
