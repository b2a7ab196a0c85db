package capture

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// watchIt is the way that works for a link that cannot be read from a file.
const watchIt = "linkbisect capture --watch --out build.json -- BUILD"

// maxProblems problems are listed, and the rest are counted.
const maxProblems = 3

func (f *found) launcherNotes(chosen []int) (notes []string) {
	const note = "The link is measured without its launcher, %s. If that changes the link, record what it runs:\n%s"
	for _, i := range chosen {
		if launcher := f.steps[i].Launcher; launcher != "" {
			notes = append(notes, fmt.Sprintf(note, filepath.Base(launcher), watchIt))
		}
	}
	return slices.Compact(notes)
}

func (f *found) guessNotes(chosen []int) []string {
	var guesses []string
	for _, i := range chosen {
		guesses = append(guesses, f.steps[i].Guesses...)
	}
	if len(guesses) == 0 {
		return nil
	}
	guesses = slices.Compact(slices.Sorted(slices.Values(guesses)))
	const note = "The link may not be the one that the build ran. %s. To be sure, record it:\n%s"
	return []string{fmt.Sprintf(note, strings.Join(guesses, "; "), watchIt)}
}

// firstProblems words the first maxProblems problems as notes.
func (f *found) firstProblems() (notes []string) {
	for _, p := range f.problems[:min(len(f.problems), maxProblems)] {
		notes = append(notes, p.Place+": "+p.Cause+"; it was passed over. "+p.Remedy)
	}
	return notes
}

func (f *found) problemNotes() []string {
	notes := f.firstProblems()
	if more := len(f.problems) - maxProblems; more > 0 {
		notes = append(notes, fmt.Sprintf("%d more steps that may be links were passed over.", more))
	}
	return notes
}

// otherDeviceLinks tells of the build's device links that are not among the chosen. A user who has named the link
// hears only of those behind its shared libraries.
func (f *found) otherDeviceLinks(fl *flow, chosen []int, isNamed bool) (notes []string) {
	final := chosen[len(chosen)-1]
	others := map[int]bool{}
	for _, i := range slices.Concat(fl.links(link.DeviceLink), fl.links(link.HostLink)) {
		s := f.steps[i]
		if (s.Kind == link.DeviceLink || s.BothLinks) && !slices.Contains(chosen, i) {
			others[i] = true
		}
	}
	if len(others) == 0 {
		return nil
	}
	var behind []int
	for _, library := range fl.sharedLibrariesOf(final) {
		own := append(fl.deviceLinksOf(library), library)
		if slices.ContainsFunc(own, func(i int) bool { return others[i] }) {
			behind = append(behind, library)
		}
		for _, i := range own {
			delete(others, i)
		}
	}
	if len(behind) > 0 {
		const note = "%s reads shared libraries that have device links of their own, " +
			"which are not measured here: %s. %s"
		outputs := f.firstFew(behind, func(s link.Step) string { return filepath.Base(s.Output) })
		notes = append(notes, fmt.Sprintf(note, nameOf(f.steps[final]), outputs, f.howToMeasure(behind[0])))
	}
	if rest := slices.Sorted(maps.Keys(others)); len(rest) > 0 && !isNamed {
		notes = append(notes, fmt.Sprintf("The build has other device links, which %s does not include: %s. %s",
			nameOf(f.steps[final]), f.firstFew(rest, nameOf), f.howToMeasure(rest[0])))
	}
	return notes
}

// sharedLibrariesOf lists the links of the shared libraries that a link reads, and that those read.
func (fl *flow) sharedLibrariesOf(step int) []int {
	links := []int{step}
	for i := 0; i < len(links); i++ {
		for _, feeder := range fl.feeding(links[i]) {
			if s := fl.steps[feeder]; s.Kind == link.HostLink && !isPartial(s) && !slices.Contains(links, feeder) {
				links = append(links, feeder)
			}
		}
	}
	return links[1:]
}

// firstFew names the first few steps, and counts the others.
func (f *found) firstFew(steps []int, name func(link.Step) string) string {
	const maxNames = 4
	var names []string
	for _, i := range steps {
		names = append(names, name(f.steps[i]))
	}
	names = slices.Compact(names)
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}

func (f *found) howToMeasure(step int) string {
	s := f.steps[step]
	switch {
	case f.wanted != nil:
		return "To measure one, give its label:\n" + s.Target
	case s.Kind == link.DeviceLink && s.Target != "":
		return "To measure one:\n--target " + quote.Command(s.Target)
	}
	return "To measure one:\n--target " + quote.Command(f.targetFor(step))
}

func notUnderstood(place, output string) *fault.Error {
	cause := "the step that links " + output + " runs no command that is understood"
	return fault.Input(place, cause, "Record what it runs:\n"+watchIt)
}
