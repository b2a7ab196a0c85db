package capture

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

var directory = regexp.MustCompile("^(?:\\S*make(?:\\[\\d+\\])?|ninja): " +
	"(Entering|Leaving) directory [`'‘\"](.*)['’\"]\\s*$")

// A logReader reads a script, a list of commands or a verbose build log.
type logReader struct {
	*found
	lines *lineReader
	shell *shell.Shell
	// entered is make's stack of folders.
	entered []string
	// isLog says that a build tool wrote the file, so each line ran in a shell of its own.
	isLog bool
	// isRecord says that it shows commands that have run, and isScript that it calls itself a script.
	isRecord, isScript bool
	// gathered counts the bytes that were parsed to find where statements end.
	gathered int
	programs map[string]cmdline.Program
	// skipped holds the links in branches that would not run.
	skipped []shell.Call
	// echoed lists commands read from a CMake link script, which the log may print next.
	echoed []link.Command
	// ninja caches the response files of build folders.
	ninja map[string]map[string][]byte
	// compiles is nil unless those are wanted.
	compiles []link.Step
}

func (s Source) fromLog(path string, content io.Reader) (*found, error) {
	r := s.newLogReader(path, content)
	return r.found, r.readAll()
}

func (s Source) newLogReader(path string, content io.Reader) *logReader {
	return &logReader{
		found: s.newFound(path, ""), lines: &lineReader{scanner: text.Lines(content)}, shell: shell.New(s.Dir),
		entered: []string{s.Dir}, programs: map[string]cmdline.Program{}, ninja: map[string]map[string][]byte{},
	}
}

func (r *logReader) readAll() error {
	first, _ := r.lines.peek(0)
	r.isScript = strings.HasPrefix(first.text, "#!")
	// In a record of a run, a script's exit is not the end.
	for !r.shell.Ended || r.isLog || r.isRecord || r.lines.stamped {
		statement, more := r.nextStatement()
		if !more {
			break
		}
		if err := r.read(statement); err != nil {
			return err
		}
	}
	if err := r.lines.scanner.Err(); err != nil {
		return text.Unreadable(r.place, err)
	}
	// A script may link only where the program is missing or out of date.
	if !slices.ContainsFunc(r.steps, isLink) {
		for _, call := range r.skipped {
			call.Guesses = append(call.Guesses, call.Place+": the link is in a branch that would not run now")
			r.command(call)
		}
	}
	return nil
}

func (r *logReader) read(statement line) error {
	if strings.Contains(statement.text, "ing directory ") {
		if m := directory.FindStringSubmatch(statement.text); m != nil {
			r.changeFolder(m[1] == "Entering", m[2])
			return nil
		}
	}
	script := r.sift(statement.text)
	if script == "" {
		return nil
	}
	before, place := r.shell.Dir, shell.Place{File: r.place, Line: statement.number}
	calls, err := r.shell.Read(script, place)
	if cut := cutOff(script, err); cut != "" && looksLikeLink(script) {
		const remedy = "Give the whole command, or the build folder instead."
		return fault.Input(place.String(), "the link command is cut off or not valid shell: "+cut, remedy)
	} else if errors.Is(err, shell.ErrTooLarge) {
		return fault.Input(place.String(), err.Error(), "Check that this is a build log or a list of commands.")
	} else if err != nil && (r.isScript || (!r.isLog && r.shell.Acts(firstWord(script)) && len(calls) > 0)) {
		r.shell.Assume(place.String() + ": this could not be followed to its end")
	}
	if r.isLog && len(calls) > 0 {
		r.shell.Enter(before)
	}
	for _, call := range calls {
		if err := r.take(call); err != nil {
			return err
		}
	}
	return nil
}

func (r *logReader) take(call shell.Call) error {
	const remedy = "Put the command's output in its place, or record the script as it runs:\n" + watchIt
	if r.compiles != nil {
		r.noteCompile(call)
	}
	where, substituted := call.Substituted()
	switch c := cmdline.Unwrap(call.Command); {
	case call.Skipped:
		if !substituted && r.runsLink(c) {
			r.skipped = append(r.skipped, call)
		}
	case !substituted:
		r.command(call)
	case r.runsLink(c):
		const cause = "the link depends on a command substitution, which is never run to read a file"
		return fault.Input(where, cause, remedy)
	case strings.Contains(c.Args[0], shell.Unknown) && slices.Contains(c.Args, "-o") && !slices.Contains(c.Args, "-c"):
		const cause = "a program is named by a command substitution, which is never run to read a file"
		r.problems = append(r.problems, fault.Input(where, cause, remedy))
	}
	return nil
}

func (r *logReader) changeFolder(entering bool, dir string) {
	r.isLog = true
	if !filepath.IsAbs(dir) {
		// The user may have given this very folder with -C.
		if dir = filepath.Join(r.entered[0], dir); !text.Exists(dir) {
			dir = r.entered[0]
		}
	}
	if entering {
		r.entered = append(r.entered, dir)
	} else if i := slices.Index(r.entered[1:], dir); i >= 0 {
		r.entered = slices.Delete(r.entered, i+1, i+2)
	}
	r.shell.Enter(r.entered[len(r.entered)-1])
	r.shell.Base = r.shell.Dir
}

