// Package archive reads and writes ar archives in the GNU, BSD and thin forms.
package archive

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	magic      = "!<arch>\n"
	thinMagic  = "!<thin>\n"
	headerSize = 60
	// The largest real archives hold some tens of thousands of members.
	maxMembers    = 1 << 20
	maxNameBytes  = 1 << 28
	maxNameLength = 1 << 12
)

// Empty is an archive with no members.
const Empty = magic

// An Entry is one member. In a thin archive Name is a path from the archive's
// folder, and Offset means nothing.
type Entry struct {
	Name         string
	Offset, Size int64
	// Header is where its header begins.
	Header int64
	// Origin is set for a member of a thin archive that lies in another archive. Name is then
	// that archive's, and Origin the member's Header there.
	Origin int64
}

// An Archive is a list of members.
type Archive struct {
	Thin    bool
	Entries []Entry
}

// Is reports whether a file that begins with these bytes is an archive.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(thinMagic))
}

// Read lists the members. The symbol index is skipped: it may be missing or stale.
func Read(r io.ReaderAt, size int64) (*Archive, error) {
	head := make([]byte, headerSize)
	if _, err := r.ReadAt(head[:len(magic)], 0); err != nil || !Is(head) {
		return nil, errors.New("it does not begin as an archive does")
	}
	a := &Archive{Thin: bytes.HasPrefix(head, []byte(thinMagic))}
	var names []byte
	var nameBytes int
	for at := int64(len(magic)); at < size; {
		if _, err := r.ReadAt(head, at); err != nil {
			return nil, fmt.Errorf("it ends inside the member header at byte %d", at)
		}
		length, err := strconv.ParseInt(strings.TrimSpace(string(head[48:58])), 10, 64)
		if err != nil || length < 0 || string(head[58:]) != "`\n" {
			return nil, fmt.Errorf("the member header at byte %d is not valid", at)
		}
		e := Entry{Name: strings.TrimRight(string(head[:16]), " "), Offset: at + headerSize, Size: length, Header: at}
		table := e.Name == "/" || e.Name == "//" || e.Name == "/SYM64/"
		at = e.Offset
		if table || !a.Thin {
			if length > size-e.Offset {
				const cut = "it is cut short: the member at byte %d claims %d bytes, and %d are left"
				return nil, fmt.Errorf(cut, e.Header, length, size-at)
			}
			at += length + length&1
		}
		switch {
		case e.Name == "//":
			if names, err = readBytes(r, e.Offset, length, maxNameBytes); err != nil {
				return nil, fmt.Errorf("its table of names: %w", err)
			}
		case !table:
			if err := e.resolveName(r, names); err != nil {
				return nil, fmt.Errorf("the name of the member at byte %d: %w", e.Header, err)
			}
			if !strings.HasPrefix(e.Name, "__.SYMDEF") {
				a.Entries = append(a.Entries, e)
				nameBytes += len(e.Name)
			}
		}
		if len(a.Entries) > maxMembers || nameBytes > maxNameBytes {
			return nil, fmt.Errorf("it has more than %d members, or %d MiB of names", maxMembers, maxNameBytes>>20)
		}
	}
	return a, nil
}

func readBytes(r io.ReaderAt, at, length, limit int64) ([]byte, error) {
	if length > limit {
		return nil, fmt.Errorf("%d bytes is over the limit of %d", length, limit)
	}
	b := make([]byte, length)
	if _, err := r.ReadAt(b, at); err != nil && length > 0 {
		return nil, err
	}
	return b, nil
}

func (e *Entry) resolveName(r io.ReaderAt, names []byte) error {
	if digits, ok := strings.CutPrefix(e.Name, "#1/"); ok && digits != "" {
		length, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || length < 0 || length > e.Size {
			return errors.New("its length is not valid")
		}
		name, err := readBytes(r, e.Offset, length, maxNameLength)
		e.Name = strings.TrimRight(string(name), "\x00")
		e.Offset += length
		e.Size -= length
		return err
	}
	if digits, ok := strings.CutPrefix(e.Name, "/"); ok {
		// GNU ar leaves the tail of an earlier name in a thin member's header.
		digits = strings.TrimRight(digits, "/ ")
		digits, origin, nested := strings.Cut(digits, ":")
		at, err := strconv.Atoi(digits)
		if nested && err == nil {
			e.Origin, err = strconv.ParseInt(origin, 10, 64)
		}
		if err != nil || at < 0 || at >= len(names) {
			return errors.New("it points outside the table of names")
		}
		name, _, ended := bytes.Cut(names[at:min(len(names), at+maxNameLength)], []byte("\n"))
		if !ended {
			return errors.New("it has no end")
		}
		e.Name = string(name)
	}
	e.Name = strings.TrimSuffix(e.Name, "/")
	return nil
}

// A Source is a member to be written. Open is called when its turn comes.
type Source struct {
	Name string
	Size int64
	Open func() (io.ReadCloser, error)
}

// Write makes an archive with no symbol index, which is all that --whole-archive and
// nvlink need.
func Write(w io.Writer, members []Source) error {
	out := bufio.NewWriterSize(w, 1<<20)
	// A bufio.Writer keeps its first error for Flush.
	put := func(s string) { _, _ = out.WriteString(s) }
	header := func(name string, size int64) {
		put(fmt.Sprintf("%-16s%-12d%-6d%-6d%-8d%-10d`\n", name, 0, 0, 0, 644, size))
	}
	var names strings.Builder
	starts := make([]int, len(members))
	for i, m := range members {
		starts[i] = names.Len()
		names.WriteString(strings.NewReplacer("/", "_", "\n", "_").Replace(m.Name) + "/\n")
	}
	if names.Len()%2 == 1 {
		names.WriteString("\n")
	}
	put(magic)
	header("//", int64(names.Len()))
	put(names.String())
	for i, m := range members {
		header("/"+strconv.Itoa(starts[i]), m.Size)
		r, err := m.Open()
		if err != nil {
			return err
		}
		_, err = io.CopyN(out, r, m.Size)
		if err = errors.Join(err, r.Close()); err != nil {
			return fmt.Errorf("copying %s: %w", m.Name, err)
		}
		put("\n"[:m.Size%2])
	}
	return out.Flush()
}
