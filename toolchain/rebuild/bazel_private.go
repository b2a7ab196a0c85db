package rebuild

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A privateBazel has a server, an output base and caches of its own. It never speaks to the user's server.
//
// Its workspace is a shadow of the user's: symbolic links, but for the build files that are changed. An overlay would
// not do, since the server outlives each command.
type privateBazel struct {
	program string
	// sources is the user's workspace, and workspace the same path under shadow.
	sources, shadow, workspace string
	base, executionRoot        string
	// flags has the user's, and then those that keep a build to itself. downloads is its repository cache.
	flags     []string
	downloads string
	// shown has the files that have been written into the shadow.
	shown map[string]string
}

const (
	aspectPackage = "linkbisect_aspect"
	// inputsAspect lets a build stop short of the links.
	inputsAspect = `def _inputs(target, ctx):
    read = [action.inputs for action in target.actions if action.mnemonic == "CppLink"]
    return [OutputGroupInfo(link_inputs = depset(transitive = read))]

inputs = aspect(_inputs)
`
	bazelrc = ".bazelrc"
)

var diskCacheOption = regexp.MustCompile(`--disk_cache[= ](\S*)`)

func (b *privateBazel) start(ctx context.Context, w *workspace) error {
	b.sources, b.shadow, b.base = w.Sources, filepath.Join(w.scratch, "shadow"), filepath.Join(w.scratch, "base")
	b.workspace, b.shown = filepath.Join(b.shadow, b.sources), map[string]string{}
	usersBase, err := b.makeShadow()
	if err != nil {
		return err
	}
	if usersBase == "" {
		w.BuildsAfresh = "No link such as bazel-out leads from the workspace to its outputs"
	} else if err := b.seed(usersBase); err != nil {
		return err
	}
	b.flags = w.Source.BazelFlags
	info, announced, err := b.exec(ctx, "info", b.with("--announce_rc", "execution_root", "repository_cache")...)
	if err != nil {
		return b.failure(ctx, "Bazel does not start", announced, err)
	}
	places := map[string]string{}
	for line := range strings.Lines(info) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		places[key] = value
	}
	var usersCache string
	for _, m := range diskCacheOption.FindAllStringSubmatch(announced+" "+strings.Join(b.flags, " "), -1) {
		usersCache = strings.NewReplacer("%workspace%", b.sources, "~/", os.Getenv("HOME")+"/").Replace(m[1])
	}
	cache := filepath.Join(w.scratch, "disk-cache")
	b.executionRoot, b.downloads = places["execution_root"], filepath.Join(w.scratch, "repository-cache")
	b.flags = b.with("--disk_cache="+cache, "--repository_cache="+b.downloads, "--remote_download_outputs=all",
		"--remote_executor=", "--noremote_upload_local_results", "--bes_backend=", "--symlink_prefix=bazel-")
	if proc.Within(b.sources, "/tmp") {
		// The sandbox has an empty /tmp of its own, in which the shadow's links would lead nowhere.
		b.flags = b.with("--sandbox_add_mount_pair=/tmp")
	}
	// Bazel adds an entry by renaming a new file, which replaces a link and leaves its target alone.
	borrow := mirroring{put: os.Symlink, moved: strings.NewReplacer()}
	if usersCache != "" {
		err = borrow.mirror(link.Command{Dir: b.sources}.Abs(usersCache), cache)
	}
	if usersDownloads := places["repository_cache"]; filepath.IsAbs(usersDownloads) {
		const files = "content_addressable"
		err = errors.Join(err, borrow.mirror(filepath.Join(usersDownloads, files), filepath.Join(b.downloads, files)))
	}
	return err
}

