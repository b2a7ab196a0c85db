// Linkbisect names the libraries that make a link slow.
//
// It takes a link from a build, times links of subsets of its libraries, fits how the device
// link and the host link grow, and divides their time among the libraries. Run it with
// --help for the commands, and see docs/ for the manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/console"
	"github.com/linkbisect/linkbisect/internal/ending"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/show"
)

type cli struct {
	Run     runCommand     `cmd:"" help:"Measure a link, and name the libraries that make it slow."`
	Fix     fixCommand     `cmd:"" help:"Write a patch that makes a link faster, or all of a build: built, timed and checked."`
	Report  reportCommand  `cmd:"" help:"Print a run in another format, or write one of its trials as a test target."`
	Why     whyCommand     `cmd:"" help:"Explain one library of a run: its cause, its members, what pulls it in, its saving."`
	Whatif  whatifCommand  `cmd:"" help:"Time the real link under each remedy that applies to it."`
	Size    sizeCommand    `cmd:"" help:"Show what fills a link's output, and what would make one fit that overflows."`
	Phases  phasesCommand  `cmd:"" help:"Split a whole build into compile, device-link and host-link time."`
	Capture captureCommand `cmd:"" help:"Save a link as JSON, or record any build with --watch."`
	Check   checkCommand   `cmd:"" help:"Before a merge: decide whether a change adds too much to the link."`
	History historyCommand `cmd:"" help:"Show trends and regressions over the runs kept in a folder."`
	Demo    demoCommand    `cmd:"" help:"Generate a project with planted culprits, run on it, and fix it."`

	Inspect    inspectCommand    `cmd:"" hidden:""`
	Completion completionCommand `cmd:"" help:"Print the script that completes commands and flags in a shell."`
	Manual     manualCommand     `cmd:"" help:"Print the manual page, for man."`

	Quiet   bool             `short:"q" help:"Print no progress."`
	Verbose bool             `short:"v" help:"Print a line for each trial."`
	Version kong.VersionFlag `help:"Print the version."`
}

// An app is what every command is given.
type app struct {
	ctx     context.Context
	stdout  io.Writer
	console *console.Console
	began   time.Time
	// command is what followed "--".
	command []string
}

// elapsed is the command's seconds so far, by the clock.
func (a *app) elapsed() float64 { return time.Since(a.began).Seconds() }

// tell reports progress.
func (a *app) tell(message string) { a.console.Log.Info().Msg(message) }

// The exit statuses.
const (
	exitDone        = 0
	exitRegression  = 1
	exitBadInput    = 2
	exitToolFailed  = 3
	exitNoEvidence  = 4
	exitInterrupted = 130
)

// These are returned once the findings have said what regressed, or what would decide a check.
var (
	errRegression = errors.New("a regression was found")
	errNoEvidence = errors.New("nothing shows that the change is within the limits")
)

// version is set by the Makefile.
var version string

func main() { os.Exit(execute(os.Args[1:], os.Stdout)) }

// execute runs one command line, and returns its exit status.
func execute(args []string, stdout io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), ending.Signals()...)
	defer stop()
	// A second Ctrl-C ends the program at once.
	context.AfterFunc(ctx, stop)
	// A reader that has gone, as head does, must cost neither the work nor the exit status.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{ctx: ctx, stdout: pipe{stdout}, began: time.Now()}
	if i := slices.Index(args, "--"); i >= 0 {
		args, a.command = args[:i], args[i+1:]
	}
	var c cli
	if len(args) == 0 && a.command == nil {
		args = []string{"--help"}
	}
	parser := newParser(&c)
	kongplete.Complete(parser)
	parsed, err := parser.Parse(attachFlagValues(args))
	if err != nil {
		fmt.Fprintf(os.Stderr, "linkbisect: %s\nSee 'linkbisect --help'.\n", show.Lines(err.Error()))
		return exitBadInput
	}
	a.console = console.New(os.Stderr, c.Quiet, c.Verbose)
	watching, stopWatching := context.WithCancel(ctx)
	go a.console.Watch(watching)
	err = parsed.Run(a)
	stopWatching()
	a.console.Done()
	return a.status(err)
}

func newParser(c *cli) *kong.Kong {
	release := version
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		release = info.Main.Version
	}
	return kong.Must(c, kong.Name("linkbisect"), kong.Description("Names the libraries that make a link slow."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"version": "linkbisect " + release, "scenarios": strings.Join(fixtures.Scenarios(), ", ")})
}

// attachFlagValues lets the options whose values are flags themselves take the next word.
func attachFlagValues(args []string) []string {
	var joined []string
	for _, arg := range args {
		last := len(joined) - 1
		if last >= 0 && slices.Contains([]string{"--try", "--bazel-flag", "--sbatch"}, joined[last]) {
			joined[last] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

// status prints a command's error, and gives the exit status for it.
func (a *app) status(err error) int {
	var message string
	status := exitToolFailed
	known, isKnown := errors.AsType[*fault.Error](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errRegression):
		return exitRegression
	case errors.Is(err, errNoEvidence):
		return exitNoEvidence
	case a.ctx.Err() != nil:
		message, status = "interrupted", exitInterrupted
	case isKnown && known.Tool:
		message = known.Error()
	case isKnown:
		message, status = known.Error(), exitBadInput
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		message = err.Error() +
			"\nFree some space or choose another folder with --scratch, then run the same command to resume."
	default:
		message = err.Error()
	}
	fmt.Fprintln(os.Stderr, "linkbisect: "+show.Lines(message))
	return status
}

func usage(cause, remedy string) error { return fault.Input("", cause, remedy) }
