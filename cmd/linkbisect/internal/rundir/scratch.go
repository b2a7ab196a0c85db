package rundir

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/toolchain"
)

const (
	scratchPrefix = "linkbisect-scratch-"
	// owner is the file that a scratch folder's process holds locked.
	owner = "owner.lock"
)

// Scratch makes a folder for trials under parent, or under the temporary folder if parent is
// empty. It first removes those that killed runs have left there.
func Scratch(parent string) (dir string, remove func(), err error) {
	if parent == "" {
		parent = os.TempDir()
	}
	var lock *os.File
	if parent, err = filepath.Abs(parent); err == nil {
		err = os.MkdirAll(parent, 0o755)
	}
	if err == nil {
		sweep(parent)
		dir, err = os.MkdirTemp(parent, scratchPrefix)
	}
	// The lock gets its name only once it is held, so that no sweep can find it free.
	if err == nil {
		lock, err = os.Create(filepath.Join(dir, owner+".new"))
	}
	if err == nil {
		_ = unix.Flock(int(lock.Fd()), unix.LOCK_EX) // without locks, sweeps leave every folder alone
		err = os.Rename(lock.Name(), filepath.Join(dir, owner))
	}
	if err != nil {
		return "", nil, &toolchain.Error{Cause: "no scratch folder can be made: " + err.Error(), Remedy: "Choose a place with --scratch."}
	}
	return dir, func() {
		_ = os.RemoveAll(dir) // what is left goes with the next sweep
		_ = lock.Close()
	}, nil
}

func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		lock, err := os.OpenFile(filepath.Join(dir, owner), os.O_WRONLY, 0)
		if err != nil {
			// A process killed before it had locked leaves at most the unnamed lock.
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(filepath.Join(dir, owner+".new"))
				_ = os.Remove(dir)
			}
			continue
		}
		if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.RemoveAll(dir)
		}
		_ = lock.Close()
	}
}
