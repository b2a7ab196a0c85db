// Package volatile recognises what two builds of the same sources do not share: paths, time stamps, and the names
// that compilers derive from them.
package volatile

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// NameMarks are in the names into which a compiler puts a process id or a hash of a path. Saved fingerprints depend on
// this list and on its order.
var NameMarks = []string{
	"__cudaRegisterLinkedBinary", "__fatbinwrap", "_GLOBAL__N_", "_INTERNAL_", "__nv_static_", "tmpxft_",
	"__hip_cuid_", "__hip_fatbin_", "__hip_gpubin_handle_", "__omp_offloading_", ".intern.", ".static.",
	".lto_priv", "$", ".c.", ".cc.", ".cpp.",
}

// marks adds paths, the sections of GCC's IR, more of nvcc's names, and further kinds of source. It leaves out "$",
// which most labels have.
var marks = append(slices.DeleteFunc(slices.Clone(NameMarks), func(mark string) bool { return mark == "$" }),
	"/", "_lto_", ".lto_", "module_id_str", "_ptx_txt.", ".cxx.", ".cu.", ".f90.", ".F90.")

// A Filter recognises the volatile parts of one block of bytes.
type Filter struct{ marks [][]byte }

// For returns the filter for some bytes. It searches their parts only for the marks that they have.
func For(data []byte) (f Filter) {
	for _, mark := range marks {
		if bytes.Contains(data, []byte(mark)) {
			f.marks = append(f.marks, []byte(mark))
		}
	}
	return f
}

// Matches reports whether a piece of text may differ in another build of the same sources.
func (f Filter) Matches(text []byte) bool {
	for _, mark := range f.marks {
		if bytes.Contains(text, mark) {
			return true
		}
	}
	return hasTimeStamp(text)
}

// hasTimeStamp finds a time as in 12:30, a date as in 2030-01, or a year as in "Jan  1 2030".
func hasTimeStamp(text []byte) bool {
	for i := 0; i+4 < len(text); i++ {
		if !isDigit(text[i]) || !isDigit(text[i+3]) || !isDigit(text[i+4]) {
			continue
		}
		isClock := isDigit(text[i+1]) && (text[i+2] == ':' || text[i+2] == '-')
		if isClock || string(text[i+1:i+4]) == " 20" {
			return true
		}
	}
	return false
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isPrintable(b byte) bool { return ' ' <= b && b <= '~' }

// Shorter runs of printable bytes arise by chance in any data, and longer ones are no paths.
const minText, maxText = 5, 4096

// Remove cuts the volatile runs of text out of binary data, in place.
func Remove(data []byte) []byte {
	filter := For(data)
	kept := data[:0]
	copied := 0
	for start := 0; start < len(data); start++ {
		end := start
		for end < len(data) && isPrintable(data[end]) {
			end++
		}
		if length := end - start; minText <= length && length <= maxText && filter.Matches(data[start:end]) {
			kept = append(kept, data[copied:start]...)
			copied = end
		}
		start = end
	}
	return append(kept, data[copied:]...)
}

// HashStrings hashes a table of strings that each end in a zero byte, without the volatile ones. Their order does not
// count, since compilers sort them by hashes.
func HashStrings(table []byte) (sum uint64) {
	filter := For(table)
	for s := range bytes.SplitSeq(table, []byte{0}) {
		if len(s) > 0 && !filter.Matches(s) {
			sum += xxhash.Sum64(s)
		}
	}
	return sum
}
