package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
)

// namespace gives the attributes that start a supervisor with mounts of its own, or nil where the kernel refuses that.
var namespace = sync.OnceValue(func() *syscall.SysProcAttr {
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	// Root needs no user namespace, and would lose its right to read other users' files in one.
	for _, attributes := range []syscall.SysProcAttr{
		{Cloneflags: unix.CLONE_NEWNS},
		{
			Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWUSER, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
			UidMappings: same(os.Geteuid()), GidMappings: same(os.Getegid()),
		},
	} {
		// Some systems grant the namespace, and then refuse each mount in it.
		trial := Job{Writable: []text.Path{os.DevNull}, InNamespace: true}
		if r, _, err := start(context.Background(), trial, new(attributes), atOnce); err == nil && r.OK() {
			return &attributes
		}
	}
	return nil
})

// keptFlags are the options of a mount that a user namespace may not change.
var keptFlags = map[string]uintptr{
	"nosuid": unix.MS_NOSUID, "nodev": unix.MS_NODEV, "noexec": unix.MS_NOEXEC,
	"noatime": unix.MS_NOATIME, "nodiratime": unix.MS_NODIRATIME, "relatime": unix.MS_RELATIME,
}

// An Overlay shows a folder with some layers over it, the top one first. All that is written goes to Upper.
type Overlay struct {
	Folder text.Path   `json:"folder"`
	Lower  []text.Path `json:"lower,omitempty"`
	Upper  text.Path   `json:"upper"`
	// Work is an empty folder beside Upper, for the kernel.
	Work text.Path `json:"work"`
}

// mountOverlays first keeps this namespace's mounts from reaching any other.
func mountOverlays(overlays []Overlay) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	escaper := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`)
	escape := func(path text.Path) string { return escaper.Replace(string(path)) }
	for _, o := range overlays {
		lower := strings.Join(lists.Map(append(o.Lower, o.Folder), escape), ":")
		options := "userxattr,lowerdir=" + lower + ",upperdir=" + escape(o.Upper) + ",workdir=" + escape(o.Work)
		if err := unix.Mount("overlay", string(o.Folder), "overlay", 0, options); err != nil {
			return fmt.Errorf("mounting an overlay on %s: %w", o.Folder, err)
		}
	}
	return nil
}

// mountReadOnlyBut makes every file system read-only in this mount namespace, but for some paths.
func mountReadOnlyBut(paths []text.Path) error {
	writable := []string{"/proc"}
	isWritable := func(path string) bool {
		return slices.ContainsFunc(writable, func(dir string) bool { return Within(path, dir) })
	}
	// A file cannot be renamed from one mount to another, so only the outermost folders get their own.
	outermostFirst := lists.Map(paths, func(path text.Path) string { return resolved(string(path)) })
	for _, path := range slices.Sorted(slices.Values(outermostFirst)) {
		if !text.Exists(path) || isWritable(path) {
			continue
		}
		if err := unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return fmt.Errorf("mounting %s: %w", path, err)
		}
		writable = append(writable, path)
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return err
	}
	// Of several mounts on one path, the last is the one that is seen.
	seen := map[string]bool{}
	for _, m := range slices.Backward(mounts) {
		if !seen[m.Mountpoint] && !isWritable(m.Mountpoint) && m.FSType != "autofs" {
			err = errors.Join(err, remountReadOnly(m))
		}
		seen[m.Mountpoint] = true
	}
	return err
}

// remountReadOnly passes over a mount that cannot be written anyway: one that is hidden, or closed to this user.
func remountReadOnly(m *mountinfo.Info) error {
	flags := uintptr(unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY)
	for option := range strings.SplitSeq(m.Options, ",") {
		flags |= keptFlags[option]
	}
	err := unix.Mount("", m.Mountpoint, "", flags, "")
	if err == nil || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EACCES) || !text.Exists(m.Mountpoint) {
		return nil
	}
	return fmt.Errorf("making %s read-only: %w", m.Mountpoint, err)
}
