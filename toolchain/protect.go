package toolchain

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A guard has what keeps a link's jobs from writing the build's folders.
type guard struct {
	writable []text.Path
	// unknownWriter is as a proc.Job has it.
	unknownWriter string
}

func newGuard(tree string, commands []link.Command) *guard {
	g := &guard{writable: proc.Writable(buildFolders(tree, commands)...)}
	g.vet(commands...)
	return g
}

// vet notes a command that may write where it is not known to.
func (g *guard) vet(commands ...link.Command) {
	for i := 0; i < len(commands) && g.unknownWriter == ""; i++ {
		g.unknownWriter = cmdline.UnknownWriter(commands[i])
	}
}

// buildFolders lists those in which the commands run, and those of each path that they name.
func buildFolders(tree string, commands []link.Command) []string {
	folders := map[string]bool{tree: true}
	for _, c := range commands {
		folders[c.Dir] = true
		for _, item := range cmdline.Parse(c).Items {
			if item.Role != cmdline.Search && item.Value != "" {
				folders[filepath.Dir(c.Abs(item.Value))] = true
			}
		}
	}
	delete(folders, "")
	return slices.Sorted(maps.Keys(folders))
}

var (
	// nvlink and ptxas give no reason.
	deniedLine = regexp.MustCompile(
		`(?i)permission denied|read-only file system|(?:could not|cannot|unable to) open (?:output|dot) file`,
	)
	quotedPath = regexp.MustCompile("['\"`‘]([^'\"’]+)['\"’]")
	// These options write files with names of their own.
	besideInputs = regexp.MustCompile(`save-temps|thinlto-index-only`)
	ltoFile      = regexp.MustCompile(`\.(?:bc|o|s|imports|txt)$`)
	// GNU's tools put the path just before the reason.
	barePath = regexp.MustCompile(`(?i)([^\s:]+):? +(?:for writing: )?(?:permission denied|read-only file system)`)
)

// deniedWrite explains a link that failed because it was kept from writing, or returns nil.
func deniedWrite(r proc.Result, commands []link.Command) *fault.Error {
	if !r.Confined || r.OK() {
		return nil
	}
	for line := range strings.Lines(link.RedactOutput(r.Output)) {
		if !deniedLine.MatchString(line) {
			continue
		}
		path := pathIn(line)
		e := fault.Input("", "the link tries to write outside its scratch folder, which is not allowed", "")
		if path != "" {
			target := text.Spell(commands[0].Abs(path))
			e.Cause = "the link tries to write " + target + ", and may write only in its scratch folder"
		}
		e.Output, e.Remedy = fault.Excerpt(line), "Take what writes it off the link."
		if flag := writingFlag(commands, path); flag != "" {
			e.Remedy = "Take " + flag + " off the link."
		}
		e.Remedy += " To allow the write instead, name its folder in " + proc.WritableVariable + "."
		return e
	}
	return nil
}

func pathIn(line string) string {
	for _, pattern := range []*regexp.Regexp{quotedPath, barePath} {
		if m := pattern.FindStringSubmatch(line); m != nil {
			return m[1]
		}
	}
	return ""
}

// writingFlag finds the option that names a path, or else one that is known to write beside the inputs.
func writingFlag(commands []link.Command, path string) (flag string) {
	for _, c := range commands {
		for _, item := range cmdline.Parse(c).Items {
			if item.Role != cmdline.Flag {
				continue
			}
			var words []string
			for _, word := range item.Words {
				words = append(words, word.Text)
			}
			spelt := quote.Command(words...)
			// A linker may write its output under a longer name first.
			value := item.Value[strings.LastIndexAny(item.Value, "=,")+1:]
			isNamed := c.Abs(path) == c.Abs(value) || strings.HasPrefix(c.Abs(path), c.Abs(value)+".tmp")
			if path != "" && value != "" && isNamed {
				return spelt
			}
			if besideInputs.MatchString(spelt) && ltoFile.MatchString(path) {
				flag = spelt
			}
		}
	}
	return flag
}