// makeShadow returns the user's output base, or "" if no link in their workspace leads there.
func (b *privateBazel) makeShadow() (usersBase string, err error) {
	if err := openUp(b.shadow, b.sources); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(b.sources)
	for _, entry := range entries {
		theirs, own := filepath.Join(b.sources, entry.Name()), filepath.Join(b.workspace, entry.Name())
		target, _ := os.Readlink(theirs) // most are no links
		if base, _, isOutput := strings.Cut(target, "/execroot/"); isOutput {
			usersBase, err = base, errors.Join(err, os.Remove(own))
		} else if strings.HasSuffix(own, ".lock") {
			// Bazel writes its lock file in place.
			err = errors.Join(err, os.Remove(own), copyFile(theirs, own))
		}
	}
	aspect := filepath.Join(b.workspace, aspectPackage)
	return usersBase, errors.Join(err, os.Mkdir(aspect, 0o755), b.show(nil),
		replaceFile(filepath.Join(aspect, "BUILD"), ""), replaceFile(filepath.Join(aspect, "inputs.bzl"), inputsAspect))
}

// seed copies what the user has fetched and built, so that only what changes is built again.
func (b *privateBazel) seed(usersBase string) (err error) {
	m := mirroring{put: copyFile, moved: strings.NewReplacer(usersBase+"/", b.base+"/")}
	for _, folder := range []string{"external", "action_cache", "execroot"} {
		// Runfiles name the user's own outputs.
		m.isLeftOut = func(name string) bool { return folder == "execroot" && strings.Contains(name, ".runfiles") }
		err = errors.Join(err, m.mirror(filepath.Join(usersBase, folder), filepath.Join(b.base, folder)))
	}
	return err
}

// show gives the shadow some files, and all others as the user has them.
func (b *privateBazel) show(files map[string]string) error {
	names := slices.Concat([]string{bazelrc}, slices.Collect(maps.Keys(files)), slices.Collect(maps.Keys(b.shown)))
	for _, name := range names {
		content, isChanged := files[name]
		if !isChanged {
			theirs, _ := os.ReadFile(filepath.Join(b.sources, name)) // only .bazelrc may be missing
			content = string(theirs)
		}
		if name == bazelrc {
			// For a Bazel that the user's own command starts here.
			content += "\nstartup --output_base=" + quote.Command(b.base) + "\n"
		}
		if b.shown[name] == content {
			continue
		}
		b.shown[name] = content
		folder := filepath.Dir(filepath.Join(b.sources, name))
		if err := cmp.Or(openUp(b.shadow, folder), replaceFile(filepath.Join(b.workspace, name), content)); err != nil {
			return err
		}
	}
	return nil
}

// with puts the build's flags before some arguments.
func (b *privateBazel) with(args ...string) []string { return slices.Concat(b.flags, args) }

// run returns what a command prints. step is that of the Failure which it gives if the command does not succeed.
func (b *privateBazel) run(ctx context.Context, step, command string, args ...string) (string, error) {
	stdout, stderr, err := b.exec(ctx, command, args...)
	return stdout, b.failure(ctx, step, stderr, err)
}

func (b *privateBazel) failure(ctx context.Context, step, stderr string, err error) error {
	if _, hasRun := errors.AsType[*exec.ExitError](err); hasRun && ctx.Err() == nil {
		return &Failure{step, link.RedactOutput(strings.ReplaceAll(stderr, b.shadow, ""))}
	}
	return cmp.Or(ctx.Err(), err)
}

// exec is not supervised, since a supervisor would end the server.
func (b *privateBazel) exec(ctx context.Context, command string, args ...string) (_, _ string, _ error) {
	// Should this program be killed, the server ends by itself.
	startup := []string{"--output_base=" + b.base, "--max_idle_secs=1800", command}
	cmd := exec.CommandContext(ctx, b.program, append(startup, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.workspace, &stdout, &stderr
	// A workspace status command would otherwise refresh the user's index.
	cmd.Env = append(cmd.Environ(), "GIT_OPTIONAL_LOCKS=0")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	err := cmd.Run()
	return stdout.String(), stderr.String(), err
}

// stop ends the server, and lets the folders be removed that Bazel has made read-only.
func (b *privateBazel) stop() {
	_, _, _ = b.exec(context.Background(), "shutdown") // it may never have started
	_ = filepath.WalkDir(b.base, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o755)
		}
		return nil
	})
}
