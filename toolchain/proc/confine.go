package proc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/linkbisect/linkbisect/internal/fault"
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

// isGuarded holds for a job that must not write everywhere.
func (job Job) isGuarded() bool { return job.Writable != nil && !slices.Contains(job.Writable, "/") }

// Landlock has these rights from these versions on.
const movesFrom, truncationFrom = 2, 3

// landlockVersion is 0 where the kernel has none.
func landlockVersion() int {
	version, err := kernel.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// guard chooses how a job is kept from writing: by Landlock, or by read-only mounts where that falls short. With
// neither it must be known to write nowhere else. It returns the attributes for the job's supervisor.
func guard(job *Job) (*syscall.SysProcAttr, error) {
	hasOverlays := len(job.Overlays) > 0
	if !hasOverlays && (!job.isGuarded() || landlockVersion() >= truncationFrom) {
		return &syscall.SysProcAttr{}, nil
	}
	if attributes := namespace(); attributes != nil {
		job.InNamespace = true
		return new(*attributes), nil
	}
	if hasOverlays {
		return nil, errors.New("the kernel allows no namespace for an overlay")
	}
	if landlockVersion() > 0 || job.UnknownWriter == "" {
		return &syscall.SysProcAttr{}, nil
	}
	cause := job.UnknownWriter + " may write into the build, and nothing here can prevent that: " +
		"the kernel has no Landlock, and allows no user namespace"
	remedy := "Run where it has either, or on a copy of the build. If the link writes nothing but its output, set " +
		WritableVariable + "=/ to run it unguarded."
	return nil, fault.Input("", cause, remedy)
}

// confine takes from this process, and from all that it starts, the right to write anywhere but where the job may.
// It reports whether it has.
func confine(job Job) (isConfined bool, err error) {
	if job.InNamespace {
		if err := mountOverlays(job.Overlays); err != nil {
			return false, err
		}
	}
	if !job.isGuarded() {
		return false, nil
	}
	paths := append(job.Writable, job.Temp)
	if job.InNamespace {
		return true, mountReadOnlyBut(paths)
	}
	if landlockVersion() == 0 {
		return false, nil
	}
	return true, restrict(paths)
}

func restrict(paths []text.Path) error {
	version := landlockVersion()
	onFiles := landlock.AccessFSSet(kernel.AccessFSWriteFile)
	onFolders := landlock.AccessFSSet(kernel.AccessFSRemoveDir | kernel.AccessFSRemoveFile |
		kernel.AccessFSMakeChar | kernel.AccessFSMakeDir | kernel.AccessFSMakeReg | kernel.AccessFSMakeSock |
		kernel.AccessFSMakeFifo | kernel.AccessFSMakeBlock | kernel.AccessFSMakeSym)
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
	return landlock.Config{HandledAccessFS: onFiles | onFolders}.RestrictPaths(rules...)
}
