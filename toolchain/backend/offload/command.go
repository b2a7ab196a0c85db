package offload

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A command is the user's link, with what its driver said of it.
type command struct {
	line   *cmdline.Line
	probe  survey.Probe
	driver survey.OffloadDriver
}

// A cache would answer a trial, and the other options write files beside the build's.
var writesBeside = regexp.MustCompile(`^(?:-plugin-opt=|-+(?:f|wrapper-)?)` +
	`(?:save-temps|thinlto-cache-dir|time-trace|opt-remarks-filename)`)

func newCommand(c link.Command, probe survey.Probe) command {
	line := cmdline.Parse(c)
	line.Items = slices.DeleteFunc(line.Items, func(item cmdline.Item) bool {
		passesItOn := cmdline.IsOffloadOption(item) && writesBeside.MatchString(item.Value)
		return passesItOn || writesBeside.MatchString(item.Name)
	})
	return command{line: line, probe: probe, driver: *cmp.Or(probe.Offload, &survey.OffloadDriver{Kind: watched})}
}

// lldCompiles reports whether lld does the LTO of AMD's code, and so takes the options for that.
func (c command) lldCompiles() bool { return c.driver.Kind == bundler || c.driver.Kind == wrapper }

func toLinker(options ...string) cmdline.Item { return cmdline.Pass(cmdline.ToLinker, options...) }

// toLLD hands options to the linker of AMD's code, and to no other.
func (c command) toLLD(options ...string) (items []cmdline.Item) {
	for _, option := range options {
		// This wrapper gives them to the clang that runs lld.
		if c.driver.Kind == compilingWrapper {
			option = "-Wl," + option
		}
		items = append(items, cmdline.Option(cmdline.ToOffloadLinker+"-amdgcn-amd-amdhsa", option))
	}
	return items
}

// inPartitions is the edit that cuts code generation into so many parts.
func (c command) inPartitions(n int) stage.Edit {
	return func(_ int, items []cmdline.Item) []cmdline.Item {
		items = slices.DeleteFunc(items, func(item cmdline.Item) bool {
			return cmdline.IsOffloadOption(item) && strings.Contains(item.Name+item.Value, "lto-partitions")
		})
		return append(items, c.toLLD("--lto-partitions="+strconv.Itoa(n))...)
	}
}

var jobsOptions = []string{"-offload-jobs", "-wrapper-jobs"}

// serial has the link do one thing at a time. Its time is then the sum of its work, and its trace sees every function.
func (c command) serial(items []cmdline.Item) []cmdline.Item {
	items = stage.Replace(items, jobsOptions)
	if c.lldCompiles() {
		items = c.inPartitions(1)(0, items)
	}
	if c.lldCompiles() && c.driver.Parallel() != nil {
		items = append(items, c.toLLD("--thinlto-jobs=1")...)
	}
	return items
}

// StageCommand stages a device link as the trials of all its libraries do it, and reads none of its inputs. probe
// finds the driver of a command.
func StageCommand(c link.Command, dir string, probe func(link.Command) (survey.Probe, error)) (stage.Staged, error) {
	// The old driver runs no device link for a command that has only libraries.
	line := cmdline.Parse(c)
	if !slices.ContainsFunc(line.Inputs(), func(path string) bool { return filepath.Ext(path) == ".o" }) {
		empty, err := stage.WriteEmpty(filepath.Join(dir, emptyName))
		if err != nil {
			return stage.Staged{}, err
		}
		c = line.Spell(slices.Insert(line.Items, 0, empty), line.Output())
	}
	p, err := probe(c)
	if err != nil {
		return stage.Staged{}, err
	}
	return newCommand(c, p).StageReal(dir)
}

// StageReal stages the user's command, one piece of work after another.
func (c command) StageReal(dir string) (stage.Staged, error) {
	return c.staged(c.serial(c.line.Items), dir)
}

const outputName, emptyName = "device.o", "empty.o"

func (c command) staged(items []cmdline.Item, dir string) (staged stage.Staged, err error) {
	out := filepath.Join(dir, "out")
	if err := os.MkdirAll(out, 0o755); err != nil {
		return staged, err
	}
	if c.driver.Kind == watched {
		staged.Watch = &proc.Watch{Commands: stage.DeviceTools, Only: true}
	} else {
		script, err := writeStandIn(out)
		if err != nil {
			return staged, err
		}
		chooses := []cmdline.Item{cmdline.Option("--ld-path=" + script), cmdline.Option("-Qunused-arguments")}
		items = stage.Replace(items, []string{"-ld-path"}, chooses...)
	}
	err = staged.Add(c.line, items, out, outputName, filepath.Join(dir, "link.rsp"))
	return staged, err
}

// standIn is run as the host linker. The new driver names its objects; the old one's is its last temporary
// file, and has its assembly source beside it.
const standIn = `#!/bin/sh
# Stands in for the host linker: it keeps the object that holds the linked device code, and links nothing.
words() {
  for word; do
    case $word in
      @*) xargs printf '%s\n' <"${word#@}" ;;
      *) printf '%s\n' "$word" ;;
    esac
  done
}
output=$(dirname "$0")/` + outputName + `
temporary=$(words "$@" | grep -E -e '-[0-9a-f]{6}\.o$')
last=$(printf '%s\n' "$temporary" | tail -n 1)
for source in "${last%.o}"-*.mcin; do
  [ -e "$source" ] && exec cp "$last" "$output"
done
set -f
IFS='
'
set -- $(printf '%s\n' "$temporary" | grep -F .image.wrapper)
case $# in
  0) ;;
  1) cp "$1" "$output" ;;
  *) ld -r "$@" -o "$output" ;;
esac
`

// writeStandIn also writes the output of a link that has no device code.
func writeStandIn(dir string) (script string, err error) {
	script = filepath.Join(dir, "host-linker")
	// A process that is started while the script is open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(script, []byte(standIn), 0o755)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return "", err
	}
	if unix.Access(script, unix.X_OK) != nil {
		cause := "no program may be run from " + dir + ", and this device link needs a script there"
		return "", fault.Input("", cause, "Choose another folder with --scratch.")
	}
	_, err = stage.WriteEmpty(filepath.Join(dir, outputName))
	return script, err
}
