package capture

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/link"
	"github.com/linkbisect/linkbisect/toolchain/internal/shell"
)

var (
	colour = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][A-Z0-9])`)
	// stamp is what a CI system puts before every line, continued ones too.
	stamp = regexp.MustCompile(`^(?:\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?(?: \d\d[OE][ +]| |\t|$)|#\d+ \d+\.\d+ )`)
	// lead is what a build tool or a shell puts before a command.
	lead      = regexp.MustCompile(`^\s*(?:(\[\s*\d+(?:/\d+|%)[^\]]*\]|libtool: (?:re)?link:|\[build\])\s*|\++ |\$ |##\[command\]|\[command\]|\S+@\S+[$#] )`)
	directory = regexp.MustCompile("^(?:\\S*make(?:\\[\\d+\\])?|ninja): (Entering|Leaving) directory [`'‘\"](.*)['’\"]\\s*$")
	// interesting spares the shell parser the compiler's messages, which are most of a log.
	interesting = regexp.MustCompile(`cc|CC|\+\+|clang|fort|flang|nvc|ld\b|nvlink|ic[px]|if[xo]|mpi|ar\b|fatbinary|cmake|cd |pushd|popd|=|\$|export|ftn| -o|--output|\.[oa]\b`)
	// Pages and mail turn spaces into no-break ones.
	invisible  = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "")
	opensValue = regexp.MustCompile(`^\s*(?:export |declare -a |readonly )?[A-Za-z_]\w*\+?=[("']`)
)

// A logReader reads a script, a list of commands or a verbose build log.
type logReader struct {
	found
	shell *shell.Shell
	// entered is make's stack of folders.
	entered []string
	// isLog says that a build tool wrote the file, so each line ran in a shell of its own.
	isLog bool
	// echoed lists commands read from a CMake link script, which the log may print next.
	echoed []link.Command
	// ninja caches the response files of build folders.
	ninja map[string]map[string][]byte
}

func (s Source) fromLog(path string, data []byte) (*found, error) {
	r := &logReader{found: found{place: path, drivers: s.Drivers}, shell: shell.New(s.Dir), ninja: map[string]map[string][]byte{}}
	r.entered = []string{s.Dir}
	lines := strings.Split(string(data), "\n")
	for i, line := range lines {
		if strings.Contains(line, "\x1b") {
			line = colour.ReplaceAllString(line, "")
		}
		line = invisible.Replace(line)
		lines[i] = strings.TrimRight(stamp.ReplaceAllString(line, ""), " \t")
	}
	for i := 0; i < len(lines); i++ {
		place := fmt.Sprintf("%s:%d", path, i+1)
		line, used := r.logical(lines[i:])
		i += used - 1
		if err := r.read(line, place); err != nil {
			return nil, err
		}
	}
	return &r.found, nil
}

// logical joins the lines of one command, and returns how many there are.
func (r *logReader) logical(lines []string) (string, int) {
	const longestValue = 2000
	line := lines[0]
	for m := lead.FindStringSubmatch(line); m != nil; m = lead.FindStringSubmatch(line) {
		line, r.isLog = line[len(m[0]):], r.isLog || m[1] != ""
	}
	parts := []string{line}
	goesOn := func(part string) bool { return strings.HasSuffix(part, `\`) || strings.HasSuffix(part, " &&") }
	used := 1
	for comment := strings.HasPrefix(strings.TrimSpace(line), "#"); !comment && goesOn(parts[len(parts)-1]) && used < len(lines); used++ {
		// Some editors put a blank line after every line.
		if lines[used] != "" {
			parts = append(parts, lines[used])
		}
	}
	// An array or a quoted list may span lines too.
	for opensValue.MatchString(line) && used < min(len(lines), longestValue) {
		if !shell.GoesOn(strings.Join(parts, "\n")) {
			break
		}
		closing := slices.IndexFunc(lines[used:min(len(lines), longestValue)], func(l string) bool { return strings.ContainsAny(l, `)"'`) })
		if closing < 0 {
			break
		}
		parts, used = append(parts, lines[used:used+closing+1]...), used+closing+1
	}
	return strings.Join(parts, "\n"), used
}

