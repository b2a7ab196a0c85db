package diagnose

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// An image is worth a warning from nearPart of its limit.
const nearPart = 0.75

// NearLimit reports whether an account is near a limit, or past it.
func NearLimit(f *footprint.Account) bool {
	return f.Overflows() || float64(f.ImageBytes-f.FarBytes) > nearPart*footprint.Limit
}

// nearLimit is the warning for a link that works, and may not for long. It goes by the real output.
func (e Evidence) nearLimit() string {
	image, fills := e.Observation.ImageBytes, "'linkbisect size' shows what fills it"
	if s := e.Size; s != nil && len(s.Libraries) > 0 {
		image -= s.FarBytes
		fills = fmt.Sprintf("%s has %s of it, and 'linkbisect size' shows the rest", s.Libraries[0].Name, show.Bytes(s.Libraries[0].ImageBytes))
	} else if e.far() {
		return ""
	}
	if float64(image) <= nearPart*footprint.Limit {
		return ""
	}
	return fmt.Sprintf("The program's image is %s, %s of the 2 GiB that relocations can span. Past that the link is apt to fail; %s.",
		show.Bytes(image), show.Percent(float64(image), footprint.Limit), fills)
}

// far reports whether a large image was counted and found to be far from the limit: much of it then lies beyond the span.
func (e Evidence) far() bool {
	var counted int64
	for _, l := range e.Description.Libraries {
		if l.ImageBytes != nil {
			counted += *l.ImageBytes
		}
	}
	return float64(counted) > nearPart*footprint.Limit
}

var fileName = regexp.MustCompile(`[^\s/():'"` + "`" + `]+`)

// victims names the libraries in the message of an overflow that are not among its causes.
func (e Evidence) victims() (names []string) {
	if e.Size == nil || !e.Size.Overflows() {
		return nil
	}
	words := fileName.FindAllString(e.Observation.Output, -1)
	for _, l := range e.Description.Libraries {
		isLoose := l.Kind != inventory.KindArchive
		named := slices.Contains(words, filepath.Base(l.Path)) || (isLoose && slices.ContainsFunc(l.Members, func(m survey.Member) bool {
			return slices.Contains(words, m.Name) && !strings.Contains(e.Observation.Output, "("+m.Name+")")
		}))
		if named && len(l.Members) > 0 && !slices.Contains(e.Size.Causes, l.Name) {
			names = append(names, l.Name)
		}
	}
	return names
}

// Standing says how far an output is from its limit.
func Standing(s *result.Size) string {
	const limit = "the 2 GiB that relocations can span"
	image := "the image is " + show.Bytes(s.ImageBytes)
	if float64(s.FarBytes) > sizeTolerance*float64(s.ImageBytes) {
		image += ", of which " + show.Bytes(s.ImageBytes-s.FarBytes) + " counts"
	}
	switch {
	case s.RoomBytes < 0:
		return fmt.Sprintf("%s, %s past %s", image, show.Bytes(-s.RoomBytes), limit)
	case s.Overflows():
		return fmt.Sprintf("%s is %s, past the 4 GiB that its offsets can reach", s.LargestDebug.Name, show.Bytes(s.LargestDebug.Bytes))
	}
	part := show.Percent(float64(s.LimitBytes-s.RoomBytes), float64(s.LimitBytes))
	return fmt.Sprintf("%s, %s of %s; %s is left", image, part, limit, show.Bytes(s.RoomBytes))
}

// Filling names what takes an output past its limit.
func Filling(s *result.Size) string {
	if len(s.Causes) == 0 {
		return "No few libraries are the cause: the size is spread over many."
	}
	var parts []string
	for _, name := range s.Causes {
		l := s.Library(name)
		bytes := l.ImageBytes - l.FarBytes
		if s.RoomBytes >= 0 {
			bytes = l.Kinds.Debug
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", name, show.Bytes(bytes)))
	}
	return "What fills it: " + show.List(parts) + "."
}
