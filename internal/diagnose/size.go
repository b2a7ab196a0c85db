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

// An image gets a warning once it has over nearPart of its limit.
const nearPart = 0.75

func span(limit int64) string { return fmt.Sprintf("the %d GiB that relocations can span", limit>>30) }

// NearLimit reports whether an account is near a limit, or past it.
func NearLimit(f *footprint.Account) bool {
	return f.Overflows() || float64(f.ImageBytes-f.FarBytes) > nearPart*footprint.Limit
}

// nearLimit is the warning for a link that works, and may not for long. It goes by the real output.
func (e Evidence) nearLimit() string {
	image, fills := e.Observation.ImageBytes, "'linkbisect size' shows what fills it"
	limit := int64(footprint.Limit)
	if s := e.Size; s != nil && len(s.Libraries) > 0 {
		limit = s.LimitBytes
		image -= s.FarBytes
		top := s.Libraries[0]
		fills = top.Name + " has " + show.Bytes(top.ImageBytes) + " of it, and 'linkbisect size' shows the rest"
	} else if e.countedImage() > nearPart*footprint.Limit {
		// A large image has no Size only where much of it lies beyond the span, and so does not count.
		return ""
	}
	// A link that works past the limit has no reference that spans it.
	if float64(image) <= nearPart*float64(limit) || image > limit {
		return ""
	}
	const format = "The program's image is %s, %s of %s. Past that the link is apt to fail; %s."
	return fmt.Sprintf(format, show.Bytes(image), show.Percent(float64(image), float64(limit)), span(limit), fills)
}

// countedImage adds up the bytes that the survey counted for each library.
func (e Evidence) countedImage() (bytes float64) {
	for _, l := range e.Description.Libraries {
		if l.ImageBytes != nil {
			bytes += float64(*l.ImageBytes)
		}
	}
	return bytes
}

var fileName = regexp.MustCompile(`[^\s/():'"` + "`" + `]+`)

// victims names the libraries in the message of an overflow that are not among its causes.
func (e Evidence) victims() (names []string) {
	if e.Size == nil || !e.Size.Overflows() {
		return nil
	}
	output := e.Observation.Output
	files := fileName.FindAllString(output, -1)
	// A name in brackets is that of an archive's member, and not of a loose object.
	isLoose := func(m survey.Member) bool {
		return slices.Contains(files, m.Name) && !strings.Contains(output, "("+m.Name+")")
	}
	for _, l := range e.Description.Libraries {
		named := slices.Contains(files, filepath.Base(l.Path)) ||
			(l.Kind != inventory.KindArchive && slices.ContainsFunc(l.Members, isLoose))
		if named && len(l.Members) > 0 && !slices.Contains(e.Size.Causes, l.Name) {
			names = append(names, l.Name)
		}
	}
	return names
}

// Standing says how far an output is from its limit.
func Standing(s *result.Size) string {
	image := "the image is " + show.Bytes(s.ImageBytes)
	if float64(s.FarBytes) > sizeTolerance*float64(s.ImageBytes) {
		image += ", of which " + show.Bytes(s.ImageBytes-s.FarBytes) + " counts"
	}
	limit := span(s.LimitBytes)
	switch {
	case s.RoomBytes < 0:
		return fmt.Sprintf("%s, %s past %s", image, show.Bytes(-s.RoomBytes), limit)
	case s.Overflows():
		debug := s.LargestDebug
		return fmt.Sprintf("%s is %s, past the 4 GiB that its offsets can reach", debug.Name, show.Bytes(debug.Bytes))
	case s.RoomBytes > 0:
		part := show.Percent(float64(s.LimitBytes-s.RoomBytes), float64(s.LimitBytes))
		return fmt.Sprintf("%s, %s of %s; %s is left", image, part, limit, show.Bytes(s.RoomBytes))
	case s.Linker == footprint.Links:
		return image + ", and it links; how much more would fit is not known"
	case s.Linker == footprint.Overflows:
		return image + " as far as it can be counted, and the link overflows"
	}
	return image + "; the link fails for another reason, so whether that fits is not known"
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