func (r *logReader) read(line, place string) error {
	if m := directory.FindStringSubmatch(line); m != nil {
		r.changeFolder(m[1] == "Entering", m[2])
		return nil
	}
	if !interesting.MatchString(line) {
		return nil
	}
	before := r.shell.Dir
	calls, err := r.shell.Read(line, place)
	if cut := cutOff(line, err); cut != "" && looksLikeLink(line) {
		return fault.Input(place, "the link command is cut off or not valid shell: "+cut, "Give the whole command, or the build folder instead.")
	} else if errors.Is(err, shell.ErrTooLarge) {
		return fault.Input(place, err.Error(), "Check that this is a build log or a list of commands.")
	}
	if r.isLog && len(calls) > 0 {
		r.shell.Dir = before
	}
	for _, call := range calls {
		if where, found := call.Substituted(); !found {
			r.command(call.Command, place)
		} else if c := cmdline.Unwrap(call.Command); r.runsLink(c) {
			return fault.Input(where, "the link depends on a command substitution, which is never run to read a file", "Put the command's output in its place.")
		} else if strings.Contains(c.Args[0], shell.Unknown) && slices.Contains(c.Args, "-o") && !slices.Contains(c.Args, "-c") {
			r.doubts = append(r.doubts, fault.Input(where, "a program is named by a command substitution, which is never run to read a file", "Put the command's output in its place."))
		}
	}
	return nil
}

func (r *logReader) changeFolder(entering bool, dir string) {
	r.isLog = true
	if !filepath.IsAbs(dir) {
		// The user may have given this very folder with -C.
		if dir = filepath.Join(r.entered[0], dir); !exists(dir) {
			dir = r.entered[0]
		}
	}
	if entering {
		r.entered = append(r.entered, dir)
	} else if i := slices.Index(r.entered[1:], dir); i >= 0 {
		r.entered = slices.Delete(r.entered, i+1, i+2)
	}
	r.shell.Dir = r.entered[len(r.entered)-1]
	r.shell.Base = r.shell.Dir
}

// cutOff says what shows that a line is not whole, or returns "".
func cutOff(line string, parseError error) string {
	last := line[strings.LastIndexAny(line, " \t\n")+1:]
	switch {
	case parseError != nil:
		return parseError.Error()
	case slices.Contains([]string{`\`, "-o", "-L", "-Xlinker"}, last), strings.HasSuffix(last, "..."), strings.HasSuffix(last, "…"), strings.Contains(last, "truncated]"):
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
		// "gcc version 12 (Debian ..." is prose, for all that it starts with a compiler's name.
		hasInput := slices.ContainsFunc(c.Args[1:], func(a string) bool { return strings.HasSuffix(a, ".o") || strings.HasSuffix(a, ".a") || a[0] == '@' })
		if hasInput && cmdline.Classify(c).IsLink() {
			return true
		}
	}
	return false
}

func (r *logReader) command(c link.Command, place string) {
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
	}
	r.add(c, place, "", cmdline.Context{Read: r.readResponse(c.Dir)})
}

// runsLink judges a command without its response files, since its folder may not be known yet.
func (r *logReader) runsLink(c link.Command) bool {
	unread := func(string) ([]byte, error) { return nil, os.ErrNotExist }
	return slices.ContainsFunc(cmdline.Steps(c, cmdline.Context{Read: unread, Drivers: r.drivers}), isLink)
}

// hasFile tells a link from prose such as "ld returned 1 exit status".
func hasFile(c link.Command) bool {
	return slices.ContainsFunc(c.Args[1:], func(a string) bool {
		return a == "-o" || strings.Contains(a, " -o ") || strings.HasPrefix(a, "@") || strings.Contains(a, ",@") || strings.Contains(a, "options-file") || strings.HasSuffix(a, ".o") || strings.HasSuffix(a, ".a")
	})
}

// likeliestFolder allows for parallel make, whose folders interleave in a log, and for
// lists of commands in which a cd was meant for one line.
func (r *logReader) likeliestFolder(c link.Command) string {
	dirs := slices.Concat([]string{c.Dir}, r.entered)
	for _, e := range r.echoed {
		dirs = append(dirs, e.Dir)
	}
	best, most := c.Dir, 0
	for _, dir := range dirs {
		var present int
		for _, a := range c.Args[1:min(len(c.Args), 50)] {
			if a = strings.TrimPrefix(a, "@"); a != "" && a[0] != '-' && a[0] != '/' && exists(filepath.Join(dir, a)) {
				present++
			}
		}
		if present > most {
			best, most = dir, present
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