// cutOff says what shows that a line is cut off, or returns "".
func cutOff(line string, parseError error) string {
	last := line[strings.LastIndexAny(line, " \t\n")+1:]
	switch {
	case parseError != nil:
		return parseError.Error()
	case slices.Contains([]string{`\`, "-o", "-L", "-Xlinker"}, last),
		strings.HasSuffix(last, "..."), strings.HasSuffix(last, "…"), strings.Contains(last, "truncated]"):
		return "it ends in " + last
	case strings.HasPrefix(line, ": && ") && strings.Count(line, "&&") == 1:
		return `CMake ends such a command with "&& :"`
	}
	return ""
}

// looksLikeLink judges by words alone, for a line that cannot be parsed.
func looksLikeLink(line string) bool {
	for part := range strings.SplitSeq(line, "&&") {
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", "\\\n", "").Replace(part))
		if len(words) == 0 {
			continue
		}
		c := cmdline.Unwrap(link.Command{Args: words})
		// "gcc version 12 (Debian ..." is prose, although it starts with a compiler's name.
		hasInput := slices.ContainsFunc(c.Args[1:], isInputWord)
		if hasInput && cmdline.Classify(c).IsLink() {
			return true
		}
	}
	return false
}

// isInputWord reports whether a word is named like an object, an archive or a response file.
func isInputWord(word string) bool {
	return strings.HasSuffix(word, ".o") || strings.HasSuffix(word, ".a") || strings.HasPrefix(word, "@")
}

func (r *logReader) command(call shell.Call) {
	c := call.Command
	if i := slices.Index(c.Args, "cmake_link_script"); i > 0 && i+1 < len(c.Args) {
		// Where the script is gone, the log's own echo of it runs in this folder.
		r.echoed = []link.Command{{Dir: c.Dir}}
		if commands, err := r.addLinkScript(c.Abs(c.Args[i+1]), c.Dir); err == nil {
			r.echoed = commands
		}
		return
	}
	if slices.ContainsFunc(r.echoed, func(e link.Command) bool { return slices.Equal(e.Args, c.Args) }) {
		return
	}
	if r.runsLink(c) {
		if !hasFile(c) {
			return
		}
		c.Dir = r.likeliestFolder(c)
		if c.Dir != call.Dir && !text.Exists(call.Dir) {
			const guess = "%s: the folder %s does not exist, so %s was taken for it"
			call.Guesses = append(call.Guesses, fmt.Sprintf(guess, call.Place, call.Dir, c.Dir))
		}
	}
	first := len(r.steps)
	r.add(c, call.Place, "", cmdline.Context{Read: r.readResponse(c.Dir)})
	for i := first; i < len(r.steps); i++ {
		r.steps[i].Guesses = call.Guesses
	}
}

// runsLink judges a command without its response files, since its folder may not be known yet.
func (r *logReader) runsLink(c link.Command) bool {
	unread := func(string) ([]byte, error) { return nil, os.ErrNotExist }
	return slices.ContainsFunc(cmdline.Steps(c, cmdline.Context{Read: unread, Drivers: r.drivers}), isLink)
}

// hasFile tells a link from prose such as "ld returned 1 exit status".
func hasFile(c link.Command) bool {
	return slices.ContainsFunc(c.Args[1:], func(a string) bool {
		return a == "-o" || isInputWord(a) || hasAny(a, " -o ", ",@", "options-file")
	})
}

// likeliestFolder allows for parallel make, whose folders interleave in a log, and for
// lists of commands in which a cd was meant for one line.
func (r *logReader) likeliestFolder(c link.Command) string {
	dirs := slices.Concat([]string{c.Dir}, r.entered)
	for _, e := range r.echoed {
		dirs = append(dirs, e.Dir)
	}
	best, maxPresent := c.Dir, 0
	for _, dir := range dirs {
		var present int
		for _, a := range c.Args[1:min(len(c.Args), 50)] {
			a = strings.TrimPrefix(a, "@")
			if a != "" && a[0] != '-' && a[0] != '/' && text.Exists(filepath.Join(dir, a)) {
				present++
			}
		}
		if present > maxPresent {
			best, maxPresent = dir, present
		}
	}
	return best
}

// readResponse finds in the build graph what Ninja has deleted.
func (r *logReader) readResponse(dir string) cmdline.Reader {
	return func(path string) ([]byte, error) {
		data, err := cmdline.FromDisk(path)
		if !errors.Is(err, os.ErrNotExist) {
			return data, err
		}
		if _, read := r.ninja[dir]; !read {
			r.ninja[dir] = ninjaResponseFiles(dir)
		}
		if data, ok := r.ninja[dir][path]; ok {
			return data, nil
		}
		return nil, err
	}
}
