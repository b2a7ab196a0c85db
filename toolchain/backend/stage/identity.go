package stage

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// unstable marks the names into which a compiler puts a process id or a hash of a path.
var unstable = []string{
	"__cudaRegisterLinkedBinary", "__fatbinwrap", "_GLOBAL__N_", "_INTERNAL_", "__nv_static_", "tmpxft_",
	"__hip_cuid_", "__hip_fatbin_", "__hip_gpubin_handle_", "__omp_offloading_", ".intern.", ".static.",
	".lto_priv", "$", ".c.", ".cc.", ".cpp.",
}

// NameHash hashes a symbol's name, or only its sort if the name changes with each build.
func NameHash(name string) uint64 {
	for _, mark := range unstable {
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

// Flags lists a command's options without those that only find and choose inputs, which differ
// between two build folders and come and go with libraries.
func Flags(l *cmdline.Line) []string {
	var flags []string
	for _, item := range l.Items {
		placement := slices.Contains([]string{
			"-L", "-library-path", "-I", "-isystem", "-rpath", "-rpath-link", "-start-lib", "-end-lib", "-whole-archive", "-no-whole-archive",
			"-u", "-undefined",
		}, item.Name)
		if item.Role != cmdline.Flag || placement || item.Name == "" {
			continue
		}
		// A secret must go while it is whole.
		words := link.Redact(item.Name, item.Value)
		flag := words[0]
		if item.Value = withoutFolder(words[1], l.Command.Dir); strings.Contains(item.Value, "/") {
			flag += "=" + filepath.Base(item.Value)
		} else if item.Value != "" {
			flag += "=" + item.Value
		}
		flags = append(flags, flag)
	}
	return flags
}

// withoutFolder puts a dot where a value's last path is the command's folder or one above it. The name
// of that folder would otherwise pass for a file's.
func withoutFolder(value, dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		at := strings.LastIndex(value, dir)
		if at < 0 {
			continue
		}
		if rest := strings.TrimPrefix(value[at+len(dir):], "/"); rest == "" || strings.ContainsRune(`=,:;"'`, rune(rest[0])) {
			return value[:at] + "/." + rest
		}
	}
	return value
}

// Largest keeps the largest few symbols, each name once.
func Largest(symbols []survey.Sized) []survey.Sized {
	const kept = 8
	slices.SortFunc(symbols, func(a, b survey.Sized) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name)) })
	symbols = slices.Compact(symbols)
	return slices.Clone(symbols[:min(len(symbols), kept)])
}
