package proc

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/linkbisect/linkbisect/internal/text"
)

// WritableVariable lists further places that links may write, as PATH lists folders.
const WritableVariable = "LINKBISECT_WRITABLE"

var (
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty"}
	// Some tools ignore TMPDIR, and some keep their locks in shared memory.
	temporary = []string{"/tmp", "/var/tmp", "/dev/shm"}
)

// Writable lists what any link may write beside its own folders. It leaves out a temporary folder that
// holds one of the protected paths.
func Writable(protected ...string) (paths []text.Path) {
	protected = text.Each(resolved, protected)
	for _, dir := range temporary {
		real := resolved(dir)
		if !slices.ContainsFunc(protected, func(path string) bool { return Within(path, real) }) {
			paths = append(paths, text.Path(dir))
		}
	}
	for _, path := range slices.Concat(devices, Granted()) {
		paths = append(paths, text.Path(path))
	}
	return paths
}

// Granted lists the places that the user lets links write.
func Granted() (paths []string) {
	for _, path := range filepath.SplitList(os.Getenv(WritableVariable)) {
		if absolute, err := filepath.Abs(path); err == nil && path != "" {
			paths = append(paths, resolved(absolute))
		}
	}
	return paths
}

// resolved follows symbolic links, where the path exists.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// Within reports whether an absolute path is a folder, or lies in it.
func Within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// confine takes from this process, and from all that it starts, the right to write anywhere but in the
// paths. It reports false where the kernel cannot do that.
func confine(paths []text.Path) bool {
	version, err := kernel.LandlockGetABIVersion()
	if err != nil || slices.Contains(paths, "/") {
		return false
	}
	onFiles := landlock.AccessFSSet(kernel.AccessFSWriteFile)
	onFolders := landlock.AccessFSSet(kernel.AccessFSRemoveDir | kernel.AccessFSRemoveFile |
		kernel.AccessFSMakeChar | kernel.AccessFSMakeDir | kernel.AccessFSMakeReg | kernel.AccessFSMakeSock |
		kernel.AccessFSMakeFifo | kernel.AccessFSMakeBlock | kernel.AccessFSMakeSym)
	const movesFrom, truncationFrom = 2, 3
	if version >= movesFrom {
		onFolders |= kernel.AccessFSRefer
	}
	if version >= truncationFrom {
		onFiles |= kernel.AccessFSTruncate
	}
	var rules []landlock.Rule
	for _, path := range paths {
		if info, err := os.Stat(string(path)); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(onFiles|onFolders, string(path)))
		} else if err == nil {
			rules = append(rules, landlock.PathAccess(onFiles, string(path)))
		}
	}
	return landlock.Config{HandledAccessFS: onFiles | onFolders}.RestrictPaths(rules...) == nil
}
