// Package scratch makes temporary folders that even kill -9 does not leave behind for long.
package scratch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/internal/fault"
)

const (
	prefix = "linkbisect-scratch-"
	// owner is the file that a folder's process holds locked.
	owner = "owner.lock"
)

var ours = regexp.MustCompile(`^` + prefix + `\d+$`)

// Make makes a folder under parent, or under the temporary folder if parent is empty. It first
// removes those that killed processes have left there.
func Make(parent string) (dir string, remove func(), err error) {
	var lock *os.File
	if parent, err = filepath.Abs(cmp.Or(parent, os.TempDir())); err == nil {
		err = os.MkdirAll(parent, 0o755)
	}
	if err == nil {
		sweep(parent)
	}
	for err == nil && lock == nil {
		if dir, err = os.MkdirTemp(parent, prefix); err == nil {
			lock, err = own(dir)
		}
	}
	if err != nil {
		const remedy = "Free some space, or choose a place with --scratch."
		return "", nil, fault.Input("", "no scratch folder can be made: "+err.Error(), remedy)
	}
	return dir, func() { release(dir, lock) }, nil
}

// own locks a new folder. It returns nil if another process's sweep took it first.
func own(dir string) (*os.File, error) {
	lock, err := openLock(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	// On a file system without locks the folder is still good: sweeps cannot lock it either.
	taken := errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
	if _, err := os.Stat(lock.Name()); taken || err != nil {
		return nil, lock.Close()
	}
	_, _ = lock.WriteString(hostname()) // without it, the lock alone guards the folder
	return lock, nil
}

func openLock(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, owner), os.O_CREATE|os.O_WRONLY, 0o600)
}

// release leaves what it cannot remove to the next sweep.
func release(dir string, lock *os.File) {
	_ = os.RemoveAll(dir)
	_ = lock.Close()
	_ = os.Remove(dir) // NFS keeps a folder for as long as a file in it is open
}

func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !ours.MatchString(entry.Name()) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if usedElsewhere(dir) {
			continue
		}
		lock, err := openLock(dir)
		if err != nil {
			continue // another user's
		}
		if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			release(dir, lock)
		} else {
			_ = lock.Close()
		}
	}
}

func hostname() string {
	name, _ := os.Hostname()
	return name
}

// usedElsewhere reports whether a folder may be in use on another machine. The lock does not tell: some shared
// file systems grant one without asking the other machines.
func usedElsewhere(dir string) bool {
	const abandonedAfter = 14 * 24 * time.Hour
	host, _ := os.ReadFile(filepath.Join(dir, owner))
	info, err := os.Stat(dir)
	return len(host) > 0 && string(host) != hostname() && err == nil && time.Since(info.ModTime()) < abandonedAfter
}
